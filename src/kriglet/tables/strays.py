"""Rows among the data that are not data: bounds, totals, notes."""

import numpy as np

from kriglet.errors import InputError, listing
from kriglet.tables.cells import Cell
from kriglet.tables.dates import date_parts
from kriglet.tables.numbers import meant_as_number
from kriglet.tables.spelling import fold
from kriglet.tables.table import Table, row_list, spans
from kriglet.tables.values import kind_of

TOTALS = {"total", "totals", "grand total", "subtotal", "average", "avg", "std dev", "stdev"}
# These head a row of bounds or of statistics, but each can also be a label.
CAPTIONS = TOTALS | {
    *("unit", "units", "type", "range", "bounds", "start", "stop", "step", "default"),
    *("min", "max", "minimum", "maximum", "low", "high", "lower", "upper"),
    *("lower bound", "upper bound", "lower limit", "upper limit"),
    *("sum", "mean", "median", "std", "sd", "count"),
}
LONGEST_CAPTION = max(map(len, CAPTIONS)) + 1
# In a narrower table, a row with one cell filled is an ordinary incomplete row.
NOTE_NEEDS_COLUMNS = 3


def refuse_summary_rows(table: Table, wanted: set[str]) -> None:
    """Stop at rows that a caption in the first column marks as bounds or statistics."""
    name, column = next(iter(table.columns.items()))
    if column.parsed is not None:
        return
    cells = column.cells
    captions = [
        isinstance(cell, str) and len(cell) <= LONGEST_CAPTION and _caption(cell) in CAPTIONS
        for cell in cells.distinct
    ]
    if not any(captions):
        return
    captioned = cells.spread(captions & (cells.counts() == 1), bool)
    rest = column.take(np.flatnonzero(~captioned & column.filled))
    others = len(rest.filled)
    if not others and captioned.all():
        return
    if others and kind_of(rest) == "label":
        if fold(name) in wanted:
            return
        if len(rest.cells.distinct) < others:  # labels that repeat, not names of runs
            captioned &= cells.where(lambda cell: _caption(str(cell)) in TOTALS)
    if captioned.any():
        rows = table.rows[captioned]
        found = listing(cells[index] for index in np.flatnonzero(captioned))
        raise InputError(
            f"{table.path}, {row_list(rows)} ({found}): bounds or totals, it seems, and not data. "
            f"Leave them out with --skip-rows {','.join(spans(rows))}, "
            f"or add --label {name!r} if these are labels."
        )


def without_notes(table: Table, wanted: set[str]) -> Table:
    """Leave out rows whose one cell is a remark: a footnote, or a title between two rounds."""
    if len(table.columns) < NOTE_NEEDS_COLUMNS:
        return table
    lone = np.sum([column.filled for column in table.columns.values()], axis=0, dtype=np.int16) == 1
    notes = np.zeros(len(table), dtype=bool)
    for name, column in table.columns.items():
        if column.parsed is None and (here := lone & column.filled).any():
            cells = column.cells
            words = cells.where(_is_remark)
            if kind_of(column) != "label" or fold(name) not in wanted:
                notes |= here & words & ~np.isin(cells.codes, cells.codes[~lone])
    return table.without(notes, "only a note")


def refuse_swallowed_rows(table: Table) -> None:
    """Two stray quotation marks, as in two dittos, make one cell of all the rows between them."""
    if table.dialect is None or b'"' not in table.content or len(table.header) < NOTE_NEEDS_COLUMNS:
        return
    separator, width = table.dialect.separator, len(table.header)
    for name, column in table.columns.items():
        if column.parsed is None and separator != "\t":
            swallowed = column.cells.where(
                lambda cell: (
                    str(cell).count(separator) - str(cell).count(separator + " ") >= width - 1
                )
            )
            if swallowed.any():
                raise table.fault(name, swallowed, 'runs over rows. Look for a stray quote (").')


def _is_remark(cell: Cell) -> bool:
    return isinstance(cell, str) and not (meant_as_number(cell) or date_parts(cell))


def _caption(text: str) -> str:
    return fold(text).removesuffix(":")
