"""The CPU time of one suggestion, averaged over a run, beside Optuna's GPSampler.

    python benchmarks/suggestion_time.py [DATA]

With the data folder it also times three tables of measurements.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from evaluation_optimisers import gp_sampler, kriglet, trace
from evaluation_problems import Problem, cube, functions, models, shifted, styblinski_tang, tables
from harness import print_table, verdict
from threadpoolctl import threadpool_limits

# How many times faster kriglet should be: on plain boxes, and on every other kind of problem.
ON_BOXES, ELSEWHERE = 4, 3
SEEDS = 2


def box(d):
    make = shifted(styblinski_tang, d, -5, 5)
    return Problem("box", f"Styblinski-Tang {d}", cube(d), 20 + 10 * d, make)


def rows(problems):
    for optimiser in (kriglet, gp_sampler):  # leave imports out of the times
        trace(optimiser, replace(box(2), budget=15), 0)
    for problem in problems:
        ours, theirs = (
            np.mean([trace(optimiser, problem, seed)[1] for seed in range(SEEDS)]) / problem.budget
            for optimiser in (kriglet, gp_sampler)
        )
        target = ON_BOXES if problem.kind == "box" else ELSEWHERE
        times = f"{1e3 * ours:.1f}", f"{1e3 * theirs:.1f}", f"{theirs / ours:.1f}×"
        yield problem.kind, problem.name, *times, f"{target}×", verdict(theirs / ours >= target)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder that holds pools/")
    data = parser.parse_args().data
    others = [problem for problem in functions() if problem.kind in ("noisy", "wide")]
    problems = [box(2), box(5), box(10), *others, *models(), *(tables(data) if data else [])]
    header = ["kind", "problem", "kriglet, ms", "GPSampler, ms", "faster", "target", ""]
    torch.set_num_threads(1)
    with threadpool_limits(1):
        print_table(header, rows(problems))


if __name__ == "__main__":
    main()
