from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import kriglet as kg
from kriglet.columns.column import Column
from kriglet.columns.schema import Schema, table_of

NOON = (date(2024, 3, 1) - date(1970, 1, 1)).days + 0.5


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([1, None, 2.5], "number", [1, np.nan, 2.5]),
        (["1", "", "2.5"], "number", [1, np.nan, 2.5]),
        (pd.Series([1, None], dtype="Int64"), "number", [1, np.nan]),
        (pl.Series([1, None]), "number", [1, np.nan]),
        ([time(18)], "number", [0.75]),
        ([timedelta(hours=6)], "number", [0.25]),
        (pd.Series(pd.to_timedelta(["6h", None])), "number", [0.25, np.nan]),
        (["b", None, "NA", "b"], "label", [1, -1, 0, 1]),
        (pd.Series(["b", None, "a"]), "label", [1, -1, 0]),
        (pd.Series([30, 10], dtype="category"), "label", [1, 0]),
        (pl.Series(["b", None, "a"], dtype=pl.Categorical), "label", [1, -1, 0]),
        ([True, False], "label", [1, 0]),
        ([True, None, False], "label", [1, -1, 0]),
        ([(8, 8), (4, 4)], "label", [1, 0]),
        (["2024-03", "2024-03-01 12:00", None], "date", [NOON - 0.5, NOON, np.nan]),
        (["2024-03-01T13:00+01:00", "2024-03-01T12:00Z"], "date", [NOON, NOON]),
        ([date(2024, 3, 1), datetime(2024, 3, 1, 12)], "date", [NOON - 0.5, NOON]),
        (pd.Series(pd.to_datetime(["2024-03-01 12:00", None])), "date", [NOON, np.nan]),
        (pd.Series([pd.Timestamp("2024-03-01 13:00", tz="Europe/Oslo")]), "date", [NOON]),
        (pd.Series([pd.Period("2024-03")]), "date", [NOON - 0.5]),
        (pl.Series([date(2024, 3, 1), None]), "date", [NOON - 0.5, np.nan]),
        (pl.Series([datetime(2024, 3, 1, 13)]).dt.replace_time_zone("Europe/Oslo"), "date", [NOON]),
    ],
)
def test_how_a_column_is_read(values, kind, expected):
    column = Column.infer("c", values)
    assert column.kind == kind
    assert_allclose(column.encode(values), expected)
    assert_allclose(column.encode(column.decode(np.array(expected, float))), expected)


def test_a_time_with_no_zone_is_in_the_models():
    column = Column.infer("c", pd.Series([pd.Timestamp("2020-01-01", tz="Asia/Tokyo")]))
    for values in (["2024-03-01 21:00"], np.array(["2024-03-01T21"], "M8[h]")):
        assert_allclose(column.encode(values), NOON)


@pytest.mark.parametrize(
    ("fitted", "new", "message"),
    [
        ([1, 2, "3..5"], [1, 2, "3..5"], r"row 2 of 'c'.*'3\.\.5' is not a number"),
        (["2024-01-01"], ["2024-02-30"], "'2024-02-30' is not a date"),
        (["03/01/2025"], ["03/01/2025"], "'03/01/2025' is not a date"),
        (["1,5", "2"], ["1,5", "2"], "'1,5' is not a number"),
        (["2024-01-01"], [19000], "19000 is not a date"),
        (["2024-01-01"], ["2024-01-01T00:00+01:00"], "has a time zone"),
        ([1], np.array(["2024-01-01"], "M8[ns]"), "is not a number"),
    ],
)
def test_a_cell_of_the_wrong_kind_is_named(fitted, new, message):
    with pytest.raises(kg.KrigletError, match=message):
        Column.infer("c", fitted).encode(new)


def test_all_kinds_of_table_read_alike():
    columns = {"a": [1.0, 2.0], "b": ["u", "v"]}
    schema = Schema.infer(columns)
    rows = [{"b": "u", "a": 1}, {"a": 2, "b": "v", "c": 0}]
    for table in (
        pd.DataFrame(columns, index=[7, 3]),
        pl.DataFrame(columns),
        rows,
        [[1, "u"], [2, "v"]],
    ):
        assert_allclose(schema.encode(schema.select(table)), [[1, 0], [2, 1]])


def test_tables_of_the_wrong_shape_are_refused():
    with pytest.raises(kg.KrigletError, match="Several columns are called 'a'"):
        table_of(pd.DataFrame([[1, 2]], columns=["a", "a"]))
    with pytest.raises(kg.KrigletError, match="equally long"):
        table_of({"a": [1, 2], "b": [1, 2, 3]})
    with pytest.raises(kg.KrigletError, match="2 inputs, but x has 3"):
        Schema.infer({"a": [1], "b": [1]}).select(np.ones((4, 3)))


@pytest.mark.parametrize("step", ["MS", "ME", "QS", "YE", "W", "6h"])
def test_looking_ahead_keeps_the_calendars_step(step):
    times = pd.date_range("2019-01-01", periods=9, freq=step)
    assert list(kg.fit({"t": times[:6]}, np.arange(6)).ahead(3)["t"]) == list(times[6:])


@pytest.mark.parametrize("step", ["MS", "D", "B", "W", "h"])
def test_looking_ahead_follows_the_clock_and_skips_empty_dates(step):
    times = pd.Series(pd.date_range(end="2024-04-02", periods=80, freq=step, tz="Europe/Paris"))
    model = kg.fit({"t": times[:20].mask(times == times[5])}, np.arange(20), gp=kg.GP())
    assert list(model.ahead(60)["t"]) == list(times[20:])


def test_names_are_never_ignored():
    frame = pd.DataFrame({"a": [1, 2, 4.0], "b": [7, 3, 5.0], "y": [1, 0, 2.0]})
    model = kg.fit(frame, target="y")
    assert model.predict(frame.iloc[1][::-1]).mean == pytest.approx(model.predict(frame).mean[1])
    assert kg.fit(frame, frame.y).schema.names == ("a", "b")
    assert_allclose(kg.fit(frame.to_dict(), target="y").x, model.x)
    with pytest.raises(kg.KrigletError, match="no column 'a'"):
        kg.fit(frame.a, frame.y).predict(frame[["b"]])


def test_masked_cells_are_empty():
    x, y = np.ma.masked_equal([[1, 2], [-9, 3], [4, 5]], -9), np.ma.masked_equal([1, 2, -9], -9)
    assert_allclose(kg.fit(x, y).x, [[1, 2], [np.nan, 3]])


def test_a_column_with_no_values_is_left_out():
    table = {"a": [1, 2, 4], "later": [None] * 3, "y": [1, 0, 2]}
    expected = kg.fit(table["a"], table["y"]).predict([3]).mean
    assert_allclose(kg.fit(table, target="y").predict({"a": 3, "later": 9}).mean, expected)
    with pytest.raises(kg.KrigletError, match="Every input cell is empty"):
        kg.fit(table, target="y", inputs="later")
