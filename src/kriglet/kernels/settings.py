"""What a user writes for a part of a GP, and what it becomes once the data are known.

One rule holds everywhere: a number is fixed, a prior is learned, and None is learned under a
weak default scaled to the data.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import timedelta
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError, unknown
from kriglet.kernels.priors import Prior

Setting: TypeAlias = float | Prior | None
Settings: TypeAlias = Setting | tuple[Setting, ...]  # for all columns alike, or one for each

# The log sd of a default prior: a factor of 20 either way is unremarkable.
WEAK = 1.5

# No fit gives a setting beyond these, where squares and reciprocals overflow.
LEAST_SETTING, MOST_SETTING = 1e-300, 1e150


def checked(name: str, value: Any, *, zero: bool = False) -> Setting:
    """`value` as a setting. A length of time becomes days."""
    if value is None or isinstance(value, Prior):
        return value
    if isinstance(value, timedelta | np.timedelta64):
        value = value / np.timedelta64(1, "D").astype("m8[us]")
    if isinstance(value, Real):
        number: Any = value  # compared before conversion, as an int may be too large for a float
        if LEAST_SETTING < number < MOST_SETTING or (zero and number == 0):
            return float(number)
        if 0 < number < math.inf:
            raise InputError(f"The {name} is too far from 1 to compute with. Use other units.")
    least = "zero, a positive number" if zero else "a positive number"
    raise InputError(f"The {name} must be {least}, a prior, or left out; it is {value!r}.")


def checked_each(name: str, value: Any) -> Settings:
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0):
        return tuple(checked(name, item) for item in value)
    return checked(name, value)


def checked_columns(columns: Any) -> tuple[Hashable, ...] | None:
    if columns is None:
        return None
    several = isinstance(columns, Iterable) and not isinstance(columns, str)
    return tuple(np.array(list(columns) if several else [columns], dtype=object).tolist())


class Written:
    """A dataclass that prints as a user would write it: `repr` exactly, `str` to four digits."""

    def __repr__(self) -> str:
        return self.text(exact=True)

    def __str__(self) -> str:
        return self.text(exact=False)

    def text(self, exact: bool) -> str:
        given = ((field, getattr(self, field.name)) for field in fields(self))  # type: ignore[arg-type]
        shown = (f"{f.name}={_text(value, exact)}" for f, value in given if value != f.default)
        return f"{type(self).__name__}({', '.join(shown)})"


def _text(value: object, exact: bool) -> str:
    if isinstance(value, Written):
        return value.text(exact)
    if isinstance(value, tuple):
        return f"[{', '.join(_text(item, exact) for item in value)}]"
    return f"{value:.4g}" if isinstance(value, float) and not exact else repr(value)


class Parameter(NamedTuple):
    """One positive number of a model. Fits and gradients work on its logarithm."""

    name: str
    given: Setting
    typical: float  # the median of the default prior
    width: float = WEAK  # its log sd
    column: int | None = None  # where there is one for each column
    owner: str = ""
    least: float = 0.0  # what the default prior is shifted by

    @property
    def fixed(self) -> bool:
        return isinstance(self.given, float)

    @property
    def start(self) -> float:
        """The logarithm of the fixed value, or of a likely one."""
        value = self.given.typical if isinstance(self.given, Prior) else self.given
        return -math.inf if value == 0 else math.log(self.typical if value is None else value)


def for_each_column(
    name: str, given: Settings, columns: Array, typical: Array, shared: bool = False, **rest: Any
) -> list[Parameter]:
    """The parameters of a setting that may differ between columns."""
    if not isinstance(given, tuple):
        if shared or (isinstance(given, float) and len(columns) > 1):
            return [Parameter(name, given, math.exp(np.log(typical).mean()), **rest)]
        given = (given,) * len(columns)
    if len(given) != len(columns):
        raise InputError(
            f"There are {len(given)} values of {name} for {len(columns)} columns. "
            "Give one for each column, or a single one for all."
        )
    each = zip(given, typical.tolist(), columns.tolist(), strict=True)
    return [Parameter(name, value, usual, column=j, **rest) for value, usual, j in each]


def numbers(parameters: Sequence[Parameter], theta: Array) -> dict[str, Any]:
    """Each setting's value by name, a tuple where there are several. Fixed ones stay exact."""
    values: dict[str, list[Any]] = {}
    for parameter, log in zip(parameters, theta, strict=True):
        value = parameter.given if parameter.fixed else math.exp(log)
        values.setdefault(parameter.name, []).append(value)
    return {name: tuple(each) if len(each) > 1 else each[0] for name, each in values.items()}


def with_paths(parameters: Sequence[Parameter]) -> list[Parameter]:
    """The same parameters, with a name that several owners use changed to `owner.name`."""
    users = Counter(name for _, name in {(p.owner, p.name) for p in parameters})
    return [
        p._replace(name=f"{p.owner}.{p.name}") if users[p.name] > 1 and p.owner else p
        for p in parameters
    ]


def numbered(names: Iterable[str]) -> list[str]:
    """The names made distinct: rbf, rbf_2, rbf_3."""
    distinct: dict[str, int] = {}  # with the last number that each name has used
    for name in names:
        option = name
        while option in distinct:
            distinct[name] += 1
            option = f"{name}_{distinct[name]}"
        distinct[option] = 1
    return list(distinct)


@dataclass(frozen=True, eq=False)
class Scales:
    """What a model needs to know of its data to pick columns and to scale its defaults."""

    x: Array  # (n, d), labels as integer codes
    labels: Array  # (d,), true for a column of labels
    names: Sequence[Hashable] = ()
    amplitude: float = 1.0  # the spread of the result
    claimed: tuple[int, ...] = ()  # columns that kernels leave alone unless told otherwise

    @cached_property
    def centre(self) -> Array:
        return self.x.sum(axis=0) / len(self.x)

    @cached_property
    def spread(self) -> Array:
        """Each column's sd; for a constant column, its size."""
        gaps = self.x - self.x[0]
        gaps -= gaps.sum(axis=0) / len(gaps)
        sd = np.sqrt(np.einsum("ij,ij->j", gaps, gaps) / len(gaps))
        if sd.all():
            return sd
        size = np.abs(self.x[0])
        return np.where(sd > 0, sd, np.where(size**2 > 0, size, 1))

    def positions(self, columns: Iterable[Hashable]) -> Array:
        """Where the columns are, each given by its name or its position."""
        known = list(self.names) or list(range(len(self.labels)))
        found = []
        for column in columns:
            if column in known:
                found.append(known.index(column))
            elif isinstance(column, int) and 0 <= column < len(known):
                found.append(column)
            else:
                raise unknown("input column", column, known)
        return np.array(found, dtype=int)

    def numeric(self, columns: Iterable[Hashable] | None, user: str) -> Array:
        """The positions of `columns`, which must not hold labels; by default, all that do not."""
        if columns is None:
            return np.flatnonzero(~self.labels)
        found = self.positions(columns)
        for j in found[self.labels[found]]:
            name = self.names[j] if self.names else int(j)
            raise InputError(f"{user} needs numbers, but the column {name!r} holds labels.")
        return found
