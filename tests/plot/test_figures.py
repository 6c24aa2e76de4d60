"""What each figure draws, against answers worked out apart from it."""

from datetime import UTC

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, QuadMesh
from scipy import stats

import kriglet as kg

X = np.array([0.0, 1.0, 2.5, 4.0, 6.0])
Y = np.array([0.2, 1.0, 0.4, -0.8, 0.1])
GP = kg.GP(kg.RBF(lengthscale=1.5, amplitude=1), noise=0.2, mean=0)
GRID = np.linspace(0, 6, 61)
Z95 = stats.norm.ppf(0.975)


def textbook(at, x=X, y=Y):
    def k(a, b):
        return np.exp(-0.5 * ((a[:, None] - b) / 1.5) ** 2)

    weights = np.linalg.solve(k(x, x) + 0.2**2 * np.eye(len(x)), k(x, at))
    return y @ weights, np.sqrt(1 - (k(x, at) * weights).sum(axis=0))


def artist(ax, label):
    (found,) = [each for each in ax.get_children() if each.get_label() == label]
    return found


def points(ax, label):
    return np.asarray(artist(ax, label).get_offsets()).T


def band(ax, label="95% band"):
    x, y = np.concatenate([path.vertices for path in artist(ax, label).get_paths()]).T
    return np.array([(y[x == place].min(), y[x == place].max()) for place in np.unique(x)]).T


def lines(ax):
    (collection,) = [each for each in ax.collections if isinstance(each, LineCollection)]
    return np.array(collection.get_segments())[..., 1]


def cells(ax):
    """A map's values, and the centres of its cells."""
    (mesh,) = [each for each in ax.collections if isinstance(each, QuadMesh)]
    corners = np.asarray(mesh.get_coordinates())
    return mesh.get_array(), *np.moveaxis(corners[1:, 1:] + corners[:-1, :-1], -1, 0) / 2


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


@pytest.fixture(scope="module")
def model():
    return GP.condition(X, Y)


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    data = {
        "heat": rng.uniform(20, 80, 60),
        "dose": 10 ** rng.uniform(-3, 1, 60),
        "idle": rng.random(60),
        "solvent": rng.choice(["THF", "water"], 60),
    }
    y = data["heat"] / 10 + np.log10(data["dose"]) / 2 + (data["solvent"] == "water")
    return kg.fit(data | {"yield": y}, target="yield", logs=["dose"], gp=kg.GP())


def study_of(space, results, count=16, **plan):
    study = kg.Study(space, seed=0, initial=count, **plan)
    for trial in study.ask_batch(count):
        study.tell(trial, results(**trial.params))
    return study


def test_posterior_draws_the_textbook_mean_bands_and_data(model):
    (ax,) = kg.plot.posterior(model, GRID[::-1], truth=np.sin).axes
    mean, sd = textbook(GRID)
    np.testing.assert_allclose(artist(ax, "mean").get_data(), [GRID, mean], atol=1e-9)
    np.testing.assert_allclose(band(ax), [mean - Z95 * sd, mean + Z95 * sd], atol=1e-8)
    wide = mean + Z95 * np.hypot(sd, 0.2)
    np.testing.assert_allclose(band(ax, "for a new measurement")[1], wide, atol=1e-8)
    np.testing.assert_array_equal(points(ax, "measured"), [X, Y])
    np.testing.assert_array_equal(artist(ax, "true function").get_ydata(), np.sin(GRID))
    assert lines(ax).shape == (3, len(GRID))


def test_draws_have_the_posterior_mean_and_spread(model):
    drawn = lines(kg.plot.draws(model, GRID, count=1500).axes[0])
    mean, sd = textbook(GRID)
    assert (np.abs(drawn.mean(axis=0) - mean) < 0.12 * sd).all()
    np.testing.assert_allclose(drawn.std(axis=0), sd, rtol=0.1)


def test_prior_has_the_kernels_spread_whatever_the_data(model):
    for source in (GP, model):
        (ax,) = kg.plot.prior(source, GRID, level=0.5).axes
        np.testing.assert_allclose(band(ax, "50% band")[1], stats.norm.ppf(0.75))
        np.testing.assert_allclose(
            [ln.get_ydata() for ln in ax.lines[1:]], GP.sample(GRID, 5, seed=0)
        )


