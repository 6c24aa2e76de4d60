"""The input columns of a model, and users' arrays and frames as matrices of those."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self, TypeAlias

import numpy as np

from kriglet.arrays import Array
from kriglet.columns.column import Column
from kriglet.errors import InputError, listing, unknown

Table: TypeAlias = dict[Hashable, Any]


def has_names(data: Any) -> bool:
    if isinstance(data, list) and data:
        return isinstance(data[0], Mapping)
    return isinstance(data, Mapping) or hasattr(data, "columns")


def table_of(data: Any, width: int | None = None) -> Table:
    """The columns of a frame, a dict, a list of dicts or an array, by name or else by position.

    A flat array is one column, or one row if `width` says that there are several.
    """
    if hasattr(data, "collect"):
        raise InputError("This frame is lazy. Pass the result of its collect().")
    if not has_names(data):
        return _array_columns(data, width)
    if isinstance(data, list):
        table = {name: [row.get(name) for row in data] for name in dict.fromkeys(chain(*data))}
    else:
        names = list(
            data if isinstance(data, Mapping) else getattr(data, "column_names", data.columns)
        )
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"Several columns are called {listing(twice)}. Rename them.")
        table = {name: _cells(data[name]) for name in names}
    lengths = {name: len(values) for name, values in table.items() if _is_column(values)}
    if len(set(lengths.values())) > 1:
        raise InputError(f"The columns must be equally long, but their lengths are {lengths}.")
    rows = max(lengths.values(), default=1)
    return {name: v if name in lengths else [v] * rows for name, v in table.items()}


def _cells(values: Any) -> Any:
    """A frame's `to_dict()` gives each column as a dict from its index."""
    return list(values.values()) if isinstance(values, Mapping) else values


def _is_column(values: Any) -> bool:
    if isinstance(values, np.ndarray):
        return values.ndim > 0
    return hasattr(values, "__len__") and not isinstance(values, str)


def _array_columns(data: Any, width: int | None) -> Table:
    if hasattr(data, "to_list"):  # a Series keeps its time zone and its categories
        if width in (None, 1):
            return {data.name if isinstance(data.name, str) and data.name else 0: data}
        data = data.to_list()
    try:
        array = data if np.ma.isMaskedArray(data) else np.asarray(data)
    except ValueError:
        raise InputError("The rows of x must be equally long.") from None
    if array.ndim > 2:
        raise InputError(f"x must have the shape (n,) or (n, d), not {array.shape}.")
    if array.ndim < 2:
        array = array.reshape((-1, 1) if width in (None, 1) else (1, -1))
    return dict(enumerate(array.T))


def column_of(table: Table, name: Hashable) -> Any:
    if not isinstance(name, Hashable) or name not in table:
        raise unknown("column", name, table)
    return table[name]


def name_list(names: Any) -> list[Hashable]:
    """One name, several or none, as a list."""
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]

    @classmethod
    def infer(cls, table: Table, labels: Any = None, logs: Any = None) -> Self:
        """`labels` names columns of codes, or maps them to levels; `logs` go on a log scale."""
        levels = labels if isinstance(labels, Mapping) else dict.fromkeys(name_list(labels), ())
        columns = [
            Column.of_labels(name, values, levels[name])
            if name in levels
            else Column(name, log=True)
            if name in name_list(logs)
            else Column.infer(name, values)
            for name, values in table.items()
        ]
        return cls(tuple(columns))

    @property
    def names(self) -> tuple[Hashable, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def labels(self) -> Array:
        return np.array([column.kind == "label" for column in self.columns], dtype=bool)

    @property
    def time(self) -> int:
        """The position of the first column of dates, or else of the first column."""
        return next((j for j, column in enumerate(self.columns) if column.kind == "date"), 0)

    def select(self, data: Any) -> Table:
        """These columns of `data`: by name, or by position if either side has no names."""
        if (
            hasattr(data, "keys")
            and not has_names(data)
            and self.names != (0,)
            and set(self.names) <= set(data.keys())
        ):
            data = dict(data)  # one row of a pandas frame
        table = table_of(data, len(self.columns))
        unnamed = self.names == tuple(range(len(self.columns)))
        if has_names(data) and (not unnamed or all(name in table for name in self.names)):
            return {name: column_of(table, name) for name in self.names}
        if len(table) != len(self.columns):
            raise InputError(
                f"The model has {len(self.columns)} inputs, but x has {len(table)} columns. "
                f"Give one for each of {listing(self.names)}."
            )
        return dict(zip(self.names, table.values(), strict=True))

    def widened(self, table: Table) -> Self:
        """With any new labels in `table` as further levels."""
        return replace(self, columns=tuple(c.widened(table[c.name]) for c in self.columns))

    def encode(self, table: Table) -> Array:
        x = np.empty((len(table[self.columns[0].name]), len(self.columns)))
        for j, column in enumerate(self.columns):
            x[:, j] = column.encode(table[column.name])
        return x

    def decode(self, x: Array) -> Table:
        return {column.name: column.decode(x[:, j]) for j, column in enumerate(self.columns)}
