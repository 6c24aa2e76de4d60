"""What the Vecchia solver promises when it has only some of the neighbours."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

import kriglet as kg
from kriglet.kernels.settings import Scales
from kriglet.solvers.dense import Dense
from kriglet.solvers.neighbours import Neighbours
from kriglet.solvers.vecchia import Effort, Vecchia


def bound(kernel, x, labels=()):
    return kernel.bind(Scales(x, np.isin(range(x.shape[1]), labels)))


def drawn(kernel, x, noise, rng):
    C = kernel.block(x, x).values + np.diag(noise)
    return np.linalg.cholesky(C) @ rng.normal(size=(len(x), 1))


def test_the_gradient_is_that_of_its_own_likelihood(rng):
    x, noise, B = (
        rng.uniform(0, 5, (150, 3)),
        rng.uniform(0.05, 0.2, 150),
        rng.normal(size=(150, 2)),
    )
    x[:, 2] = rng.integers(3, size=150)
    kernel = bound(kg.Matern32() + kg.RBF(), x, labels=[2])
    solver = Vecchia(kernel, x, noise, Effort(5, 12, 5))
    by_theta, by_noise = solver.at(kernel, noise).gradient(B)
    turn, shift = rng.normal(size=len(by_theta)), noise * rng.normal(size=150)

    def value(h):
        moved = solver.at(kernel.at(kernel.theta + h * turn), noise + h * shift)
        return -((B * moved.solve(B)).sum() + moved.log_determinant) / 2

    expected = (value(1e-5) - value(-1e-5)) / 2e-5
    assert by_theta @ turn + by_noise @ shift == pytest.approx(expected, rel=1e-6)


def test_the_precision_diagonal_is_that_of_its_own_inverse(rng):
    x = rng.uniform(0, 5, (120, 2))
    solver = Vecchia(bound(kg.Matern32(), x), x, np.full(120, 0.1), Effort(5, 20, 5))
    assert_allclose(solver.precision_diagonal(), solver.solve(np.eye(120)).diagonal())


@pytest.mark.parametrize(
    ("kernel", "inputs", "sd"),
    [
        (kg.Matern12(lengthscale=0.1, amplitude=1), 2, 0.1),
        (kg.Matern52(lengthscale=[0.1, 1], amplitude=1), 2, 0.01),
        (kg.RBF(lengthscale=0.3, amplitude=1), 2, 1.0),
        (kg.Matern52(lengthscale=1.5, amplitude=1), 6, 0.1),
        (kg.RBF(lengthscale=1, amplitude=1) + kg.Matern32(lengthscale=0.05, amplitude=0.2), 2, 0.1),
    ],
)
def test_it_agrees_with_dense_to_the_stated_tolerance(kernel, inputs, sd, rng):
    x, noise = rng.uniform(size=(1500, inputs)), np.full(1500, sd**2)
    kernel = bound(kernel, x)
    y, new = drawn(kernel, x, noise, rng), rng.uniform(0.3, 0.6, (70, inputs))
    exact, solver = Dense(kernel, x, noise), Vecchia(kernel, x[:-50], noise[:-50])
    solver = solver.extend(x[-50:], noise[-50:])
    (mean, variance), (expected, exact_variance) = solver.predict(new, y), exact.predict(new, y)
    assert np.sqrt(np.mean((mean - expected)[:, 0] ** 2 / exact_variance)) < 0.2
    assert_allclose(np.sqrt(variance), np.sqrt(exact_variance), rtol=0.05)

    covariance, sds = solver.covariance(new), np.sqrt(np.outer(exact_variance, exact_variance))
    assert_allclose(covariance.diagonal(), variance)
    assert np.abs((covariance - exact.covariance(new)) / sds).max() < 0.1
    assert_allclose(solver.sample(new, 3000, rng).std(axis=0), np.sqrt(exact_variance), rtol=0.1)


def test_a_prediction_depends_on_no_other_row_nor_on_the_threads(rng):
    x, y = rng.integers(40, size=(900, 2)).astype(float), rng.normal(size=(900, 1))
    kernel, new = bound(kg.Matern32(lengthscale=3) + kg.RBF(), x), x[:60] + 0.5
    with threadpool_limits(2):
        together = Vecchia(kernel, x, np.full(900, 0.1)).predict(new, y)
    with threadpool_limits(1):
        solver = Vecchia(kernel, x, np.full(900, 0.1))
        alone = [solver.predict(row[None], y) for row in new[:5]]
    for part, parts in zip(together, zip(*alone, strict=True), strict=True):
        assert_allclose(part[:5], np.concatenate(parts), atol=1e-10)


def test_neighbours_are_the_nearest_earlier_rows_in_lengthscales(rng):
    x, lengths = rng.uniform(size=(400, 2)), np.array([0.05, 1.0])
    index = Neighbours(bound(kg.Matern32(lengthscale=lengths), x), x)
    sets, z = index.earlier(6), index.x / lengths
    assert_array_equal(sets[:, -1], range(400))
    for row, found in enumerate(sets):
        found, earlier = found[found != row], np.flatnonzero(index.turns < index.turns[row])
        nearest = earlier[np.argsort(((z[earlier] - z[row]) ** 2).sum(axis=1))]
        assert_array_equal(found, nearest[: len(found)])
    assert (sets[:, :-1] != sets[:, -1:]).mean() > 0.97


def test_neighbours_follow_cycles_and_labels(rng):
    x = np.column_stack([rng.uniform(0, 100, 2000), rng.integers(5, size=2000)])
    kernel = kg.Periodic(period=1, lengthscale=1) * kg.Categorical(lengthscale=0.5)
    index = Neighbours(bound(kernel, x, labels=[1]), x)
    time, label = index.x[index.nearest(np.array([[500.25, 3]]), 10)[0]].T
    assert (label == 3).all()
    assert np.abs(time % 1 - 0.25).max() < 0.03
