"""Large data: speed, memory and accuracy, beside GPBoost, GPyTorch and celerite2.

    python benchmarks/large_data.py series | million | scaling | compiling
    python benchmarks/large_data.py tables DATA [--only heaton protein] [--peers]

Without --peers each takes under three minutes. With it, a table takes up to a quarter of an hour.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import large_peers
import numpy as np
import psutil
from harness import fastest, print_table, timed, verdict
from scipy.stats import norm

import kriglet as kg
from kriglet.kernels.settings import Scales
from kriglet.solvers.choice import choose

MILLION = 1_000_000


def wave(n, inputs, seed=0):
    """Inputs, a truth with coarse and fine structure, and noisy results."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(n, inputs))
    if inputs == 1:
        truth = np.sin(2000 * x[:, 0] ** 1.5) + np.sin(9 * x[:, 0])
    else:
        a, b = x.T
        truth = np.sin(6 * a) * np.cos(5 * b) + 0.3 * np.sin(60 * a * b + 30 * b)
    return x, truth, truth + rng.normal(0, 0.1, n)


def warm_up():
    """Load the compiled loops, so that no timing includes that."""
    for solver in ("state_space", "vecchia"):
        kg.fit([0, 1, 2], [1, 0, 2], gp=kg.GP(kg.Matern32()), solver=solver)


class Cost(NamedTuple):
    seconds: float
    peak: float  # GB, of the whole process
    extra: float  # GB, beyond what it held before
    rmse: float  # from the truth


