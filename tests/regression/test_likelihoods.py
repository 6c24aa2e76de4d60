import numpy as np
import pytest
from scipy import integrate, stats

import kriglet as kg
from kriglet.regression.observation import Latent

PLAIN = kg.GP(mean=kg.Trend(degree=0))
BELIEFS = [(0.3, 0.2), (-3.0, 9.0), (2.0, 1e-4), (1.0, 25.0)]
NOISE = 0.09
TEXTBOOK = {
    kg.StudentT(): lambda f: stats.t(4, f, NOISE**0.5),
    kg.StudentT(1): lambda f: stats.t(1, f, NOISE**0.5),
    kg.StudentT(60): lambda f: stats.t(60, f, NOISE**0.5),
    kg.Poisson(): lambda f: stats.poisson(np.exp(f)),
    kg.Bernoulli(): lambda f: stats.bernoulli(stats.norm.cdf(f.clip(-30, 30))),
}
RESULTS = {kg.StudentT: (0.5, -4.0, 12.0), kg.Poisson: (0.0, 3.0, 40.0), kg.Bernoulli: (0.0, 1.0)}


def belief(mean, variance):
    """A fine grid over a normal, with its density, and the same normal as kriglet holds it."""
    f = mean + variance**0.5 * np.linspace(-12, 12, 8001)
    latent = Latent(np.array([mean]), np.array([variance]), np.array([NOISE]))
    return f, stats.norm.pdf(f, mean, variance**0.5), latent


def density(measurement, y):
    return measurement.pdf(y) if hasattr(measurement, "pdf") else measurement.pmf(y)


@pytest.mark.parametrize("likelihood", TEXTBOOK, ids=str)
@pytest.mark.parametrize(("mean", "variance"), BELIEFS)
def test_densities_and_sites_match_integrals_on_a_grid(likelihood, mean, variance):
    f, prior, latent = belief(mean, variance)
    measurement = TEXTBOOK[likelihood](f)
    for result in RESULTS[type(likelihood)]:
        y, tilted = np.array([result]), prior * density(measurement, result)
        total = integrate.trapezoid(tilted, f)
        assert likelihood.log_density(y, latent) == pytest.approx(np.log(total), abs=1e-3)
        below = integrate.trapezoid(prior * measurement.cdf(result), f)
        assert likelihood.cdf(y, latent) == pytest.approx(below, abs=1e-4)

        centre = integrate.trapezoid(tilted * f, f) / total
        spread = integrate.trapezoid(tilted * (f - centre) ** 2, f) / total
        sites = likelihood.sites(y, latent)
        noise = sites.weight * NOISE if sites.y is None else sites.variance
        gap = (y if sites.y is None else sites.y) - mean
        matched = mean + gap * variance / (variance + noise)
        assert matched == pytest.approx(centre, abs=2e-3 * spread**0.5)
        if sites.y is not None:
            assert 1 / (1 / variance + 1 / noise) == pytest.approx(spread, rel=2e-3)


@pytest.mark.parametrize("likelihood", TEXTBOOK, ids=str)
@pytest.mark.parametrize("share", [0.001, 0.025, 0.5, 0.975])
def test_quantiles_invert_the_cdf(likelihood, share):
    mean, variance = np.array([*BELIEFS, (20.0, 1e-12), (-30.0, 0.0)]).T
    latent = Latent(mean, variance, np.full(len(mean), NOISE))
    found = likelihood.quantile(share, latent)
    if likelihood.link:
        assert (likelihood.cdf(found, latent) >= share).all()
        assert (likelihood.cdf(found - 1, latent) < share).all()
    else:
        assert likelihood.cdf(found, latent) == pytest.approx(share, rel=1e-4)


@pytest.mark.parametrize("likelihood", [kg.Poisson(), kg.Bernoulli()], ids=str)
@pytest.mark.parametrize(("mean", "variance"), BELIEFS[:3])
def test_a_prediction_is_of_the_rate_or_the_probability(likelihood, mean, variance):
    f, prior, _ = belief(mean, variance)
    measurement = TEXTBOOK[likelihood](f)
    first, second, scatter = (
        integrate.trapezoid(prior * values, f)
        for values in (measurement.mean(), measurement.mean() ** 2, measurement.var())
    )
    prediction = kg.Prediction(np.array([mean]), np.array([variance]), likelihood=likelihood)
    assert prediction.mean == pytest.approx(first, rel=1e-6)
    assert prediction.std**2 == pytest.approx(second - first**2, rel=1e-4)
    assert prediction.std_observed**2 == pytest.approx(second - first**2 + scatter, rel=1e-4)