@pytest.mark.parametrize("sign", [1, -1])
def test_acquisition_is_expected_improvement_with_its_peak_marked(model, sign):
    upper, lower = kg.plot.acquisition(model, GRID, minimize=sign < 0).axes
    mean, sd = textbook(GRID)
    z = (sign * mean - (sign * Y).max()) / sd
    expected = sd * (z * stats.norm.cdf(z) + stats.norm.pdf(z))
    np.testing.assert_allclose(lower.lines[0].get_ydata(), expected, atol=1e-9)
    assert lower.get_ylabel() == "expected improvement"
    for ax in (upper, lower):
        assert ax.lines[-1].get_xdata()[0] == GRID[expected.argmax()]


def test_acquisition_marks_what_a_study_will_ask_and_asks_nothing():
    study = study_of({"x": (0, 6)}, lambda x: np.sin(x), 5, maximize="y")
    marked = kg.plot.acquisition(study).axes[1].lines[-1].get_xdata()[0]
    assert len(study.trials) == 5
    assert marked == study.ask().params["x"]


def test_diagnostics_show_each_row_predicted_without_it(model):
    agreement, errors, coverage = kg.plot.diagnostics(model).axes
    without = [textbook(X[[i]], np.delete(X, i), np.delete(Y, i)) for i in range(len(X))]
    mean, sd = np.squeeze(without).T
    z = (Y - mean) / np.hypot(sd, 0.2)
    np.testing.assert_allclose(agreement.collections[-1].get_offsets().T, [Y, mean], atol=1e-9)
    np.testing.assert_allclose(errors.collections[-1].get_offsets().T, [mean, z], atol=1e-9)
    levels, covered = coverage.lines[-1].get_data()
    reach = stats.norm.ppf((1 + levels) / 2)
    np.testing.assert_allclose(covered, (np.abs(z) <= reach[:, None]).mean(axis=1))


def test_a_right_model_of_counts_shows_the_right_coverage(rng):
    x = rng.uniform(0, 6, 300)
    gp = kg.GP(kg.RBF(lengthscale=1.5, amplitude=1), mean=0, likelihood=kg.Poisson())
    counts = gp.condition(x, rng.poisson(np.exp(np.sin(x))))
    levels, covered = kg.plot.diagnostics(counts).axes[2].lines[-1].get_data()
    assert np.abs(covered - levels).max() < 0.08


def test_yes_or_no_results_are_drawn_as_chances(rng):
    x = rng.uniform(0, 6, 300)
    gp = kg.GP(kg.RBF(lengthscale=1.5, amplitude=1), mean=0, likelihood=kg.Bernoulli())
    cured = np.where(rng.random(300) < stats.norm.cdf(2 * np.sin(x)), "yes", "no")
    classes = gp.condition({"dose": x, "cured": cured}, target="cured")
    assert kg.plot.posterior(classes).axes[0].get_ylabel() == "chance that cured is yes"
    (ax,) = kg.plot.diagnostics(classes).axes
    predicted, happened = ax.collections[-1].get_offsets().T
    assert np.abs(predicted - happened).max() < 0.2


def test_effects_recover_each_inputs_part_on_one_scale(mixed):
    axes = {ax.get_xlabel(): ax for ax in kg.plot.effects(mixed).axes}
    assert list(axes) == ["heat", "dose", "solvent", "idle"]
    heat, dose, solvent, idle = (artist(ax, "mean").get_data() for ax in axes.values())
    assert np.polyfit(*heat, 1)[0] == pytest.approx(0.1, rel=0.03)
    assert np.polyfit(np.log10(dose[0]), dose[1], 1)[0] == pytest.approx(0.5, rel=0.05)
    assert np.diff(solvent[1]) == pytest.approx(1, rel=0.05)
    assert np.ptp(idle[1]) < 0.05
    assert [ax.get_xscale() for ax in axes.values()] == ["linear", "log", "linear", "linear"]
    assert ticks(axes["solvent"].xaxis) == ["THF", "water"]
    assert len({ax.get_ylim() for ax in axes.values()}) == 1


def test_at_holds_the_other_inputs_where_it_says(mixed):
    at = {"dose": 0.01, "solvent": "water"}
    (ax,) = kg.plot.posterior(mixed, [30, 60], input="heat", at=at).axes
    np.testing.assert_allclose(artist(ax, "mean").get_ydata(), [3, 6], atol=0.05)
    assert "dose=0.01" in ax.figure.get_supxlabel()


