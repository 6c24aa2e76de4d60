"""Every solver against the textbook GP."""

import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kriglet as kg
from kriglet.kernels.settings import Scales
from kriglet.solvers.dense import Dense
from kriglet.solvers.merged import Merged, replicates
from kriglet.solvers.state_space import StateSpace
from kriglet.solvers.vecchia import Effort, Vecchia


def merged(kernel, x, noise):
    distinct, groups = replicates(x)
    return Merged(x, noise, groups, lambda means: Dense(kernel, x[distinct], means))


def all_neighbours(rank):
    return partial(Vecchia, effort=Effort(neighbours=40, rank=rank, new_neighbours=40))


CYCLES = kg.Periodic(period=1.3, centred=True) * kg.Matern32() + kg.Periodic() * kg.Matern12()
OTHERS = kg.Linear() * kg.Matern32() * kg.Matern32() + kg.Constant() + kg.White()
# The solver, the kernel, the numbers of rows and of inputs, and the absolute error allowed.
CASES = {
    "dense": (Dense, kg.Matern52() + kg.Periodic(columns=0) * kg.RBF(), 30, 3, 1e-8),
    "dense in tiles": (Dense, kg.Matern32() + kg.RationalQuadratic() + kg.Linear(), 500, 3, 1e-8),
    "merged": (merged, kg.Matern52() + kg.White(), 30, 2, 1e-8),
    "state space, 1/2": (StateSpace, kg.Matern12(), 70, 1, 1e-8),
    "state space, 3/2": (StateSpace, kg.Matern32(), 70, 1, 1e-8),
    "state space, 5/2": (StateSpace, kg.Matern52(), 70, 1, 1e-8),
    "state space, algebra": (StateSpace, kg.Matern52() + OTHERS, 40, 1, 1e-8),
    "state space, cycles": (StateSpace, kg.Matern52() + CYCLES, 40, 1, 3e-6),
    "vecchia": (all_neighbours(0), kg.Matern32(), 30, 2, 1e-8),
    "vecchia with landmarks": (
        all_neighbours(8),
        kg.LogScale(kg.Matern52(), columns=1) + kg.Periodic(columns=0) * kg.RBF() + kg.Linear(),
        30,
        3,
        1e-8,
    ),
}


class Textbook:
    """Rasmussen and Williams, equations 2.23, 2.24 and 2.30."""

    def __init__(self, kernel, x, noise):
        self.kernel, self.x = kernel, x
        self.C = kernel.block(x, x).values + np.diag(noise)

    def log_likelihood(self, B):
        return -(B * np.linalg.solve(self.C, B)).sum() / 2 - np.linalg.slogdet(self.C)[1] / 2

    def posterior(self, new, B, kernel=None):
        kernel = kernel or self.kernel
        cross = kernel.block(new, self.x).values
        weights = np.linalg.solve(self.C, cross.T).T
        return weights @ B, kernel.block(new, new).values - weights @ cross.T


@pytest.fixture(params=CASES)
def name(request):
    return request.param


@pytest.fixture
def error(name):
    return CASES[name][-1]


@pytest.fixture
def case(name, rng):
    make, kernel, n, d, _ = CASES[name]
    x, noise = rng.uniform(0, 5, (n, d)), rng.uniform(0.05, 0.2, n)
    x[1] = x[0]
    kernel = kernel.bind(Scales(x, np.zeros(d, bool)))
    new = np.vstack([rng.uniform(-1, 6, (6, d)), x[:1], x[:1]])
    return make(kernel, x, noise), Textbook(kernel, x, noise), rng.normal(size=(n, 2)), new


def test_algebra(case, error):
    solver, textbook, B, _ = case
    assert solver.log_determinant == pytest.approx(np.linalg.slogdet(textbook.C)[1], abs=error)
    assert_allclose(solver.solve(B), np.linalg.solve(textbook.C, B), atol=error)
    assert_allclose(solver.precision_diagonal(), np.linalg.inv(textbook.C).diagonal(), atol=error)


def test_gradients(case, rng):
    solver, _, B, _ = case
    kernel, x, noise = solver.kernel, solver.x, solver.noise
    by_theta, by_noise = solver.at(kernel, noise).gradient(B)
    assert_allclose(solver.gradient(B)[0], by_theta, rtol=1e-9, atol=1e-9)
    for turn, shift in [(rng.normal(size=len(by_theta)), 0 * noise), (0 * by_theta, noise)]:
        low, high = (
            Textbook(kernel.at(kernel.theta + h * turn), x, noise + h * shift).log_likelihood(B)
            for h in (-1e-5, 1e-5)
        )
        assert by_theta @ turn + by_noise @ shift == pytest.approx((high - low) / 2e-5, rel=1e-5)


def test_predictions(case, error):
    solver, textbook, B, new = case
    assert_allclose(solver.covariance(new), textbook.posterior(new, B)[1], atol=error)
    for term, kernel in [(None, None), *enumerate(solver.kernel.terms)]:
        mean, variance = solver.predict(new, B, term)
        expected, covariance = textbook.posterior(new, B, kernel)
        assert_allclose(mean, expected, atol=error)
        assert_allclose(variance, covariance.diagonal(), atol=error)


def test_draws(case, rng):
    solver, textbook, B, new = case
    covariance = textbook.posterior(new, B)[1]
    draws, sd = solver.sample(new, 4000, rng), np.sqrt(covariance.diagonal())
    assert np.abs(draws.mean(axis=0) / sd).max() < 0.1
    assert np.abs((np.cov(draws.T) - covariance) / np.outer(sd, sd)).max() < 0.1


def test_extending_equals_starting_afresh(name, case, error):
    solver, textbook, B, new = case
    first = CASES[name][0](solver.kernel, solver.x[:-4], solver.noise[:-4])
    mean, variance = first.extend(solver.x[-4:], solver.noise[-4:]).predict(new, B)
    expected, covariance = textbook.posterior(new, B)
    assert_allclose(mean, expected, atol=error)
    assert_allclose(variance, covariance.diagonal(), atol=error)


def test_a_used_solver_can_be_copied(case):
    solver, _, B, _ = case
    expected = solver.solve(B)
    assert_allclose(pickle.loads(pickle.dumps(solver)).solve(B), expected)


def test_no_new_rows(case, rng):
    solver, _, B, new = case
    assert [part.shape for part in solver.predict(new[:0], B)] == [(0, 2), (0,)]
