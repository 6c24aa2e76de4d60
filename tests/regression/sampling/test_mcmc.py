import pickle
import sys
import warnings
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import kriglet as kg
from kriglet.regression import sampling
from kriglet.regression.sampling import chains, diagnostics, extra

X, Y = np.array([0.0, 8, 15, 20, 35]), np.array([0.135, 0.28, -0.70, -1.01, -0.35])
GRID = np.arange(0, 40.1, 0.25)
FIXED = kg.GP(kg.RBF(lengthscale=2, amplitude=1), noise=0.2, mean=0)
LEARNED = kg.GP(kg.RBF(lengthscale=kg.Gamma(6, 1), amplitude=1), noise=kg.Uniform(0.1, 1), mean=0)


def sample(*data, **settings):
    """Short chains, of whose few effective draws the tests need no warning."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", kg.KrigletWarning)
        return kg.mcmc(*data, **{"chains": 1, "warmup": 100, "seed": 0, "cores": 1} | settings)


def textbook(x, y, grid, lengthscale, noise, slopes=0.0):
    """Log evidence, posterior mean and covariance. `slopes` is the prior sd of a line."""

    def k(a, b):
        return np.exp(-((a[:, None] - b) ** 2) / (2 * lengthscale**2)) + slopes**2 * (
            1 + np.outer(a, b)
        )

    C = k(x, x) + noise**2 * np.eye(len(x))
    weights = np.linalg.solve(C, k(x, grid))
    evidence = -(y @ np.linalg.solve(C, y) + np.linalg.slogdet(C)[1]) / 2
    return evidence, y @ weights, k(grid, grid) - k(grid, x) @ weights


@pytest.fixture(scope="module")
def learned():
    return sample(X, Y, gp=LEARNED, at=[4, 17], chains=2, draws=700)


@pytest.mark.parametrize("latent", [False, True])
@pytest.mark.parametrize("slopes", [0, 1e3], ids=["zero mean", "trend"])
def test_with_everything_fixed_the_draws_have_the_textbook_moments(latent, slopes):
    gp, grid = kg.GP(FIXED.kernel, 0.2, kg.Trend() if slopes else 0), np.array([7, 8.5, 21, 50])
    draws = sample(X, Y, gp=gp, at=grid, latent=latent, draws=2000)
    _, mean, covariance = textbook(X, Y, grid, 2, 0.2, slopes)
    sd = covariance.diagonal() ** 0.5
    assert np.abs((draws["f"].mean(axis=0) - mean) / sd).max() < 0.1
    assert np.abs((np.cov(draws["f"].T) - covariance) / np.outer(sd, sd)).max() < 0.15
    if slopes:  # far from the data, what the line leaves is the kernel's prior
        rest = draws["f"][:, -1] - draws["mean.intercept"] - 50 * draws["mean.x"]
        assert (rest.mean(), rest.std()) == pytest.approx((0, 1), abs=0.08)


def test_the_table_of_the_worked_example():
    draws = kg.mcmc(X, Y, gp=FIXED, at=GRID[:3], latent=True, seed=0, cores=1)
    table = draws.summary()
    assert " ".join(table) == "mean median sd mad q5 q95 rhat ess_bulk ess_tail"
    assert list(table.index) == [f"f[{i}]" for i in range(3)] + [f"eta[{i}]" for i in range(8)]
    eta = table.loc["eta[0]":]
    assert eta["mean"][:5].tolist() == pytest.approx([0.13, 0.27, -0.67, -0.94, -0.34], abs=0.02)
    assert eta["sd"][:5].tolist() == pytest.approx([0.196] * 5, abs=0.012)
    later = eta[5:][["mean", "median", "sd", "mad", "q5", "q95"]]
    assert np.allclose(later, [0, 0, 1, 1, -1.645, 1.645], atol=0.1)
    assert table["rhat"].max() < 1.01
    L = np.linalg.cholesky(FIXED.kernel(np.append(X, GRID[:3])) + 1e-8 * np.eye(8))
    assert np.allclose(draws["eta"] @ L[5:].T, draws["f"], atol=1e-3)


def test_expected_improvement_from_draws_and_from_their_prediction():
    draws = kg.mcmc(X, Y, gp=FIXED, at=GRID, seed=0)
    assert draws["f"].shape == (4000, len(GRID))
    exact, estimate = (
        kg.ExpectedImprovement()(of, Y.max()) for of in (draws.predict(GRID), draws["f"])
    )
    assert GRID[exact.argmax()] == 4.75
    assert estimate == pytest.approx(exact, abs=0.03)


def test_hyperparameters_and_predictions_match_quadrature(learned):
    points = np.stack(np.meshgrid(np.linspace(0.5, 20, 30), np.arange(0.115, 1, 0.03))).reshape(
        2, -1
    )
    logs, means, covariances = map(
        np.array,
        zip(*(textbook(X, Y, np.array([4.0, 17]), *point) for point in points.T), strict=True),
    )
    weights = np.exp(logs) * stats.gamma.pdf(points[0], 6)
    weights /= weights.sum()
    for name, values in zip(["lengthscale", "noise"], points, strict=True):
        sd = (weights @ values**2 - (weights @ values) ** 2) ** 0.5
        assert learned[name].mean() == pytest.approx(weights @ values, abs=0.12 * sd)
        assert learned[name].std() == pytest.approx(sd, rel=0.1)
    mean = weights @ means
    sd = (weights @ (covariances.diagonal(0, 1, 2) + means**2) - mean**2) ** 0.5
    prediction, f, fresh = (
        learned.predict([4, 17]),
        learned["f"],
        learned.sample([4, 17], 700, seed=1),
    )
    for found in ((prediction.mean, prediction.std), *((v.mean(0), v.std(0)) for v in (f, fresh))):
        assert np.abs((found[0] - mean) / sd).max() < 0.12
        assert found[1] == pytest.approx(sd, rel=0.1)


def test_draws_go_to_arviz_pickles_and_a_plain_model(learned):
    ess = extra.load("arviz").ess(learned.to_arviz())
    assert ess["noise"] == pytest.approx(learned.summary("noise").loc["noise", "ess_bulk"])
    assert (pickle.loads(pickle.dumps(learned))["f"] == learned["f"]).all()
    median = np.median(learned["lengthscale"])
    assert learned.posterior.parameters["lengthscale"] == pytest.approx(median, rel=1e-3)
    assert "lengthscale" in repr(learned)


@pytest.mark.parametrize(
    ("name", "message"), [("amplitude", "is fixed"), ("eta", "latent=True"), ("nois", "'noise'")]
)
def test_a_name_without_draws_is_explained(learned, name, message):
    with pytest.raises(kg.KrigletError, match=message):
        learned[name]


def test_simulation_based_calibration(rng):
    """Over data drawn from the prior, the truth's rank among the draws is uniform."""
    x, shares = np.arange(4.0), []
    gp = kg.GP(
        kg.RBF(lengthscale=1, amplitude=kg.LogNormal(0, 0.6)), mean=1, likelihood=kg.Poisson()
    )
    for _ in range(40):
        amplitude = rng.lognormal(0, 0.6)
        f = rng.multivariate_normal(np.ones(4), kg.RBF(lengthscale=1, amplitude=amplitude)(x))
        draws = sample(x, rng.poisson(np.exp(f)), gp=gp, warmup=25, draws=40, seed=rng)
        below = np.column_stack([draws["amplitude"] < amplitude, draws["f"] < f]).sum(axis=0)
        shares.append((below + rng.random(5)) / 41)
    assert stats.kstest(shares, "uniform").pvalue.min() > 0.002


