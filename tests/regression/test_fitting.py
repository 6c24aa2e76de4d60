"""Learning a given GP."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

import kriglet as kg
from kriglet.regression.coordinates import Coordinates
from kriglet.regression.data import Data
from kriglet.regression.evidence import Evidence
from kriglet.regression.model import Model


@pytest.mark.parametrize(
    "gp",
    [
        kg.GP(),
        kg.GP(kg.RBF(kg.Gamma(3, 2), amplitude=kg.Uniform(0.5, 4)), kg.HalfNormal(1), mean=0),
        kg.GP(kg.LogScale(kg.Matern32()), kg.Varying(), kg.Trend(), kg.SoftLog()),
        kg.GP(None, mean=kg.Trend(basis=np.sin), transform=kg.Log()),
    ],
    ids=str,
)
def test_the_objective_has_the_gradient_that_it_says(gp, rng, finite_differences):
    x = rng.uniform(0, 3, (120, 2))
    x[60:90] = x[:30]
    model = Model(gp, Data.read(x, np.exp(np.sin(x[:, 0]) + rng.normal(0, 0.2, 120)), noise=0.05))
    evidence, coordinates = Evidence(model), Coordinates(model.parameters)

    def objective(u):
        return coordinates.posterior(u, *evidence(coordinates.theta(u)))

    u = rng.normal(0, 0.3, len(coordinates.free))
    expected = finite_differences(lambda u: objective(u)[0], u, 1e-5)
    assert_allclose(objective(u)[1], expected, rtol=1e-5, atol=1e-5)


def test_reaches_the_likelihood_of_scikit_learn(rng):
    x = rng.uniform(0, 3, (330, 2))
    y = np.sin(3 * x[:, 0]) * np.cos(x[:, 1]) + rng.normal(0, 0.1, 330)
    peer = GaussianProcessRegressor(ConstantKernel() * Matern([1, 1], nu=2.5) + WhiteKernel(0.1))
    model = kg.fit(x, y, gp=kg.GP(mean=0))
    assert model.log_marginal_likelihood > peer.fit(x, y).log_marginal_likelihood() - 0.2
    assert model.parameters["noise"] == pytest.approx(0.1, rel=0.15)
    assert_allclose(model.gp.condition(x, y).predict(x).mean, model.predict(x).mean)


@pytest.mark.parametrize("degree", [1, 3])
def test_a_trend_alone_is_least_squares_with_its_t_band(degree):
    x, y = np.array([0, 8, 15, 20, 35.0]), np.array([0.135, 0.28, -0.7, -1.01, -0.35])
    model = kg.fit(x, y, gp=kg.GP(kernel=None, mean=kg.Trend(degree=degree)))
    weights, covariance = np.polyfit(x, y, degree, cov=True)
    at = np.vander([27.0], degree + 1)
    band = stats.t.interval(0.95, 4 - degree, at @ weights, np.sqrt(at @ covariance @ at.T)[0])
    assert_allclose(list(model.coefficients.values()), weights[::-1], rtol=1e-8)
    assert_allclose(model.predict([27]).interval(), band, rtol=1e-6)


def test_coefficients_are_in_the_users_units(rng):
    a, b = rng.uniform(100, 110, (2, 30))
    frame = {"a": a, "b": b, "y": 1 + 2 * a - 3 * a * b + 0.5 * b**2}
    found = kg.fit(frame, target="y", gp=kg.GP(None, mean=kg.Trend(degree=2))).coefficients
    expected = {"intercept": 1, "a": 2, "b": 0, "a^2": 0, "a*b": -3, "b^2": 0.5}
    assert found == pytest.approx(expected, abs=1e-5)


def test_numbers_stay_and_priors_hold(rng):
    x = np.linspace(0, 10, 50)
    gp = kg.GP(kg.RBF(kg.Uniform(3, 4), amplitude=0.7), noise=kg.LogNormal(np.log(0.5), 1e-3))
    found = kg.fit(x, np.sin(x), gp=gp).parameters
    assert found["amplitude"] == 0.7
    assert 3 < found["lengthscale"] < 4
    assert found["noise"] == pytest.approx(0.5, rel=0.01)


def test_an_unknown_period_is_found(rng):
    t = rng.uniform(0, 200, 150)
    y = np.sin(2 * np.pi * t / 7.3) + 0.5 * np.cos(4 * np.pi * t / 7.3) + rng.normal(0, 0.2, 150)
    assert kg.fit(t, y, gp=kg.GP(kg.Periodic())).parameters["period"] == pytest.approx(7.3, 0.005)


def test_an_input_too_weak_for_a_subset_to_show_is_still_found(rng):
    x = rng.random((700, 4))
    y = np.sin(5 * x[:, 0]) + np.cos(4 * x[:, 1]) + x[:, 2] + 0.03 * np.sin(9 * x[:, 3])
    assert kg.fit(x, y, gp=kg.GP()).scores.rmse < 0.01


def test_known_noise_weighs_the_rows(rng):
    x, sd = np.linspace(0, 6, 60), np.tile([0.02, 2], 30)
    frame = {"x": x, "error": sd, "y": np.sin(x) + rng.normal(0, sd)}
    model = kg.fit(frame, target="y", noise="error")
    assert model.schema.names == ("x",)
    assert_allclose(model.predict(x).mean, np.sin(x), atol=0.06)
    assert_allclose(model.predict(frame, noise="error").std_observed[1::2], 2, rtol=0.3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": [], "y": []}, "no row with a result"),
        ({"data": [1, 2], "y": [1, 2, 3]}, "2 rows of inputs but 3 results"),
        ({"data": [1, np.inf], "y": [1, 2]}, "row 1 .* inf"),
        ({"data": [1, 2], "y": [-np.inf, 2]}, "row 0 of 'y'.* -inf"),
        ({"data": np.ones((2, 2, 2)), "y": [1, 2]}, r"not \(2, 2, 2\)"),
        ({"data": [[1, 2], [3]], "y": [1, 2]}, "equally long"),
        ({"data": [1, 2], "y": np.ones((2, 2))}, "one column"),
        ({"data": [1, 2]}, "either as y"),
        ({"data": {"a": [1], "strength": [2]}, "target": "strenght"}, "mean 'strength'"),
        ({"data": {"a": [1], "b": [2]}, "target": "b", "inputs": ["b"]}, "is the result"),
        ({"data": [1, 2, 3], "y": ["a", "b", "c"]}, "holds labels"),
        ({"data": [1, 2], "y": [1, 2], "noise": [1, -1]}, "noise in row 1"),
        ({"data": [1, 2], "y": [1, 2], "noise": [1, 1, 1]}, "3 values of noise"),
        ({"data": [1, 2], "y": [1, 2], "solver": "dens"}, "mean 'dense'"),
        ({"data": [1, 2], "y": [1, 2], "gp": kg.RBF()}, "takes a kg.GP"),
        ({"data": [1, 2], "y": [1, 0], "gp": kg.GP(transform=kg.Log())}, "result 0 in row 1"),
        ({"data": [1, 2], "y": [1, 0], "gp": kg.GP(None, mean=kg.Trend(2))}, "3 terms"),
        ({"data": ["a", "b"], "y": [1, 0], "gp": kg.GP(kg.Periodic(columns=0))}, "holds labels"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(kg.KrigletError, match=message) as caught:
        kg.fit(**arguments)
    assert isinstance(caught.value, ValueError)


def test_a_trend_in_an_input_that_a_subset_never_sees_vary(rng):
    x = np.column_stack([rng.random(400), np.arange(400) == 7])
    model = Model(
        kg.GP(mean=kg.Trend()), Data.read(x, np.sin(6 * x[:, 0]) + rng.normal(0, 0.1, 400))
    )
    rows, blind = np.arange(100, 200), kg.GP(mean=kg.Trend(columns=0))
    expected = Evidence(Model(blind, model.data), rows)(model.theta)[1]
    assert_allclose(Evidence(model, rows)(model.theta)[1], expected, atol=1e-6)
