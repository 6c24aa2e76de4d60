"""Rows among the data that are not data: bounds, totals, notes."""

import shlex
from functools import partial

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError, listing
from kriglet.tables.cells import Cell, Column
from kriglet.tables.dates import date_parts
from kriglet.tables.numbers import is_error, is_gap, meant_as_number
from kriglet.tables.results import STATE_WORDS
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


def refuse_summary_rows(table: Table, wanted: set[str], labelled: set[str]) -> None:
    """Stop at rows whose first cell is a caption, unless the user calls its column labels."""
    unstarted = np.ones(len(table), dtype=bool)
    for name, column in table.columns.items():
        if column.parsed is None and fold(name) not in labelled:
            captioned = unstarted & _captioned(column, fold(name) in wanted)
            if captioned.any():
                rows = table.rows[captioned]
                found = listing(column.cells[index] for index in np.flatnonzero(captioned))
                raise InputError(
                    f"{table.path}, {row_list(rows)} ({found}): bounds or totals, it seems, and "
                    f"not data. Leave them out with --skip-rows {','.join(spans(rows))}, "
                    f"or add --label {shlex.quote(name)} if these are labels."
                )
        unstarted &= ~column.filled
        if not unstarted.any():
            return


def _captioned(column: Column, wanted: bool) -> Array:
    """The rows with a caption. Each comes once, and among labels only a total's is believed."""
    cells = column.cells
    lone = cells.spread(cells.counts() == 1, bool)
    captioned = lone & cells.where(partial(_is_caption, CAPTIONS))
    if not captioned.any():
        return captioned
    rest = column.take(np.flatnonzero(~captioned & column.filled))
    others = len(rest.filled)
    repeating = len(rest.cells.distinct) < others
    if captioned.all() or (others and kind_of(rest) == "label" and (wanted or repeating)):
        return lone & cells.where(partial(_is_caption, TOTALS))
    return captioned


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


def without_repeated_headers(table: Table) -> Table:
    """New rows are often pasted in together with their header."""
    repeats = np.ones(len(table), dtype=bool)
    for name, column in table.columns.items():
        if title := table.header[table.positions[name]]:
            if column.parsed is not None:
                return table
            repeats &= column.cells.spread([cell == title for cell in column.cells.distinct], bool)
            if not repeats.any():
                return table
    return table.without(repeats, "the header again")


def refuse_wordy_rows(table: Table) -> None:
    """Stop at rows with remarks or ranges in several columns of numbers, and a number in none."""
    words, numbers = np.zeros((2, len(table)), dtype=np.int16)
    numeric = [column for column in table.columns.values() if kind_of(column) == "number"]
    if sum(column.parsed is None for column in numeric) < 2:
        return
    for column in numeric:
        if column.parsed is None:
            wordy = column.cells.where(_is_wordy)
            words += wordy
            numbers += column.filled & ~wordy
        else:
            numbers += column.filled
    if (wordy := (words > 1) & (numbers == 0)).any():
        rows = table.rows[wordy]
        raise InputError(
            f"{table.path}, {row_list(rows)}: text where the other rows have numbers. "
            f"If these are notes or bounds, add --skip-rows {','.join(spans(rows))}."
        )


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


def _is_wordy(cell: Cell) -> bool:
    understood = is_gap(cell) or is_error(cell) or fold(str(cell)) in STATE_WORDS
    return not understood and not meant_as_number(cell)


def _is_caption(captions: set[str], cell: Cell) -> bool:
    short = isinstance(cell, str) and len(cell) <= LONGEST_CAPTION
    return short and fold(str(cell)).removesuffix(":") in captions
