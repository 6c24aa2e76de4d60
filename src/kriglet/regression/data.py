"""The rows that a model learns from, checked and turned into numbers."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from kriglet.arrays import Array
from kriglet.columns.column import NO_LABEL, Column
from kriglet.columns.schema import Schema, Table, column_of, has_names, name_list, table_of
from kriglet.errors import InputError
from kriglet.kernels.priors import Prior
from kriglet.kernels.settings import Scales, Written
from kriglet.regression.missing import Imputer

# More than any table that a GP can make sense of, and few enough to fit in minutes.
MOST_INPUTS = 1000
# A result that a larger share of the rows have is a kind of its own, like zero among rare events.
MOST_TIED = 1 / 3


@dataclass(frozen=True, eq=False)
class Data:
    schema: Schema
    target: Column
    x: Array  # NaN for an empty cell
    y: Array
    known: Array  # each row's known noise sd
    rows: Array  # each row's position in what the user gave
    offered: int  # how many rows that had, with a result or without
    originals: Array | None = None  # where some rows are copies: which `counted` row each one is

    def __post_init__(self) -> None:
        for array in (self.x, self.y, self.known, self.rows):
            array.flags.writeable = False

    @classmethod
    def read(
        cls,
        data: Any,
        y: Any = None,
        *,
        target: Hashable = None,
        inputs: Any = None,
        labels: Any = None,
        logs: Any = None,
        noise: Any = None,
    ) -> Self:
        table = table_of(data)
        if isinstance(y, str):
            y, target = None, y
        if (y is None) == (target is None):
            raise InputError("Give the results either as y, or as the name of a column: target=.")
        results = column_of(table, target) if y is None else _results(y)
        for name in (*name_list(labels), *name_list(logs)):
            column_of(table, name)
        title = target if y is None else getattr(y, "name", None) or "y"
        if y is not None and len(table) > 1 and np.array_equal(table.get(title, ()), results):
            target = title  # as in fit(frame, frame.y)
        taken = (target, noise if isinstance(noise, str) else None)
        names = [n for n in table if n not in taken] if inputs is None else name_list(inputs)
        if target in names:
            raise InputError(f"{target!r} is the result, so it cannot be an input as well.")
        if not 0 < len(names) <= MOST_INPUTS:
            raise InputError(f"A model takes 1 to {MOST_INPUTS:,} inputs, not {len(names):,}.")
        chosen = {name: column_of(table, name) for name in names}
        schema, column = Schema.infer(chosen, labels, logs), Column.infer(title, results)
        if column.kind == "date":
            raise InputError(f"The result {title!r} holds dates. It must hold numbers.")
        read = cls._encoded(schema, column, chosen, results, known_noise(data, noise))
        if not len(read.y):
            raise InputError("There is no row with a result, and a model needs at least one.")
        return read._without_empty_columns()

    def _without_empty_columns(self) -> Self:
        """A column with no value at all can say nothing about the rows that have one."""
        filled = ~np.asarray(np.isnan(self.x).all(axis=0))
        if not filled.any():
            raise InputError("Every input cell is empty in the rows that have a result.")
        if filled.all() or not isinstance(self.schema.names[0], str):  # positions must stay
            return self
        columns = tuple(compress(self.schema.columns, filled))
        return replace(self, schema=Schema(columns), x=self.x[:, filled])

    @classmethod
    def _encoded(
        cls, schema: Schema, target: Column, table: Table, y: Any, known: Array | None
    ) -> Self:
        x, y = schema.encode(table), target.encode(y)
        if len(x) != len(y):
            raise InputError(f"There are {len(x)} rows of inputs but {len(y)} results.")
        rows = np.flatnonzero(y != NO_LABEL if target.kind == "label" else ~np.isnan(y))
        known = for_each_row(np.zeros(1) if known is None else known, len(y), rows)
        return cls(schema, target, x[rows], y[rows], known, rows, len(y))

    def extended(self, data: Any, y: Any = None, noise: Any = None) -> Self:
        if y is None and not has_names(data):
            raise InputError("Give the new results as y.")
        table = self.schema.select(data)
        results = column_of(table_of(data), self.target.name) if y is None else _results(y)
        if noise is None and np.ptp(self.known):
            raise InputError("Each row of this model has a known noise. Give the new rows' noise=.")
        known = self.known[:1] if noise is None else known_noise(data, noise)
        schema = self.schema.widened(table)
        more = self._encoded(schema, self.target, table, results, known)
        originals = self.originals
        if originals is not None:
            originals = np.append(originals, originals.max() + 1 + np.arange(len(more.y)))
        return replace(
            more,
            x=np.concatenate([self.x, more.x]),
            y=np.append(self.y, more.y),
            known=np.append(self.known, more.known),
            rows=np.append(self.rows, self.offered + more.rows),
            offered=self.offered + more.offered,
            originals=originals,
        )

    def take(self, rows: Array | slice) -> Self:
        x, y, known, places = self.x[rows], self.y[rows], self.known[rows], self.rows[rows]
        return replace(self, x=x, y=y, known=known, rows=places, originals=None)

    @property
    def counted(self) -> Self:
        """Without the rows that are only copies of others."""
        if self.originals is None:
            return self
        return self.take(np.unique(self.originals, return_index=True)[1])

    def for_copies_too(self, values: Array) -> Array:
        """From a value for each `counted` row, along the last axis, to one for every row."""
        return values if self.originals is None else values[..., self.originals]

    @cached_property
    def usual_known(self) -> Array:
        """The known noise sd that a new row is taken to have, unless it comes with its own."""
        return np.sqrt(np.mean(self.known**2, keepdims=True))

    @cached_property
    def gaps(self) -> Array:
        """Which rows have an empty input cell."""
        return np.asarray(np.isnan(self.x).any(axis=1))

    @cached_property
    def tied(self) -> bool:
        """Whether one result is very common, as with rare events: the rest are then the signal."""
        return bool(np.unique(self.y, return_counts=True)[1].max() > MOST_TIED * len(self.y))

    @cached_property
    def imputer(self) -> Imputer:
        return Imputer(self.x, self.schema.labels)

    @cached_property
    def filled(self) -> Array:
        """x with a likely value in each empty cell."""
        return self.imputer.fill(self.x) if self.gaps.any() else self.x

    def scales(self, amplitude: float) -> Scales:
        return Scales(self.filled, self.schema.labels, self.schema.names, amplitude)


def _results(y: Any) -> Any:
    table = table_of(y)
    if len(table) != 1:
        raise InputError(f"y must be one column, not {len(table)}. Fit a model for each result.")
    return next(iter(table.values()))


def known_noise(data: Any, noise: Any) -> Array | None:
    """The sds that a user gave as a number, an array or the name of a column of `data`."""
    if noise is None:
        return None
    if isinstance(noise, str):
        return Column(noise).encode(column_of(table_of(data), noise))
    if isinstance(noise, Written | Prior):
        raise InputError(f"noise= takes known sds. To learn it so, use gp=kg.GP(noise={noise}).")
    return Column("noise").encode(_results(noise))


def for_each_row(known: Array, count: int, rows: Array | slice = slice(None)) -> Array:
    """The known noise sds at `rows`, among `count`, checked."""
    if len(known) not in (1, count):
        raise InputError(f"There are {count} rows but {len(known)} values of noise.")
    known = np.broadcast_to(known, count)[rows]
    if not (known >= 0).all():
        row = np.arange(count)[rows][(known >= 0).argmin()]
        raise InputError(
            f"The noise in row {row}, counting from 0, is {known[(known >= 0).argmin()]}. "
            "It must be an sd: zero or more."
        )
    return known
