"""What a file's reader hands over: cells with no meaning yet."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from kriglet.arrays import Array
from kriglet.tables.dialect import Dialect, unguarded

# Text, or what a workbook stores as a number or a date. An empty cell is "".
Cell: TypeAlias = str | float | datetime

# The header, the separator and the decimal mark are looked for in this many rows.
HEAD_ROWS = 200
SPREADSHEET_ERROR = re.compile(r"#(?:[A-ZÄÖÜ/0_ ]+[!?]|N/[ADV]|NV|#+)|Err:\d{3}")
UNCALCULATED = "#NOT CALCULATED!"
INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))


def clean(value: Any) -> Cell:
    """One spelling for text that looks the same, whatever spaces and accents it was typed with."""
    if isinstance(value, str):
        if not value.isascii():
            value = unicodedata.normalize("NFC", value.translate(INVISIBLE))
        return " ".join(value.split())
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, float):
        return value
    if isinstance(value, int):
        return float(value) if abs(value) <= 2**53 else str(value)
    if isinstance(value, date):
        return value if isinstance(value, datetime) else datetime(*value.timetuple()[:3])
    return "" if value is None else str(value)


def clean_csv(text: str) -> Cell:
    return clean(unguarded(text.strip(" ")))


def letters(position: int) -> str:
    """A column's letters in a spreadsheet: A, B, ..., AA."""
    more, last = divmod(position, 26)
    return (letters(more - 1) if more else "") + chr(ord("A") + last)


@dataclass(frozen=True)
class Cells:
    """Row `i` holds `distinct[codes[i]]`, so that each spelling is interpreted only once."""

    codes: Array
    distinct: list[Cell]

    @classmethod
    def of(cls, values: Any, cleaner: Callable[[Any], Cell] = clean) -> "Cells":
        codes, distinct = pd.factorize(values)
        cells = [cleaner(value) for value in distinct.tolist()]
        if (missing := codes < 0).any():
            codes = np.where(missing, len(cells), codes)
            cells.append("")
        return cls(codes, cells)

    def take(self, rows: Array) -> "Cells":
        codes, used = pd.factorize(self.codes[rows])
        return Cells(codes, [self.distinct[code] for code in used])

    def spread(self, values: Sequence[Any], dtype: Any = object) -> Array:
        """For each row, the one of `values` that belongs to its spelling."""
        return np.array(values, dtype=dtype)[self.codes]

    def where(self, test: Callable[[Any], Any]) -> Array:
        return self.spread([bool(test(cell)) for cell in self.distinct], bool)

    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.distinct))

    def __getitem__(self, row: int | np.integer) -> Cell:
        return self.distinct[self.codes[row]]


@dataclass(frozen=True)
class Column:
    """A column's cells. Where the reader has parsed them all, they are spelt only on demand."""

    spell: Callable[[], Cells]
    parsed: Array | None = None

    @cached_property
    def cells(self) -> Cells:
        return self.spell()

    @property
    def parsed_kind(self) -> Literal["number", "date", None]:
        return (
            None if self.parsed is None else "date" if self.parsed.dtype.kind == "M" else "number"
        )

    @cached_property
    def filled(self) -> Array:
        if self.parsed is not None:
            return ~np.isnan(self.parsed)
        return (np.array(self.cells.distinct, dtype=object) != "")[self.cells.codes]

    def take(self, rows: Array) -> "Column":
        parsed = None if self.parsed is None else self.parsed[rows]
        return Column(lambda: self.cells.take(rows), parsed)

    def rewrite(self, change: Callable[[Any], Cell]) -> "Column":
        return Column(lambda: Cells(self.cells.codes, [*map(change, self.cells.distinct)]))


def parsed_values(series: pd.Series) -> Array | None:
    """The column as floats or datetime64, if it holds only finite numbers or times, and gaps."""
    if series.dtype.kind == "M":
        return (series.dt.tz_convert(None) if series.dt.tz else series).to_numpy()
    if series.dtype.kind not in "iuf":
        return None
    numbers = series.to_numpy(dtype=float)
    return None if np.isinf(numbers).any() else numbers


@dataclass(frozen=True)
class Grid:
    """A file's first rows, and `below(k)`: its columns from row `k` (counted from 0) down."""

    head: list[list[Cell]]
    below: Callable[[int], list[Column]]
    description: str
    decimal: str | None = None
    dialect: Dialect | None = None
