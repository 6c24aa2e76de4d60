"""The default model finds what was put into the data, and nothing else."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import kriglet as kg


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def coverage(prediction, y, level=0.95):
    low, high = prediction.interval(level, observed=True)
    return np.mean((low <= y) & (y <= high))


def test_plain_data_keep_a_plain_model(rng):
    x = rng.random((150, 2))
    model = kg.fit(x, np.sin(5 * x[:, 0]) + x[:, 1] + rng.normal(0, 0.1, 150))
    assert isinstance(model.gp.kernel, kg.Stationary)
    assert (model.gp.transform, model.gp.likelihood, model.outliers) == (None, None, [])
    assert model.gp.noise == pytest.approx(0.1, rel=0.2)


def test_the_choice_is_written_as_a_user_could_write_it(rng):
    x = rng.lognormal(0, 1.5, 200)
    y = np.exp(np.sin(2 * np.log(x)) + rng.normal(0, 0.2, 200))
    model = kg.fit(x, y)
    assert model.gp.transform
    assert isinstance(model.gp.kernel, kg.LogScale)
    assert repr(model.gp).startswith("GP(kernel=LogScale(kernel=")
    assert_allclose(model.gp.condition(x, y).predict(x).to_frame(), model.predict(x).to_frame())


def test_a_skewed_result_gets_unbiased_means_that_never_explode(rng):
    x = rng.random(300)
    y = np.exp(2 * np.sin(9 * x) + rng.normal(0, 0.6, 300))
    model = kg.fit(x, y)
    assert np.mean(model.predict(x).mean / np.exp(2 * np.sin(9 * x) + 0.18)) == pytest.approx(
        1, 0.1
    )
    assert model.predict([1.3, 50]).std.max() < 3 * y.max()


def test_noise_that_varies(rng):
    x = rng.random(1400)
    y = np.sin(6 * x) + rng.normal(0, 0.03 + 0.5 * x**2)
    model = kg.fit(x[:400], y[:400])
    for part in (x[400:] < 0.3, x[400:] > 0.7):
        assert 0.89 < coverage(model.predict(x[400:][part]), y[400:][part]) < 0.99


def test_heavy_tails(rng):
    x = rng.random(2400)
    y = np.sin(6 * x) + 0.1 * rng.standard_t(3, 2400)
    p = kg.fit(x[:400], y[:400]).predict(x[400:])
    assert coverage(p, y[400:]) == pytest.approx(0.95, abs=0.025)
    assert coverage(p, y[400:], 0.5) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("size", [1, 5, 1e9])
def test_wild_values_are_listed_and_discounted(size, rng):
    x = rng.random(100)
    y = np.sin(6 * x) + rng.normal(0, 0.1, 100)
    y[[7, 30, 77]] += size
    y[0] = np.nan
    model = kg.fit(x, y)
    assert model.outliers == [7, 30, 77]
    assert "rows 7, 30, 77" in repr(model)
    assert "1 row with no result" in repr(model)
    assert model.scores.better_than_mean
    assert rmse(model.predict(x).mean, np.sin(6 * x)) < 0.045


def test_a_kink_is_not_taken_for_wild_values(rng):
    x = rng.random(50)
    assert_allclose(kg.fit(x, np.abs(x - 0.4)).predict(x).mean, np.abs(x - 0.4), atol=2e-3)


def test_a_random_walk_is_rough(rng):
    model = kg.fit(np.arange(300), rng.normal(size=300).cumsum())
    assert isinstance(model.gp.kernel, kg.Matern12)


def test_a_line_goes_on(rng):
    t = np.arange(100.0)
    model = kg.fit(t, 2 * t + rng.normal(0, 5, 100))
    assert model.predict([300]).mean == pytest.approx(600, abs=20)


def test_daily_and_weekly_cycles_and_their_forecast(rng):
    hours = np.arange(0, 24 * 38, 2)
    daily, weekly = 3 * np.sin(2 * np.pi * hours / 24), 2 * np.cos(2 * np.pi * hours / 168)
    frame = pd.DataFrame({"y": 10 + daily + weekly + rng.normal(0, 0.3, len(hours))})
    frame["when"] = pd.date_range("2024-05-01", periods=len(hours), freq="2h", tz="Europe/Oslo")
    model = kg.fit(frame[:-36], target="y")
    parts = model.components(frame)
    assert rmse(parts["daily"].mean, daily) < 0.15
    assert rmse(parts["weekly"].mean, weekly) < 0.15
    assert parts["daily"].std.max() < 0.3
    assert list(model.ahead(36)["when"]) == list(frame.when[-36:])
    assert rmse(model.predict(model.ahead(36)).mean, frame.y[-36:]) < 0.45


def test_cycles_that_no_calendar_knows(rng):
    t = rng.uniform(0, 300, 260)
    y = np.sin(2 * np.pi * t / 11.3) + 0.5 * np.sin(2 * np.pi * t / 47) + rng.normal(0, 0.2, 260)
    leaves = kg.fit(t, y).gp.kernel.leaves()
    periods = [leaf.period for leaf in leaves if isinstance(leaf, kg.Periodic)]
    assert periods == pytest.approx([11.3, 47], rel=0.02)


def test_empty_cells_widen_their_rows_only(rng):
    x = rng.random((1200, 2))
    y = 3 * x[:, 0] + np.sin(4 * x[:, 1]) + rng.normal(0, 0.05, 1200)
    x[::5, 0] = np.nan
    model = kg.fit(x[:200], y[:200])
    p, y, gaps = model.predict(x[200:]), y[200:], np.isnan(x[200:, 0])
    assert rmse(p.mean[~gaps], y[~gaps]) < 0.065
    assert p.std[gaps].min() > 5 * np.median(p.std[~gaps])
    assert coverage(p, y) > 0.92
    assert model.predict(x[200:201]).mean == pytest.approx(p.mean[0])
    assert_allclose(np.sqrt(model.covariance(x[200:205]).diagonal()), p.std[:5])


def test_an_unseen_label_is_named_once_and_uncertain(rng):
    site, x = rng.choice(list("abcd"), 80), rng.random(80)
    model = kg.fit({"site": site, "x": x}, x + 2.0 * (site == "a") - (site == "b"))
    with pytest.warns(UserWarning, match="'e' in 'site'") as caught:
        p = model.predict({"site": ["a", "e", "e"], "x": 0.5})
    assert len(caught) == 1
    assert p.mean[0] == pytest.approx(2.5, abs=0.02)
    assert p.std[1] > 0.5


def test_importance_is_the_share_of_variance(rng):
    frame = pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc"))
    shares = kg.fit(frame, frame.a + 3 * frame.c).importance
    assert shares == pytest.approx({"c": 0.9, "a": 0.1, "b": 0}, abs=0.05)
    assert list(shares) == ["c", "a", "b"]


def test_groups_show_what_folds_hide(rng):
    site = np.repeat(np.arange(8), 8)
    frame = {"site": site, "x": site + rng.normal(0, 0.01, 64), "y": rng.normal(size=8)[site]}
    frame["y"] += rng.normal(0, 0.05, 64)
    by_folds = kg.cross_validate(frame, target="y", inputs="x", folds=4)
    by_groups = kg.cross_validate(frame, target="y", groups="site")
    assert by_folds.rmse < 0.1 < 0.5 < by_groups.rmse
    assert (by_folds.rows, by_groups.method) == (64, "8 folds of whole groups")


def test_forecasts_see_only_the_past():
    t, gp = np.arange(40.0), kg.GP(None, 1, mean=kg.Trend(degree=0))
    scores = kg.cross_validate(t[::-1], t[::-1], ahead=5, folds=2, gp=gp)
    misses = [value - t[:origin].mean() for origin in (30, 35) for value in t[origin : origin + 5]]
    assert scores.rmse == pytest.approx(rmse(np.array(misses), 0))


def test_known_noise_earns_no_transform(rng):
    x = rng.uniform(0, 10, 100)
    model = kg.fit(x, np.sin(x) + rng.normal(0, 1, 100), noise=1)
    assert model.gp.transform is None
    assert rmse(model.predict(x).mean, np.sin(x)) < 0.4


@pytest.mark.parametrize("size", [0, 1])
def test_rare_events_are_not_wild_values(size, rng):
    x, y = rng.random(120), (rng.random(120) < 0.08) * rng.lognormal(0, size, 120)
    model = kg.fit(x, y)
    assert model.predict(x).mean.mean() == pytest.approx(y.mean(), rel=0.2)
    assert model.outliers == []


def test_many_inputs_do_not_make_a_signal_of_noise(rng):
    models = [kg.fit(rng.normal(size=(60, 12)), rng.normal(size=60)) for _ in range(10)]
    assert sum(model.scores.better_than_mean for model in models) <= 1
    new, y = rng.normal(size=(500, 12)), rng.normal(size=500)
    assert np.mean([coverage(model.predict(new), y) for model in models]) > 0.93


def test_one_input_among_many_is_still_found(rng):
    x = rng.normal(size=(60, 12))
    assert kg.fit(x, np.sin(2 * x[:, 3]) + rng.normal(0, 0.2, 60)).importance[3] > 0.9


def test_three_decembers_are_a_cycle(rng):
    months = pd.date_range("2022", periods=36, freq="MS")
    model = kg.fit({"month": months}, 100 + 50 * (months.month == 12) + rng.normal(0, 3, 36))
    assert_allclose(model.predict(model.ahead(12)).mean, [100] * 11 + [150], atol=10)


def test_three_years_of_a_smooth_season_on_a_trend_are_forecast(rng):
    t, misses = np.arange(48), []
    months, truth = pd.date_range("2022", periods=48, freq="MS"), t + 10 * np.sin(np.pi * t / 6)
    for _ in range(10):
        model = kg.fit(months[:36], rng.normal(truth[:36], 3))
        misses.append(rmse(model.predict(months[36:]).mean, truth[36:]))
    assert np.mean(misses) < 6  # without the cycle, about 15


def test_forecasts_of_a_noisy_random_walk_hold(rng):
    days, held = pd.date_range("2024", periods=114), []
    for _ in range(60):
        y = rng.normal(rng.normal(size=114).cumsum(), 0.3)
        held.append(coverage(kg.fit(days[:100], y[:100]).predict(days[100:]), y[100:]))
    assert np.mean(held) > 0.9


def test_intervals_from_five_rows_hold(rng):
    held = []
    for _ in range(200):
        x = rng.random(105)
        y = rng.normal(np.sin(4 * x + rng.uniform(0, 6)), 0.2)
        held.append(coverage(kg.fit(x[:5], y[:5]).predict(x[5:]), y[5:]))
    assert np.mean(held) == pytest.approx(0.95, abs=0.025)


def test_counts_that_scatter_more_than_a_poissons(rng):
    x = rng.random(1100)
    y = rng.poisson(np.exp(rng.normal(2.5 + np.sin(5 * x), 0.5)))
    model = kg.fit(x[:100], y[:100], likelihood=kg.Poisson())
    assert model.gp.kernel.terms[-1].amplitude == pytest.approx(0.5, rel=0.25)
    assert coverage(model.predict(x[100:]), y[100:]) > 0.93


def test_steady_growth_goes_on(rng):
    t = np.arange(200)
    model = kg.fit(t, np.exp(t / 40 + rng.normal(0, 0.05, 200)))
    assert model.predict([227]).mean == pytest.approx(np.exp(227 / 40), rel=0.06)


def test_intervals_for_a_new_label_hold(rng):
    held = []
    for _ in range(25):
        effects, site = rng.normal(0, 2, 43), np.arange(24) % 3
        model = kg.fit({"site": site}, effects[site] + rng.normal(0, 0.2, 24), labels="site")
        with pytest.warns(UserWarning, match="never seen"):
            held.append(coverage(model.predict({"site": np.arange(3, 43)}), effects[3:]))
    assert np.mean(held) > 0.87


def test_the_chosen_model_suits_other_labels_and_another_order_of_columns(rng):
    frame = pd.DataFrame({"a": rng.random(150), "b": 100 * rng.random(150), "g": list("pqr") * 50})
    frame["y"] = np.sin(5 * frame.a) + rng.normal(0, np.where(frame.g == "q", 2, 0.05))
    gp, rest = kg.fit(frame, target="y").gp, frame[frame.g != "p"]
    p = gp.condition(rest[["g", "y", "b", "a"]], target="y").predict(rest)
    assert_allclose(p.std_observed, np.where(rest.g == "q", 2, 0.06), rtol=0.7)
    assert rmse(p.mean, np.sin(5 * rest.a)) < 0.1
