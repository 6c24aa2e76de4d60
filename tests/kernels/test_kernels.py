from datetime import timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.gaussian_process import kernels as sk

import kriglet as kg
from kriglet.kernels.distances import squared_distances
from kriglet.kernels.settings import Scales, with_paths

LEARNED = [
    kg.RBF(),
    kg.RBF(isotropic=True),
    kg.Matern12(),
    kg.Matern32(),
    kg.Matern52(),
    kg.RationalQuadratic(),
    kg.Periodic(),
    kg.Periodic(period=2, isotropic=True),
    kg.Periodic(centred=True),
    kg.Linear(),
    kg.Constant(),
    kg.White(columns=[2]),
    kg.Categorical(),
    kg.Matern52() * kg.Categorical() + kg.Linear() * kg.Linear(),
    kg.RBF(columns=0) * (kg.Periodic(columns=1) + kg.Matern32()),
    kg.LogScale(kg.Matern52() + kg.Linear(), low=[0.5, -1], high=[3, 4]),
]


def rows(rng, *shape):
    """Two columns of numbers and one of labels."""
    return np.concatenate([rng.uniform(0, 3, (*shape, 2)), rng.integers(0, 3, (*shape, 1))], -1)


def bound(kernel, rng):
    covariance = kernel.bind(Scales(rows(rng, 20), np.array([False, False, True])))
    free = [not parameter.fixed for parameter in covariance.parameters]
    return covariance.at(covariance.theta + free * rng.normal(0, 0.3, len(free)))


@pytest.mark.parametrize(
    ("ours", "theirs", "d"),
    [
        (kg.RBF([1, 2, 3], amplitude=2), 4 * sk.RBF([1, 2, 3]), 3),
        (kg.Matern12(0.7, amplitude=1), sk.Matern(0.7, nu=0.5), 3),
        (kg.Matern32(0.7, amplitude=1), sk.Matern(0.7, nu=1.5), 3),
        (kg.Matern52(0.7, amplitude=1), sk.Matern(0.7, nu=2.5), 3),
        (kg.RationalQuadratic(0.7, alpha=3, amplitude=1), sk.RationalQuadratic(0.7, 3), 3),
        (kg.Periodic(0.8, period=1.3, amplitude=1), sk.ExpSineSquared(0.8, 1.3), 1),
        (kg.Linear(amplitude=1) + kg.Constant(amplitude=2), sk.DotProduct(2), 3),
        (kg.RBF(2) * kg.Linear(amplitude=3), 9 * sk.RBF(2) * sk.DotProduct(0), 2),
        (kg.White(amplitude=0.5), sk.WhiteKernel(0.25), 2),
    ],
    ids=str,
)
def test_values_match_scikit_learn(ours, theirs, d, rng):
    x = rng.normal(size=(90, d))
    assert_allclose(ours(x), theirs(x), atol=1e-11)


@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize("kernel", LEARNED, ids=str)
def test_gradients_match_finite_differences(kernel, batch, rng, finite_differences):
    covariance = bound(kernel, rng)
    a, b, W = rows(rng, *batch, 4), rows(rng, *batch, 5), rng.normal(size=(*batch, 4, 5))
    block = covariance.block(a, b)

    def total(theta=covariance.theta, a=a, b=b):
        return (W * covariance.at(theta).block(a, b).values).sum()

    assert_allclose(block.gradient(W), finite_differences(total, covariance.theta), atol=1e-6)
    by_a = finite_differences(lambda a: total(a=a), a)
    by_b = finite_differences(lambda b: total(b=b), b)
    assert_allclose(block.input_gradient(W)[..., :2], by_a[..., :2], atol=1e-6)
    assert_allclose(block.input_gradient(W, 1)[..., :2], by_b[..., :2], atol=1e-6)


