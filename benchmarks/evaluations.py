"""How many evaluations kriglet saves over Optuna, on problems that its design never saw.

    python benchmarks/evaluations.py DATA [--seeds 10]

The default of two seeds gives only a rough figure.
"""

import argparse
from pathlib import Path

import numpy as np
from evaluation_optimisers import gp_sampler, kriglet, tpe_sampler, trace
from evaluation_problems import functions, models, tables
from harness import print_table, verdict

TARGET = 1.5


def saving(ours, theirs):
    """Their evaluations over ours, to reach what both reach by 50, 75 and 100% of the budget."""
    ratios = []
    for share in (0.5, 0.75, 1.0):
        n = round(share * len(ours))
        level = max(ours[n - 1], theirs[n - 1])
        # The one behind is charged all n, so that stalling early earns nothing.
        us, them = (
            n if curve[n - 1] > other[n - 1] else 1 + np.argmax(curve <= level)
            for curve, other in ((ours, theirs), (theirs, ours))
        )
        ratios.append(np.clip(them / us, 1 / 4, 4))
    return geometric_mean(ratios)


def geometric_mean(ratios):
    return np.exp(np.log(ratios).mean(axis=0))


def rows(problems, seeds):
    savings = []
    for problem in problems:
        ours, *peers = (
            np.median([trace(optimiser, problem, seed)[0] for seed in range(seeds)], axis=0)
            for optimiser in (kriglet, gp_sampler, tpe_sampler)
        )
        savings.append([saving(ours, theirs) for theirs in peers])
        yield problem.kind, problem.name, *(f"{ratio:.2f}×" for ratio in savings[-1]), ""
    means = geometric_mean(savings)
    met = f"{TARGET}×: {verdict(means.min() >= TARGET)}"
    yield "all", "geometric mean", *(f"{ratio:.2f}×" for ratio in means), met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds pools/")
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    problems = [*functions(), *models(), *tables(args.data)]
    print_table(["kind", "problem", "GPSampler", "TPE", "target"], rows(problems, args.seeds))


if __name__ == "__main__":
    main()
