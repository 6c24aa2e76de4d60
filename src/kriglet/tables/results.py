"""Columns of results, and what they say of each run."""

from collections import Counter

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import listing
from kriglet.tables.labels import read_labels
from kriglet.tables.numbers import NO_NUMBER, is_gap, read_numbers
from kriglet.tables.spelling import fold
from kriglet.tables.table import Table, Values
from kriglet.tables.values import kind_of
from kriglet.tables.writing import cell_text

# Words that may stand in for a result.
STATE_WORDS = {"failed": "failed", "fail": "failed", "skipped": "skipped", "skip": "skipped"}
YES = {"1", "yes", "y", "true", "pass", "passed", "success", "ok", "good", "positive"}
NO = {"0", "no", "n", "false", "fail", "failed", "failure", "bad", "negative"}


def read_result(table: Table, name: str, *, campaign: bool) -> Values:
    """In a campaign `n/a` is refused, since it could mean pending, failed or never run."""
    advice = (
        "Give a number, 'failed' if the run gave none, or 'skipped' if it was never made. "
        "An empty cell, or the text of --missing TEXT, is a result still to come."
    )
    return read_numbers(table, name, advice, STATE_WORDS.keys() | (() if campaign else NO_NUMBER))


def marked(table: Table, names: list[str], state: str) -> Array:
    """The rows in which any of these columns has a word for `state`."""
    rows = np.zeros(len(table), dtype=bool)
    for column in (table.columns[name] for name in names):
        if column.parsed is None:
            rows |= column.cells.where(lambda cell: STATE_WORDS.get(fold(str(cell))) == state)
    return rows


def read_noise(table: Table, name: str) -> Values:
    """Known standard deviations. Where none is given, none is added."""
    values = read_numbers(table, name, "Give a standard deviation, or leave the cell empty.")
    if (negative := values.array < 0).any():
        raise table.fault(name, negative, "is negative, which a standard deviation cannot be.")
    return Values("number", np.nan_to_num(values.array), values.remarks)


def read_counts(table: Table, name: str) -> Values:
    values = read_result(table, name, campaign=False)
    if (faulty := (values.array < 0) | (values.array % 1 > 0)).any():
        raise table.fault(name, faulty, "is not a count. Counts are whole numbers from 0.")
    return values


def read_yes_no(table: Table, name: str) -> Values:
    """A column of two outcomes as 1 and 0: yes and no, or else the later and earlier in order."""
    if kind_of(table.columns[name]) == "number":
        values = read_result(table, name, campaign=False)
    else:
        values = read_labels(table, name)
        values.array[marked(table, [name], "skipped") | table.columns[name].cells.where(is_gap)] = (
            None
        )
    common = [outcome for outcome, _ in Counter(values.array[~values.gaps].tolist()).most_common(2)]
    if (third := ~values.gaps & ~np.isin(values.array, common)).any():
        raise table.fault(name, third, f"is a third outcome, beside {listing(common)}. Keep two.")
    ordered = sorted(common, key=lambda outcome: (_yesness(outcome), outcome))
    ones = ordered[-1:] if len(ordered) == 2 else [o for o in ordered if _yesness(o) >= 0]
    array = np.where(values.gaps, np.nan, np.isin(values.array, ones))
    return Values("number", array, tuple(f"the chance of {cell_text(one)!r}" for one in ones))


def _yesness(outcome: str | float) -> int:
    word = fold(cell_text(outcome))
    return (word in YES) - (word in NO)
