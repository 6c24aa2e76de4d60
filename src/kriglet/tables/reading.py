"""A file to a table: find the header, and account for every row that is not data."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.tables.cells import Cell, Column, Grid, clean, letters
from kriglet.tables.dates import date_parts
from kriglet.tables.limits import check_size
from kriglet.tables.numbers import is_error, is_gap, meant_as_number
from kriglet.tables.numerals import numeral
from kriglet.tables.results import STATE_WORDS
from kriglet.tables.spelling import fold
from kriglet.tables.strays import (
    refuse_summary_rows,
    refuse_swallowed_rows,
    refuse_wordy_rows,
    without_notes,
    without_repeated_headers,
)
from kriglet.tables.table import Reading, Table, left_out
from kriglet.tables.text import text_grid
from kriglet.tables.writing import cell_text

DATABASE_MARK = b"SQLite format 3"
WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
NO_UNIT = re.compile(r"\W*(units?|text|label|name|date|none|n/?a|[dmy]+\W[dmy]+\W[dmy]+)?\W*")


def read_table(path: Path, reading: Reading | None = None, wanted: Collection[str] = ()) -> Table:
    """Read any kind of sheet. The `wanted` column names show which row is the header."""
    reading = reading or Reading()
    check_size(path, "bytes", path.stat().st_size)
    content = path.read_bytes()
    keys = {fold(name) for name in wanted}
    grid = _grid(path, content, reading, keys)
    table = _table(path, grid, reading, keys)
    table = replace(table, content=content if grid.dialect else b"")
    refuse_swallowed_rows(table)
    table = _with_missing_emptied(without_repeated_headers(table))
    refuse_summary_rows(table, keys, {fold(name) for name in reading.labelled})
    table = without_notes(table, keys)
    refuse_wordy_rows(table)
    return _with_blanks_filled(table)


def _grid(path: Path, content: bytes, reading: Reading, keys: set[str]) -> Grid:
    """Go by the content, since programs save text as .xls and people rename files."""
    if content.startswith(DATABASE_MARK):
        raise InputError(f"{path} is a database, not a sheet. Export it: kriglet status -o FILE.")
    if not content.startswith((*WORKBOOK_MARKS, b"PAR1\x15")):
        return text_grid(path, content, reading)

    from kriglet.tables.workbook import parquet_grid, workbook_grid

    if content.startswith(b"PAR1"):
        return parquet_grid(path, content, reading)
    return workbook_grid(
        path, content, reading, lambda head: max((_matches(row, keys) for row in head), default=0)
    )


def _table(path: Path, grid: Grid, reading: Reading, keys: set[str]) -> Table:
    skipped = _skipped(np.arange(1, len(grid.head) + 1), reading)
    head = {i: row for i, row in enumerate(grid.head) if _filled(row) and not skipped[i]}
    if not head:
        raise InputError(f"{path} is empty. It needs a row of column names, and the runs below.")
    top = _header_row(head, keys)
    header = [cell_text(cell) for cell in head[top]]
    if all(map(numeral, _filled(header))) and not _matches(header, keys):
        raise InputError(f"{path}, row {top + 1} holds numbers. Add a row of column names above.")
    check_size(path, "columns", len(_filled(header)))

    notes = [left_out(np.arange(1, top + 1), "above the header")] if top else []
    start = top + 1
    under = [row for index, row in head.items() if index > top]
    if start in head and under[0] != head[top] and _is_units(under[0], under[1:]):
        start += 1
        notes.append(left_out(np.array([start]), "units"))

    columns = grid.below(start)
    rows = np.arange(len(columns[0].filled)) + start + 1
    skipped = _skipped(rows, reading)
    for column in columns[len(header) :]:
        if (spilt := column.filled & ~skipped).any():
            raise InputError(
                f"{path}, row {rows[spilt.argmax()]} has more cells than the header. Put quotes "
                "round any cell that holds the separator, or name that with --separator."
            )
    positions = _positions(header, columns)
    table = Table(
        path,
        tuple(header[: max(positions.values()) + 1]),
        {name: columns[position] for name, position in positions.items()},
        positions,
        rows,
        reading,
        grid.description,
        tuple(notes),
        grid.decimal,
        grid.dialect,
    ).without(skipped, "--skip-rows")
    used = np.logical_or.reduce([column.filled for column in table.columns.values()])
    return table.without(~used, "empty")


def _skipped(rows: Array, reading: Reading) -> Array:
    skipped = np.zeros(len(rows), dtype=bool)
    for span in reading.skip_rows:
        skipped |= (span.start <= rows) & (rows < span.stop)
    return skipped


def _filled(row: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in row if cell != ""]


def _matches(row: Sequence[Cell], keys: set[str]) -> int:
    return len(keys & {fold(cell_text(cell)) for cell in _filled(row)})


def _header_row(head: dict[int, list[Cell]], keys: set[str]) -> int:
    """The first row with the most wanted names; failing that, the first as wide as the data."""
    widths = {index: len(_filled(row)) for index, row in head.items()}
    wide = [index for index in head if 2 * widths[index] > max(widths.values())]
    best = max(head, key=lambda index: (_matches(head[index], keys), index in wide))
    return best if _matches(head[best], keys) else wide[0]


def _is_units(row: list[Cell], later: list[list[Cell]]) -> bool:
    """Whether `row` has words above columns of numbers, and nothing that a run would have."""
    above_numbers = above_labels = 0
    for position, cell in enumerate(row):
        if cell == "":
            continue
        if not isinstance(cell, str) or fold(cell) in STATE_WORDS or is_error(cell):
            return False
        if re.match(r"(?!1/)[<>~-]? ?\.?\d", cell) or date_parts(cell):
            return False
        below = _filled([other[position] for other in later if position < len(other)])
        if 2 * sum(map(meant_as_number, below)) > len(below):
            above_numbers += not is_gap(cell)
        elif cell in below:
            return False
        elif below:
            above_labels += not NO_UNIT.fullmatch(fold(cell))
    return above_numbers > above_labels


def _positions(header: list[str], columns: list[Column]) -> dict[str, int]:
    """A name for each column in use. Its letters are added where it has none, or shares one."""
    uses = Counter(header)
    return {
        name if name and uses[name] == 1 else f"{name} [{letters(position)}]".strip(): position
        for position, name in enumerate(header)
        if name or columns[position].filled.any()
    }


def _with_missing_emptied(table: Table) -> Table:
    missing = {fold(text) for text in table.reading.missing}

    def emptied(cell: Cell) -> Cell:
        return "" if fold(cell_text(cell)) in missing else cell

    # A column that is all numbers is touched only by a number, such as -999.
    numeric = any(map(numeral, missing))
    columns = {
        name: column.rewrite(emptied) if numeric or (missing and column.parsed is None) else column
        for name, column in table.columns.items()
    }
    return replace(table, columns=columns)


def _with_blanks_filled(table: Table) -> Table:
    columns = dict(table.columns)
    for asked, text in table.reading.blank.items():
        name = table.find(asked)
        # A flag's number has a decimal point, whatever the sheet's numbers have.
        value = float(text) if re.fullmatch(r"-?[0-9]*\.?[0-9]+", text) else clean(text)
        columns[name] = columns[name].rewrite(partial(_or_else, value))
    return replace(table, columns=columns)


def _or_else(default: Cell, cell: Cell) -> Cell:
    return default if cell == "" or (isinstance(default, float) and is_gap(cell)) else cell
