"""The large solvers as users meet them, hard cases included."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kriglet as kg
from kriglet.solvers.choice import MOST_DENSE, SOLVERS

LARGE = SOLVERS[1:]


def matern(noise, lengthscale=2.0):
    return kg.GP(kg.Matern32(lengthscale=lengthscale, amplitude=1), noise=noise, mean=0)


def on(gp, x, y, solver=None):
    return kg.fit(x, y, gp=gp, solver=solver)


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


@pytest.mark.parametrize("solver", LARGE)
def test_rows_that_nearly_coincide(solver):
    t, y = [10, 10.000001, 10.000002, 20, 30], [1, 1.3, 0.8, 2, 1]
    expected = on(matern(0.2), t, y).log_marginal_likelihood
    found = on(matern(0.2), t, y, solver).log_marginal_likelihood
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
def test_unsorted_rows(solver):
    model = on(matern(0.1), [7, 1, 4, 2, 9], [3, 0, 2, 1, 5], solver)
    ordered = on(matern(0.1), [1, 2, 4, 7, 9], [0, 1, 2, 3, 5], solver)
    assert model.log_marginal_likelihood == pytest.approx(ordered.log_marginal_likelihood, abs=1e-9)
    assert_allclose(model.predict([8, 3]).mean, ordered.predict([3, 8]).mean[::-1], atol=1e-9)
    assert_allclose(model.predict([8, 3]).std, ordered.predict([3, 8]).std[::-1], atol=1e-9)


@pytest.mark.parametrize("solver", LARGE)
def test_draws_agree_with_the_exact_posterior(solver):
    x, new = np.linspace(0, 8, 80), [1.5, 4.5]
    exact = on(matern(0.1), x, np.sin(x)).predict(new)
    draws = on(matern(0.1), x, np.sin(x), solver).sample(new, 4000, seed=0)
    assert (np.abs(draws.mean(axis=0) - exact.mean) < 0.1 * exact.std).all()
    assert_allclose(draws.std(axis=0), exact.std, rtol=0.1)


@pytest.mark.parametrize("solver", LARGE)
def test_draws_at_rows_that_nearly_coincide(solver):
    model = on(matern(0.01, 0.5), [0, 0.5, 1], [1, 0, 2], solver)
    draws = model.sample([0.3, 0.3, 0.3 + 1e-12], 100, seed=0)
    assert np.ptp(draws, axis=1).max() < 0.01 * model.predict([0.3]).std[0]


@pytest.mark.parametrize("solver", LARGE)
def test_no_noise_and_repeated_rows(solver):
    x = np.linspace(0, 1, 400).repeat(2)
    model = on(kg.GP(kg.Matern52(lengthscale=3, amplitude=1), noise=0, mean=0), x, x**2, solver)
    new = np.linspace(0, 1, 571)
    found = model.predict(new)
    assert 0 < model.jitter < 1e-8
    assert_allclose(found.mean, new**2, atol=1e-4)
    assert (found.std < 1e-4).all()
    assert_allclose(model.sample(new, 2, seed=0), [new**2] * 2, atol=1e-3)


@pytest.mark.parametrize("solver", LARGE)
@pytest.mark.parametrize(("shift", "scale"), [(1.7e9, 1), (0, 1e-12), (0, 1e12)])
def test_units_change_nothing(solver, shift, scale, rng):
    x, y = np.arange(300.0), rng.normal(size=300)
    expected = on(matern(0.3, 5), x, y, solver).predict(x + 0.25)
    gp = kg.GP(kg.Matern32(lengthscale=5 * scale, amplitude=scale), noise=0.3 * scale, mean=0)
    found = on(gp, shift + scale * x, scale * y, solver).predict(shift + scale * (x + 0.25))
    assert_allclose(found.mean / scale, expected.mean, atol=1e-7)
    assert_allclose(found.std / scale, expected.std, atol=1e-7)


@pytest.mark.parametrize("solver", LARGE)
@pytest.mark.parametrize("rows", [1, 2])
def test_very_few_rows(solver, rows):
    x, y = [0.0, 1.0][:rows], [1.0, 2.0][:rows]
    model, exact = on(matern(0.1), x, y, solver), on(matern(0.1), x, y)
    assert_allclose(model.predict([0.4]).mean, exact.predict([0.4]).mean)
    assert_allclose(model.covariance([0.4]), exact.covariance([0.4]))


@pytest.mark.parametrize("solver", LARGE)
def test_all_that_a_posterior_does(solver, rng, tmp_path):
    t, known, new = rng.uniform(0, 20, 300), rng.uniform(0.05, 0.2, 300), np.linspace(1, 19, 9)
    y = 0.2 * t + np.sin(2 * np.pi * t) + np.sin(t) + rng.normal(0, np.hypot(known, 0.1))
    gp = kg.GP(kg.Matern52() + kg.Periodic(period=1, centred=True), mean=kg.Trend())
    model, exact = (
        kg.fit(t[:-9], y[:-9], gp=gp, noise=known[:-9], solver=name).update(
            t[-9:], y[-9:], noise=known[-9:]
        )
        for name in (solver, "dense")
    )
    assert model.solver == solver
    assert f"{solver}, approximate" in repr(model)
    assert_allclose(model.predict(new).mean, exact.predict(new).mean, atol=0.01)
    assert_allclose(model.loo().mean, exact.loo().mean, atol=0.01)
    assert_allclose(model.covariance(new), exact.covariance(new), atol=3e-4)
    for name, part in exact.components(new).items():
        assert_allclose(model.components(new)[name].mean, part.mean, atol=0.01)
    model.save(tmp_path / "model.kriglet")
    loaded = kg.load(tmp_path / "model.kriglet")
    assert_allclose(loaded.predict(new).mean, model.predict(new).mean, atol=1e-9)


@pytest.mark.parametrize(
    ("kernel", "inputs", "rows", "expected"),
    [
        (kg.Matern32, 1, 1000, ("dense", True)),
        (kg.Matern32, 1, 2000, ("state_space", True)),
        (kg.RBF, 1, MOST_DENSE + 1, ("vecchia", False)),
        (kg.Matern32, 2, MOST_DENSE + 1, ("vecchia", False)),
    ],
)
def test_the_choice_follows_size_and_shape(kernel, inputs, rows, expected, rng):
    gp = kg.GP(kernel(lengthscale=1, amplitude=1), noise=0.1, mean=0)
    solver = gp.condition(rng.normal(size=(rows, inputs)), rng.normal(size=rows)).solver
    assert (solver, solver.exact) == expected


@pytest.mark.parametrize(
    ("kernel", "inputs", "reason"),
    [
        (kg.Matern32(), 2, "there are 2 inputs"),
        (kg.RBF(), 1, "RBF has no state-space form"),
        (kg.Matern52() * kg.Matern52(), 1, "product of Matérn"),
        (kg.Periodic(lengthscale=0.001), 1, "over 400 states"),
    ],
)
def test_state_space_says_what_it_cannot_do(kernel, inputs, reason, rng):
    with pytest.raises(kg.KrigletError, match=f"{reason}.*Leave out solver="):
        on(kg.GP(kernel), rng.normal(size=(20, inputs)), rng.normal(size=20), "state_space")


def test_accuracy_has_no_step_where_the_choice_changes(rng):
    def truth(x):
        return np.sin(5 * x[:, 0]) * np.cos(3 * x[:, 1]) + x[:, 2] * x[:, 3]

    x, new = rng.uniform(size=(MOST_DENSE + 1, 4)), rng.uniform(size=(500, 4))
    y = truth(x) + rng.normal(0, 0.2, len(x))
    above = on(kg.GP(kg.Matern52()), x, y)
    below = above.gp.condition(x[1:], y[1:])
    assert (below.solver, above.solver) == ("dense", "vecchia")
    exact, approximate = (np.std(m.predict(new).mean - truth(new)) for m in (below, above))
    assert approximate < 1.05 * exact


def test_many_rows_of_two_inputs(rng):
    x = rng.uniform(size=(150_000, 2))
    with pytest.raises(kg.KrigletError, match=r"needs [\d,.]+ GB.*Leave out solver="):
        kg.fit(x, x.sum(axis=1), solver="dense")
    model = kg.fit(x, x.sum(axis=1))
    assert (model.solver, model.solver.exact) == ("vecchia", False)
    assert_allclose(model.predict([[0.2, 0.3], [0.9, 0.5]]).mean, [0.5, 1.4], atol=1e-4)


def test_a_long_series_needs_memory_in_proportion(rng):
    t = rng.uniform(0, 2000, 200_000)
    y = np.sin(t) + rng.normal(0, 0.3, len(t))
    on(matern(0.3), t[:2000], y[:2000])  # loads the compiled loops
    tracemalloc.start()
    found = on(kg.GP(kg.Matern52()), t, y).predict(t[:50_000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * len(t)
    assert np.mean(np.abs(found.mean - np.sin(t[:50_000])) < 1.96 * found.std) > 0.93
    assert found.std.mean() < 0.05


@pytest.mark.parametrize("solver", LARGE)
def test_a_covariance_that_cannot_fit_is_refused(solver):
    model = on(matern(0.1), [0, 1, 2], [1, 0, 2], solver)
    with pytest.raises(kg.KrigletError, match="Ask for fewer rows"):
        model.covariance(np.arange(1e6))


def test_numba_is_imported_only_for_large_data_and_compiles_once():
    import kriglet.solvers.state_space  # noqa: F401  (compiles now, if nothing has yet)

    done = python(
        "import sys, numpy as np, kriglet as kg\n"
        "x = np.arange(2000.0)\n"
        "gp = kg.GP(kg.Matern32(lengthscale=9, amplitude=1), noise=0.1, mean=0)\n"
        "for n in 1000, 2000:\n"
        "    gp.condition(x[:n], np.sin(x[:n])).predict([3])\n"
        "    print('numba' in sys.modules)"
    )
    assert (done.stdout.split(), done.stderr) == (["False", "True"], "")


def test_copied_rows_do_not_pass_for_a_lack_of_noise(rng):
    x = rng.uniform(size=(3000, 2))
    y = np.sin(6 * x[:, 0]) + x[:, 1] + rng.normal(0, 0.2, 3000)
    rows = np.append(range(3000), range(2000))
    model = on(kg.GP(kg.Matern52()), x[rows], y[rows])
    assert model.parameters["noise"] == pytest.approx(0.2, rel=0.05)


def test_a_trend_in_columns_that_a_subset_cannot_tell_apart(rng):
    x = np.column_stack([rng.uniform(size=3000), np.zeros((3000, 2))])
    x[[5, 1500], [1, 2]] = 1
    y = np.sin(6 * x[:, 0]) + rng.normal(0, 0.2, 3000)
    model = on(kg.GP(kg.Matern52(columns=0), mean=kg.Trend()), x, y)
    assert model.parameters["noise"] == pytest.approx(0.2, rel=0.05)