@pytest.mark.parametrize("likelihood", [kg.StudentT(), kg.Poisson(), kg.Bernoulli()], ids=str)
def test_the_approximate_fit_agrees_with_nuts(likelihood, rng):
    x, grid = rng.uniform(0, 6, 25), np.linspace(0, 6, 7)
    y = {
        kg.StudentT(): rng.normal(np.sin(x), 0.2) + 5 * (np.arange(25) < 2),
        kg.Poisson(): rng.poisson(np.exp(1 + np.sin(x))),
        kg.Bernoulli(): np.where(rng.normal(np.sin(x)) > 0, "yes", "no"),
    }[likelihood]
    noise = None if likelihood.link else 0.2
    gp = kg.GP(kg.Matern52(lengthscale=2, amplitude=1), noise, kg.Trend(0), likelihood=likelihood)
    draws = sample(x, y, gp=gp, at=grid, draws=1500)
    fitted, values = kg.fit(x, y, gp=gp).predict(grid), draws[draws.function_name]
    averaged = draws.predict(grid, parts=500)
    for mean, sd in ((values.mean(axis=0), values.std(axis=0)), (averaged.mean, averaged.std)):
        assert np.abs((fitted.mean - mean) / sd).max() < 0.2
        assert fitted.std == pytest.approx(sd, rel=0.1)
    scores = draws.predict(x[2:], parts=200).log_density(y[2:])
    assert scores == pytest.approx(draws.posterior.predict(x[2:]).log_density(y[2:]), abs=0.15)


def test_a_table_with_labels_gaps_and_a_transform(rng):
    table = {"x": rng.uniform(0, 6, 24), "site": np.tile(["a", "b"], 12)}
    table["y"] = np.exp(rng.normal(np.sin(table["x"]) + 2 * (table["site"] == "b"), 0.1))
    table["x"][3] = np.nan
    draws = sample(table, target="y", gp=kg.GP(transform=kg.Log()), draws=100)
    assert draws.names == ["amplitude", "lengthscale", "noise", "mean.intercept", "f"]
    assert (draws["lengthscale"].shape, draws["f"].shape) == ((100, 2), (100, 24))
    assert draws.stats["n_steps"].mean() < 15
    prediction = draws.predict({"site": ["a", "b"], "x": [1.5, 1.5]})
    assert prediction.mean == pytest.approx(np.exp([1, 3]), rel=0.25)