@pytest.mark.parametrize("kernel", LEARNED, ids=str)
def test_a_kernel_is_a_covariance_and_can_be_written_down(kernel, rng):
    covariance, x = bound(kernel, rng), rows(rng, 80)
    K = covariance.block(x, x).values
    assert_allclose(K.diagonal(), covariance.diagonal(x))
    assert np.linalg.eigvalsh(K).min() > -1e-9
    again = covariance.written().bind(Scales(x, np.array([False, False, True])))
    assert all(parameter.fixed for parameter in again.parameters)
    assert_allclose(again.block(x, x).values, K, atol=1e-12)


def test_a_large_offset_costs_no_digits(rng):
    x = rng.uniform(2020, 2022, 700).astype(np.float32)
    kernel = kg.RBF(0.5, amplitude=1)
    assert np.linalg.eigvalsh(kernel(x)).min() > -1e-8
    assert_allclose(kernel(x), kernel(x - 2020), atol=1e-10, rtol=0)


def test_distances_between_near_rows_are_exact(rng):
    a = rng.normal(0, 100, (2, 70, 5))
    b = a + rng.normal(0, 1e-7, a.shape)
    assert_allclose(squared_distances(a, b), ((a[:, :, None] - b[:, None]) ** 2).sum(-1), 1e-10)


def test_a_product_has_one_amplitude_and_repeated_names_become_paths(rng):
    kernel = kg.RBF(columns=0) + kg.Periodic(period=1, columns=0) * kg.RBF(columns=0)
    learned = [p.name for p in with_paths(bound(kernel, rng).parameters) if not p.fixed]
    assert learned == [
        "rbf.amplitude",
        "rbf.lengthscale",
        "periodic.amplitude",
        "periodic.lengthscale",
        "rbf_2.lengthscale",
    ]


def test_a_length_of_time_is_read_as_days():
    assert kg.Periodic(period=timedelta(hours=12)).period == 0.5
    assert kg.RBF(np.timedelta64(36, "h")).lengthscale == 1.5


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: kg.RBF(-1), "lengthscale must be a positive"),
        (lambda: kg.RBF(amplitude=np.nan), "amplitude must be"),
        (lambda: kg.RBF(amplitude=10**400), "amplitude is too far from 1"),
        (lambda: kg.RBF(1e-320), "lengthscale is too far from 1"),
        (lambda: kg.GP(mean=-1e308), "mean must be finite, and under"),
        (lambda: kg.RBF() * 2, "give it an amplitude"),
        (lambda: kg.RBF(amplitude=1)([1, 2]), "number for 'lengthscale'"),
        (lambda: kg.RBF([1, 2], amplitude=1)([1, 2]), "2 values of lengthscale for 1 col"),
        (lambda: kg.RBF(1, amplitude=1, columns=3)([1, 2]), "no input column 3"),
        (lambda: kg.Gamma(0, 1), "shape must be a positive"),
        (lambda: kg.Uniform(3, 2), "low < high"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(kg.KrigletError, match=message):
        make()


@pytest.mark.parametrize(
    ("prior", "reference"),
    [
        (kg.Normal(1, 2), stats.norm(1, 2)),
        (kg.HalfNormal(2), stats.halfnorm(scale=2)),
        (kg.LogNormal(0.3, 0.7), stats.lognorm(0.7, scale=np.exp(0.3))),
        (kg.Gamma(25, 4), stats.gamma(25, scale=1 / 4)),
        (kg.InverseGamma(3, 5), stats.invgamma(3, scale=5)),
        (kg.Uniform(0.1, 4), stats.uniform(0.1, 3.9)),
    ],
)
def test_priors_match_scipy(prior, reference):
    (low, slope), (high, _) = prior.log_density(0.6), prior.log_density(2.5)
    assert high - low == pytest.approx(reference.logpdf(2.5) - reference.logpdf(0.6))
    rise = reference.logpdf(0.6 + 1e-6) - reference.logpdf(0.6 - 1e-6)
    assert slope == pytest.approx(rise / 2e-6, abs=1e-6)


@pytest.mark.parametrize("prior", [kg.Normal(1, 2), kg.Gamma(25, 4), kg.InverseGamma(3, 5e-9)])
def test_the_search_for_a_typical_value_finds_the_known_one(prior):
    assert kg.Prior.typical.fget(prior) == pytest.approx(prior.typical, rel=0.03)
