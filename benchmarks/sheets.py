"""Sheets: the speed of `kriglet suggest` and of reading, and a real campaign run through one.

python benchmarks/sheets.py DATA [--seeds 10] [--only speed|campaign]

DATA is a folder that holds pools/direct_arylation.csv.
"""

import argparse
import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
from harness import fastest, print_table, verdict

from kriglet.cli import main as kriglet
from kriglet.tables.reading import read_table
from kriglet.tables.values import read_column

START_ROWS, MOST_ROWS, GOOD_YIELD = 12, 50, 95


def simulated(rows: int, digits: int) -> pd.DataFrame:
    """Five numbers, a label and a noisy result."""
    rng = np.random.default_rng(0)
    x, solvent = rng.random((rows, 5)), rng.integers(4, size=rows)
    frame = pd.DataFrame(100 * x, columns=list("abcde")).round(digits)
    frame["solvent"] = np.array(["water", "ethanol", "THF", "toluene"])[solvent]
    signal = 80 * np.exp(-3 * ((x - 0.6) ** 2).sum(axis=1)) + 4 * solvent
    frame["yield"] = (signal + rng.normal(size=rows)).round(digits)
    return frame


def speeds(folder: Path) -> Iterator[tuple[object, ...]]:
    small = simulated(100, 1)
    small.to_csv(folder / "runs.csv", index=False)
    small.to_excel(folder / "runs.xlsx", index=False)
    for name in ("runs.csv", "runs.xlsx"):
        flags = ["suggest", str(folder / name), "--maximize", "yield", "-n", "8"]
        command = [sys.executable, "-m", "kriglet", *flags]
        seconds = fastest(lambda c=command: subprocess.run(c, check=True, capture_output=True), 3)
        yield f"suggest -n 8, 100 rows of {name}", seconds, "", "under 2 s", verdict(seconds < 2)

    large, path = simulated(1_000_000, 3), folder / "large.csv"
    stamps = pd.date_range("2020-01-01", periods=len(large), freq="min")
    for what, frame, dates in (
        ("numbers and a label", large, []),
        ("times and a number", pd.DataFrame({"time": stamps, "yield": large["yield"]}), ["time"]),
    ):
        frame.to_csv(path, index=False)
        ours = fastest(lambda: read_all(path), 3)
        theirs = fastest(lambda d=dates: pd.read_csv(path, parse_dates=d), 3)
        met = verdict(ours <= 2 * theirs)
        yield f"read a million rows, {what}", ours, theirs, "within 2× of pandas", met


def read_all(path: Path) -> None:
    table = read_table(path, wanted=["yield"])
    for name in table.columns:
        read_column(table, name, None)


def rows_to_good_yield(pool: pd.DataFrame, sheet: Path, seed: int) -> tuple[int | None, float]:
    """Start from random rows below the mark; then suggest, look the yield up, and save again."""
    inputs = [name for name in pool if name != "yield"]
    flags = ["suggest", str(sheet), "--maximize", "yield", "--seed", str(seed)]
    for name in inputs:
        flags += ["--param", f"{name}={','.join(map(str, pool[name].unique()))}"]
    runs = pool[pool["yield"] <= GOOD_YIELD].sample(START_ROWS, random_state=seed)
    while len(runs) < MOST_ROWS and runs["yield"].max() <= GOOD_YIELD:
        runs.to_csv(sheet, index=False)
        with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()) as said:
            status = kriglet(flags)
        if status:
            raise RuntimeError(said.getvalue())
        asked = pd.read_csv(io.StringIO(printed.getvalue()))[inputs]
        runs = pd.concat([runs, asked.merge(pool, on=inputs, validate="1:1")])
    best = runs["yield"].max()
    return len(runs) if best > GOOD_YIELD else None, best


def campaigns(data: Path, folder: Path, seeds: int) -> Iterator[tuple[object, ...]]:
    pool = pd.read_csv(data / "pools" / "direct_arylation.csv").drop(columns="cost")
    reached = 0
    for seed in range(seeds):
        rows, best = rows_to_good_yield(pool, folder / "arylation.csv", seed)
        reached += rows is not None
        yield seed, rows or f"over {MOST_ROWS}", best, "", ""
    target = f"within {MOST_ROWS} rows on most seeds"
    yield "all", f"{reached} of {seeds} seeds", "", target, verdict(2 * reached > seeds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", choices=["speed", "campaign"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "campaign":
            header = ["what", "kriglet, s", "pandas.read_csv, s", "target", "verdict"]
            print_table(header, speeds(Path(folder)))
        if arguments.only != "speed":
            header = ["seed", f"rows to a yield above {GOOD_YIELD}", "best", "target", "verdict"]
            print_table(header, campaigns(arguments.data, Path(folder), arguments.seeds))


if __name__ == "__main__":
    main()
