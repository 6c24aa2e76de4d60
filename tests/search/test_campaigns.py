"""Whole campaigns with constraints, limits, failures, noise, several goals and lists."""

import math
from collections import Counter

import moocore
import numpy as np
import pytest

import kriglet as kg

SQUARE = {"a": (0, 1), "b": (0, 1)}


def test_integers_meet_a_constraint_exactly(campaign):
    run = campaign(dict.fromkeys("abc", kg.Integer(0, 9)), ["2*a + 3*b + c <= 17"])
    run.run(lambda a, b, c: -a * b * c, 30)
    assert all(2 * a + 3 * b + c <= 17 and type(a) is int for a, b, c in run.points)
    assert run.best.results["y"] == -30


@pytest.mark.parametrize(("parts", "high", "total", "n"), [(3, 10, 4, 5), (12, 1, 1, 20)])
def test_the_start_meets_a_constraint(campaign, parts, high, total, n):
    names = [f"x{j}" for j in range(parts)]
    points = campaign(dict.fromkeys(names, (0, high)), [f"{'+'.join(names)} <= {total}"]).ask(n)
    assert len({tuple(point.values()) for point in points}) == n
    assert all(sum(point.values()) <= total for point in points)


def test_a_mixture_keeps_its_total(campaign):
    space = {"resin": (40, 80), "filler": (10, 50), "additive": (0, 15)}
    run = campaign(space, ["resin + filler + additive == 100"])

    def cost(resin, filler, additive):
        return (resin - 62) ** 2 + (additive - 5) ** 2

    run.run(cost, 8, batch=8).run(cost, 12, batch=4)
    assert len(set(run.points)) == 12
    for point in run.points:
        assert sum(point) == pytest.approx(100, abs=1e-9)
        assert all(low <= v <= high for v, (low, high) in zip(point, space.values(), strict=True))
    assert run.best.results["y"] < 2


def test_the_search_works_inside_a_millionth_of_the_box(campaign):
    run = campaign(dict.fromkeys("abc", (0, 100)), ["a + b + c <= 1.8"])
    run.run(lambda a, b, c: math.sin(5 * a) + 4 * (b - 0.3) ** 2 + 4 * (c - 0.2) ** 2, 30)
    assert all(sum(point) <= 1.8 for point in run.points)
    assert run.best.results["y"] < -0.99


def test_awkward_names_come_back_unchanged(campaign):
    space = dict.fromkeys(["lambda", "E", "I", "Temp (°C)", "A - B"], (0, 3))
    run = campaign(space, ["lambda + E <= 3", "`Temp (°C)` >= `A - B`"], goals=["yield"], initial=3)
    run.run(lambda **params: {"yield": -sum(params.values())}, 5)
    assert all(list(done.params) == list(space) for done in run.runs)
    assert all(rate + e <= 3 and heat >= gap for rate, e, _, heat, gap in run.points)


def test_same_holds_across_a_batch_and_picks_a_value_with_room(campaign):
    run = campaign(SQUARE).run(lambda a, b: a + b, 8, batch=4, same=["a"])
    assert [len(set(column)) for column in zip(*run.points, strict=True)] == [2, 8]
    plate = campaign(
        {"heat": [1, 2, 3], "well": kg.Integer(1, 9)}, ["well <= heat ** 2"], initial=2
    )
    for heat, well in [(1, 1), (2, 1), (3, 9)]:
        plate.tell({"heat": heat, "well": well}, heat)
    assert [point["heat"] for point in plate.ask(6, same=["heat"])] == [3] * 6


def test_same_works_under_a_loose_constraint(campaign):
    for seed in range(8):
        points = campaign(SQUARE, ["a + b <= 1.2"], seed=seed).ask(3, same=["a"])
        assert [len({point[name] for point in points}) for name in "ab"] == [1, 3]


def test_same_backs_away_from_a_corner_that_holds_only_one_point(campaign):
    run = campaign(dict.fromkeys("abc", (0, 1)), ["a + b + c == 1"])
    for a, b, c in np.random.default_rng(0).dirichlet([1, 1, 1], 12):
        run.tell({"a": a, "b": b, "c": c}, -a)
    assert run.ask()[0]["a"] == pytest.approx(1)
    points = run.ask(4, same=["a"])
    assert [len({point[name] for point in points}) for name in "ab"] == [1, 4]
    assert points[0]["a"] > 0.8


@pytest.mark.parametrize("given", [0.83, 1.0])
def test_given_aims_at_the_best_for_that_setting_learning_from_the_rest(campaign, given):
    run = campaign(SQUARE)
    for a in np.linspace(0, 1, 4):
        for b in np.linspace(0, 1, 6):
            run.tell({"a": a, "b": b}, 3 * a + 4 * (b - 0.2 - 0.5 * a) ** 2)
    [point] = run.ask(given={"a": given})
    assert point == {"a": given, "b": pytest.approx(0.2 + 0.5 * given, abs=0.06)}


def test_a_limit_is_found_though_no_start_meets_it(campaign):
    run = campaign(SQUARE, limits=["gap <= 0.01"])
    run.run(lambda a, b: {"y": a + b, "gap": (a - 0.9) ** 2 + (b - 0.85) ** 2}, 25)
    assert run.runs[0].results["gap"] > 0.01
    assert run.best.results["y"] == pytest.approx(1.75 - 0.1 * math.sqrt(2), abs=0.01)


