"""One column of a user's table, and its values as numbers."""

import math
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Any, Literal, Self

import numpy as np

from kriglet.arrays import Array
from kriglet.columns import dates
from kriglet.errors import InputError

# The code of an empty cell among labels, which is a label of its own.
NO_LABEL = -1
# Beyond this size, squares overflow. A larger result stands for infinity, as 1e308 often does.
LARGEST = 1e100
# Such as 1,5 and 45%: not read, but not to be taken for labels either.
LOCAL_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)* ?%?")


@dataclass(frozen=True)
class Column:
    """Numbers stay as they are or become logarithms, dates become days, and labels codes."""

    name: Hashable
    kind: Literal["number", "label", "date"] = "number"
    levels: tuple[Any, ...] = ()
    log: bool = False
    zone: str | None = None

    @classmethod
    def of_labels(cls, name: Hashable, values: Any, levels: Iterable[Any] = ()) -> Self:
        return cls(name, "label", tuple(map(_label, levels))).widened(values)

    @classmethod
    def infer(cls, name: Hashable, values: Any) -> Self:
        array = _array(values[:1] if _zone_aware(values) else values)
        declared = "" if values is array else str(getattr(values, "dtype", "")).lower()
        if array.dtype.kind == "b" or declared.startswith(("categor", "enum", "bool")):
            return cls.of_labels(name, values)
        if array.dtype.kind in "fium":
            return cls(name)
        if array.dtype.kind == "M" and not _zone_aware(values):
            return cls(name, "date")
        filled = [cell for cell in _cells(values) if not is_empty(cell)]
        distinct = list(dict.fromkeys(filled))
        # Where most cells are dates or numbers the rest are slips, which encoding names.
        if 2 * len(stamps := list(filter(dates.is_date, distinct))) > len(distinct):
            return cls(name, "date", zone=dates.zone_of(stamps[0]))
        numeric = set(filter(_is_numeric, distinct))
        if 2 * sum(cell in numeric for cell in filled) > len(filled) or not filled:
            return cls(name)
        return cls.of_labels(name, values)

    def widened(self, values: Any) -> Self:
        """With any new labels among `values` as further levels."""
        if self.kind != "label":
            return self
        new = {_label(cell) for cell in set(_cells(values)) if not is_empty(cell)}
        new = new.difference(self.levels)
        in_order = sorted(new, key=lambda label: (isinstance(label, str), label))
        return replace(self, levels=(*self.levels, *in_order))

    def encode(self, values: Any) -> Array:
        """Floats, with NaN for an empty cell. Labels must be among the levels."""
        if self.kind == "label":
            return self._codes(_cells(values))
        numbers = self._days(values) if self.kind == "date" else self._numbers(values)
        self._refuse(values, np.abs(numbers) > LARGEST, "is too large to use. Empty the cell")
        if self.log:
            self._refuse(values, numbers <= 0, "has no logarithm. Give a positive number")
        return np.log(numbers) if self.log else numbers

    def decode(self, numbers: Array) -> Any:
        if self.kind == "label":
            return np.array([*self.levels, None], dtype=object)[numbers.astype(int)]
        if self.kind == "date":
            return dates.from_days(numbers, self.zone)
        return np.exp(numbers) if self.log else numbers

    def following(self, numbers: Array, count: int) -> Array:
        """What comes after a sorted series of encoded values."""
        if self.kind == "date":
            return dates.following(numbers, self.zone, count)
        return numbers[-1] + np.median(np.diff(numbers)) * np.arange(1, count + 1)

    def _codes(self, cells: Sequence[Any]) -> Array:
        index = {level: code for code, level in enumerate(self.levels)}
        codes = {c: NO_LABEL if is_empty(c) else index.get(_label(c), np.nan) for c in set(cells)}
        result = np.array([codes[cell] for cell in cells], dtype=float)
        self._refuse(cells, np.isnan(result), f"is not one of {list(self.levels)}. Correct it")
        return result

    def _numbers(self, values: Any) -> Array:
        array = _array(values)
        if array.dtype.kind in "fiub":
            return array.astype(float, copy=False)
        if array.dtype.kind == "m":
            return array.astype("m8[us]") / dates.DAY
        numbers = np.array([_number(cell) for cell in _cells(values)], dtype=float)
        advice = "is not a number. Correct it or, if the column holds labels, name it in labels="
        return self._complete(values, numbers, advice)

    def _days(self, values: Any) -> Array:
        zone: str | None
        if _zone_aware(values):
            zone, days = "UTC", dates.to_days(np.asarray(values, dtype="M8[us]"), None)
        else:
            array = _array(values)
            if array.dtype.kind in "fiub":
                self._refuse(values, ~np.isnan(array), "is not a date. Give a date")
            days = dates.to_days(array, self.zone)
            first = array[~np.isnan(days)][:1]
            zone = dates.zone_of(first[0]) if len(first) and array.dtype.kind != "M" else None
        if zone and not self.zone:
            advice = "has a time zone, and the model's dates have none. Remove it"
            self._refuse(values, ~np.isnan(days), advice)
        return self._complete(values, days, "is not a date. Write it like 2026-03-31 14:30")

    def _complete(self, values: Any, numbers: Array, advice: str) -> Array:
        """`numbers`, if only empty cells have turned into NaN."""
        lost = np.isnan(numbers)
        if lost.any():
            self._refuse(values, lost & [not is_empty(cell) for cell in _cells(values)], advice)
        return numbers

    def _refuse(self, values: Any, bad: Array, advice: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            cell = _cells(values)[row]
            raise InputError(f"In row {row} of {self.name!r}, counting from 0, {cell!r} {advice}.")


def is_empty(cell: Any) -> bool:
    if cell is None or type(cell).__name__ == "NAType":
        return True
    return not cell.strip() if isinstance(cell, str) else bool(cell != cell)


def _zone_aware(values: Any) -> bool:
    """Whether this is a pandas or Polars column of times with a zone."""
    dtype = getattr(values, "dtype", None)
    return bool(getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None))


def _array(values: Any) -> Array:
    """One element for each cell, even where cells are tuples."""
    if isinstance(values, list) and not set(map(type, values)).isdisjoint({tuple, list}):
        return np.fromiter(values, object)
    if np.ma.is_masked(values):
        return np.array(values.tolist(), object)  # a masked cell becomes None
    return np.asarray(values)


def _cells(values: Any) -> list[Any]:
    if isinstance(values, np.ndarray):
        return (values.astype("M8[us]") if values.dtype.kind == "M" else values).tolist()
    return values.to_list() if hasattr(values, "to_list") else list(values)


def _label(cell: Any) -> Any:
    """A label in a form that can be stored and compared."""
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return cell if isinstance(cell, str | int | float) else str(cell)


def _is_numeric(cell: Any) -> bool:
    if isinstance(cell, str) and LOCAL_NUMBER.fullmatch(cell):
        return True
    return not isinstance(cell, bool) and not math.isnan(_number(cell))


def _number(cell: Any) -> float:
    if isinstance(cell, time):
        cell = datetime.combine(date.min, cell, tzinfo=None) - datetime.min
    try:
        return cell / timedelta(days=1) if isinstance(cell, timedelta) else float(cell)
    except (TypeError, ValueError):
        return math.nan
