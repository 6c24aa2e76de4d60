import io
import json
import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kriglet as kg
from kriglet.study.amounts import seconds
from kriglet.study.command import fill
from kriglet.study.printed import last_result, read_result

seeded = settings(derandomize=True, deadline=None, database=None)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.parametrize(
    ("output", "result"),
    [
        (b"1\nloss: 2\n -3e-2 \r\ndone\n", -0.03),
        (b"10%\r50%\r7", 7),
        (b'\xff\xfe\n{"a": 1}\n{broken\n[2]\n', {"a": 1}),
        (b'4\n{"a":' + b"[" * 100_000 + b"\n", 4),
        (b"5\ninf\n", math.inf),
        (b"42\n  1.5D-03\n", 0.0015),
        (b'{"a": 1}\n{"event": "shutdown"}\n{}\n', {"a": 1}),
        (b'{\n  "a": 1,\n  "b": [\n    2\n  ]\n}\ndone\n', {"a": 1, "b": [2]}),
        (b"{\n  6\nnot an object\n", 6),
        (b"0.0412\na: 0.04, data = 7, took 3 s\n", 0.0412),
    ],
    ids=range(10),
)
def test_the_result_is_the_last_line_that_is_one(output, result):
    assert last_result(io.TextIOWrapper(io.BytesIO(output), "utf-8", "replace"), ["a"]) == result


@pytest.mark.parametrize(
    "output",
    ["", '{"b": 1}', '42\n{"b": 1}', "42\nfinal a: 0.04\nbye", "42\na=4e-2", "42\n{'a': 0.04}"],
)
def test_a_stray_number_is_not_taken_for_the_result(output):
    with pytest.raises(kg.KrigletError, match="printed"):
        last_result(output.splitlines(keepends=True), ["a"])


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_is_filled_in_exactly_and_with_no_exponent(value):
    assert float(text := fill("{x}", {"x": value})) == value
    assert "e" not in text.lower()


@seeded
@given(st.text(min_size=1).filter(lambda name: name != "other"), st.text(), st.text())
def test_any_value_is_filled_in_as_it_is(name, value, other):
    assert fill(f"-{{{name}}}", {name: value, "other": other}) == f"-{value}"


@seeded
@given(st.text() | st.dictionaries(st.sampled_from("yz"), json_values).map(json.dumps))
def test_any_line_is_a_result_or_is_refused(line):
    study = kg.Study({"x": (0, 1)}, minimize="y")
    with suppress(kg.KrigletError):
        trial = study.add({"x": 0}, read_result(line))
        assert (trial.state == "done") == math.isfinite(trial.results.get("y", math.nan))
        json.dumps(trial.results, allow_nan=False)


@seeded
@given(st.text("0123456789.smhdw -e") | json_values)
def test_any_length_of_time_is_positive_or_refused(value):
    with suppress(kg.KrigletError):
        assert 0 < seconds(value, "time") < math.inf
