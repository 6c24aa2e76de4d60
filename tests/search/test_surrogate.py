import numpy as np
import pytest
from scipy import linalg, stats
from scipy.spatial.distance import cdist

from kriglet.search.evidence import Evidence, Runs, most_probable
from kriglet.search.space import Space
from kriglet.search.surrogate import MOST_ROWS, RISE, fit_surrogate
from kriglet.search.warp import warped

MIXED = Space.of({"a": (0, 1), "kind": ["p", "q", "r"], "b": (0, 1)})


def cube(d):
    return Space.of({f"x{i}": (0, 1) for i in range(d)})


def mixed_runs(rng, n=24):
    x = rng.random((n, 3))
    x[:, 1] = rng.integers(3, size=n)
    return x, np.exp(np.sin(4 * x[:, 0]) + x[:, 1] * x[:, 2]) + 0.05 * rng.standard_normal(n)


def textbook_covariance(x, lengthscales, bowl):
    numbers = x[:, [0, 2]]
    r2 = cdist(*[numbers / lengthscales[[0, 2]]] * 2, "sqeuclidean")
    s = np.sqrt(5 * (r2 + (x[:, [1]] != x[:, 1]) / lengthscales[1] ** 2))
    u = 2 * numbers - 1
    features = np.column_stack([u * np.sqrt(3 / 2), ((u * u).sum(axis=1) - 2 / 3) * 3 / np.sqrt(2)])
    return (1 + s + s * s / 3) * np.exp(-s) + bowl**2 * features @ features.T


def test_the_warp_keeps_the_order_and_knows_its_own_jacobian(rng):
    y, log_offsets = np.sort(rng.random(20)), np.log([0.01, 0.3])
    here, nudged = warped(y, log_offsets), warped(y + 1e-8, log_offsets)
    assert (np.diff(here.z) > 0).all()
    assert here.log_jacobian == pytest.approx(np.log((nudged.z - here.z) / 1e-8).sum(), abs=1e-4)


def test_the_likelihood_is_that_of_the_differences_between_runs(rng):
    x, y = mixed_runs(rng)
    evidence = Evidence(Runs(MIXED.labels, MIXED.gaps, x, y, np.zeros(len(y)), 1.0, False))
    differences = np.diff(np.eye(len(y)), axis=0)

    def textbook_loss(theta):
        *lengthscales, bowl, noise = np.exp(evidence.likely + theta)[:-2]
        K = textbook_covariance(x, np.array(lengthscales), bowl) + noise * np.eye(len(y))
        C, r = differences @ K @ differences.T, differences @ y
        C *= r @ np.linalg.solve(C, r) / len(r)
        t = theta / evidence.widths
        # The factor that the lengthscales share is as wide as each one's own.
        t[:3] = np.linalg.solve(linalg.sqrtm(np.eye(3) + 1), t[:3])
        prior = stats.t(2, scale=1.5**0.5).logpdf(t[[0, 1, 2, 4]]).sum()
        prior += stats.norm.logpdf(t[[3, 5, 6]]).sum()
        return -stats.multivariate_normal(cov=C).logpdf(r) - prior

    one, other = rng.standard_normal((2, 7))
    change = evidence.loss(one)[0] - evidence.loss(other)[0]
    assert change == pytest.approx(textbook_loss(one) - textbook_loss(other), abs=1e-6)


@pytest.mark.parametrize(("warp", "known"), [(True, 0.0), (False, 0.0), (False, 0.2)])
def test_the_gradient_of_the_loss(rng, finite_differences, warp, known):
    x, y = mixed_runs(rng)
    evidence = Evidence(Runs(MIXED.labels, MIXED.gaps, x, y, known * rng.random(len(y)), 0.8, warp))
    theta = np.array([1.2, -0.3, -0.5, 0.4, 1.0, -1.0, -2.0])
    expected = finite_differences(lambda at: evidence.loss(at)[0], theta)
    np.testing.assert_allclose(evidence.loss(theta)[1], expected, atol=1e-5)


@pytest.mark.parametrize("rising", [False, True])
def test_predictions_are_the_textbook_ones(rng, rising):
    x, y = mixed_runs(rng, 30)
    model = fit_surrogate(MIXED, x[:24], y[:24], rising=rising)
    prior = rising * RISE * ((x[:, [0, 2]] - 0.5) ** 2).sum(axis=1) / (2**0.5 / 12)
    K = textbook_covariance(x, model.lengthscales, np.exp(model.solver.kernel.theta[-1]))
    pull = np.linalg.solve(K[:24, :24] + model.noise * np.eye(24), K[:24, 24:]).T
    covariance = K[24:, 24:] - pull @ K[:24, 24:]
    mean, variance = model.predict(x[24:])
    np.testing.assert_allclose(
        mean - prior[24:], pull @ (model.warp(y[:24]) - prior[:24]), atol=1e-6
    )
    np.testing.assert_allclose(variance, covariance.diagonal(), atol=1e-6)
    np.testing.assert_allclose(model.covariance(x[24:]), covariance, atol=1e-6)


