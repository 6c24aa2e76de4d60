import json
import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kriglet as kg
from kriglet.study.amounts import seconds
from kriglet.study.command import fill, last_result, read_result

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
        (b"", None),
    ],
    ids=range(6),
)
def test_the_result_is_the_last_line_that_is_one(tmp_path, output, result):
    (tmp_path / "out").write_bytes(output)
    assert last_result(tmp_path / "out") == result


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
