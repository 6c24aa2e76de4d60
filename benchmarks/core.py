"""The dense solver against its floor, a small posterior against four baselines, memory, start-up.

python benchmarks/core.py
"""

import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
from harness import fastest, print_table, timed, verdict
from scipy import linalg

import kriglet as kg
from kriglet.regression.data import Data
from kriglet.regression.evidence import Evidence
from kriglet.regression.model import Model
from kriglet.solvers.threads import blas_threads_for

RNG = np.random.default_rng(0)


def over_the_floor(n):
    """One step of a fit, over LAPACK's Cholesky factor and inverse at their quickest."""
    x = RNG.random((n, 8))
    model = Model(kg.GP(), Data.read(x, RNG.normal(size=n)))
    evidence, K = Evidence(model), model.kernel.block(x, x).values + 0.1 * np.eye(n)

    def lapack(A):
        L = linalg.lapack.dpotrf(A, lower=True, clean=False, overwrite_a=True)[0]
        linalg.lapack.dpotri(L, lower=True, overwrite_c=True)

    def floor():
        return min(timed(partial(lapack, K.copy().T))[0] for _ in range(15))

    least = floor()
    with blas_threads_for(n):
        return fastest(lambda: evidence(model.theta), 15) / min(least, floor())


# Four ways to a posterior with a unit squared-exponential kernel and noise of this variance.
NOISE = 0.25


def pairwise(a, b):
    return np.array([[np.exp(-((p - q) ** 2) / 2) for q in b] for p in a])


def vectorised(a, b):
    return np.exp(-((a[:, None] - b) ** 2) / 2)


def by_inverse(x, y, new):
    weights = pairwise(new, x) @ np.linalg.inv(pairwise(x, x) + NOISE * np.eye(len(x)))
    return weights @ y, 1 - (weights * pairwise(new, x)).sum(axis=1)


def point_by_point(kernel, x, y, new):
    """Rasmussen and Williams, algorithm 2.1."""
    L = np.linalg.cholesky(kernel(x, x) + NOISE * np.eye(len(x)))
    alpha, moments = linalg.cho_solve((L, True), y), []
    for point in new[:, None]:
        cross = kernel(x, point)[:, 0]
        v = linalg.solve_triangular(L, cross, lower=True)
        moments.append((cross @ alpha, 1 - v @ v))
    return np.transpose(moments)


def all_at_once(x, y, new):
    L = np.linalg.cholesky(vectorised(x, x) + NOISE * np.eye(len(x)))
    V = linalg.solve_triangular(L, vectorised(x, new), lower=True)
    covariance = vectorised(new, new) - V.T @ V
    return V.T @ linalg.solve_triangular(L, y, lower=True), covariance.diagonal()


def small_posterior():
    x, new = RNG.uniform(-5, 5, 10), np.linspace(-5, 5, 500)
    y = (x + 5) * (x + 2) * x * (x - 4) * (x - 3) / 10 + 2 + RNG.normal(0, 0.5, 10)
    gp = kg.GP(kg.RBF(lengthscale=1, amplitude=1), noise=0.5, mean=0)

    def moments(x, y, new):
        p = gp.condition(x, y).predict(new)
        return p.mean, p.std**2

    def covariance(x, y, new):
        model = gp.condition(x, y)
        return model.predict(new).mean, model.covariance(new).diagonal()

    ways = {
        "inverse, pair by pair": by_inverse,
        "Cholesky, pair by pair": partial(point_by_point, pairwise),
        "Cholesky, point by point": partial(point_by_point, vectorised),
        "all vectorised": all_at_once,
        "kriglet, mean and sd": moments,
        "kriglet, full covariance": covariance,
    }
    seconds = {}
    for name, way in ways.items():
        np.testing.assert_allclose(way(x, y, new), by_inverse(x, y, new), atol=1e-8)
        seconds[name] = fastest(partial(way, x, y, new), 60)
    rows = ([n, 1e3 * s, peak(partial(ways[n], x, y, new)) / 1e6] for n, s in seconds.items())
    print_table(["10 rows, 500 predictions", "ms", "peak MB"], rows)
    *baselines, own, full = seconds.values()
    return min(baselines) / own, min(baselines) / full


def peak(work):
    tracemalloc.start()
    work()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


def memory():
    x, new = RNG.random((2000, 8)), RNG.random((1_000_000, 8))
    y = np.sin(x @ np.arange(8)) + RNG.normal(0, 0.1, 2000)
    fits = [peak(partial(kg.fit, x, y, gp=gp)) / (8 * 2000**2) for gp in (kg.GP(), None)]
    model = kg.fit(x[:200], y[:200])
    return *fits, peak(lambda: model.predict(new).std) / 1e6 - 16


def start_up():
    scripts = (
        "import kriglet as kg; kg.fit(range(10), [v % 4 for v in range(10)])",
        "import scipy.linalg, scipy.optimize",
    )
    ours, floor = (
        fastest(partial(subprocess.run, [sys.executable, "-c", s], check=True), 9) for s in scripts
    )
    return ours / floor


if __name__ == "__main__":
    moments, covariance = small_posterior()
    plain, default, million = memory()
    at_most = [
        ("likelihood and gradient over LAPACK, n = 500", over_the_floor(500), 1.8),
        ("likelihood and gradient over LAPACK, n = 2,000", over_the_floor(2000), 1.4),
        ("n×n arrays in a Matérn fit", plain, 3),
        ("n×n arrays in a default fit", default, 3),
        ("MB added by a million predictions", million, 200),
        ("import and fit ten rows, over importing SciPy", start_up(), 1.3),
    ]
    at_least = [
        ("mean and sd, times faster", moments, 10),
        ("covariance, times faster", covariance, 2),
    ]
    print_table(
        ["what", "measured", "target", ""],
        [[what, value, target, verdict(value <= target)] for what, value, target in at_most]
        + [[what, value, target, verdict(value >= target)] for what, value, target in at_least],
    )
