import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kriglet as kg
from kriglet.search.space import Space


def test_each_way_of_writing_a_parameter():
    space = Space.of({"a": (0, 1), "b": [64, 16, 32], "c": ["x", None], "d": [True, False]})
    assert list(space.parameters.values()) == [
        kg.Real(0, 1),
        kg.Levels([16, 32, 64]),
        kg.Choice(["x", None]),
        kg.Choice([True, False]),
    ]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: (5, 1), "5 must be below the upper bound 1"),
        (lambda: (0, np.inf), "finite number, not inf"),
        (lambda: (0, 10**400), "finite number"),
        (lambda: ("a", "b"), "use a list"),
        (lambda: [1, 5], r"\(1, 5\) or kg.Levels"),
        (list, "at least one"),
        (lambda: ["a", "a"], "listed twice"),
        (lambda: [["a"], "b"], "cannot hold"),
        (lambda: 3, "Write"),
        (lambda: kg.Real(0, 1, log=True), "above 0"),
        (lambda: kg.Real(0, 1, step=2), "does not fit"),
        (lambda: kg.Real(0, 1, step=0), "does not fit"),
        (lambda: kg.Integer(0.5, 3), "whole numbers"),
        (lambda: kg.Levels(["a", "b"]), "use Choice"),
        (lambda: kg.Choice("abc"), "a list"),
        (lambda: kg.Choice({"a", "b"}), "a list"),
    ],
)
def test_a_bad_parameter_is_refused_with_the_remedy(write, message):
    with pytest.raises(kg.KrigletError, match=message):
        Space.of({"x": write()})


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        (kg.Real(0, 0.5, step=0.1), [0.0, 0.1, 0.2, 0.3, 0.4, 0.5]),
        (kg.Real(-0.25, 1, step=0.5), [-0.25, 0.25, 0.75]),
        (kg.Real(1e-30, 3e-30, step=1e-30), [1e-30, 2e-30, 3e-30]),
        (kg.Integer(1, 8, step=3), [1, 4, 7]),
        (kg.Integer(1, 4, log=True), [1, 2, 3, 4]),
        (kg.Levels([0.5, 2, 100]), [0.5, 2, 100]),
    ],
)
def test_steps_give_exactly_the_numbers_that_a_person_would_write(parameter, expected):
    space = Space.of({"x": parameter})
    values = space.nearest(space.from_unit(np.linspace(-0.2, 1.2, 200)[:, None]))
    found = sorted({row["x"] for row in space.decode(values)})
    assert list(map(repr, found)) == list(map(repr, expected))
    assert parameter.size == len(expected)


def test_coordinates_run_from_zero_to_one_and_beyond_for_old_runs():
    space = Space.of({"a": kg.Real(1e-4, 1, log=True), "b": [1, 2, 11], "c": ["p", "q"]})
    rows = [{"a": 1e-2, "b": 2, "c": "q"}, {"a": 100, "b": 16, "c": "gone"}]
    assert space.to_unit(space.encode(rows)) == pytest.approx(
        np.array([[0.5, 0.5, 1], [1.5, 1.5, 2]])
    )


def test_check_gives_plain_values_and_names_what_is_wrong():
    space = Space.of({"layers": kg.Integer(1, 8), "kind": ["a", "b"]})
    checked = space.check({"kind": np.str_("a"), "layers": np.float64(3)})
    assert repr(checked) == "{'layers': 3, 'kind': 'a'}"
    for params, message in [
        ({"layer": 1, "kind": "a"}, "Did you mean 'layers'"),
        ({"layers": 1}, "no value for 'kind'"),
        ({"layers": "3", "kind": "a"}, "'layers' must be a finite number"),
        ({"layers": 3, "kind": np.nan}, "'kind' must be a label"),
    ]:
        with pytest.raises(kg.KrigletError, match=message):
            space.check(params)


def test_a_step_in_the_place_of_log_is_refused():
    with pytest.raises(kg.KrigletError, match="step="):
        kg.Real(20, 120, 5)


numbers = st.floats() | st.integers() | st.sampled_from([0, 1, 0.1, 5, 100])


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.sampled_from([kg.Real, kg.Integer]), numbers, numbers, st.booleans(), st.none() | numbers)
def test_any_range_is_refused_or_gives_values_within_it(kind, a, b, log, step):
    try:
        parameter = kind(*sorted([a, b]), log, *[step] * (step is not None))
    except kg.KrigletError:
        return
    values = [t.params["x"] for t in kg.Study({"x": parameter}, minimize="y", seed=0).preview(3)]
    assert values
    assert all(parameter.low <= value <= parameter.high for value in values)
    assert parameter.nearest(np.array(values, float)).tolist() == values
