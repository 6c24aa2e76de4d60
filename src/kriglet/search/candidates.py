"""A user's list of rows to choose from."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError, listing
from kriglet.search.parameters import Choice, finite, is_label, plain
from kriglet.search.space import Space


def candidate_rows(candidates: Any, space: Space | None) -> tuple[Space, Array]:
    """The space, spanned by the rows if there is none, and the distinct rows as `values`."""
    columns = columns_of(candidates)
    if not any(columns.values()):
        raise InputError("There are no candidates. Give at least one row.")
    if space is None:
        space = Space.spanning(columns)
    if missing := [name for name in space.names if name not in columns]:
        raise InputError(f"The candidates have no column {listing(missing)}. Add it.")
    for name, parameter in space.parameters.items():
        _check(name, columns[name], isinstance(parameter, Choice))
    values = space.encode_columns(columns) + 0.0
    _, first = np.unique(values.view(f"V{8 * values.shape[1]}"), return_index=True)
    return space, values[np.sort(first)]


def columns_of(table: Any) -> dict[str, list[Any]]:
    """A frame, a dict of columns or a list of dicts, as columns of plain Python values."""
    if isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
        names = dict.fromkeys(name for row in table for name in row)
        if any(len(row) < len(names) for row in table):
            raise InputError(f"Every row needs a value for each of {listing(names)}.")
        table = {name: [row[name] for row in table] for name in names}
    elif hasattr(table, "columns"):
        table = {name: table[name] for name in table.columns}
    if not isinstance(table, Mapping) or not all(map(_is_column, table.values())):
        raise InputError(
            "Give the rows as a data frame with distinct column names, a dict of columns "
            "or a list of dicts."
        )
    if len(lengths := {len(column) for column in table.values()}) > 1:
        raise InputError(
            f"The columns differ in length ({listing(sorted(lengths))}). Fill them in."
        )
    return {
        name: column.to_list() if hasattr(column, "to_list") else list(map(plain, column))
        for name, column in table.items()
    }


def _is_column(column: Any) -> bool:
    return isinstance(column, list | tuple | range) or len(getattr(column, "shape", ())) == 1


def _check(name: str, column: list[Any], labels: bool) -> None:
    if not labels and set(map(type, column)) == {float} and np.isfinite(column).all():
        return
    for row, value in enumerate(column):
        if not labels:
            finite(value, f"Row {row} of the candidates' {name!r}")
        elif not is_label(value):
            raise InputError(
                f"Row {row} of the candidates' {name!r} is {value!r}. Fill it in or drop the row."
            )