def test_impossible_results_have_no_probability_and_empty_ones_no_score():
    mean, variance = np.zeros(4), np.ones(4)
    for likelihood in (kg.Poisson(), kg.Bernoulli()):
        logs = kg.Prediction(mean, variance, likelihood=likelihood).log_density([-1, 0.5, None, 1])
        assert logs[:2].tolist() == [-np.inf, -np.inf]
        assert np.isnan(logs[2])
        assert np.isfinite(logs[3])
    heavy = kg.Prediction(mean, variance, 1.0, likelihood=kg.StudentT())
    for scores in (heavy.log_density([0, 1e90, None, 1]), heavy.cdf([0, 1e90, None, 1])):
        assert np.isfinite(scores).tolist() == [True, True, False, True]


@pytest.mark.parametrize("size", [3, 1e3, 1e12])
def test_wild_values_of_any_size_hardly_move_a_student_t_fit(rng, size):
    x, grid = rng.uniform(0, 6, 60), np.linspace(0.2, 5.8, 30)
    y = np.sin(x) + 0.1 * rng.standard_normal(60)
    clean = kg.fit(x[5:], y[5:], gp=PLAIN).predict(grid)
    y[:5] += size * np.array([1, -1, 2, 1.5, 1])
    model = kg.fit(x, y, gp=PLAIN, likelihood=kg.StudentT())
    assert (np.abs(model.predict(grid).mean - clean.mean) < clean.std).all()
    assert model.outliers == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("seed", range(3))
def test_a_narrow_peak_is_not_taken_for_wild_values(seed):
    rng = np.random.default_rng(seed)
    x = rng.random(100)
    y = rng.normal(10 * np.exp(-(((x - 0.5) / 0.03) ** 2)), 0.05)
    model = kg.fit(x, y, gp=PLAIN, likelihood=kg.StudentT())
    assert model.predict([0.5]).mean == pytest.approx(10, abs=1)


def test_student_t_error_bars_match_importance_sampling(rng):
    x, kernel = np.linspace(0, 1, 12), kg.RBF(lengthscale=2, amplitude=0.3)
    y = 0.2 * rng.standard_t(4, 12) + 3 * (np.arange(12) == 4)
    f = rng.multivariate_normal(np.zeros(12), kernel(x), 200_000)
    weights = stats.t.pdf(y, 4, f, 0.2).prod(axis=1)
    mean = np.average(f, axis=0, weights=weights)
    sd = np.average((f - mean) ** 2, axis=0, weights=weights) ** 0.5
    found = kg.GP(kernel, 0.2, 0, likelihood=kg.StudentT()).condition(x, y).predict(x)
    assert found.mean == pytest.approx(mean, abs=0.05 * sd.min())
    assert found.std == pytest.approx(sd, rel=0.03)


def test_a_student_t_fit_does_not_depend_on_units(rng):
    x = rng.uniform(0, 6, 30)
    y = np.sin(x) + 0.1 * rng.standard_t(2, 30)
    one, other = (
        kg.fit(x, values, gp=PLAIN, likelihood=kg.StudentT()).predict([1, 3])
        for values in (y, 1e-9 * (y + 50))
    )
    assert other.mean * 1e9 - 50 == pytest.approx(one.mean, abs=1e-5)
    assert other.std_observed * 1e9 == pytest.approx(one.std_observed, rel=1e-4)


@pytest.mark.parametrize("level", [0, 3, 15])
def test_poisson_finds_small_and_large_rates(rng, level):
    x, grid = rng.uniform(0, 6, 120), np.linspace(0.2, 5.8, 30)
    counts = rng.poisson(np.exp(level + np.sin(x)))
    model = kg.fit(x, counts, gp=PLAIN, likelihood=kg.Poisson())
    prediction, rate = model.predict(grid), np.exp(level + np.sin(grid))
    assert (np.abs(prediction.mean - rate) < 4 * prediction.std).all()
    assert np.median(prediction.std / rate) < 0.6 * np.exp(-level / 2)  # one count alone gives 1
    assert model.scores.coverage > 0.9


