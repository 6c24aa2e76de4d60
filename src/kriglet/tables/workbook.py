"""Workbooks (xlsx, xls, ods) and Parquet files: bytes to a grid of cells."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from kriglet.errors import InputError, listing, unknown
from kriglet.tables.archives import XLSX_BOOK, check_archive, hidden_facts
from kriglet.tables.cells import (
    HEAD_ROWS,
    UNCALCULATED,
    Cell,
    Cells,
    Column,
    Grid,
    clean,
    parsed_values,
)
from kriglet.tables.dialect import Percent
from kriglet.tables.limits import check_size
from kriglet.tables.numerals import decimal_mark
from kriglet.tables.spelling import fold
from kriglet.tables.table import Reading
from kriglet.tables.writing import import_arrow

DAMAGED = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    EOFError,
    LookupError,
    NotImplementedError,
    OSError,
    RuntimeError,
    UnicodeError,
)


def workbook_grid(
    path: Path, content: bytes, reading: Reading, suits: Callable[[list[list[Cell]]], int]
) -> Grid:
    """The sheet that `reading` names, or else the first of those whose head `suits` best."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        if archive:
            check_archive(path, archive)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = _sheet_names(book, reading.sheet)
        sheets = {name: _rows(path, book, archive, name) for name in names}
    except BaseException as error:
        # Some damage makes Calamine panic, with an exception whose class cannot be imported.
        if not isinstance(error, DAMAGED) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"{path} cannot be opened as a workbook ({error}). "
            "If it has a password or is damaged, save a fresh copy."
        ) from None
    heads = {name: [[*map(_cell, row)] for row in sheets[name][:HEAD_ROWS]] for name in names}
    # A cover page is not what a misspelt column should be sought in.
    widths = {name: [len(row) - row.count("") for row in heads[name]] for name in names}
    tabular = {name: sum(width > 1 for width in widths[name]) > 1 for name in names}
    chosen = max(names, key=lambda name: (suits(heads[name]), tabular[name], bool(heads[name])))
    rows, head = sheets[chosen], heads[chosen]
    description = f"sheet {chosen!r}"
    if others := [name for name in names if name != chosen and sheets[name]]:
        description += f"; not {listing(others)}, which --sheet can choose"

    def below(start: int) -> list[Column]:
        return [_column([row[index] for row in rows[start:]]) for index in range(len(rows[0]))]

    decimal = reading.decimal or decimal_mark(cell for row in head for cell in row)
    return Grid(head, below, description, decimal)


def parquet_grid(path: Path, content: bytes, reading: Reading) -> Grid:
    arrow, parquet = import_arrow()
    try:
        file = parquet.ParquetFile(io.BytesIO(content))
        check_size(path, "rows", file.metadata.num_rows)
        check_size(path, "cells", file.metadata.num_rows * file.metadata.num_columns)
        table = file.read()
        table.validate(full=True)
        series = [column.to_pandas() for column in table.columns]
    except (arrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path} cannot be opened as a Parquet file ({error}).") from None

    def column(values: pd.Series) -> Column:
        if values.dtype == object:  # lists and the like cannot be hashed
            return _column(values.where(values.notna(), None).tolist())
        return Column(partial(Cells.of, values), parsed_values(values))

    # pandas stores a frame's unnamed index as a column of this name.
    header = [clean(re.sub(r"^__index_level_\d+__$", "", name)) for name in table.column_names]
    return Grid([header], lambda _: [*map(column, series)], "Parquet", reading.decimal)


def _cell(value: Any) -> Cell:
    return value.value if isinstance(value, CellError) else clean(value)


def _column(values: list[Any]) -> Column:
    cells = np.array([*map(_cell, values)], dtype=object)
    return Column(partial(Cells.of, cells, lambda cell: cell))


def _sheet_names(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    if wanted is None:
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        return shown or [book.sheet_names[0]]
    if matches := [name for name in book.sheet_names if fold(name) == fold(wanted)]:
        return matches[:1]
    if wanted in map(str, range(1, len(book.sheet_names) + 1)):
        return [book.sheet_names[int(wanted) - 1]]
    raise unknown("sheet", wanted, book.sheet_names)


def _rows(
    path: Path, book: CalamineWorkbook, archive: zipfile.ZipFile | None, name: str
) -> list[list[Any]]:
    is_xlsx = archive is not None and XLSX_BOOK in archive.namelist()
    uncalculated, percent = hidden_facts(path, archive, name) if archive and is_xlsx else ([], [])
    has_merges = is_xlsx or archive is None
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    last_row, last_column = sheet.end or (0, 0)
    check_size(path, "workbook cells", (last_row + 1) * (last_column + 1))
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for row, column in percent:
        if row < len(rows) and column < len(rows[row]) and type(rows[row][column]) in (int, float):
            rows[row][column] = Percent(rows[row][column])
    for row, column in uncalculated:
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = UNCALCULATED
    # A cell merged down several rows is meant for each of them.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if has_merges else ():
        if left == right <= last_column:
            for row in range(top + 1, min(bottom + 1, len(rows))):
                rows[row][left] = rows[top][left]
    return rows
