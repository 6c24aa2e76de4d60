import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.optimize import linprog

import kriglet as kg
from kriglet.search.region import Region
from kriglet.search.suggest import optimum

SQUARE = {"a": (0, 1), "b": (0, 1)}


def parts(count, parameter, relation):
    names = [f"x{j}" for j in range(count)]
    return dict.fromkeys(names, parameter), [" + ".join(names) + relation]


def sampled(space, constraints, n=200):
    return np.array([list(row.values()) for row in Region.of(space, constraints).sample(n, seed=0)])


def test_a_mixture_of_fifteen_is_spread_about_as_an_even_one_is():
    rows = sampled(*parts(15, (0, 100), " == 100"), n=1000)
    assert np.abs(rows.sum(axis=1) - 100).max() < 1e-9
    assert rows.min() >= 0
    even = 100 * np.random.default_rng(0).dirichlet(np.ones(15), 1000)
    assert rows.std() == pytest.approx(even.std(), rel=0.5)


@pytest.mark.parametrize("steps", [[5] * 15, [10, 2.5, 0.1, 0.1], [5, 1, None]])
def test_a_mixture_stays_on_its_steps(steps):
    space, constraints = parts(len(steps), None, " == 100")
    space = {name: kg.Real(0, 100, step=step) for name, step in zip(space, steps, strict=True)}
    rows = sampled(space, constraints)
    assert len(np.unique(rows, axis=0)) > 100
    assert np.abs(rows.sum(axis=1) - 100).max() < 1e-9
    for column, step in zip(rows.T, steps, strict=True):
        assert step is None or np.abs(column / step - np.rint(column / step)).max() < 1e-9


@pytest.mark.parametrize(
    ("constraints", "meets"),
    [
        (["a + b <= 0.0014"], lambda a, b: a + b <= 0.0014),
        (["0 <= a - b <= 1e-6"], lambda a, b: 0 <= a - b <= 1e-6),
        (["a + b <= 1", "a + b >= 1"], lambda a, b: abs(a + b - 1) < 1e-12),
        (["a * b == 0.1"], lambda a, b: abs(a * b - 0.1) < 1e-12),
        (["a == 0 or b == 0.3"], lambda a, b: a == 0 or b == 0.3),
        (["(a - 0.3)^2 + (b - 0.4)^2 < 1e-6"], lambda a, b: (a - 0.3) ** 2 + (b - 0.4) ** 2 < 1e-6),
    ],
)
def test_thin_and_tiny_regions_give_many_points_that_meet_them(constraints, meets):
    rows = sampled(SQUARE, constraints)
    assert len(np.unique(rows, axis=0)) > 150
    assert all(meets(*row) for row in rows)


@pytest.mark.parametrize("seed", range(4))
def test_samples_span_a_random_sliver_as_a_linear_program_measures_it(seed):
    rng = np.random.default_rng(seed)
    A, inside = rng.integers(-9, 10, (5, 6)), rng.random(6)
    A = np.vstack([A, -A[:2]])
    b = A @ inside + 1e-3
    names = list("uvwxyz")
    terms = [" + ".join(f"{a} * {name}" for a, name in zip(row, names, strict=True)) for row in A]
    texts = [f"{left} <= {right}" for left, right in zip(terms, b, strict=True)]
    rows = sampled(dict.fromkeys(names, (0, 1)), texts)
    assert (rows @ A.T <= b).all()
    c = rng.normal(size=6)
    width = -linprog(c, A, b, bounds=(0, 1)).fun - linprog(-c, A, b, bounds=(0, 1)).fun
    assert np.ptp(rows @ c) > 0.4 * width


