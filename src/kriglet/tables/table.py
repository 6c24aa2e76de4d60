"""A table with its header found, and the options for reading one."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError, unknown
from kriglet.tables.cells import Cell, Cells, Column, letters
from kriglet.tables.dialect import Dialect
from kriglet.tables.spelling import among
from kriglet.tables.writing import cell_text

Kind: TypeAlias = Literal["number", "label", "date"]

# Enough cells or rows in one message to show the pattern.
MOST_NAMED = 6


@dataclass(frozen=True)
class Reading:
    """What a user can say where a file does not speak for itself."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    skip_rows: tuple[range, ...] = ()
    missing: tuple[str, ...] = ()
    labelled: Collection[str] = ()
    blank: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Values:
    """A column, understood. Gaps are NaN, None or NaT.

    `spelling` is as in "{} °C" or "{}%". `decimal` is the column's mark, if it is not the file's.
    """

    kind: Kind
    array: Array
    remarks: tuple[str, ...] = ()
    spelling: str = "{}"
    decimal: str | None = None

    @property
    def gaps(self) -> Array:
        return (
            np.equal(self.array, np.array(None)) if self.kind == "label" else np.isnan(self.array)
        )

    def take(self, rows: Array | slice) -> "Values":
        return replace(self, array=self.array[rows])


@dataclass(frozen=True)
class Table:
    """`header` has every column as the file names it, and `positions` places `columns` in it.

    `rows` are the row numbers that a spreadsheet shows. `notes` account for all other rows.
    """

    path: Path
    header: tuple[str, ...]
    columns: Mapping[str, Column]
    positions: Mapping[str, int]
    rows: Array
    reading: Reading
    description: str
    notes: tuple[str, ...] = ()
    decimal: str | None = None
    dialect: Dialect | None = None
    content: bytes = b""

    @classmethod
    def empty(cls, path: Path, names: Sequence[str]) -> "Table":
        nothing = np.zeros(0, dtype=int)
        columns = dict.fromkeys(names, Column(lambda: Cells(nothing, [])))
        positions = {name: position for position, name in enumerate(names)}
        return cls(path, tuple(names), columns, positions, nothing, Reading(), "new")

    def __len__(self) -> int:
        return len(self.rows)

    def matching(self, name: str) -> str | None:
        """The column that a user means by `name`."""
        column = name if name in self.columns else among(name, self.columns)
        return column if column in self.columns else None

    def find(self, name: str) -> str:
        if (column := self.matching(name)) is None:
            raise InputError(f"{self.path}: {unknown('column', name, self.columns)}")
        return column

    def named(self, names: Iterable[str]) -> "Table":
        """The table with these columns under the user's own spelling of their names."""
        spellings: dict[str, str] = {}
        for name in names:
            if spellings.setdefault(self.find(name), name) != name:
                raise InputError(f"The column {name!r} is named twice, in two spellings. Keep one.")
        return replace(
            self,
            columns={spellings.get(name, name): item for name, item in self.columns.items()},
            positions={spellings.get(name, name): item for name, item in self.positions.items()},
        )

    def with_constant(self, name: str, cell: Cell) -> "Table":
        column = Column(lambda: Cells(np.zeros(len(self), dtype=int), [cell]))
        return replace(
            self,
            header=(*self.header, name),
            columns={**self.columns, name: column},
            positions={**self.positions, name: len(self.header)},
        )

    def without(self, unwanted: Array, why: str) -> "Table":
        """The table less some rows, with a note of which they were."""
        if not unwanted.any():
            return self
        kept = np.flatnonzero(~unwanted)
        return replace(
            self,
            columns={name: column.take(kept) for name, column in self.columns.items()},
            rows=self.rows[kept],
            notes=(*self.notes, left_out(self.rows[unwanted], why)),
        )

    def place(self, name: str, index: int) -> str:
        row = self.rows[index]
        return (
            f"{self.path}, row {row}, column {name!r} (cell {letters(self.positions[name])}{row})"
        )

    def fault(self, name: str, faulty: Array, problem: str) -> InputError:
        """The error for the cells of a column that are `faulty`. `problem` follows the first."""
        first, *others = np.flatnonzero(faulty).tolist()
        text = cell_text(self.columns[name].cells[first])
        shown = repr(text if len(text) < 60 else text[:57] + "...") if text else "the cell"
        more = f" See also {row_list(self.rows[others])}." if others else ""
        return InputError(f"{self.place(name, first)}: {shown} {problem}{more}")


def left_out(rows: Array, why: str) -> str:
    return f"Left out {counted(len(rows), 'row')} ({row_list(rows)}): {why}."


def counted(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spans(rows: Iterable[int]) -> list[str]:
    """Ascending numbers in the short form 2-5, 9."""
    numbers = np.fromiter(rows, dtype=int)
    breaks = np.flatnonzero(np.diff(numbers) != 1)
    firsts, lasts = numbers[np.r_[0, breaks + 1]], numbers[np.r_[breaks, -1]]
    return [str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True)]


def row_list(rows: Array) -> str:
    parts = spans(rows)
    shown = ", ".join(parts[:MOST_NAMED]) + ", ..." * (len(parts) > MOST_NAMED)
    return f"row{'s' * (len(rows) > 1)} {shown}"