def test_importance_has_a_bar_for_each_share(mixed):
    (ax,) = kg.plot.importance(mixed).axes
    widths = [bar.get_width() for bar in ax.patches]
    assert dict(zip(ticks(ax.yaxis), widths, strict=True)) == mixed.importance


def test_maps_hold_the_mean_and_sd_at_each_cell(rng):
    data = {"lat": rng.uniform(59, 61, 30), "lon": rng.uniform(10, 14, 30), "t": rng.random(30)}
    fitted = GP.condition(data, target="t")
    first, second = kg.plot.contour(fitted).axes
    mean, lon, lat = cells(first)
    prediction = fitted.predict({"lon": lon.ravel(), "lat": lat.ravel()})
    np.testing.assert_allclose(mean.ravel(), prediction.mean, atol=1e-9)
    np.testing.assert_allclose(cells(second)[0].ravel(), prediction.std, atol=1e-9)
    assert first.get_aspect() == pytest.approx(2, rel=0.02)


def test_what_breaks_a_constraint_is_masked():
    space = {"a": (0, 1), "b": (0, 2), "k": ["p", "q"]}
    rules = ["a + b <= 1.505", "k == 'p' or a <= 0.1"]
    study = study_of(space, lambda a, b, k: a + b, maximize="y", constraints=rules)
    mean, a, b = cells(kg.plot.contour(study, ["a", "b"], at={"k": "p"}).axes[0])
    np.testing.assert_array_equal(mean.mask, a + b > 1.505)
    along_b, along_k = kg.plot.effects(study, ["b", "k"], at={"a": 0.5, "b": 0.5, "k": "p"}).axes
    b, y = artist(along_b, "mean").get_data()
    np.testing.assert_array_equal(np.isnan(y), b > 1.005)
    assert np.isnan(artist(along_k, "mean").get_ydata()).tolist() == [False, True]


def test_in_a_mixture_the_other_parts_make_up_the_total():
    space = dict.fromkeys("abc", (0, 1))
    study = study_of(space, lambda a, b, c: c, maximize="y", constraints=["a + b + c == 1"])
    mean, a, b = cells(kg.plot.contour(study, ["a", "b"]).axes[0])
    assert not mean.mask[a + b < 0.99].any()
    assert mean.mask[a + b > 1.01].all()
    assert np.abs(mean - (1 - a - b)).max() < 0.05


@pytest.fixture(scope="module")
def series():
    day = np.arange(280.0)
    dates = pd.date_range("2024-01-01", periods=len(day), tz="Asia/Tokyo")
    trend = kg.RBF(lengthscale=200, amplitude=5, name="trend")
    weekly = kg.Periodic(period=7, lengthscale=1, amplitude=1, name="weekly")
    gp = kg.GP(trend + weekly, noise=0.05, mean=0)
    return gp.condition(
        {"day": dates, "sales": day / 50 + np.sin(2 * np.pi * day / 7)}, target="sales"
    )


def test_components_part_the_trend_from_the_cycle(series):
    trend, weekly = kg.plot.components(series).axes
    start = np.datetime64("2023-12-31T15:00")
    for ax, truth in ((trend, lambda t: t / 50), (weekly, lambda t: np.sin(2 * np.pi * t / 7))):
        dates, values = artist(ax, "mean").get_data()
        assert np.ptp(values - truth((dates - start) / np.timedelta64(1, "D"))) < 0.1
    assert dates[-1] - dates[0] == np.timedelta64(21, "D")
    assert weekly.get_title("left") == "weekly, in its last 3 cycles"


def test_on_one_axes_the_components_lie_over_each_other_and_add_up(series):
    _, ax = plt.subplots()
    dates = series.ahead(10)
    kg.plot.components(series, dates, ax=ax)
    total = artist(ax, "trend").get_ydata() + artist(ax, "weekly").get_ydata()
    np.testing.assert_allclose(total, series.predict(dates).mean)


def test_dates_are_ticked_in_their_own_zone_and_run_ahead(series):
    (ax,) = kg.plot.posterior(series, ahead=30).axes
    end = pd.Timestamp("2024-01-01", tz="Asia/Tokyo") + pd.Timedelta(days=309)
    assert pd.Timestamp(artist(ax, "mean").get_xdata()[-1], tz=UTC) == end
    assert {mpl.dates.num2date(tick).hour for tick in ax.get_xticks()} == {15}


