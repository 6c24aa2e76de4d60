"""Batches, limits, failures and several goals, against their targets.

    python benchmarks/campaigns.py DATA            # timings and failures
    python benchmarks/campaigns.py DATA --races    # evaluations against the peers: about an hour

DATA is the folder that holds pools/direct_arylation.csv. The peers are optuna, botorch and baybe.
"""

import argparse
import json
import logging
import math
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import campaign_optimisers as optimisers
import numpy as np
from campaign_problems import FAILING, Problem, cube, races
from harness import print_table, timed, verdict

import kriglet as kg

PEERS = ("optuna", "botorch")
# Results this close, as a share of the peer's whole progress, are the same result.
SAME_RESULT = 1e-3

NUMBERS = {"a": (0.0, 60.0), "b": (0.0, 60.0), "temperature": (20.0, 120.0)}
LABELS = {"solvent": list("pqrs"), "base": list("tuvw"), "ligand": list("klmno")}


def reaction(a: float, b: float, temperature: float, **labels: str) -> dict:
    boost = sum(math.sin(ord(label)) for label in labels.values())
    shortfall = (a - 40) ** 2 / 60 + (b - 35) ** 2 / 40 + (temperature - 80 - 5 * boost) ** 2 / 150
    return {"yield": 80 + 5 * boost - shortfall, "impurity": temperature / 150 + a / 400}


def batch_time(baybe: bool) -> Iterator[tuple]:
    """The time for 8 more, from nothing but 100 finished trials, which differ on every repeat."""
    settings = {"maximize": "yield", "constraints": ["a + b <= 70"], "limits": ["impurity <= 0.6"]}
    seconds = []
    for seed in range(5):
        study = kg.Study(NUMBERS | LABELS, seed=seed, **settings)
        rows = [params | reaction(**params) for params in study.region.sample(200, seed)[:100]]
        study.add(rows)
        seconds.append(timed(lambda study=study: study.ask_batch(8))[0])
    ours = float(np.median(seconds))
    yield "kriglet", ours, "under 1 s", verdict(ours < 1)
    if baybe:
        theirs, _ = timed(optimisers.baybe_batch(NUMBERS, LABELS, rows))
        yield "BayBE", theirs, f"20× slower: {theirs / ours:.1f}×", verdict(theirs > 20 * ours)
    else:
        yield "BayBE", "needs --baybe", "20× slower", "not measured"


def suggestion_times(problems: list[Problem]) -> Iterator[tuple]:
    """Against Optuna, the faster peer by far, over a whole run."""
    import optuna  # noqa: F401 (its import is not its running time)
    import torch  # noqa: F401

    for problem in problems:
        if problem.batch == 1:
            ours, theirs = (
                1e3 * timed(lambda run=run, problem=problem: run(problem, 0))[0] / problem.budget
                for run in (optimisers.kriglet, optimisers.optuna)
            )
            yield problem.name, ours, theirs, f"{theirs / ours:.1f}×", verdict(theirs > 5 * ours)


def failures(seeds: int) -> Iterator[tuple]:
    for name, (d, cost, fails, optimum, budget) in FAILING.items():

        def objective(cost=cost, fails=fails, **params: float) -> float | None:
            x = np.array(list(params.values()))
            return None if fails(x) else cost(x)

        box = np.random.default_rng(0).random((5000, d))
        span = max(cost(x) for x in box if not fails(x)) - optimum
        shares, gaps = [], []
        for seed in range(seeds):
            study = kg.minimize(objective, cube(d), budget=budget, seed=seed, progress=False)
            shares.append(np.mean([trial.state == "failed" for trial in study.trials[-20:]]))
            gaps.append((study.best.observed - optimum) / span)
        met = np.mean(shares) < 0.25 and max(gaps) < 0.02
        yield name, f"{np.mean(shares):.0%}", f"{max(shares):.0%}", f"{max(gaps):.2%}", verdict(met)


def curves(optimiser: str, problem: Problem, seeds: int, record: Path | None) -> np.ndarray:
    """Progress in each round, for each seed. The peers' runs are kept in `record`, to be reused."""
    key = {"optimiser": optimiser, "problem": problem.name}
    lines = record.read_text().splitlines() if record and record.exists() else []
    runs = {run["seed"]: run for run in map(json.loads, lines) if key.items() <= run.items()}
    for seed in sorted(set(range(seeds)) - set(runs)):
        start = time.process_time()
        progress = problem.progress(getattr(optimisers, optimiser)(problem, seed))
        runs[seed] = key | {"seed": seed, "cpu": time.process_time() - start, "progress": progress}
        if record:
            with record.open("a") as file:
                file.write(json.dumps(runs[seed]) + "\n")
    return np.array([runs[seed]["progress"] for seed in range(seeds)])


def race(problem: Problem, ours: np.ndarray, peers: dict[str, np.ndarray]) -> tuple:
    """The rounds that each median curve takes to reach the better peer's final result."""
    medians = {name: np.median(runs, axis=0) for name, runs in peers.items()}
    best = min(medians.values(), key=lambda curve: curve[-1])
    goal = best[-1] + SAME_RESULT * np.ptp(best[np.isfinite(best)])

    def rounds(curve: np.ndarray) -> float:
        return int(np.argmax(curve <= goal)) + 1 if curve[-1] <= goal else math.inf

    peer = min(medians, key=lambda name: rounds(medians[name]))
    median = np.median(ours, axis=0)
    saving = rounds(medians[peer]) / rounds(median)
    counts = len(median), rounds(medians[peer]), rounds(median), f"{saving:.2f}×"
    return problem.name, peer, medians[peer][-1], median[-1], *counts, verdict(saving >= 1.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--baybe", action="store_true", help="time BayBE too: some minutes")
    parser.add_argument("--races", action="store_true", help="run only the races against the peers")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--record", type=Path, help="a file that keeps the peers' races")
    options = parser.parse_args()
    problems, seeds = races(options.data), options.seeds
    warnings.simplefilter("ignore")
    logging.getLogger("kriglet").setLevel(logging.ERROR)  # failed trials are the point here

    if options.races:
        header = ["problem", "better peer", "its final", "kriglet's final", "rounds run"]
        rows = (
            race(
                problem,
                curves("kriglet", problem, seeds, None),
                {peer: curves(peer, problem, seeds, options.record) for peer in options.peers},
            )
            for problem in problems
        )
        print_table([*header, "its rounds", "kriglet's rounds", "saving", "1.5×"], rows)
        return
    print_table(
        ["a batch of 8 after 100 trials", "seconds", "target", "verdict"], batch_time(options.baybe)
    )
    header = ["a suggestion", "kriglet, ms", "Optuna, ms", "ratio", "5×"]
    print_table(header, suggestion_times(problems))
    header = ["beside a failing third", "last 20 failed", "worst seed", "worst gap to the optimum"]
    print_table([*header, "under 25% and 2%"], failures(seeds))


if __name__ == "__main__":
    main()
