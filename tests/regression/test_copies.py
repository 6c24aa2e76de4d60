"""Rows entered twice count once, and replicates that agree by chance all count."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kriglet as kg

GRID = np.linspace(0, 1, 9)
COPIES = {"pasted twice": np.tile(range(30), 2), "a few": np.append(range(30), [3, 3, 8, 20])}


def noisy(x, rng):
    return rng.normal(10 * np.sin(5 * x), 2)


@pytest.mark.parametrize("rows", COPIES.values(), ids=COPIES)
@pytest.mark.parametrize("gp", [None, kg.GP()], ids=str)
@pytest.mark.parametrize("decimals", [0, 9])
def test_a_table_with_copies_gives_what_it_gives_without(rows, gp, decimals, rng):
    x = rng.random(30)
    y = noisy(x, rng).round(decimals)
    clean, copied = kg.fit(x, y, gp=gp), kg.fit(x[rows], y[rows], gp=gp)
    assert_allclose(copied.predict(GRID).to_frame(), clean.predict(GRID).to_frame())
    assert_allclose(copied.loo().mean, clean.loo().mean[rows])
    assert copied.scores.rmse == pytest.approx(clean.scores.rmse)
    assert f"{len(rows) - 30} rows with the same cells" in repr(copied)


@pytest.mark.parametrize("likelihood", [None, kg.Poisson()], ids=str)
def test_coarse_replicates_pasted_twice_count_as_they_did(likelihood, rng):
    x = np.linspace(0, 1, 6).repeat(8)
    y = rng.poisson(1 + 3 * x)
    once, twice = (kg.fit(np.tile(x, k), np.tile(y, k), likelihood=likelihood) for k in (1, 2))
    assert once.scores.rows == twice.scores.rows == 48
    assert_allclose(twice.predict(GRID).std, once.predict(GRID).std, rtol=1e-6)


def test_many_copies_among_true_replicates(rng):
    x = rng.random(30).repeat(2)
    y, rows = noisy(x, rng), np.append(range(60), range(45))
    assert_allclose(kg.fit(x[rows], y[rows]).predict(GRID).std, kg.fit(x, y).predict(GRID).std)


@pytest.mark.parametrize("each", [3, 40])
@pytest.mark.parametrize(
    "results",
    [
        lambda x, rng: noisy(x, rng).round(),
        lambda x, rng: rng.normal(100 * x, 0.6).round(),
        lambda x, rng: rng.poisson(50 * x),
        lambda x, rng: rng.lognormal(x) * (rng.random(len(x)) < 0.6),
        lambda x, rng: rng.random(len(x)) < x,
    ],
    ids=["rounded", "rounded to the noise", "counts", "many zeros", "classes"],
)
def test_replicates_that_agree_by_chance_all_count(results, each, rng):
    x = np.linspace(0, 1, 10).repeat(each)
    assert "copies" not in repr(kg.fit(x, results(x, rng)))


def test_under_a_given_noise_every_row_counts():
    gp = kg.GP(None, noise=1, mean=kg.Trend(degree=0))
    assert kg.fit(np.tile(GRID, 4), np.tile(GRID, 4), gp=gp).predict([0]).std == pytest.approx(
        1 / 6
    )


def test_copies_stay_copies_in_files_updates_folds_and_draws(rng, tmp_path):
    x, rows = rng.random(30), COPIES["pasted twice"]
    y, gp = noisy(x, rng), kg.GP(kg.RBF(0.3, amplitude=10), mean=0)
    clean, copied = kg.fit(x, y, gp=gp), kg.fit(x[rows], y[rows], gp=gp)
    copied.update([0.5], [7]).save(tmp_path / "model.kriglet")
    expected = clean.update([0.5], [7]).predict(GRID).to_frame()
    assert_allclose(kg.load(tmp_path / "model.kriglet").predict(GRID).to_frame(), expected)
    unpickled = pickle.loads(pickle.dumps(copied))
    assert_allclose(unpickled.update([0.5], [7]).predict(GRID).to_frame(), expected)
    assert kg.cross_validate(x[rows], y[rows], gp=gp) == kg.cross_validate(x, y, gp=gp)
    with pytest.warns(kg.KrigletWarning, match="effective draws"):
        once, twice = (
            kg.mcmc(x[r], y[r], gp=gp, chains=1, warmup=20, draws=20, seed=0)["f"]
            for r in (slice(None), rows)
        )
    assert_allclose(twice, once[:, rows])