def test_the_one_whole_solution_of_an_awkward_equation_is_found():
    space = dict.fromkeys("abc", kg.Integer(0, 2000))
    rows = sampled(space, ["100003 * a + 70001 * b + 31013 * c == 3243241"])
    solutions = [
        (a, b, rest // 31013)
        for a, b in itertools.product(range(40), range(50))
        if (rest := 3243241 - 100003 * a - 70001 * b) >= 0 and rest % 31013 == 0
    ]
    assert set(map(tuple, rows)) == set(solutions) != set()


def test_at_most_two_of_six_ingredients():
    space, total = parts(6, (0, 1), " == 1")
    rows = sampled(space, [*total, " + ".join(f"({name} > 0)" for name in space) + " <= 2"])
    assert (rows > 0).sum(axis=1).max() == 2
    assert len(np.unique(rows > 0, axis=0)) > 10


@pytest.mark.parametrize(
    ("space", "constraints", "named"),
    [
        (SQUARE, ["a + b > 1.5", "b < 2", "a < 0.2"], "meets 'a + b > 1.5', 'a < 0.2' together"),
        (SQUARE, ["a < b", "a * b > 1"], "meets 'a * b > 1'."),
        (SQUARE, ["a > 1"], "meets 'a > 1'."),
        (*parts(5, kg.Real(0, 100, step=5), " == 99"), "== 99'."),
        ({"s": ["p", "q"]}, ["s == 'p'", "s == 'q'"], "together"),
    ],
)
def test_an_impossible_set_is_refused_naming_only_those_at_fault(space, constraints, named):
    with pytest.raises(kg.KrigletError) as refusal:
        Region.of(space, constraints)
    assert named in str(refusal.value)


def test_given_values_are_kept_exactly_and_checked():
    region = Region.of(SQUARE | {"s": ["p", "q"], "k": kg.Integer(1, 3)}, ["a <= 2 * b"])
    for row in region.given({"a": 1.23, "s": "q"}).sample(20, seed=0):
        assert (row["a"], row["s"]) == (1.23, "q")
        assert row["b"] >= 0.615
    assert len(region.given({"a": 0.1, "b": 0.7}).sample(20, seed=0)) == 6
    with pytest.raises(kg.KrigletError, match=r"has a = 3.0 and meets 'a <= 2 \* b'"):
        region.given({"a": 3})
    with pytest.raises(kg.KrigletError, match="label 'r'"):
        region.given({"s": "r"})


def test_a_recorded_mixture_may_be_rounded():
    region = Region.of(*parts(3, (0, 100), " == 100"))
    rows = [dict.fromkeys(region.space.names, part) for part in (33.3, 33, 32.5)]
    assert region.contains(rows).tolist() == [True, True, False]


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame])
def test_candidates_come_back_as_they_went_in(form):
    table = {"x": [0.1, 0.7, 1 / 3, 0.1], "n": [1, 5, 2, 1], "s": ["p", "q", "p", "p"]}
    rows = Region.of(None, ["n < 5"], form(table)).sample(9, seed=0)
    expected = [{"x": 0.1, "n": 1, "s": "p"}, {"x": 1 / 3, "n": 2, "s": "p"}]
    assert sorted(map(repr, rows)) == list(map(repr, expected))


@pytest.mark.parametrize(
    ("space", "candidates", "message"),
    [
        (None, {"x": []}, "no candidates"),
        (None, {"x": [1.0, np.nan]}, "Row 1 of the candidates' 'x'"),
        (None, {"x": ["p", None]}, "Row 1 of the candidates' 'x'"),
        (None, np.eye(2), "a data frame"),
        (SQUARE, {"a": [0.5]}, "no column 'b'"),
        (SQUARE, {"a": [2], "b": [2]}, "No candidate lies within the bounds"),
    ],
)
def test_bad_candidates_are_refused(space, candidates, message):
    with pytest.raises(kg.KrigletError, match=message):
        Region.of(space, (), candidates)


def test_the_optimum_of_a_mixture_is_found_on_its_face():
    space, constraints = parts(5, (0, 1), " == 1")
    target = dict(zip(space, [0.8, 0.5, 0, -1, 0.05], strict=True))

    def score(table):
        closeness = -sum((table[name] - value) ** 2 for name, value in target.items())
        return closeness + (np.array(table["s"]) == "r")

    found = optimum(Region.of(space | {"s": list("pqrs")}, constraints), score, seed=0)
    assert list(found.values()) == pytest.approx([0.65, 0.35, 0, 0, 0, "r"], abs=0.005)
