"""Which columns are bookkeeping, and so not inputs unless the user says that they are."""

import re

import numpy as np
import pandas as pd

from kriglet.arrays import Array
from kriglet.tables.cells import Column, letters
from kriglet.tables.numerals import numeral
from kriglet.tables.spelling import fold
from kriglet.tables.table import Table
from kriglet.tables.values import kind_of

CONSTANT, RUN_NUMBER, DATE_STAMP = "the same in every row", "a run number", "a date stamp"
NOTES = re.compile(
    r"(\w+ )?(notes?|comments?|remarks?|descriptions?|observations?)"
    r"|operator|initials|who|user|author|status|state|reason"
)
NUMBERING = r"(id|no|nr|num|number|#|name|code|label|index)"
THINGS = r"(run|trial|exp|expt|experiment|entry|sample|specimen|mix|test|row|record|std|well|round)"
BOOKKEEPING = re.compile(
    rf"{NUMBERING}|{THINGS}( ?({NUMBERING}|order))?|unnamed \d+|batch {NUMBERING}"
)
LOG = re.compile(rf"(run|trial|exp|expt|experiment|entry|round)( {NUMBERING})?")
STAMP = re.compile(r"(\w+ )?(date|timestamp|datetime)( \w+)?")
# Fewer rows than this can count 1, 2, 3, or have names that all differ, by chance.
TELLING_ROWS = 8
# Up to this many rows, a screen may well try each of its labels once.
SCREEN_ROWS = 24
# Labels of this many words, on average, are sentences.
SENTENCE_WORDS = 4


def words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][A-Za-z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+|#", fold(spaced))


def why_not_input(table: Table, name: str, *, campaign: bool, alone: bool = False) -> str | None:
    """The reason to ignore a column, if there is one.

    A `campaign` chooses its inputs, so it has no use for a date; a model has, unless the table is
    a log of runs. A column `alone` beside the results is the input, whatever it is called.
    """
    column, title = table.columns[name], " ".join(words(name))
    if not column.filled.any():
        return "empty"
    if name == f"[{letters(table.positions[name])}]":
        return "it has no name"
    kind = kind_of(column)
    if (kind == "date" or STAMP.fullmatch(title)) and (campaign or _is_log(table)):
        return DATE_STAMP
    if kind == "label" and not alone and (reason := _why_not_labels(column, title)):
        return reason
    if kind == "number" and not alone:
        if title in ("notes", "comments", "remarks"):
            return "notes"
        if _counts_runs(whole_numbers(column), title, campaign):
            return RUN_NUMBER
    return CONSTANT if _is_constant(column) else None


def whole_numbers(column: Column) -> Array | None:
    """The column's filled cells, if all are whole numbers."""
    if column.parsed is not None:
        values = column.parsed[column.filled]
    else:
        found = [numeral(cell) for cell in column.cells.distinct]
        values = column.cells.spread([n.point if n else np.nan for n in found], float)[
            column.filled
        ]
    return values if (values == np.rint(values)).all() else None


def _is_log(table: Table) -> bool:
    return any(LOG.fullmatch(" ".join(words(name))) for name in table.columns)


def _counts_runs(values: Array | None, title: str, campaign: bool) -> bool:
    if BOOKKEEPING.fullmatch(title):
        # "no" may be nitric oxide and "index" a refractive one; those are not whole numbers.
        return values is not None or title in ("run", "id", "entry")
    if values is None or len(values) < TELLING_ROWS:
        return False
    if title.endswith(" id") and len(pd.unique(values)) == len(values):
        return True
    return campaign and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _why_not_labels(column: Column, title: str) -> str | None:
    cells, rows = column.cells, int(column.filled.sum())
    texts = [str(cell) for cell in cells.distinct if cell != ""]
    # A "state" of solid or liquid is an input; one of done or failed is not.
    if NOTES.fullmatch(title) and (title != "state" or {"done", "pending"} & set(texts)):
        return "notes"
    if BOOKKEEPING.fullmatch(title):
        return "names of runs"
    if rows >= TELLING_ROWS and len(texts) > 0.9 * rows:
        stems = {re.sub(r"\d+", "", text) for text in texts}
        if rows > SCREEN_ROWS or len(stems) == 1:
            return "different in nearly every row, like names"
    if 2 * len(texts) > rows and np.mean([len(t.split()) for t in texts]) >= SENTENCE_WORDS:
        return "notes"
    return None


def _is_constant(column: Column) -> bool:
    if column.parsed is not None:
        return bool((column.parsed == column.parsed[0]).all())
    first, *others = (
        found[:2] if (found := numeral(c)) else fold(str(c)) for c in column.cells.distinct[:100]
    )
    return all(str(other) == str(first) for other in others)
