"""Whether `study.best` is honest under noise: its interval, and its choice of trial.

python benchmarks/noisy_best.py [--seeds 30]
"""

import argparse

import numpy as np
from harness import print_table, verdict

import kriglet as kg

HARTMANN_WEIGHTS = np.array([1.0, 1.2, 3.0, 3.2])
HARTMANN_WIDTHS = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
HARTMANN_CENTRES = 1e-4 * np.array(
    [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
)


def wave(x):
    return -1.1 * np.sin(np.sqrt(40 * x[0]))


def branin(x):
    a, b = 15 * x[0] - 5, 15 * x[1]
    valley = b - 5.1 * (a / (2 * np.pi)) ** 2 + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def hartmann(x):
    return -HARTMANN_WEIGHTS @ np.exp(-(HARTMANN_WIDTHS * (x - HARTMANN_CENTRES) ** 2).sum(axis=1))


def bowl(x):
    return ((x - np.linspace(0.2, 0.7, len(x))) ** 2).sum()


def ackley(x):
    z = 10 * x - 3
    return -20 * np.exp(-0.2 * np.sqrt((z**2).mean())) - np.exp(np.cos(2 * np.pi * z).mean())


def rastrigin(x):
    z = 8 * x - 3
    return (z**2 + 10 - 10 * np.cos(2 * np.pi * z)).sum()


def flat(x):
    return 0.0


# A function on the unit cube, its number of inputs, the sd of its noise, and the budget.
PROBLEMS = [
    (wave, 1, 0.1, 20),
    (branin, 2, 1.0, 40),
    (branin, 2, 10.0, 40),
    (hartmann, 3, 0.3, 40),
    (ackley, 3, 0.5, 50),
    (rastrigin, 2, 3.0, 40),
    (bowl, 6, 0.1, 50),
    (flat, 2, 1.0, 30),
]


def judge(function, inputs, noise, budget, seed):
    """Whether the interval holds the truth, and the true values of the best and of the record."""
    rng = np.random.default_rng([seed, inputs])

    def truth(params):
        return float(function(np.array(list(params.values()))))

    space = {f"x{i}": (0, 1) for i in range(inputs)}
    best = kg.minimize(
        lambda **params: truth(params) + rng.normal(0, noise), space, budget=budget, seed=seed
    ).best
    low, high = best.interval
    true = truth(best.params)
    return low <= true <= high, (high - low) / noise, (truth(best.record.params) - true) / noise


def row(name, runs):
    """Where all settings are equally good, as on the flat problem, only the interval is judged."""
    covered, _, gain = np.mean(runs, axis=0)
    error = np.std(runs, axis=0)[2] / np.sqrt(len(runs))
    width = np.median(runs, axis=0)[1]
    met = verdict(covered >= 0.88 and (gain > 0 or error == 0))
    return name, len(runs), f"{covered:.0%}", f"{width:.1f}", f"{gain:.2f} ± {error:.2f}", met


def rows(seeds):
    everything = []
    for function, inputs, noise, budget in PROBLEMS:
        runs = [judge(function, inputs, noise, budget, seed) for seed in range(seeds)]
        everything += runs
        yield row(f"{function.__name__}, {inputs} inputs, sd {noise:g}, {budget} trials", runs)
    yield row("all", everything)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    header = [
        "problem",
        "runs",
        "interval holds the truth (target 88%)",
        "its width, in noise sds",
        "truly better than the best observed by, in noise sds (target above 0)",
        "verdict",
    ]
    print_table(header, rows(parser.parse_args().seeds))


if __name__ == "__main__":
    main()