def test_the_chance_of_a_limit_is_learned_from_partial_results(campaign):
    run = campaign(SQUARE, limits=["0.4 <= c <= 0.6"])
    assert run.suggest()[0].chance is None
    for a, b in np.random.default_rng(0).random((12, 2)):
        run.tell({"a": a, "b": b}, {"c": a})
    chances = [run.suggest(given={"a": a})[0].chance for a in (0.2, 0.5, 0.8)]
    assert chances == pytest.approx([0, 1, 0], abs=0.02)


def test_the_chance_of_a_limit_allows_for_known_noise(campaign):
    run, rng = campaign({"a": (0, 1)}, limits=["c <= 1"]), np.random.default_rng(0)
    for a in np.linspace(0, 1, 60):
        run.tell({"a": a}, {"y": a, "c": rng.normal()}, noise={"c": 1})
    assert run.suggest()[0].chance == pytest.approx(0.84, abs=0.1)


def test_failures_on_both_sides_are_never_repeated(campaign):
    run = campaign({"x": (0, 1)})
    run.run(lambda x: math.nan if x > 0.7 else math.inf if x < 0.05 else (x - 0.3) ** 2, 25)
    assert len(set(run.points)) == 25
    assert run.best.params["x"] == pytest.approx(0.3, abs=0.05)


def test_a_failed_integer_is_not_offered_again(campaign):
    run = campaign({"k": kg.Integer(1, 8)})
    for k, y in [(2, 0.4), (5, 0.6), (7, 0.5), (1, math.nan)]:
        run.tell({"k": k}, y)
    assert {point["k"] for point in run.ask(8)} == {3, 4, 6, 8}


def test_an_optimum_beyond_a_failing_edge_is_approached_with_few_failures(campaign):
    run = campaign(SQUARE).run(lambda a, b: None if a > 2 / 3 else (b - 0.4) ** 2 - a, 40)
    assert sum(done.state == "failed" for done in run.runs[-20:]) < 5
    assert run.best.results["y"] < -2 / 3 + 0.02


def test_a_label_that_always_fails_is_given_up(campaign):
    run = campaign(SQUARE | {"s": list("pqr")})
    run.run(lambda a, b, s: None if s == "q" else (a - 0.3) ** 2 + b, 30)
    assert Counter(s for _, _, s in run.points[10:])["q"] <= 3


def test_a_huge_penalty_steers_exactly_as_a_failure_does(campaign):
    penalised, failed = campaign(SQUARE), campaign(SQUARE)
    for a, b in np.random.default_rng(0).random((12, 2)):
        penalised.tell({"a": a, "b": b}, 1e10 if a > 0.7 else b - a)
        failed.tell({"a": a, "b": b}, None if a > 0.7 else b - a)
    assert penalised.ask(2) == failed.ask(2)


@pytest.mark.parametrize("known", [False, True])
def test_under_evident_noise_only_close_rivals_are_repeated_and_not_for_ever(campaign, known):
    rng, truth = np.random.default_rng(1), {"p": 0.0, "q": 0.05, "r": 30.0, "s": 40.0}
    run = campaign({"x": list(truth)})
    for label in "pqrs" if known else "pqrspq":
        run.tell({"x": label}, truth[label] + rng.normal(), {"y": 1} if known else None)
    for _ in range(40):
        for point in run.ask():
            run.tell(point, truth[point["x"]] + rng.normal(), {"y": 1} if known else None)
    counts = Counter(label for (label,) in run.points)
    assert counts["r"] == counts["s"] == 1
    assert 4 < counts["p"] + counts["q"] <= 12


def test_two_goals_fill_their_front(campaign):
    run = campaign(SQUARE, goals=["y", "z"])
    run.run(lambda a, b: {"y": a + (b - 0.3) ** 2, "z": (1 - a) ** 2 + (b - 0.3) ** 2}, 24, batch=4)
    costs = [list(done.results.values()) for done in run.runs]
    assert moocore.hypervolume(costs, ref=[1, 1]) > 0.93 * 2 / 3


def test_a_long_list_is_searched_and_only_its_rows_come_back(campaign):
    x = np.random.default_rng(0).random((100_000, 2))
    run = campaign(None, candidates={"a": x[:, 0], "b": x[:, 1]})
    run.run(lambda a, b: (a - 0.3) ** 2 + (b - 0.6) ** 2, 14)
    assert len(set(run.points) & set(map(tuple, x.tolist()))) == 14
    assert run.best.results["y"] < 2e-3


@pytest.mark.parametrize("acquisition", [None, kg.Thompson()])
def test_everything_at_once(campaign, acquisition):
    def measure(a, b, c, heat, solvent, site):
        if heat > 110:
            return None
        return {
            "w": a - heat,
            "x": b + (solvent == "oil"),
            "y": c * site,
            "z": heat,
            "dirt": a / 50,
        }

    space = {
        **dict.fromkeys("ab", kg.Real(0, 100, step=2.5)),
        "c": (5, 100),
        "heat": kg.Integer(20, 120),
        "solvent": ["water", "oil"],
        "site": [1, 2, 3],
    }
    constraints = ["a + b + c == 100", "solvent != 'water' or heat < 60"]
    run = campaign(space, constraints, ["dirt <= 1"], "wxyz", acquisition=acquisition)
    run.run(measure, 8, batch=8).run(measure, 17, batch=3, same=["heat"], given={"site": 2})
    assert len(set(run.points)) == 17
    for a, b, c, heat, solvent, _ in run.points:
        assert (a % 2.5, b % 2.5, a + b + c) == (0, 0, pytest.approx(100, abs=1e-9))
        assert solvent != "water" or heat < 60
    assert {point[5] for point in run.points[8:]} == {2}
    assert len({point[3] for point in run.points[-3:]}) == 1
