"""CSV and its kin: bytes to a grid of cells.

The first rows are studied with the csv module. pandas then parses the body, at its full speed.
"""

import codecs
import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes

from kriglet.errors import InputError
from kriglet.tables.cells import HEAD_ROWS, Cell, Cells, Column, Grid, clean_csv, parsed_values
from kriglet.tables.dialect import Dialect
from kriglet.tables.limits import check_size
from kriglet.tables.numerals import decimal_mark
from kriglet.tables.table import Reading

# In order of preference: a comma turns up inside cells far more often than the others do.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
PLAIN_LINE = re.compile(rb'[^"\r\n]+\r?\n')
ISO_TIME = re.compile(r"\d{4}-(0\d|1[0-2])-\d\d([T ]\d\d:[\d:.]+(Z|\+00:00)?)?")


def text_grid(path: Path, content: bytes, reading: Reading) -> Grid:
    utf8, encoding = _decode(path, content, reading.encoding)
    if 0 in utf8:
        raise InputError(
            f"{path} holds NUL characters, which text does not. If it is a table, save it as "
            "'CSV UTF-8', or name its encoding, as in --encoding utf-16-le."
        )
    first_end = re.search(rb"\r\n?|\n", utf8)
    line_end = first_end[0].decode() if first_end else "\n"
    utf8 = utf8.removeprefix(codecs.BOM_UTF8)
    lines = utf8.count(ord(line_end[-1]))
    check_size(path, "rows", lines)

    separator = reading.separator or _separator(path, utf8)
    records = list(islice(_records(path, utf8, separator), HEAD_ROWS))
    head = [[clean_csv(cell) for cell in row] for row, _ in records]
    decimal = reading.decimal or decimal_mark(cell for row in head for cell in row)

    def below(start: int) -> list[Column]:
        offset = records[start - 1][1]
        # pandas shares a file among several threads, but not bytes in memory. It can be trusted
        # to skip only one plain line.
        on_disk = utf8 is content and path.is_file() and PLAIN_LINE.fullmatch(utf8, 0, offset)
        body = _Body(path if on_disk else None, utf8, offset, separator, decimal)
        first = head[start] if start < len(head) else []
        # A row further down may be wider than any in the head.
        for rows in (records, _records(path, utf8, separator)):
            widths = [len(row) for row, _ in rows]
            check_size(path, "cells", lines * max(widths))
            if columns := body.columns(max(widths), first):
                return columns
        raise _open_quote(path, len(widths))

    notes = [encoding.replace("_", "-"), SEPARATORS.get(separator, f"{separator!r} between cells")]
    description = ", ".join(notes + ["decimal commas"] * (decimal == ","))
    # Spreadsheets save with semicolons where the comma is the decimal mark.
    dialect = Dialect(separator, decimal or ("," if separator == ";" else "."), encoding, line_end)
    return Grid(head, below, description, decimal, dialect)


@dataclass(frozen=True)
class _Body:
    """The rows from byte `offset` on."""

    file: Path | None
    utf8: bytes
    offset: int
    separator: str
    decimal: str | None

    def columns(self, width: int, first_row: list[Cell]) -> list[Column] | None:
        """None if the rows do not fit this width."""
        times = [i for i, cell in enumerate(first_row) if ISO_TIME.fullmatch(str(cell))]
        try:
            frame = self._read(width, decimal=self.decimal or ".", parse_dates=times or None)
        except pd.errors.ParserError:
            return None
        verbatim = cache(partial(self._read, width, dtype=object))
        # Between semicolons, and with nothing else to go by, 1.234 may be a thousand and more.
        doubtful = self.decimal is None and self.separator == ";"

        def column(series: pd.Series) -> Column:
            is_text = pd.api.types.infer_dtype(series) == "string"
            parsed = None if doubtful and series.dtype.kind == "f" else parsed_values(series)
            return Column(
                lambda: Cells.of(series if is_text else verbatim()[series.name], clean_csv), parsed
            )

        # pandas takes the extra cells of a wide first row for an index.
        fits = frame.index.equals(pd.RangeIndex(len(frame)))
        return [column(series) for _, series in frame.items()] if fits else None

    def _read(self, width: int, **options: Any) -> pd.DataFrame:
        buffer = io.BytesIO(self.utf8)
        buffer.seek(self.offset)
        # Columns of mixed types, of which pandas warns, are read again as text.
        with warnings.catch_warnings(action="ignore"):
            return pd.read_csv(
                self.file or buffer,
                skiprows=1 if self.file else 0,
                compression=None,
                sep=self.separator,
                header=None,
                names=range(width),
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
                **options,
            )


def _decode(path: Path, content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, and the encoding in which to add to the file without a second mark."""
    if encoding is None and content.isascii():
        return content, "utf_8"
    choices = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    matches = from_bytes(content, cp_isolation=choices, threshold=1.0)
    # Nearly any bytes pass for Windows-1252, and the library can rank it above valid UTF-8.
    found = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if found is None:
        raise InputError(
            f"{path} is not text in {' or '.join(choices)}. Save it as 'CSV UTF-8', "
            "or name its encoding, as in --encoding shift_jis."
        )
    name = found.encoding
    if name in ("utf_16", "utf_32"):
        name += "_le" if content.startswith(codecs.BOM_LE) else "_be"
    return content if name == "utf_8" else str(found).encode(errors="replace"), name


def _records(path: Path, utf8: bytes, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row with the offset at which it ends."""
    end = count = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for line in LINE.finditer(utf8):
            end = line.end()
            yield line[0].decode()

    try:
        for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            count += 1
            yield row, end
    except csv.Error:
        raise _open_quote(path, count + 1) from None


def _open_quote(path: Path, row: int) -> InputError:
    return InputError(f'{path}, row {row}: a cell never ends. Look for a stray quotation mark (").')


def _separator(path: Path, utf8: bytes) -> str:
    """The separator under which most rows have the same number of cells."""
    if told := re.match(rb'"?sep=([\t,;|:^~])', utf8):
        return told[1].decode()
    # A single column of numbers, whose commas are decimal marks.
    if re.fullmatch(rb"[^,;\t|\r\n]+[\r\n][-+0-9,.\r\n]*", top := utf8[:10_000]):
        return ";" if b"," in top else ","

    def agreement(separator: str) -> int:
        try:
            rows = islice(_records(path, utf8, separator), HEAD_ROWS)
            widths = Counter(len(row) for row, _ in rows)
        except InputError:
            return 0
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(SEPARATORS, key=agreement)
    return best if agreement(best) else ","
