"""CSV and its kin: bytes to a grid of cells."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes

from kriglet.errors import InputError
from kriglet.tables.cells import HEAD_ROWS, Cells, Column, Grid, clean_csv, parsed_numbers
from kriglet.tables.dialect import Dialect
from kriglet.tables.limits import check_size
from kriglet.tables.numerals import decimal_mark
from kriglet.tables.table import Reading

# In order of preference: a comma turns up inside cells far more often than the others do.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}


def text_grid(path: Path, content: bytes, reading: Reading) -> Grid:
    text, encoding = _decode(path, content, reading.encoding)
    first_end = re.search(r"\r\n?|\n", text)
    line_end = first_end[0] if first_end else "\n"
    if text[:200].count("\0") > len(text[:200]) / 4:
        raise InputError(f"{path} is not a table, or needs --encoding (utf-16-le, perhaps).")
    text = text.removeprefix("\ufeff").replace("\0", "")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.count("\n")
    check_size(path, "rows", lines)

    separator = reading.separator or _separator(path, text)
    head = list(islice(_records(path, text, separator), HEAD_ROWS))
    cells = [[clean_csv(cell) for cell in row] for row, _ in head]
    decimal = reading.decimal or decimal_mark(cell for row in cells for cell in row)
    # Spreadsheets save with semicolons where the comma is the decimal mark.
    written_decimal = decimal or ("," if separator == ";" else ".")

    def below(start: int) -> list[Column]:
        body = text[head[start - 1][1] :]
        width = max(len(row) for row, _ in head)
        check_size(path, "cells", lines * width)
        try:
            return _columns(body, width, separator, decimal)
        except pd.errors.ParserError:
            width = max(len(row) for row, _ in _records(path, text, separator))
        check_size(path, "cells", lines * width)
        try:
            return _columns(body, width, separator, decimal)
        except pd.errors.ParserError:
            row = sum(1 for _ in _records(path, text, separator))
            raise _open_quote(path, row) from None

    notes = [encoding.replace("_", "-"), SEPARATORS.get(separator, f"{separator!r} between cells")]
    description = ", ".join(notes + ["decimal commas"] * (decimal == ","))
    dialect = Dialect(separator, written_decimal, encoding, line_end)
    return Grid(cells, below, description, decimal, dialect)


def _decode(path: Path, content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and the encoding in which more can be added to it without a second mark."""
    choices = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    matches = from_bytes(content, cp_isolation=choices, threshold=1.0)
    # Nearly any bytes pass for Windows-1252, and the library can rank it above valid UTF-8.
    found = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if found is None:
        raise InputError(
            f"{path} is not text in {' or '.join(choices)}. Save it as 'CSV UTF-8', "
            "or name its encoding, as in --encoding shift_jis."
        )
    if found.encoding == "utf_16":
        return str(found), "utf_16_be" if content.startswith(codecs.BOM_BE) else "utf_16_le"
    return str(found), found.encoding


def _records(path: Path, text: str, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row with the offset at which it ends."""
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for line in re.finditer(r".*\n|.+", text):
            end = line.end()
            yield line[0]

    count = 0
    try:
        for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            count += 1
            yield row, end
    except csv.Error:
        raise _open_quote(path, count + 1) from None


def _open_quote(path: Path, row: int) -> InputError:
    return InputError(f'{path}, row {row}: a cell never ends. Look for a stray quotation mark (").')


def _separator(path: Path, text: str) -> str:
    """The separator under which most rows have the same number of cells."""
    if told := re.match(r'"?sep=([^\w\s"]|\t)', text):
        return told[1]
    # A single column of numbers, whose commas are decimal marks.
    if re.fullmatch(r"[^,;\t|\n]+\n[-+0-9,.\n]*", text[:10_000]):
        return ";" if "," in text[:10_000] else ","

    def agreement(separator: str) -> int:
        widths: Counter[int] = Counter()
        try:
            widths.update(len(row) for row, _ in islice(_records(path, text, separator), HEAD_ROWS))
        except InputError:
            return 0
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(SEPARATORS, key=agreement)
    return best if agreement(best) else ","


def _columns(body: str, width: int, separator: str, decimal: str | None) -> list[Column]:
    # An empty first row fixes the width: pandas would take a wider one to hold an index.
    content = (separator.join(['""'] * width) + "\n" + body).encode()

    def read(**options: Any) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(content),
            sep=separator,
            header=0,
            names=range(width),
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            **options,
        )

    frame = read(decimal=decimal or ".")
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.start:
        raise pd.errors.ParserError
    verbatim = cache(partial(read, dtype=object))
    # Between semicolons, and with nothing else to go by, 1.234 may be a thousand and more.
    doubtful = decimal is None and separator == ";"

    def column(position: int) -> Column:
        series = frame[position]
        is_text = pd.api.types.infer_dtype(series) == "string"
        parsed = None if doubtful and series.dtype.kind == "f" else parsed_numbers(series)
        return Column(
            lambda: Cells.of(series if is_text else verbatim()[position], clean_csv), parsed
        )

    return [column(position) for position in range(width)]
