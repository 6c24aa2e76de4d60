"""How long the HTML report takes, and how large it is.

    python benchmarks/report_time.py [DATA_FOLDER] [--long]

A study's time is that of the whole command in a fresh process, with its imports and its fit. A
model's is that of `kg.report` alone. `--long` adds a million rows and, with the data, Heaton's.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import fastest, print_table, timed, verdict

import kriglet as kg

MOST_SECONDS, MOST_MEGABYTES = 5, 2
TABLES = {
    "concrete": ("strength_mpa", None),
    "meuse": ("zinc", ["x", "y"]),
    "mauna_loa_co2_monthly": ("co2_ppm", ["month"]),
}


def study_row(folder):
    rng = np.random.default_rng(0)

    def loss(**params):
        x = np.array(list(params.values()))
        return np.sum(np.arange(1, 7) * (x - 0.3) ** 2) + np.sin(6 * x[0]) + rng.normal(0, 0.05)

    stored, page = folder / "study.db", folder / "study.html"
    kg.minimize(loss, dict.fromkeys("abcdef", (0, 1)), budget=100, seed=0, path=stored)
    command = [sys.executable, "-m", "kriglet", "report", stored, "-o", page]
    seconds = fastest(lambda: subprocess.run(command, check=True, capture_output=True), 3)
    size = page.stat().st_size / 1e6
    met = verdict(seconds < MOST_SECONDS and size < MOST_MEGABYTES)
    return "100 trials of 6 inputs", seconds, size, f"{MOST_SECONDS} s, {MOST_MEGABYTES} MB", met


def models(data, long):
    tables = TABLES | ({"heaton_satellite_train": ("temp_c", None)} if long else {})
    for name, (target, inputs) in tables.items() if data else ():
        frame = pd.read_csv(data / "regression" / f"{name}.csv")
        yield f"{name}, {len(frame):,} rows", kg.fit(frame, target=target, inputs=inputs)
    if long:
        rng = np.random.default_rng(0)
        t = rng.uniform(0, 1000, 1_000_000)
        y = np.sin(t / 20) + rng.normal(0, 0.3, len(t))
        yield "a series, 1,000,000 rows", kg.fit(t, y, gp=kg.GP(kg.Matern32()))


def rows(folder, data, long):
    yield study_row(folder)
    for name, model in models(data, long):
        seconds, page = timed(lambda model=model: kg.report(model, folder / "model.html"))
        yield name, seconds, page.stat().st_size / 1e6, "", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--long", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        header = ["report on", "seconds", "MB", "target", "verdict"]
        print_table(header, rows(Path(folder), arguments.data, arguments.long))


if __name__ == "__main__":
    main()
