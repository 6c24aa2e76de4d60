import numpy as np
import pytest
from scipy import stats

import kriglet as kg
from kriglet.regression.data import Data
from kriglet.regression.model import Model
from kriglet.regression.sampling.latent import LatentRoute

X = np.array([0.0, 0.9, 2.1, 2.8, 4.2, 5.0])
KERNEL = kg.Matern32(amplitude=kg.Gamma(4, 3), lengthscale=kg.InverseGamma(5, 5))
NUMBERS, COUNTS, CLASSES = [0.3, 0.9, 7.0, 0.2, -0.8, -1.1], [2, 0, 9, 30, 0, 1], [1, 1, 0, 1, 0, 0]
CASES = {
    "normal": (NUMBERS, {"noise": kg.HalfNormal(1)}, lambda y, f, sd: stats.norm.logpdf(y, f, sd)),
    "t": (
        NUMBERS,
        {"noise": kg.HalfNormal(1), "likelihood": kg.StudentT()},
        lambda y, f, sd: stats.t.logpdf(y, 4, f, sd),
    ),
    "counts": (
        COUNTS,
        {"likelihood": kg.Poisson()},
        lambda y, f: stats.poisson.logpmf(y, np.exp(f)),
    ),
    "classes": (
        CLASSES,
        {"likelihood": kg.Bernoulli()},
        lambda y, f: stats.bernoulli.logpmf(y, stats.norm.cdf(f)),
    ),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("mean", [0.5, kg.Trend()], ids=["fixed mean", "trend"])
def test_the_density_is_the_textbook_one_after_a_change_of_variables(case, mean, rng):
    y, rest, log_likelihood = CASES[case]
    route = LatentRoute(Model(kg.GP(KERNEL, mean=mean, **rest), Data.read(X, y)), None)

    def textbook(state):
        logs, f = state[:-6], state[-6:]
        amplitude, lengthscale, *noise = np.exp(logs)
        r = 3**0.5 * np.abs(X[:, None] - X) / lengthscale
        K = amplitude**2 * (1 + r) * np.exp(-r)
        if isinstance(mean, kg.Trend):  # a prior so wide that it is flat
            K += 1e7 * (1 + np.outer(X, X))
        priors = stats.gamma.logpdf(amplitude, 4, scale=1 / 3) + stats.halfnorm.logpdf(noise).sum()
        priors += stats.invgamma.logpdf(lengthscale, 5, scale=5) + logs.sum()
        function = -((f - 0.5) @ np.linalg.solve(K, f - 0.5) + np.linalg.slogdet(K)[1]) / 2
        return priors + function + log_likelihood(y, f, *noise).sum()

    gaps, steps = [], 1e-5 * np.eye(route.dimension)
    for position in rng.standard_normal((4, route.dimension)):
        jacobian = [route.state(position + step) - route.state(position - step) for step in steps]
        expected = textbook(route.state(position)) + np.linalg.slogdet(jacobian)[1]
        gaps.append(route(position)[0] - expected)
    assert np.ptp(gaps) < 1e-4


@pytest.mark.parametrize(
    ("gp", "y", "noise"),
    [
        (kg.GP(kg.RBF(), mean=0), NUMBERS, None),
        (
            kg.GP(kg.RBF(lengthscale=2, amplitude=1), mean=0, likelihood=kg.Bernoulli()),
            CLASSES,
            None,
        ),
        (kg.GP(KERNEL + kg.Linear(), mean=kg.Trend(0), likelihood=kg.Poisson()), COUNTS, None),
        (kg.GP(None, mean=kg.Trend(), likelihood=kg.Poisson()), COUNTS, None),
        (kg.GP(KERNEL, kg.Varying(), kg.Trend(), kg.SoftLog(), kg.StudentT()), NUMBERS, 0.1),
    ],
)
def test_the_gradient_matches_finite_differences(gp, y, noise, rng, finite_differences):
    x = np.append(X[:-1], np.nan)
    route = LatentRoute(Model(gp, Data.read(x, y, noise=noise)), None)
    position = rng.standard_normal(route.dimension)
    expected = finite_differences(lambda moved: route(moved)[0], position, step=1e-4)
    assert route(position)[1] == pytest.approx(expected, abs=1e-5)