def test_the_gradients_of_a_prediction(rng, finite_differences):
    x, y = mixed_runs(rng)
    model = fit_surrogate(MIXED, x, y, rising=True).believing(x[:2] * [0.9, 1, 0.9])
    at = mixed_runs(rng, 3)[0]
    *moments, by_mean, by_variance = model.predict_with_gradient(at)
    np.testing.assert_allclose(moments, model.predict(at), atol=1e-9)
    for i, gradient in enumerate([by_mean, by_variance]):
        expected = finite_differences(lambda points, i=i: model.predict(points)[i].sum(), at)
        np.testing.assert_allclose(gradient[:, [0, 2]], expected[:, [0, 2]], atol=1e-5)


def test_believing_keeps_the_mean_and_removes_the_doubt(rng):
    model, at = fit_surrogate(MIXED, *mixed_runs(rng)), mixed_runs(rng, 5)[0]
    before, after = model.predict(at), model.believing(at[:2]).predict(at)
    np.testing.assert_allclose(after[0], before[0])
    assert (after[1][:2] < 1e-4 * before[1][:2]).all()
    assert (after[1][2:] <= before[1][2:]).all()


def test_the_order_of_parameters_and_of_labels_changes_nothing(rng):
    (x, y), at = mixed_runs(rng), mixed_runs(rng, 5)[0]
    space = Space.of({"kind": ["q", "r", "p"], "b": (0, 1), "a": (0, 1)})

    def reordered(rows):
        return np.column_stack([(rows[:, 1] + 2) % 3, rows[:, 2], rows[:, 0]])

    other = fit_surrogate(space, reordered(x), y).predict(reordered(at))
    np.testing.assert_allclose(other, fit_surrogate(MIXED, x, y).predict(at), atol=1e-6)


def test_the_memo_changes_nothing(rng):
    x, y = mixed_runs(rng, 35)
    fit_surrogate(MIXED, x[:33], y[:33])
    hits = most_probable.cache_info().hits
    remembered = fit_surrogate(MIXED, x, y).predict(x)
    assert most_probable.cache_info().hits == hits + 1
    most_probable.cache_clear()
    np.testing.assert_array_equal(fit_surrogate(MIXED, x, y).predict(x), remembered)


def test_without_a_warp_the_scale_is_a_rising_line(rng):
    steps = np.diff(fit_surrogate(MIXED, *mixed_runs(rng), warp=False).warp(np.arange(-50, 50.0)))
    assert steps[0] > 0
    np.testing.assert_allclose(steps, steps[0])


def test_the_warp_undoes_an_exponential(rng):
    x = rng.random((40, 2))
    smooth = 2 * np.sin(4 * x[:, 0]) + 3 * x[:, 1]
    model = fit_surrogate(cube(2), x, np.exp(smooth))
    assert np.corrcoef(np.exp(smooth), smooth)[0, 1] < 0.85
    assert np.corrcoef(model.warp(np.exp(smooth)), smooth)[0, 1] > 0.97


@pytest.mark.parametrize(("sd", "low", "high"), [(0.0, 0.0, 0.02), (0.2, 0.13, 0.3)])
def test_noise_is_told_from_an_exact_function(rng, sd, low, high):
    x = rng.random((64, 2))
    y = np.sin(5 * x[:, 0]) * np.cos(3 * x[:, 1]) + sd * rng.standard_normal(64)
    model = fit_surrogate(cube(2), x, y, warp=False)
    assert low < np.sqrt(model.noise) / np.ptp(model.warp(np.array([0.0, 1.0]))) < high


def test_a_run_known_to_be_unreliable_is_not_followed():
    x = np.linspace(0, 1, 9)[:, None]
    y, noise = x[:, 0] - 2 * (np.arange(9) == 4), 0.01 + 5 * (np.arange(9) == 4)
    model = fit_surrogate(cube(1), x, y, noise)
    assert model.warp(np.array([0.4])) < model.predict(x[[4]])[0] < model.warp(np.array([0.6]))


def test_inputs_that_do_nothing_are_set_aside(rng):
    x = rng.random((48, 12))
    lengthscales = fit_surrogate(cube(12), x, np.sin(6 * x[:, 3]) * x[:, 7]).lengthscales
    assert np.delete(lengthscales, [3, 7]).min() > 3 * lengthscales[[3, 7]].max()


@pytest.mark.parametrize("y", [[3.0], [0.0] * 5, [-2.0] * 17, [1.0] * 16 + [0.0]])
def test_equal_costs_leave_the_model_finite_and_in_doubt(rng, y):
    model = fit_surrogate(cube(2), rng.random((len(y), 2)), np.array(y))
    mean, variance = model.predict(rng.random((5, 2)))
    assert np.isfinite(mean).all()
    assert (variance > 0).all()


def test_a_long_history_is_thinned_but_keeps_its_best_runs(rng):
    x = rng.random((3000, 3))
    y = ((x - 0.3) ** 2).sum(axis=1)
    rows = fit_surrogate(cube(3), x, y).solver.x[:, :3]
    assert len(np.unique(rows, axis=0)) == MOST_ROWS
    assert (cdist(x[np.argsort(y)[:100]], rows).min(axis=1) == 0).all()
    assert rows.max(axis=0).min() > 0.95