def test_progress_tells_every_kind_of_trial_apart():
    study = kg.Study({"x": (0, 9)}, minimize="loss", limits=["heat <= 1"])
    for x, (loss, heat) in enumerate([(5, 0), (7, 0), (1, 2), (4, 0), (1e10, 0), (2, 0), (3, 0)]):
        study.add({"x": x}, {"loss": loss, "heat": heat})
    study.retract(5)
    study.add({"x": 7}, state="failed")
    study.add({"x": 8}, state="pending")
    (ax,) = kg.plot.progress(study).axes
    assert artist(ax, "best so far").get_ydata().tolist() == [5, 5, 5, 4, 4, 4, 3, 3, 3]
    assert points(ax, "measured").tolist() == [[0, 1, 3, 6], [5, 7, 4, 3]]
    assert points(ax, "outside the limits").tolist() == [[2], [1]]
    for label, number in (("off the scale", 4), ("failed", 7), ("pending", 8)):
        assert artist(ax, label).get_xdata().tolist() == [number]
    assert ax.get_ylim()[1] < 10


def test_pareto_marks_the_front_and_steps_round_what_it_beats():
    study = kg.Study({"x": (0, 9)}, maximize="yield", minimize="cost")
    for x, (amount, cost) in enumerate([(1, 1), (3, 2), (2, 3), (5, 6), (4, 7)]):
        study.add({"x": x}, {"yield": amount, "cost": cost})
    (ax,) = kg.plot.pareto(study).axes
    assert points(ax, "Pareto front").T.tolist() == [[5, 6], [3, 2], [1, 1]]
    assert points(ax, "beaten by another").T.tolist() == [[2, 3], [4, 7]]
    assert ax.lines[0].get_path().vertices.tolist() == [[5, 6], [3, 6], [3, 2], [1, 2], [1, 1]]


def test_a_figure_goes_on_the_axes_given_and_changes_no_setting(mixed):
    before = dict(mpl.rcParams)
    figure, axes = plt.subplots(2, 2)
    assert kg.plot.diagnostics(mixed, ax=axes[0, 0]) is figure
    assert kg.plot.contour(mixed, ax=axes[1]) is figure
    assert [ax.has_data() for ax in axes.flat] == [True, False, True, True]
    assert plt.get_fignums() == [figure.number]
    assert dict(mpl.rcParams) == before


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda m: kg.plot.posterior(m, input="heet"), "Did you mean 'heat'"),
        (lambda m: kg.plot.posterior(m, at={"solvent": "oil"}), "'oil' is not one of"),
        (lambda m: kg.plot.posterior(m, at={"idle": None}), "needs a value"),
        (lambda m: kg.plot.posterior(m, [1, np.nan]), "no empty ones"),
        (lambda m: kg.plot.posterior(m, np.ones((3, 4))), "one column"),
        (lambda m: kg.plot.posterior(m, level=95), "between 0 and 1"),
        (lambda m: kg.plot.posterior(m, ax="left"), "Matplotlib Axes"),
        (lambda m: kg.plot.posterior(m.gp), "not a GP"),
        (lambda m: kg.plot.effects(m, result="cost"), "no result 'cost'"),
        (lambda m: kg.plot.contour(m, ["heat", "heat"]), "two different inputs"),
        (lambda m: kg.plot.acquisition(m, acquisition=kg.Thompson()), "no curve"),
        (lambda m: kg.plot.prior(GP), "values of one input"),
        (lambda m: kg.plot.progress(m), "trials of a study"),
        (lambda m: kg.plot.pareto(kg.Study({"x": (0, 1)}, maximize="y")), "two goals"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_figure(mixed, draw, message):
    with pytest.raises(kg.KrigletError, match=message):
        draw(mixed)
    assert not plt.get_fignums()


def test_mcmc_draws_are_drawn_themselves_and_their_band_is_the_posteriors():
    made = kg.mcmc(X, Y, gp=GP, at=GRID[::-1], draws=50, seed=0)
    np.testing.assert_array_equal(lines(kg.plot.draws(made).axes[0]), made["f"][:, ::-1])
    mean, sd = textbook(GRID)
    (ax,) = kg.plot.posterior(made, GRID).axes
    np.testing.assert_allclose(band(ax)[1], mean + Z95 * sd, atol=1e-4)
