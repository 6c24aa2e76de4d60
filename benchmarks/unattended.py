"""Stored studies and many workers: kills, the cost of storing, idle time, and long histories.

python benchmarks/unattended.py [--only kills storing workers history] [--kills 200]
"""

import argparse
import json
import multiprocessing.connection
import os
import sqlite3
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from harness import print_table, timed, verdict

import kriglet as kg

SPACE = {f"x{i}": (-5, 5) for i in range(10)}
# So many starting points that no model is fitted, and most of a process's life is spent storing.
CHURN = {"space": {"a": (0, 1), "b": (0, 1)}, "minimize": "y", "initial": 10**6, "seed": 0}


def valley(**params):
    x = np.fromiter(params.values(), float) - 1
    return float(x @ x + np.sin(x).sum() + 0.5 * x[:-1] @ x[1:])


def random_trials(count):
    rows = np.random.default_rng(0).uniform(-5, 5, (count, len(SPACE))).tolist()
    return [dict(zip(SPACE, row, strict=True)) for row in rows]


def filled(count, **settings):
    study = kg.Study(SPACE, minimize="y", seed=0, **settings)
    study.add([params | {"y": valley(**params)} for params in random_trials(count)])
    return study


def churn(path, acknowledgements, by_hand):
    """Work until killed, reporting each result once the study has accepted it."""

    def unique(**params):
        return int.from_bytes(os.urandom(6))

    def acknowledge(study, trial):
        acknowledgements.send((trial.number, trial.results["y"]))

    study = kg.Study(**CHURN, path=path)
    while by_hand:
        acknowledge(study, study.tell(study.ask(), unique()))
    study.run(unique, callback=acknowledge, progress=False)


def kill_some(context, path, count, rng):
    """Start processes on one file and kill each at a random moment. Returns what they had told."""
    crew, told = [], []
    for _ in range(count):
        reader, writer = context.Pipe(duplex=False)
        process = context.Process(target=churn, args=(path, writer, rng.random() < 0.3))
        process.start()
        writer.close()
        crew.append((process, reader))
    multiprocessing.connection.wait([reader for _, reader in crew], 60)
    for process, reader in crew:
        time.sleep(rng.uniform(0, 0.2))
        assert process.is_alive(), "a process met an error"
        process.kill()
        process.join()
        with reader, suppress(EOFError):
            while True:
                told.append(reader.recv())
    return told


def kills(folder, total):
    context = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
    context.set_forkserver_preload(["kriglet.study.study"])
    rng = np.random.default_rng(0)
    killed = results = lost = doubled = unopened = torn = 0
    while killed < total:
        path, told = folder / f"kills-{killed}.db", []
        for count in (1, 4, 1, 1, 4, 1):
            if not (count := min(count, total - killed)):
                break
            told += kill_some(context, path, count, rng)
            killed += count
            torn += Path(f"{path}-journal").exists()
            try:
                stored = {t.number: t.results.get("y") for t in kg.Study.open(path).trials}
            except kg.KrigletError:
                unopened, stored = unopened + 1, {}
        with closing(sqlite3.connect(path)) as db:
            rows = [json.loads(body) for (body,) in db.execute("SELECT body FROM log")]
        done = Counter(row["number"] for row in rows if row.get("state") == "done")
        results += len(told)
        lost += sum(stored.get(number) != value for number, value in told)
        doubled += done.total() - len(done)
    found = (
        f"of {results:,} told, {lost} lost and {doubled} doubled; {unopened} failures to open; "
        f"{torn} commits found cut short"
    )
    yield f"{total} kills", found, "none of each", verdict(not (lost or doubled or unopened))


def storing(folder, trials=100):
    import optuna

    def ours(behind):
        study = filled(behind, path=folder / f"ours-{behind}.db")
        return statistics.median(
            timed(lambda p=params: study.tell(study.add(p, state="pending"), 1.0))[0]
            for params in random_trials(trials)
        )

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    peer = optuna.create_study(
        storage=f"sqlite:///{folder / 'peer.db'}", sampler=optuna.samplers.RandomSampler()
    )
    ranges = {name: optuna.distributions.FloatDistribution(*ends) for name, ends in SPACE.items()}
    rounds = [timed(lambda: peer.tell(peer.ask(ranges), 1.0))[0] for _ in range(100 + trials)]
    theirs, small, large = statistics.median(rounds[100:]), ours(100), ours(10_000)
    found = f"{small * 1e3:.2f} ms, Optuna {theirs * 1e3:.1f} ms: {theirs / small:.1f}×"
    yield "storing a trial of 10 inputs, after 100", found, "2×", verdict(theirs >= 2 * small)
    yield "the same after 10,000", f"{large * 1e3:.2f} ms", "level", verdict(large < 1.25 * small)


def workers(folder, count=32, seconds=5, rounds=10):
    def sleeper(**params):
        time.sleep(seconds)
        return sum((value - 1) ** 2 for value in params.values())

    study = kg.Study(dict(list(SPACE.items())[:5]), minimize="y", path=folder / "many.db", seed=0)
    wall, _ = timed(lambda: study.run(sleeper, count * rounds, workers=count, progress=False))
    busy = study.counts["done"] * seconds / (count * wall)
    what = f"{count} workers, {count * rounds} trials of {seconds} s, start-up included"
    yield what, f"busy {busy:.1%} of the time", "90%", verdict(busy > 0.9)


def carry_on(behind, rounds=20):
    """The longest and the median time of an ask, the best before and after, and the peak memory."""
    import resource

    study, times = filled(behind), []
    before = study.gains[-1].results["y"]
    for _ in range(rounds):
        seconds, trial = timed(study.ask)
        times.append(seconds)
        study.tell(trial, valley(**trial.params))
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return max(times), statistics.median(times), before, study.gains[-1].results["y"], peak


def history(folder):
    for behind, target in ((1_000, 0.3), (10_000, 1.0)):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            slowest, typical, before, after, peak = fresh.submit(carry_on, behind).result()
        yield (
            f"a suggestion after {behind:,} trials of 10 inputs",
            f"{typical:.2f} s (slowest {slowest:.2f} s), {peak / 1e6:.0f} MB; "
            f"20 more take the best from {before:.3g} to {after:.3g}",
            f"{target:g} s, 1 GB, improving",
            verdict(typical < target and peak < 1e9 and after < before),
        )


def main():
    parts = {
        "kills": lambda folder: kills(folder, arguments.kills),
        "storing": storing,
        "workers": workers,
        "history": history,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--kills", type=int, default=200)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = (row for name in arguments.only for row in parts[name](Path(folder)))
        print_table(["what", "measured", "target", "verdict"], rows)


if __name__ == "__main__":
    main()
