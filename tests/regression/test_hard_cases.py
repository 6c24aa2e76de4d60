"""Small inputs of the kinds that break Gaussian-process code."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import kriglet as kg


def test_no_noise_and_a_singular_matrix():
    x = np.linspace(0, 1, 40)
    model = kg.fit(x, 3 * x + 1, gp=kg.GP(kg.RBF(), noise=0))
    assert_allclose(model.predict(x).mean, 3 * x + 1, atol=1e-3)
    assert 0 < model.jitter < 1e-6


@pytest.mark.parametrize("gp", [None, kg.GP(noise=kg.LogNormal(-5, 10)), kg.GP(noise=0)], ids=str)
def test_identical_rows(gp):
    model = kg.fit([0.4] * 6 + [0.1, 0.9], [2] * 6 + [3, 5], gp=gp)
    assert model.predict([0.4]).mean == pytest.approx(2, abs=1e-2)


def test_draws_at_the_same_point_agree():
    model, at = kg.fit([0, 0.5, 1], [1, 0, 2]), [0.3, 0.3, 0.3 + 1e-12]
    assert np.ptp(model.sample(at, 100, seed=0), axis=1).max() < 0.01 * model.predict(at).std[0]


def test_variances_are_never_negative():
    x = np.linspace(0, 1, 60)
    p = kg.fit(x, x**2, gp=kg.GP(kg.RBF(), noise=1e-6)).predict(x)
    assert (p.std >= 0).all()
    assert np.isfinite(kg.ExpectedImprovement()(p, 1.0)).all()
    x = np.arange(1.0, 16)
    model = kg.fit(x, np.cos(x), gp=kg.GP(kg.Linear() * kg.Linear(), noise=1e-5))
    assert (model.predict(np.linspace(1, 15, 99)).std >= 0).all()


def test_a_constant_result():
    p = kg.fit([1, 2, 3, 4], [6.5] * 4).predict([2.5])
    assert p.mean == pytest.approx(6.5)
    assert np.isfinite(p.std).all()


def test_one_row():
    model = kg.fit([0.3], [42])
    p = model.predict([0.3, 0.9])
    assert p.mean[0] == pytest.approx(42)
    assert p.std[0] < p.std[1] < np.inf
    assert "too few rows" in repr(model)


def test_a_constant_column():
    mean = kg.fit([[1, 5], [4, 5], [8, 5]], [2, 6, 3]).predict([[4, 5], [4, 5.001]]).mean
    assert mean[1] == pytest.approx(mean[0], abs=0.05)


@pytest.mark.parametrize(
    ("x", "y", "scale", "shift"),
    [([0, 1, 2, 3], [2, 7, 4, 9], 5000, 0), (range(6), [3, 5, 4, 8, 7, 9], 1, 10000)],
)
def test_the_results_units_do_not_matter(x, y, scale, shift):
    plain, other = (kg.fit(list(x), v).predict([6]) for v in (y, scale * np.array(y) + shift))
    assert_allclose(
        [(other.mean - shift) / scale, other.std / scale], [plain.mean, plain.std], 1e-5
    )


@pytest.mark.parametrize(("a", "b", "c"), [(1e-12, 1e12, 1e-12), (1e12, 1e-3, 1e12)])
def test_no_unit_matters(a, b, c, rng):
    x = np.column_stack([rng.lognormal(0, 1.5, 120), rng.random(120)])
    y = np.exp(np.sin(np.log(x[:, 0])) + 2 * x[:, 1] + rng.normal(0, 0.1, 120))
    model, scaled = kg.fit(x, y), kg.fit((x - 7) * [a, b], (y + 30) * c)
    assert model.gp.transform
    plain, other = model.predict(x[:9] * 1.1), scaled.predict((x[:9] * 1.1 - 7) * [a, b])
    assert_allclose([other.mean / c - 30, other.std / c], [plain.mean, plain.std], rtol=1e-4)


def test_a_fixed_period_is_in_the_users_units():
    t = np.arange(72)
    model = kg.fit(t, 500 + 40 * np.sin(2 * np.pi * t / 24), gp=kg.GP(kg.Periodic(period=24)))
    assert model.predict([102]).mean == pytest.approx(540, abs=1)
    assert model.parameters["period"] == 24


def test_the_order_of_rows_does_not_matter():
    t, y, gp = np.array([7, 1, 4, 2, 9]), np.array([3, 0, 2, 1, 5]), kg.GP(kg.Matern32(), 0.1)
    mixed, ordered = kg.fit(t, y, gp=gp), kg.fit(np.sort(t), y[np.argsort(t)], gp=gp)
    assert mixed.log_marginal_likelihood == pytest.approx(ordered.log_marginal_likelihood, abs=1e-9)
    assert_allclose(mixed.predict([8, 3]).mean, ordered.predict([3, 8]).mean[::-1], atol=1e-9)


def test_the_order_of_columns_does_not_matter(rng):
    frame = pd.DataFrame(rng.random((20, 2)), columns=["z", "a"])
    model = kg.fit(frame, 3 * frame.z + frame.a**2)
    assert_allclose(model.predict(frame[["a", "z"]].assign(b=1)).mean, model.predict(frame).mean)


def test_a_short_wave_is_always_found():
    grid = np.linspace(0.05, 0.95, 200)
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.random(60)
        mean = kg.fit(x, np.sin(16 * np.pi * x) + rng.normal(0, 0.05, 60)).predict(grid).mean
        assert np.sqrt(np.mean((mean - np.sin(16 * np.pi * grid)) ** 2)) < 0.3


def test_nothing_to_learn(rng):
    model = kg.fit(rng.random((50, 2)), rng.normal(size=50))
    low, high = model.predict(rng.random((2000, 2))).interval(observed=True)
    assert "no better than the mean" in repr(model)
    assert np.mean((low < (y := rng.normal(size=2000))) & (y < high)) > 0.9


def test_a_small_fit_imports_nothing_heavy():
    script = (
        "import sys, kriglet as kg; print(kg.fit([1, 2, 3], [1, 4, 9]));"
        "assert not {'pandas', 'numba', 'scipy.stats', 'matplotlib', 'rich'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