def _whole_fit(n, inputs, gp):
    warm_up()
    (x, _, y), (new, truth, _) = wave(n, inputs), wave(n // 10, inputs, seed=1)
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    def work():
        prediction = kg.fit(x, y, gp=gp).predict(new)
        return prediction.mean, prediction.std

    threading.Thread(target=watch, daemon=True).start()
    seconds, (mean, _) = timed(work)
    done.set()
    error = float(np.sqrt(np.mean((mean - truth) ** 2)))
    return Cost(seconds, max(sizes) / 1e9, (max(sizes) - sizes[0]) / 1e9, error)


def whole_fit(n, inputs, gp=None):
    """A fit and a tenth as many predictions, in a process of their own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_whole_fit, n, inputs, gp).result()


def series(_):
    import celerite2

    x, _, y = wave(MILLION, 1)
    order = np.argsort(x[:, 0])
    x, y, noise = x[order], y[order], np.full(MILLION, 0.01)
    kernel = kg.Matern32(lengthscale=0.002, amplitude=1)
    bound = kernel.bind(Scales(x, np.zeros(1, bool)))
    solver = choose(bound, x, noise)

    def ours():
        step = solver.at(bound, noise)
        fit = y @ step.solve(y[:, None])[:, 0]
        return -(fit + step.log_determinant + MILLION * np.log(2 * np.pi)) / 2

    def public():
        return kg.GP(kernel, noise=0.1, mean=0).condition(x, y).log_marginal_likelihood

    def theirs():
        model = celerite2.GaussianProcess(celerite2.terms.Matern32Term(sigma=1, rho=0.002))
        model.compute(x[:, 0], diag=noise, check_sorted=False)
        return model.log_likelihood(y)

    peer = fastest(theirs, 9)
    rows = [("celerite2", theirs(), peer, "", "", "")]
    for name, work, target in [("a step of a fit", ours, 2), ("GP.condition", public, None)]:
        seconds = fastest(work, 9)
        goal = (f"{target}×", verdict(peer / seconds >= target)) if target else ("", "")
        rows.append((f"kriglet, {name}", work(), seconds, peer / seconds, *goal))
    rows = [(name, f"{value:.2f}", *rest) for name, value, *rest in rows]
    print_table(["a million rows", "log likelihood", "seconds", "speed-up", "target", ""], rows)
    _million(1, {"Matérn-5/2": kg.GP(kg.Matern52()), "no options": None}, 15, None)


def million(_):
    _million(2, {"no options": None}, 120, 2)


def _million(inputs, models, seconds, gigabytes):
    target = f"{seconds} s" + (f", {gigabytes} GB" if gigabytes else "")
    costs = ((name, whole_fit(MILLION, inputs, gp)) for name, gp in models.items())
    print_table(
        [f"a million rows of {inputs}, 100,000 predictions", "seconds", "GB", "RMSE", "target", ""],
        (
            (name, s, peak, rmse, target, verdict(s < seconds and peak < (gigabytes or np.inf)))
            for name, (s, peak, _, rmse) in costs
        ),
    )


def scaling(_):
    def row(inputs):
        few, many = (whole_fit(n, inputs, kg.GP(kg.Matern52())) for n in (MILLION // 10, MILLION))
        slower, larger = many.seconds / few.seconds, many.extra / few.extra
        met = verdict(slower <= 13 and larger <= 11)
        return inputs, few.seconds, slower, few.extra, larger, "13×, 11×", met

    header = ["inputs", "seconds at 100,000 rows", "× at a million", "GB", "× at a million"]
    print_table([*header, "target", ""], map(row, (1, 2)))


def compiling(_):
    code = "import kriglet.solvers.state_space, kriglet.solvers.vecchia"
    with tempfile.TemporaryDirectory() as cache:

        def start():
            settings = os.environ | {"NUMBA_CACHE_DIR": cache}
            command = [sys.executable, "-c", code]
            return subprocess.run(command, env=settings, capture_output=True, check=True).stderr

        (first, said), (second, said_again) = timed(start), timed(start)
    met = verdict(first < 20 and bool(said) and not said_again)
    header = ["seconds to import, compiling", "seconds after that", "target", ""]
    print_table(header, [(first, second, "20 s, said once", met)])


class Score(NamedTuple):
    seconds: float
    cpu_seconds: float
    rmse: float
    nlpd: float
    coverage: float


def scored(method, split):
    """`method` gives means, log densities and whether each 95% interval holds its result."""
    start = time.process_time()
    seconds, (mean, densities, held) = timed(lambda: method(split))
    rmse = float(np.sqrt(np.mean((mean - split.y_test) ** 2)))
    return Score(seconds, time.process_time() - start, rmse, -densities.mean(), held.mean())


def kriglet(split):
    found = kg.fit(split.x, split.y).predict(split.x_test)
    low, high = found.interval(0.95, observed=True)
    return found.mean, found.log_density(split.y_test), (low < split.y_test) & (split.y_test < high)


def normal(peer):
    def method(split):
        mean, sd = peer(split)
        return mean, norm.logpdf(split.y_test, mean, sd), np.abs(split.y_test - mean) < 1.96 * sd

    return method


def tables(options):
    def rows(name):
        split, peers = large_peers.load(options.data, name), {}
        ours = scored(kriglet, split)
        if options.peers:
            methods = {"GPBoost": large_peers.gpboost_table, "SVGP": large_peers.svgp}
            if name == "heaton":
                methods = {"GPBoost": large_peers.gpboost_map}
            for peer, method in methods.items():
                peers[peer] = scored(normal(method), split)
                yield name, peer, *peers[peer], ""
        checks = {}
        if name == "heaton":
            checks = {"RMSE ≤ 1.59": ours.rmse <= 1.59, "93 to 97%": 0.93 <= ours.coverage <= 0.97}
        if peers:
            best = min(peers.values(), key=lambda score: score.rmse)
            checks["10× faster"] = best.seconds >= 10 * ours.seconds
            if name != "heaton":
                checks["RMSE"] = ours.rmse <= best.rmse
                checks["density"] = ours.nlpd <= min(score.nlpd for score in peers.values())
        yield name, "kriglet", *ours, "; ".join(f"{k}: {verdict(v)}" for k, v in checks.items())

    warm_up()
    header = ["table", "", "seconds", "CPU seconds", "RMSE", "−log density", "coverage", "targets"]
    print_table(header, (row for name in options.only for row in rows(name)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    for run in (series, million, scaling, compiling, tables):
        command = commands.add_parser(run.__name__)
        command.set_defaults(run=run)
    names = ["heaton", *large_peers.TABLES]
    command.add_argument("data", type=Path, help="the folder that holds regression/")
    command.add_argument("--only", nargs="+", choices=names, default=names)
    command.add_argument("--peers", action="store_true", help="run GPBoost and SVGP as well")
    arguments = parser.parse_args()
    arguments.run(arguments)
