import numpy as np
import pytest

import kriglet as kg
from kriglet.search.evidence import most_probable


def cube(d):
    return {f"x{i}": (0, 1) for i in range(d)}


def on_vector(f):
    return lambda **params: float(f(np.array(list(params.values()))))


def valley(x):
    return (x[0] + x[1] - 0.9) ** 2 * 100 + (x[0] - x[1] - 0.3) ** 2


def told(search, x, y):
    for row, cost in zip(x.tolist(), y.tolist(), strict=True):
        search.tell(dict(zip(search.region.space.names, row, strict=True)), cost)
    return search


@pytest.mark.parametrize("n", [9, 10, 22])  # a wide step, one in the box, one with a local model
@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0.0), (1e9, -3e11)])
def test_units_and_offsets_change_nothing(campaign, rng, n, scale, offset):
    x = rng.random((n, 2))
    [plain] = told(campaign(cube(2)), x, valley(x.T)).ask()
    other = campaign({"a": (offset, offset + scale), "b": (offset, offset + scale)})
    [point] = told(other, offset + scale * x, offset + scale * valley(x.T)).ask()
    unit = (np.array(list(point.values())) - offset) / scale
    np.testing.assert_allclose(unit, list(plain.values()), atol=1e-4)


def test_a_search_that_forgets_its_memo_makes_the_same_runs(campaign):
    def forgetful(**params):
        most_probable.cache_clear()
        return on_vector(valley)(**params)

    steady = campaign(cube(2)).run(on_vector(valley), 24)
    assert campaign(cube(2)).run(forgetful, 24).points == steady.points


def test_the_start_is_the_centre_and_then_its_surroundings(campaign):
    points = np.array([list(params.values()) for params in campaign(cube(5)).ask(16)])
    assert (points[0] == 0.5).all()
    assert np.abs(points[:6] - 0.5).max() <= 0.3 + 1e-12
    assert (np.ptp(points, axis=0) > 0.7).all()


def test_a_slanted_valley_is_followed_to_its_bottom(campaign):
    assert campaign(cube(2)).run(on_vector(valley), 45).best.results["y"] < 2e-3


def test_a_bowl_in_ten_inputs_takes_fewer_runs_than_a_quadratic_has_terms(campaign):
    bowl = on_vector(lambda x: ((x - np.linspace(0.1, 0.8, 10)) ** 2).sum())
    assert campaign(cube(10)).run(bowl, 35).best.results["y"] < 1e-3


def test_two_inputs_that_matter_are_found_among_twenty(campaign):
    sparse = on_vector(lambda x: (x[4] - 0.15) ** 2 + np.sin(3 * (x[11] - 0.8)) ** 2)
    assert campaign(cube(20)).run(sparse, 45).best.results["y"] < 2e-3


def test_a_shallow_well_at_the_centre_does_not_hold_the_search(campaign):
    def wells(x):
        shallow, deep = ((x - 0.5) ** 2).sum() / 0.03, ((x - [0.15, 0.85]) ** 2).sum() / 0.02
        return -np.exp(-shallow) - 2 * np.exp(-deep)

    found = [campaign(cube(2), seed=seed).run(on_vector(wells), 45).best for seed in range(3)]
    assert max(best.results["y"] for best in found) < -1.9


def test_under_noise_the_runs_surround_the_optimum_and_do_not_pile_up(campaign, rng):
    noisy = on_vector(lambda x: 10 * ((x - [0.3, 0.65]) ** 2).sum() + 0.2 * rng.standard_normal())
    late = np.array(campaign(cube(2)).run(noisy, 45).points[25:])
    assert np.abs(np.median(late, axis=0) - [0.3, 0.65]).max() < 0.1
    assert late.std(axis=0).min() > 0.01


@pytest.mark.parametrize("columns", [4, 6])  # few enough rows to list, and too many
def test_the_best_labels_are_found_in_a_sliver_of_their_combinations(campaign, rng, columns):
    effects = rng.exponential(size=(columns, 5))
    space = {f"c{j}": kg.Choice(range(5)) for j in range(columns)}
    cost = on_vector(lambda codes: effects[np.arange(columns), codes].sum())
    every = sum(np.ix_(*effects))
    best = campaign(space).run(cost, 10 * columns).best.results["y"]
    assert (every < best - 1e-9).mean() < 0.004


def test_the_search_still_improves_on_thousands_of_runs(campaign, rng):
    x = rng.random((2000, 6))
    y = ((x - 0.35) ** 2).sum(axis=1)
    search = told(campaign(cube(6)), x, y)
    search.run(on_vector(lambda x: ((x - 0.35) ** 2).sum()), 2003)
    assert search.best.results["y"] < y.min() / 10


def test_a_limit_is_followed_closely_though_runs_beyond_it_look_better(campaign):
    search = campaign(cube(2), limits=["radius <= 0.5"])
    search.run(lambda x0, x1: {"y": -x0 - 2 * x1, "radius": np.hypot(x0, x1)}, 30)
    assert search.best.results["y"] < -0.995 * np.sqrt(5) / 2
    assert np.median([run.results["y"] for run in search.runs[-12:]]) < -1.1
