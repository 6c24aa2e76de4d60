"""A space of named parameters, and the three forms that a point in it takes.

`params` is the user's dict. `values` is a row of floats in the user's units, a label being its
position in its list. `x` is the search's row: as `values`, but each number runs from 0 to 1.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError, listing, unknown
from kriglet.search.parameters import (
    LARGEST_INTEGER,
    Choice,
    Integer,
    Levels,
    Parameter,
    Real,
    finite,
    is_label,
    is_number,
    plain,
)

__all__ = ["Choice", "Integer", "Levels", "Parameter", "Params", "Real", "Space"]

Params: TypeAlias = dict[str, Any]

# Past this many ranges from the bounds, `x` grows as a logarithm, to keep its square finite.
FAR = 100


@dataclass(frozen=True)
class Space:
    parameters: Mapping[str, Parameter]

    @classmethod
    def of(cls, space: "Mapping[str, Any] | Space") -> "Space":
        """From a user's dict, where a tuple is a real range and a list is levels or labels."""
        if isinstance(space, Space):
            return space
        if not isinstance(space, Mapping) or not space:
            raise InputError(
                f"A space is a dict of parameters, such as {{'x': (0, 1)}}, not {space!r}."
            )
        parameters = {}
        for name, written in space.items():
            if not isinstance(name, str) or not name:
                raise InputError(f"A parameter's name must be text, not {name!r}.")
            try:
                parameters[name] = _parameter(written)
            except InputError as error:
                raise InputError(f"Parameter {name!r}: {error}") from None
        return cls(parameters)

    @classmethod
    def spanning(cls, columns: Mapping[str, Sequence[Any]]) -> "Space":
        """The smallest space that holds every row of a table of candidates."""
        if not any(map(len, columns.values())):
            raise InputError("There are no candidates. Give at least one row.")
        return cls.of({name: _spanning(name, column) for name, column in columns.items()})

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.parameters)

    @cached_property
    def labels(self) -> Array:
        """Which columns are labels."""
        return np.array([isinstance(p, Choice) for p in self.parameters.values()])

    @cached_property
    def sizes(self) -> Array:
        """How many values each parameter has: infinity for a continuous one."""
        return np.array([p.size for p in self.parameters.values()], float)

    @cached_property
    def gaps(self) -> Array:
        """The usual distance in `x` between a value and the next: 1 for labels, 0 if continuous."""
        return np.where(self.labels, 1, 1 / np.maximum(self.sizes - 1, 1))

    @cached_property
    def bounds(self) -> Array:
        """The lowest `values` and the highest."""
        return np.array([(p.low, p.high) for p in self.parameters.values()], float).T

    def check(self, params: Mapping[str, Any], *, partial: bool = False) -> Params:
        """A user's `params` as plain Python values, in the space's order.

        They may lie outside the bounds or use other labels, as a run made elsewhere may.
        """
        if not isinstance(params, Mapping):
            raise InputError(f"Give the settings as a dict of names and values, not {params!r}.")
        for name in params:
            if name not in self.parameters:
                raise unknown("parameter", name, self.names)
        if not partial and (missing := [name for name in self.names if name not in params]):
            raise InputError(f"There is no value for {listing(missing)}. Give every parameter.")
        return {n: self._check(n, plain(params[n])) for n in self.names if n in params}

    def _check(self, name: str, value: Any) -> Any:
        parameter = self.parameters[name]
        if isinstance(parameter, Choice):
            if not is_label(value):
                raise InputError(f"{name!r} must be a label, not {value!r}.")
            known = value in parameter.values
            return parameter.values[parameter.values.index(value)] if known else value
        number = finite(value, repr(name))
        if isinstance(parameter, Real | Integer) and parameter.log and number <= 0:
            raise InputError(f"{name!r} is on a log scale, so it must be above 0, not {value!r}.")
        return parameter.native(number)

    def encode(self, rows: Sequence[Mapping[str, Any]]) -> Array:
        """`values` from checked `params`."""
        return self.encode_columns({name: [row[name] for row in rows] for name in self.names})

    def encode_columns(self, columns: Mapping[str, Iterable[Any]]) -> Array:
        """`values` from a table. Labels that the space lacks are numbered on from its own."""
        encoded = []
        for name, parameter in self.parameters.items():
            column = columns[name]
            if isinstance(parameter, Choice):
                codes = {label: code for code, label in enumerate(parameter.values)}
                column = [codes.setdefault(label, len(codes)) for label in column]
            encoded.append(np.asarray(column, float))
        return np.stack(encoded, axis=1)

    def decode(self, values: Array) -> list[Params]:
        items = self.parameters.items()
        return [
            {name: p.native(value) for (name, p), value in zip(items, row, strict=True)}
            for row in values.tolist()
        ]

    def columns(self, values: Array) -> dict[str, Any]:
        """`values` as a table that `kg.fit` and `predict` take."""
        return {
            name: [p.native(code) for code in column] if isinstance(p, Choice) else column
            for (name, p), column in zip(self.parameters.items(), values.T, strict=True)
        }

    def to_unit(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            x = self._each("to_unit", values)
        if (far := (np.abs(x) > FAR) & ~self.labels).any():
            x[far] = np.sign(x[far]) * (FAR + np.log(np.abs(np.nan_to_num(x[far])) / FAR))
        return x

    def from_unit(self, x: Array) -> Array:
        """The inverse of `to_unit`, with no rounding to steps."""
        return self._each("from_unit", x)

    def nearest(self, values: Array) -> Array:
        """The closest values that can be set: within bounds and on steps."""
        return self._each("nearest", values)

    def _each(self, method: str, rows: Array) -> Array:
        out = np.empty(rows.shape)
        for j, parameter in enumerate(self.parameters.values()):
            out[:, j] = getattr(parameter, method)(rows[:, j])
        return out


def _parameter(written: Any) -> Parameter:
    if isinstance(written, Parameter):
        return written
    if isinstance(written, tuple):
        if len(written) != 2 or not all(map(is_number, written)):
            raise InputError(
                f"A tuple is a range (low, high). For the values {written} use a list."
            )
        return Real(*written)
    if not isinstance(written, list | range | np.ndarray):
        raise InputError(
            f"Write (low, high), a list, or kg.Real, Integer, Levels or Choice, not {written!r}."
        )
    values = list(written)
    if not values or not all(map(is_number, values)):
        return Choice(values)
    if len(values) == 2 and isinstance(written, list):
        low, high = values
        raise InputError(
            f"{values} could be a range or two levels. "
            f"Write ({low}, {high}) or kg.Levels([{low}, {high}])."
        )
    return Levels(values)


def _spanning(name: str, column: Sequence[Any]) -> Parameter:
    """The narrowest parameter that holds a column. None is an empty cell here, not a label."""
    labels = not all(is_number(value) or value is None for value in column)
    check_column(name, [np.nan if value is None else value for value in column], labels)
    if labels:
        return Choice(list(dict.fromkeys(column)))
    low, high = min(column), max(column)
    if low == high:
        return Levels([low])
    whole = set(map(type, column)) == {int} and max(-low, high) <= LARGEST_INTEGER
    return Integer(low, high) if whole else Real(low, high)


def check_column(name: str, column: Sequence[Any], labels: bool) -> None:
    if not labels and set(map(type, column)) == {float} and np.isfinite(column).all():
        return
    for row, value in enumerate(column):
        if not labels:
            finite(value, f"Row {row} of the candidates' {name!r}")
        elif not is_label(value):
            raise InputError(
                f"Row {row} of the candidates' {name!r} is {value!r}. Fill it in or drop the row."
            )