def test_a_seed_repeats_the_draws_and_chains_differ():
    one, again, other = (
        sample(X, Y, gp=LEARNED, chains=2, warmup=20, draws=20, seed=s) for s in (1, 1, 2)
    )
    assert (one["f"] == again["f"]).all()
    assert not np.isin(one["noise"], other["noise"]).any()
    assert not np.isin(one["noise"][:20], one["noise"][20:]).any()


@pytest.mark.parametrize("sendable", [True, False])
def test_a_worker_changes_no_draw(learned, sendable, monkeypatch):
    route, settings = pickle.loads(pickle.dumps(learned.route)), chains.Settings(20, 20, [0.8])
    if not sendable:
        route.attachment = (letter for letter in "which cannot be pickled")
    with chains.Team(1) as team:
        alone = team.run(route, settings, [1, 2], False)[0]
    here, run_here = [], chains.Team.run_here
    monkeypatch.setattr(
        chains.Team, "run_here", staticmethod(lambda *a: here.append(1) or run_here(*a))
    )
    with chains.Team(2) as team:
        chains.wait(team.ready)
        assert (team.run(route, settings, [1, 2], False)[0] == alone).all()
    assert len(here) == (1 if sendable else 2)


def test_a_users_own_prior_and_kernel_give_what_the_built_in_ones_do():
    @dataclass(frozen=True)
    class Erlang(kg.Prior):
        def log_density(self, value):
            return 5 * np.log(value) - value, 5 / value - 1

    class Cauchy(kg.Stationary):
        def profile(self, r2):
            value = 1 / (1 + r2 / 2)
            return value, -(value**2) / 2

    own = Cauchy(lengthscale=Erlang(), amplitude=1)
    built_in = kg.RationalQuadratic(lengthscale=kg.Gamma(6, 1), amplitude=1, alpha=1)
    one, other = (
        np.log(sample(X, Y, gp=kg.GP(k, 0.2, 0), draws=600)["lengthscale"]) for k in (own, built_in)
    )
    assert (one.mean(), one.std()) == pytest.approx((other.mean(), other.std()), abs=0.1)


def test_a_fault_in_a_users_prior_is_raised_and_not_sampled_around():
    class Faulty(kg.Prior):
        typical = 5.0

        def log_density(self, value):
            if value > 6.5:
                raise KeyError("a slip")
            return kg.Gamma(50, 10).log_density(value)

    with pytest.raises(KeyError, match="a slip"):
        sample(X, Y, gp=kg.GP(kg.RBF(lengthscale=Faulty(), amplitude=1), 0.2, 0))


def test_a_chain_that_diverges_is_run_again_with_smaller_steps(rng, monkeypatch):
    monkeypatch.setattr(sampling, "TARGET_ACCEPTS", (0.3, *sampling.TARGET_ACCEPTS[1:]))
    x = rng.random(20)
    y = np.sin(5 * x) + rng.normal(0, 0.1, 20)
    assert sample(x, y, draws=300, target_accept=0.3).divergences
    assert not sample(x, y, draws=300).divergences


def test_too_few_draws_give_one_warning_that_says_what_to_change():
    with pytest.warns(kg.KrigletWarning, match="effective draws.*draws=80") as caught:
        kg.mcmc(X, Y, gp=LEARNED, chains=1, warmup=20, draws=20, seed=0)
    assert [warning.filename for warning in caught] == [__file__]


def test_each_kind_of_trouble_is_named(rng):
    good, settings = 1e-20 * rng.standard_normal((4, 500)), chains.Settings(500, 100, [0.8])
    assert diagnostics.trouble({"noise": good}, 0, settings) == ""
    diverged = diagnostics.trouble({"noise": good}, 3, settings)
    assert "3 of the 2,000 draws diverged. Try target_accept=0.95." in diverged
    apart = np.stack([good, good + 1e-20 * np.eye(4, 1)], axis=-1)
    assert "for lengthscale[1], above 1.01" in diagnostics.trouble(
        {"lengthscale": apart}, 0, settings
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"chains": 0}, "chains must be"),
        ({"draws": 2.5}, "draws must be"),
        ({"target_accept": 1}, "between 0 and 1"),
        ({"seed": -1}, "seed must be"),
        ({"gp": kg.RBF()}, "takes a kg.GP"),
        ({"at": [1, np.nan]}, "no empty cells"),
        ({"at": GRID, "draws": 10**10}, "GB of memory"),
        ({"gp": kg.GP(noise=0), "latent": True}, "no noise"),
        ({"latent": True, "solver": "vecchia"}, "dense solver"),
        ({"y": np.zeros(5), "likelihood": kg.Poisson()}, "no bound on the mean"),
        ({"data": np.arange(2001), "y": np.ones(2001), "likelihood": kg.Poisson()}, "Use kg.fit"),
    ],
)
def test_bad_requests_are_refused(settings, message):
    with pytest.raises(kg.KrigletError, match=message):
        kg.mcmc(**{"data": X, "y": Y} | settings)


def test_without_the_extra_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "nutpie", None)
    with pytest.raises(kg.KrigletError, match=r"pip install 'kriglet\[mcmc\]'"):
        kg.mcmc(X, Y, gp=FIXED)
