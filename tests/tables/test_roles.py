import numpy as np
import pandas as pd
import pytest

from kriglet.errors import InputError
from kriglet.tables.measured import refuse_measured
from kriglet.tables.roles import why_not_input
from kriglet.tables.values import read_column

ROWS = 40
COUNT = np.arange(1, ROWS + 1)


@pytest.mark.parametrize(
    ("name", "cells", "in_campaign", "in_model"),
    [
        ("Run No.", COUNT, "a run number", "a run number"),
        ("SampleID", COUNT[::-1] * 7, "a run number", "a run number"),
        ("Versuch", COUNT, "a run number", None),
        ("year", COUNT + 1980, None, None),
        ("NO", COUNT / 7, None, None),
        ("batch", 2 ** (COUNT % 4), None, None),
        ("catalyst id", COUNT % 3, None, None),
        ("when", pd.date_range("2024-01-01", periods=ROWS), "a date stamp", None),
        ("Notes", ["ok", "cloudy"] * 20, "notes", "notes"),
        ("vial", [f"A{n}" for n in COUNT], *["different in nearly every row, like names"] * 2),
        ("gas", ["N2", "n2"] * 20, *["the same in every row"] * 2),
        ("clay", [100, None] * 20, None, None),
        ("state", ["solid", "liquid"] * 20, None, None),
        ("spare", [None] * ROWS, "empty", "empty"),
    ],
)
def test_bookkeeping_is_told_from_inputs(table_of, name, cells, in_campaign, in_model):
    table = table_of(pd.DataFrame({name: cells, "a": 1, "y": COUNT}).to_csv(index=False), ["y"])
    assert why_not_input(table, name, campaign=True) == in_campaign
    assert why_not_input(table, name, campaign=False) == in_model


@pytest.fixture
def check(table_of):
    def run(columns, sure=(), campaign=False):
        table = table_of(pd.DataFrame(columns).to_csv(index=False), ["y"])
        values = {name: read_column(table, name, None) for name in table.columns}
        results = {"y": values.pop("y")}
        refuse_measured(table, values, results, sure, campaign=campaign)

    return run


def test_other_measurements_stop_the_command(check):
    rng = np.random.default_rng(0)
    a, b, c, y, other = rng.random((5, ROWS))
    pending = np.where(COUNT > 35, np.nan, 1)
    settings = {name: np.repeat(rng.integers(5, size=ROWS // 2), 2) for name in "abcde"}
    for columns, reason in [
        ({"a": a, "y": y, "m": other}, "stands after 'y'"),
        ({"a": a, "m": other * pending, "y": y * pending}, "is empty wherever 'y' is"),
        (settings | {"m": other, "y": y}, "differs between rows with the same settings"),
        ({"a": a, "b": b, "c": c, "m": y + other / 10, "y": y}, "stands beside 'y'"),
    ]:
        with pytest.raises(InputError, match=f"inputs:\n  'm' {reason}.*\n.*--ignore m\n"):
            check(columns)
        check(columns, sure=["m"])
    with pytest.raises(InputError, match=r"'Purity \(%\)' is named like a result"):
        check({"a": a, "Purity (%)": other, "y": y})


def test_a_campaign_cannot_set_what_is_only_observed(check):
    a, y = np.random.default_rng(2).random((2, ROWS))
    labels, pending = np.where(COUNT % 2, "clear", "cloudy"), COUNT > 35
    for columns, reason in [
        ({"a": a, "pH after": COUNT % 3, "y": y}, "is named like a result"),
        ({"a": a, "y": y, "grade": np.where(y > 0.5, "A", "B")}, "goes with its size"),
        ({"a": a, "m": np.where(pending, "", labels), "y": np.where(pending, np.nan, y)}, "empty"),
    ]:
        with pytest.raises(InputError, match=reason):
            check(columns, campaign=True)
        check(columns)
    check({"a": a, "y": y, "m": labels}, campaign=True)


def test_ordinary_inputs_pass(check):
    rng = np.random.default_rng(1)
    a, b, y = rng.random((3, ROWS))
    levels = rng.integers(3, size=(2, ROWS))
    check({"y": y, "a": a, "b": b})
    check({"a": a, "b": b, "y": 10 * b + a})
    check({"k": levels[0], "n": levels[1], "a": a, "b": b, "y": y})
    check({"a": a, "y": y, "k": levels[0]})