@pytest.mark.parametrize(
    ("likelihood", "y"),
    [(kg.Poisson(), [0, 2, 7]), (kg.Bernoulli(), [1, 0, 1]), (kg.StudentT(), [0.2, 9, -0.5])],
    ids=str,
)
def test_the_marginal_likelihood_is_near_a_monte_carlo_estimate(rng, likelihood, y):
    x, kernel = np.arange(3.0), kg.RBF(lengthscale=1, amplitude=1)
    f = rng.multivariate_normal(np.zeros(3), kernel(x), 100_000)
    expected = np.log(density(TEXTBOOK[likelihood](f), y).prod(axis=1).mean())
    noise = None if likelihood.link else NOISE**0.5
    model = kg.GP(kernel, noise, mean=0, likelihood=likelihood).condition(x, y)
    assert model.log_marginal_likelihood == pytest.approx(expected, abs=0.05)


def test_classes_may_be_numbers_booleans_or_labels_and_survive_a_file(rng, tmp_path):
    x = rng.uniform(-3, 3, 40)
    second = rng.normal(x) > 0
    fits = [
        kg.fit(x, y, gp=PLAIN, likelihood=kg.Bernoulli())
        for y in (1 * second, second, np.where(second, "yes", "no"))
    ]
    fits[-1].save(tmp_path / "model.kriglet")
    chances = [
        model.predict([-2, 2]).mean for model in (*fits, kg.load(tmp_path / "model.kriglet"))
    ]
    assert np.allclose(chances, chances[0])
    assert chances[0][0] < 0.2 < 0.8 < chances[0][1]
    assert np.exp(fits[-1].predict([2]).log_density(["yes"])) == pytest.approx(chances[0][1])


def test_bernoulli_is_as_good_as_the_classifier_of_scikit_learn():
    from sklearn.datasets import load_wine
    from sklearn.gaussian_process import GaussianProcessClassifier, kernels
    from sklearn.metrics import log_loss

    x, cultivar = load_wine(return_X_y=True)
    x, y = stats.zscore(x), cultivar == 1
    peer = GaussianProcessClassifier(1.0 * kernels.RBF(3.0)).fit(x[::2], y[::2])
    ours = kg.fit(x[::2], y[::2], likelihood=kg.Bernoulli()).predict(x[1::2]).mean
    assert log_loss(y[1::2], ours) <= log_loss(y[1::2], peer.predict_proba(x[1::2]))


@pytest.mark.parametrize("fit", [kg.fit, kg.mcmc])
@pytest.mark.parametrize(
    ("likelihood", "y", "message"),
    [
        (kg.Poisson(), [1, None, 3, -2, 0], "row 3 .* -2.0 is not a count"),
        (kg.Poisson(), [1, 2, 2.5, 4, 0], "row 2 .* 2.5 is not a count"),
        (kg.Poisson(), list("ababa"), "holds labels"),
        (kg.Bernoulli(), [0, 1, 1, 2, 0], "row 3 .* neither 0 nor 1"),
        (kg.Bernoulli(), ["no", "ye", "yes", "no", "yes"], "row 1 .* 'ye' is a third class"),
        (kg.Bernoulli(), [True] * 5, "both classes"),
    ],
)
def test_results_that_cannot_arise_are_refused_by_row(fit, likelihood, y, message):
    with pytest.raises(kg.KrigletError, match=message):
        fit(np.arange(5.0), y, likelihood=likelihood)


def test_counts_take_no_known_noise():
    with pytest.raises(kg.KrigletError, match="Leave out noise="):
        kg.fit([0, 1, 2], [1, 0, 4], noise=0.1, likelihood=kg.Poisson())


@pytest.mark.parametrize("df", [0, -1, np.inf, np.nan, "4", kg.Gamma(2, 1)])
def test_a_bad_df_is_refused(df):
    with pytest.raises(kg.KrigletError, match="df must be"):
        kg.StudentT(df)
