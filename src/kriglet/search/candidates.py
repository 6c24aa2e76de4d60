"""A user's list of rows to choose from."""

from typing import Any

import numpy as np

from kriglet.arrays import Array
from kriglet.columns.schema import has_names, table_of
from kriglet.errors import InputError, listing
from kriglet.search.parameters import plain
from kriglet.search.space import Choice, Space, check_column


def candidate_rows(candidates: Any, space: Space | None) -> tuple[Space, Array]:
    """The space, spanned by the rows if there is none, and the distinct rows as `values`."""
    columns = columns_of(candidates)
    if space is None:
        space = Space.spanning(columns)
    elif missing := [name for name in space.names if name not in columns]:
        raise InputError(f"The candidates have no column {listing(missing)}. Add it.")
    else:
        for name, parameter in space.parameters.items():
            check_column(name, columns[name], isinstance(parameter, Choice))
    values = space.encode_columns(columns) + 0.0
    _, first = np.unique(values.view(f"V{8 * values.shape[1]}"), return_index=True)
    return space, values[np.sort(first)]


def columns_of(table: Any) -> dict[Any, list[Any]]:
    """A frame, a dict of columns or a list of dicts, as columns of plain Python values."""
    if not has_names(table):
        raise InputError("Give the rows as a data frame, a dict of columns or a list of dicts.")
    return {
        name: column.to_list() if hasattr(column, "to_list") else list(map(plain, column))
        for name, column in table_of(table).items()
    }
