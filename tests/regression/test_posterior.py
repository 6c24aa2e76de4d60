"""A posterior with known hyperparameters, against scikit-learn and against refitting."""

import copy
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern

import kriglet as kg

KERNEL = kg.Matern52([1, 2], amplitude=1.5) + kg.RBF(0.3, amplitude=0.4, name="fine")
GPS = [
    kg.GP(KERNEL, noise=0.2, mean=3),
    kg.GP(KERNEL, noise=0.2, mean=kg.Trend(degree=1)),
    kg.GP(KERNEL, noise=0.2, mean=1, transform=kg.Log()),
    kg.GP(
        KERNEL, kg.Varying(0.2, [0], [[0, 3]], [0.5, 2]), mean=3, tails=kg.Tails(5, 0.6, reach=0.3)
    ),
    kg.GP(None, noise=0.2, mean=kg.Trend(degree=2)),
]


@pytest.fixture
def data(rng):
    x = rng.uniform(0, 3, (25, 2))
    return x, 3 + np.sin(x).sum(axis=1) + rng.normal(0, 0.2, 25), rng.uniform(-1, 4, (7, 2))


def test_agrees_with_scikit_learn(data, rng):
    x, y, new = data
    known = rng.uniform(0, 0.3, len(y))
    model = GPS[0].condition(x, y, noise=known)
    kernel = 1.5**2 * Matern([1, 2], nu=2.5) + 0.4**2 * RBF(0.3)
    peer = GaussianProcessRegressor(kernel, alpha=0.04 + known**2, optimizer=None).fit(x, y - 3)
    mean, covariance = peer.predict(new, return_cov=True)
    p = model.predict(new, noise=0.1)
    assert_allclose(p.mean, mean + 3, atol=1e-8)
    assert_allclose(model.covariance(new), covariance, atol=1e-8)
    observed = model.covariance(new, observed=True, noise=0.1)
    assert_allclose(observed, covariance + 0.05 * np.eye(7), atol=1e-8)
    assert model.log_marginal_likelihood == pytest.approx(peer.log_marginal_likelihood(), abs=1e-8)
    sd = np.sqrt(covariance.diagonal())
    assert_allclose(p.interval(0.9), stats.norm.interval(0.9, mean + 3, sd))
    measured = stats.norm(mean + 3, np.sqrt(sd**2 + 0.05))
    assert_allclose(p.std_observed, measured.std())
    assert_allclose(p.log_density(y[:7]), measured.logpdf(y[:7]))
    assert_allclose(p.cdf(y[:7]), measured.cdf(y[:7]))


def test_a_trend_is_the_limit_of_a_wide_linear_kernel(data):
    x, y, new = data
    wide = kg.GP(KERNEL + kg.Linear(amplitude=1e3) + kg.Constant(amplitude=1e3), 0.2, mean=0)
    ours, limit = GPS[1].condition(x, y), wide.condition(x, y)
    assert_allclose(ours.predict(new).mean, limit.predict(new).mean, atol=1e-4)
    assert_allclose(ours.covariance(new), limit.covariance(new), atol=1e-4)


def test_a_log_transform_gives_log_normal_predictions(data):
    x, y, new = data
    model, plain = GPS[2].condition(x, y), kg.GP(KERNEL, 0.2, mean=1).condition(x, np.log(y))
    p, latent = model.predict(new), plain.predict(new)
    function, measured = (
        stats.lognorm(sd, scale=np.exp(latent.mean)) for sd in (latent.std, latent.std_observed)
    )
    assert_allclose(
        [p.mean, p.std, p.std_observed], [function.mean(), function.std(), measured.std()]
    )
    assert_allclose(p.interval(observed=True), measured.interval(0.95))
    assert_allclose(p.log_density([2, 2, 2, 2, 2, 0, -1]), measured.logpdf([2, 2, 2, 2, 2, 0, -1]))
    jacobian = -np.log(y).sum()
    assert model.log_marginal_likelihood == pytest.approx(plain.log_marginal_likelihood + jacobian)


@pytest.mark.parametrize("ends", [(1, 6), (6, 1)])
def test_a_soft_log_has_a_density_whose_mean_is_the_prediction(data, ends):
    x, y, _ = data
    gp = kg.GP(KERNEL, 0.3, mean=3, transform=kg.SoftLog(*ends, offset=0.5))
    grid = np.linspace(-40, 40, 8001)
    p = gp.condition(x, y).predict(np.tile([3.5, 1], (len(grid), 1)))
    density = np.exp(p.log_density(grid))
    assert np.trapezoid(density, grid) == pytest.approx(1, abs=1e-3)
    assert np.trapezoid(density * grid, grid) == pytest.approx(p.mean[0], abs=0.02 * p.std[0])


@pytest.mark.parametrize("gp", GPS, ids=str)
def test_update_equals_conditioning_afresh(gp, data):
    x, y, new = data
    first = gp.condition(x[:20], y[:20])
    before = first.predict(new).mean
    updated, whole = first.update(x[20:], y[20:]), gp.condition(x, y)
    assert_allclose(updated.predict(new).to_frame(), whole.predict(new).to_frame(), rtol=1e-8)
    assert updated.log_marginal_likelihood == pytest.approx(whole.log_marginal_likelihood)
    assert_allclose(first.predict(new).mean, before)


