"""Every public call and command, at a usual size and at ten times that, with peak memory.

    python benchmarks/width.py

Each line states how its job must grow with the size: that power of ten is its allowance, with half
as much again for slack. Commands run in this process, so imports are not counted.
"""

import contextlib
import io
import tempfile
import tracemalloc
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from harness import print_table, timed, verdict

import kriglet as kg
from kriglet.cli import main
from kriglet.integrations.sklearn import GPRegressor

SPACE = {"a": (0, 1), "b": kg.Real(1e-3, 1, log=True), "c": kg.Integer(1, 20), "d": list("uvwx")}
# Below these, a time or a size is overhead and says nothing of growth.
LEAST_SECONDS, LEAST_MB = 0.005, 2.0


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.random(n), "b": 10 ** rng.uniform(-3, 0, n)})
    frame["c"], frame["d"] = rng.integers(1, 21, n), rng.choice(list("uvwx"), n)
    signal = np.sin(5 * frame.a) * np.log(frame.b) + frame.c / 9 + (frame.d == "v")
    return frame.assign(y=signal + rng.normal(0, 0.2, n))


def series(n):
    t = np.arange(n)
    y = t / n + np.sin(2 * np.pi * t / 7) + np.random.default_rng(0).normal(0, 0.3, n)
    return pd.DataFrame({"day": pd.date_range("1990-01-01", periods=n), "y": y})


def command(*words):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert not main([str(word) for word in words])


def drawn(figure):
    plt.gcf().canvas.draw()
    plt.close("all")


def regression(k, folder):
    """Name, the power of the size by which its time may grow, and the work."""
    rows, new, days = table(200 * k), table(1000 * k, 1), series(1000 * k)
    model, small = kg.fit(rows, target="y"), kg.fit(table(200), target="y")
    counts = rows.assign(y=np.round(np.exp(rows.y / 3)))[: 100 * k]
    numbers, prior = rows[["a", "b", "c"]], kg.GP(kg.RBF(0.3, amplitude=1), 0.1, mean=0)
    yield "fit, 200 rows", 3, lambda: kg.fit(rows, target="y")
    yield "fit with gp=", 3, lambda: kg.fit(rows, target="y", gp=kg.GP())
    yield "fit, 5,000 rows", 1, lambda: kg.fit(table(5000 * k), target="y", gp=kg.GP())
    yield "fit, series of 1,000", 1, lambda: kg.fit(days, target="y")
    yield "fit, 100 counts", 3, lambda: kg.fit(counts, target="y", likelihood=kg.Poisson())
    yield "GPRegressor.fit", 3, lambda: GPRegressor().fit(numbers, rows.y)
    yield "cross_validate, 50 rows", 3, lambda: kg.cross_validate(rows[: 50 * k], target="y")
    yield "condition", 3, lambda: prior.condition(numbers, rows.y)
    yield "predict, 1,000 rows", 1, lambda: small.predict(new).to_frame()
    yield "components", 1, lambda: small.components(new)
    yield "covariance, 200 rows", 2, lambda: small.covariance(new[: 200 * k])
    yield "sample, 200 rows", 3, lambda: small.sample(new[: 200 * k], 10)
    yield "update by a row", 2, lambda: model.update(new[:1])
    yield "save", 1, lambda: model.save(folder / "m.kriglet")
    yield "load, loo and summary", 3, lambda: repr(kg.load(folder / "m.kriglet"))
    yield "mcmc, 20 rows", 3, lambda: kg.mcmc(*table(20 * k)[["a", "y"]].T.to_numpy(), cores=1)
    for name in ("diagnostics", "effects", "contour", "importance"):
        yield f"plot.{name}", 2, lambda name=name: drawn(getattr(kg.plot, name)(model))
    yield "report of a model", 2, lambda: kg.report(model, folder / "model.html")
    rows.to_csv(folder / "rows.csv", index=False)
    new.to_csv(folder / "new.csv", index=False)
    small.save(folder / "small.kriglet")
    yield "kriglet fit", 3, lambda: command("fit", folder / "rows.csv", "--target", "y")
    yield (
        "kriglet predict",
        1,
        lambda: command("predict", folder / "small.kriglet", folder / "new.csv"),
    )


def optimisation(k, folder):
    runs = table(100 * k).assign(cost=lambda frame: frame.a + frame.c / 20)

    def study(**more):
        made = kg.Study(SPACE, **{"maximize": "y", "seed": 0} | more)
        made.add(runs.drop(columns=[] if "minimize" in more else "cost"))
        return made

    stored = study(path=folder / "study.db")
    yield "Study.add, 100 trials", 1, study
    yield "Study.open", 1, lambda: kg.Study.open(folder / "study.db").to_frame()
    yield "ask and tell", 2, lambda: stored.tell(stored.ask(), 0.0)
    yield "ask_batch(8), with a constraint", 2, lambda: study(constraints="a + b <= 1").ask_batch(8)
    yield "ask, two goals", 2, lambda: study(minimize="cost").ask()
    yield "best and advice", 3, lambda: (made := study(), made.best, made.advice())
    pool = table(10_000 * k, 1).drop(columns="y")
    yield "ask from 10,000 candidates", 2, lambda: study(candidates=pool).ask()
    yield (
        "minimize, budget 20",
        3,
        lambda: kg.minimize(lambda a, b, c, d: a * c - b, SPACE, budget=20 * k, seed=0),
    )
    yield "plot.progress", 1, lambda: drawn(kg.plot.progress(stored))
    yield "plot.pareto", 1, lambda: drawn(kg.plot.pareto(study(minimize="cost")))
    sheet, goal = folder / "runs.csv", ("--maximize", "y")
    runs.drop(columns="cost").to_csv(sheet, index=False)
    yield "kriglet suggest -n 8", 3, lambda: command("suggest", sheet, *goal, "-n", 8)
    yield "kriglet status", 3, lambda: command("status", sheet, *goal)
    yield "kriglet ask", 2, lambda: command("ask", folder / "study.db", "--json")
    yield (
        "kriglet report",
        3,
        lambda: command("report", folder / "study.db", "-o", folder / "r.html"),
    )


def cost(work):
    """Seconds of a second run, and the peak MB of the first."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return timed(work)[0], peak


def measure(jobs):
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as ten:
        for usual, large in zip(jobs(1, Path(one)), jobs(10, Path(ten)), strict=True):
            name, power, work = usual
            work()  # imports and compiling
            (seconds, peak), (more_seconds, more_peak) = cost(work), cost(large[2])
            in_time = more_seconds <= 1.5 * 10**power * max(seconds, LEAST_SECONDS)
            in_memory = more_peak <= 1.5 * 10 ** min(power, 2) * max(peak, LEAST_MB)
            yield (
                name,
                seconds,
                more_seconds,
                peak,
                more_peak,
                f"n^{power}",
                verdict(in_time and in_memory),
            )


if __name__ == "__main__":
    plt.switch_backend("agg")
    for jobs in (regression, optimisation):
        print_table(["call", "seconds", "×10", "peak MB", "×10", "may grow as", ""], measure(jobs))
