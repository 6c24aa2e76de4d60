"""Whole campaigns of one plain goal: the cases that break optimisers."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import qmc

import kriglet as kg
from kriglet.search.history import Run

SQUARE = {"a": (0, 1), "b": (0, 1)}
ACQUISITIONS = [
    kg.ExpectedImprovement(0.001),
    kg.ProbabilityOfImprovement(0.01),
    kg.ConfidenceBound(lambda trial: 20 / trial),
    kg.Thompson(),
]


def bowl(a, b):
    return (a - 0.3) ** 2 + (b - 0.6) ** 2


def test_the_start_is_more_even_than_chance_and_uses_labels_alike(campaign):
    points = campaign(SQUARE | {"s": list("pqrs")}, initial=16).ask(16)
    assert set(Counter(point["s"] for point in points).values()) == {4}
    chance = [qmc.discrepancy(x) for x in np.random.default_rng(0).random((50, 16, 2))]
    assert qmc.discrepancy([[point["a"], point["b"]] for point in points]) < np.median(chance) / 2


def test_a_seed_decides_everything_and_a_batch_equals_asking_in_turn(campaign):
    first, second = (campaign(SQUARE, seed=5).run(bowl, 8) for _ in range(2))
    assert first.points == second.points != campaign(SQUARE, seed=6).run(bowl, 8).points
    for _ in range(3):
        second.runs.append(Run(second.ask()[0], "pending"))
    in_turn = [list(run.params.values()) for run in second.runs[8:]]
    assert np.allclose([list(point.values()) for point in first.ask(3)], in_turn, atol=1e-3)


def test_the_global_random_state_is_neither_read_nor_moved(campaign):
    histories = []
    for seed in (1, 2):
        np.random.seed(seed)  # noqa: NPY002
        histories.append(campaign(SQUARE, seed=5).run(bowl, 15).points)
        assert np.random.random() == np.random.RandomState(seed).random()  # noqa: NPY002
    assert histories[0] == histories[1]


def test_integers_are_never_repeated(campaign):
    space = dict.fromkeys("ab", kg.Integer(1, 6))
    run = campaign(space).run(lambda a, b: (a - 2) ** 2 + (b - 5) ** 2, 25)
    assert len(set(run.points)) == 25
    assert run.best.params == {"a": 2, "b": 5}


@pytest.mark.parametrize(("low", "high"), [(3, 8), (-0.1, 0.2)])
def test_an_optimum_on_a_bound_is_neither_repeated_nor_overshot(campaign, low, high):
    run = campaign({"x": (low, high)}).run(lambda x: -2 * x, 20)
    for _ in range(2):
        run.tell({"x": high}, -2 * high)
    points = [*run.points[:20], (run.ask()[0]["x"],)]
    assert len(set(points)) == 21
    assert max(points) == (high,)
    assert min(points) >= (low,)


def test_a_batch_of_integers_is_distinct_and_new(campaign):
    run = campaign(dict.fromkeys("abc", kg.Integer(0, 4))).run(lambda a, b, c: a + b + c, 10)
    assert len({tuple(point.values()) for point in run.ask(6)} - set(run.points)) == 6


def test_a_batch_spreads_out_and_is_useful(campaign):
    run = campaign(SQUARE).run(bowl, 6, batch=6)
    assert np.median(pdist([list(point.values()) for point in run.ask(6)])) > 0.1
    assert run.run(bowl, 24, batch=6).best.results["y"] < 1e-3


def test_a_used_up_space_gives_no_more(campaign):
    space = {"colour": ["red", "blue"], "size": [10, 20, 30]}
    run = campaign(space).run(lambda colour, size: len(colour) * size, 15)
    assert len(run.points) == len(set(run.points)) == 6
    assert sorted(point["x"] for point in campaign({"x": [5, 15, 25]}).ask(7)) == [5, 15, 25]


def test_a_few_points_of_a_vast_box_are_used_up_too(campaign):
    run = campaign(dict.fromkeys("abcd", kg.Integer(0, 1000)), ["a + b + c + d <= 1"])
    assert len(set(run.run(lambda a, b, c, d: a - b, 9).points)) == len(run.points) == 5


@pytest.mark.parametrize("told", [[(0.3, 42)], [(0.1, 6.5), (0.4, 6.5), (0.6, 6.5), (0.9, 6.5)]])
def test_results_that_never_differ_still_give_a_new_point(campaign, told):
    run = campaign({"x": (0, 1)}, initial=0)
    for x, y in told:
        run.tell({"x": x}, y)
    assert min(abs(run.ask()[0]["x"] - x) for x, _ in told) > 0.02


def test_a_constant_input_column_gives_a_point_in_bounds(campaign):
    run = campaign({"a": (0, 10), "b": (0, 10)}, initial=2)
    for a, y in [(1, 2), (4, 6), (8, 3)]:
        run.tell({"a": a, "b": 5}, y)
    assert all(0 <= value <= 10 for value in run.ask()[0].values())


def test_a_flat_objective_is_explored_until_it_slopes(campaign):
    run = campaign(SQUARE).run(lambda a, b: min(0, (a - 0.8) ** 2 + (b - 0.2) ** 2 - 0.032), 40)
    assert len(set(run.points)) == 40
    assert run.best.results["y"] < -0.031


def test_runs_outside_the_bounds_and_labels_inform_the_search(campaign):
    run = campaign({"x": (6, 14), "s": ["p", "q"]})
    for x in [0, 2, 4, 5, 15, 17, 20]:
        for label in ["p", "gone"]:
            run.tell({"x": x, "s": label}, (x - 12) ** 2)
    points = run.ask(4)
    assert all(6 <= point["x"] <= 14 and point["s"] in "pq" for point in points)
    assert points[0]["x"] == pytest.approx(12, abs=1.5)


@pytest.mark.parametrize("far", [1e3, 1e200, -1e299])
def test_a_run_absurdly_far_out_does_no_harm(campaign, far):
    run = campaign({"a": (0, 1), "b": (0, 1), "c": (0, 1e-12)}, ["a * a < 2"])
    run.tell({"a": far, "b": 0.5, "c": far}, 0.2)
    assert run.run(lambda a, b, c: bowl(a, b), 20).best.results["y"] < 0.01


def test_every_kind_of_parameter_at_once(campaign):
    def cost(rate, heat, layers, batch, solvent):
        numbers = (math.log10(rate) + 3) ** 2 + (heat / 20 - 3) ** 2 + (layers - 3) ** 2 / 4
        return numbers + (batch != 32) / 2 + (solvent != "oil")

    space = {
        "rate": kg.Real(1e-5, 1e-1, log=True),
        "heat": kg.Real(20, 120, step=5),
        "layers": kg.Integer(1, 9),
        "batch": [16, 32, 64],
        "solvent": ["water", "oil", None],
    }
    run = campaign(space).run(cost, 45)
    assert run.best.results["y"] < 0.6
    for _, heat, layers, batch, _ in run.points:
        assert (heat % 5, type(layers), type(batch)) == (0, int, int)


@pytest.mark.parametrize("acquisition", ACQUISITIONS, ids=lambda a: type(a).__name__)
def test_each_acquisition_finds_the_optimum_within_a_limit(campaign, acquisition):
    run = campaign(SQUARE, limits=["c >= 0.5"], acquisition=acquisition)
    run.run(lambda a, b: {"y": bowl(a, b), "c": a}, 18)
    assert run.best.results["y"] == pytest.approx(0.04, abs=0.01)


def test_a_users_gp_and_acquisition_pick_the_textbook_point():
    gp = kg.GP(kg.RBF(lengthscale=2, amplitude=1), noise=0.2, mean=0)
    x, y, grid = [0, 8, 15, 20, 35], [0.135, 0.28, -0.70, -1.01, -0.35], np.linspace(0, 40, 4001)
    acquisition, posterior = kg.ExpectedImprovement(0.2), gp.condition(x, y)
    scores = acquisition(posterior.predict(grid), posterior.predict(x).mean.max())
    study = kg.Study({"x": (0, 40)}, maximize="y", gp=gp, acquisition=acquisition, seed=0)
    study.add({"x": x, "y": y})
    first, second = study.ask_batch(2)
    assert first.params["x"] == pytest.approx(grid[scores.argmax()], abs=0.02)
    assert abs(second.params["x"] - first.params["x"]) > 1


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({}, {"n": 0}, "Ask for 1 to"),
        ({}, {"n": 10**9}, "Ask for 1 to"),
        ({}, {"same": ["c"]}, "no parameter 'c'"),
        ({"initial": -1}, {}, "initial"),
        ({"acquisition": kg.Thompson}, {}, "acquisition must be"),
        ({"goals": "vwxyz"}, {}, "1 to 4 goals"),
    ],
)
def test_a_bad_request_is_refused(campaign, settings, options, message):
    with pytest.raises(kg.KrigletError, match=message):
        campaign(SQUARE, **settings).ask(**options)