@pytest.mark.parametrize("gp", GPS, ids=str)
def test_leave_one_out_equals_leaving_one_out(gp, data):
    x, y, _ = data
    expected = gp.condition(x[1:], y[1:]).predict(x[:1]).to_frame()
    assert_allclose(gp.condition(x, y).loo().to_frame()[:1], expected, rtol=1e-7)


@pytest.mark.parametrize("gp", GPS, ids=str)
def test_draws_have_the_predicted_intervals(gp, data):
    x, y, new = data
    model = gp.condition(x, y)
    draws, (low, high) = model.sample(new, 4000, seed=0), model.predict(new).interval(0.8)
    assert_allclose([(draws < low).mean(axis=0), (draws > high).mean(axis=0)], 0.1, atol=0.025)
    assert_allclose(model.sample(new, 4000, seed=0), draws)


def test_components_add_up(data):
    x, y, new = data
    model = GPS[1].condition(x, y)
    parts = model.components(new)
    assert list(parts) == ["matern52", "fine"]
    assert_allclose(sum(part.mean for part in parts.values()), model.predict(new).mean)


def test_prior_draws_have_the_kernel_as_their_covariance():
    grid, gp = np.linspace(0, 9, 40), kg.GP(kg.RBF(2, amplitude=3), mean=5)
    draws = gp.sample(grid, 20000, seed=0)
    assert_allclose(draws.mean(axis=0), 5, atol=0.1)
    assert_allclose(np.cov(draws.T), 9 * np.exp(-((grid - grid[:, None]) ** 2) / 8), atol=0.35)


def test_what_is_left_to_learn_is_named():
    gp = kg.GP(kg.RBF(amplitude=1), noise=kg.HalfNormal(1))
    with pytest.raises(kg.KrigletError, match="'lengthscale', 'noise', 'mean'"):
        gp.condition([1, 2], [3, 4])
    with pytest.raises(kg.KrigletError, match="'lengthscale', 'mean'"):
        gp.sample([1, 2])


def test_the_model_is_safe_from_changes_to_the_arrays(data):
    x, y, new = data
    model = GPS[0].condition(x, y)
    expected = model.update(x[:1], y[:1]).predict(new).mean
    x[:], y[:] = 0, 0
    assert_allclose(model.update(model.x[:1], model.y[:1]).predict(new).mean, expected)


def test_copies_predict_alike():
    model = kg.fit([0, 1, 2], [4, 1, 3])
    expected = model.predict([1.5]).to_frame()
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        pd.testing.assert_frame_equal(other.predict([1.5]).to_frame(), expected)


def test_no_rows_to_predict_is_no_error(data):
    assert GPS[1].condition(*data[:2]).predict(np.zeros((0, 2))).to_frame().shape == (0, 7)


def test_many_predictions_need_little_memory(rng):
    x, new = rng.random((200, 2)), rng.random((300_000, 2))
    model = GPS[0].condition(x, x.sum(axis=1))
    tracemalloc.start()
    p = model.predict(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(p.std).all()
    assert peak < 60e6  # the whole cross-covariance would take 480 MB


def test_the_covariance_is_in_the_results_units(data):
    x, y, new = data
    model, plain = GPS[2].condition(x, y), kg.GP(KERNEL, 0.2, mean=1).condition(x, np.log(y))
    for observed in (False, True):
        latent = plain.covariance(new, observed=observed)
        mean = np.exp(plain.predict(new).mean + latent.diagonal() / 2)
        expected = np.outer(mean, mean) * np.expm1(latent)
        assert_allclose(model.covariance(new, observed=observed), expected, rtol=1e-7, atol=1e-9)


def test_a_new_measurement_has_the_datas_known_noise_unless_given_its_own(data):
    x, y, new = data
    model = GPS[0].condition(x[:20], y[:20], noise=[0.1, 0.7] * 10)
    bare = model.predict(new, noise=0).std_observed ** 2
    assert_allclose(bare, model.predict(new).std ** 2 + GPS[0].noise ** 2)
    assert_allclose(model.predict(new).std_observed ** 2, bare + 0.25)
    assert_allclose(model.covariance(new, observed=True).diagonal(), bare + 0.25)
    assert_allclose(model.predict(new, noise=2).std_observed ** 2, bare + 4)


def test_new_rows_never_lose_their_known_noise(data):
    x, y, new = data
    updated = GPS[0].condition(x[:20], y[:20], noise=0.5).update(x[20:], y[20:])
    assert_allclose(updated.predict(new).mean, GPS[0].condition(x, y, noise=0.5).predict(new).mean)
    with pytest.raises(kg.KrigletError, match="new rows' noise="):
        GPS[0].condition(x, y, noise=x[:, 0]).update(x[:1], y[:1])
