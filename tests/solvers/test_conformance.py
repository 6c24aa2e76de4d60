"""Every solver against the textbook GP."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kriglet as kg
from kriglet.kernels.settings import Scales
from kriglet.solvers.dense import Dense

CASES = {
    "dense": (Dense, kg.Matern52() + kg.Periodic(columns=0) * kg.RBF(), 30, 3),
    "dense in tiles": (Dense, kg.Matern32() + kg.RationalQuadratic() + kg.Linear(), 500, 3),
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
def case(request, rng):
    make, kernel, n, d = CASES[request.param]
    x, noise = rng.uniform(0, 5, (n, d)), rng.uniform(0.05, 0.2, n)
    x[1] = x[0]
    kernel = kernel.bind(Scales(x, np.zeros(d, bool)))
    new = np.vstack([rng.uniform(-1, 6, (6, d)), x[:1]])
    return make(kernel, x, noise), Textbook(kernel, x, noise), rng.normal(size=(n, 2)), new


def test_algebra(case):
    solver, textbook, B, _ = case
    assert solver.log_determinant == pytest.approx(np.linalg.slogdet(textbook.C)[1], abs=1e-8)
    assert_allclose(solver.solve(B), np.linalg.solve(textbook.C, B), atol=1e-8)
    assert_allclose(solver.precision_diagonal(), np.linalg.inv(textbook.C).diagonal(), atol=1e-8)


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


def test_predictions(case):
    solver, textbook, B, new = case
    assert_allclose(solver.covariance(new), textbook.posterior(new, B)[1], atol=1e-8)
    for term, kernel in [(None, None), *enumerate(solver.kernel.terms)]:
        mean, variance = solver.predict(new, B, term)
        expected, covariance = textbook.posterior(new, B, kernel)
        assert_allclose(mean, expected, atol=1e-8)
        assert_allclose(variance, covariance.diagonal(), atol=1e-8)


def test_draws(case, rng):
    solver, textbook, B, new = case
    covariance = textbook.posterior(new, B)[1]
    draws, sd = solver.sample(new, 4000, rng), np.sqrt(covariance.diagonal())
    assert np.abs(draws.mean(axis=0) / sd).max() < 0.1
    assert np.abs((np.cov(draws.T) - covariance) / np.outer(sd, sd)).max() < 0.1


def test_extending_equals_starting_afresh(case):
    solver, textbook, B, new = case
    first = type(solver)(solver.kernel, solver.x[:-4], solver.noise[:-4])
    mean, variance = first.extend(solver.x[-4:], solver.noise[-4:]).predict(new, B)
    expected, covariance = textbook.posterior(new, B)
    assert_allclose(mean, expected, atol=1e-8)
    assert_allclose(variance, covariance.diagonal(), atol=1e-8)


def test_a_used_solver_can_be_copied(case):
    solver, _, B, _ = case
    expected = solver.solve(B)
    assert_allclose(pickle.loads(pickle.dumps(solver)).solve(B), expected)
