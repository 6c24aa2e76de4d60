"""The tree that a constraint or a limit is parsed into, evaluated on whole columns at once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from kriglet.arrays import Array

# Two sides this close, relative to the size of their terms, are equal: 0.1 + 0.2 <= 0.3 holds.
ROUNDING = 1e-14

Columns: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Constant:
    value: float

    def __call__(self, columns: Columns) -> Any:
        return np.float64(self.value)


@dataclass(frozen=True)
class Variable:
    name: str

    def __call__(self, columns: Columns) -> Any:
        return columns[self.name]


@dataclass(frozen=True)
class Lookup:
    """The number that stands for each label of a column."""

    name: str
    table: tuple[float, ...]

    def __call__(self, columns: Columns) -> Any:
        return np.take(self.table, columns[self.name].astype(int), mode="clip")


@dataclass(frozen=True)
class Apply:
    function: Callable[..., Any]
    arguments: tuple["Quantity", ...]

    def __call__(self, columns: Columns) -> Any:
        return self.function(*[argument(columns) for argument in self.arguments])


@dataclass(frozen=True)
class Sum:
    terms: tuple["Quantity", ...]

    def __call__(self, columns: Columns) -> Any:
        return sum([term(columns) for term in self.terms])


@dataclass(frozen=True)
class Count:
    """1 where a condition holds and 0 elsewhere."""

    condition: "Condition"

    def __call__(self, columns: Columns) -> Any:
        return 1.0 * self.condition.holds(columns)


Quantity: TypeAlias = Constant | Variable | Lookup | Apply | Sum | Count
Relation: TypeAlias = Literal["<", "<=", "==", "!="]


def _terms(quantity: Quantity, columns: Columns) -> Iterator[Any]:
    for term in quantity.terms if isinstance(quantity, Sum) else (quantity,):
        yield term(columns)


@dataclass(frozen=True)
class Compare:
    left: Quantity
    relation: Relation
    right: Quantity

    def gap(self, columns: Columns) -> tuple[Any, Array]:
        """Left minus right, and the size of the terms that it was worked out from."""
        left, right = list(_terms(self.left, columns)), list(_terms(self.right, columns))
        size = sum(map(np.abs, left + right))
        return sum(left) - sum(right), np.where(np.isfinite(size), size, 0.0)

    def holds(self, columns: Columns, equal_within: float = ROUNDING) -> Array:
        # A gap of NaN, as from the root of a negative number, meets no relation.
        gap, size = self.gap(columns)
        match self.relation:
            case "<":
                return gap < -ROUNDING * size
            case "<=":
                return gap <= ROUNDING * size
            case "==":
                return np.abs(gap) <= equal_within * size
        return np.abs(gap) > ROUNDING * size

    def negated(self) -> "Condition":
        opposite: dict[Relation, Relation] = {"<": "<=", "<=": "<", "==": "!=", "!=": "=="}
        return Compare(self.right, opposite[self.relation], self.left)


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Condition", ...]

    def holds(self, columns: Columns, equal_within: float = ROUNDING) -> Array:
        met: Any = np.True_
        for part in self.parts:
            met = met & part.holds(columns, equal_within)
        return met

    def negated(self) -> "Condition":
        return AnyOf(tuple(part.negated() for part in self.parts))


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Condition", ...]

    def holds(self, columns: Columns, equal_within: float = ROUNDING) -> Array:
        met: Any = np.False_
        for part in self.parts:
            met = met | part.holds(columns, equal_within)
        return met

    def negated(self) -> "Condition":
        return AllOf(tuple(part.negated() for part in self.parts))


Condition: TypeAlias = Compare | AllOf | AnyOf


def conjuncts(condition: Condition) -> Iterator[Condition]:
    """The smallest parts that must each hold."""
    if isinstance(condition, Compare) or (isinstance(condition, AnyOf) and condition.parts[1:]):
        yield condition
    else:
        for part in condition.parts:
            yield from conjuncts(part)


def names_in(condition: Condition) -> tuple[str, ...]:
    """The columns that a condition reads, found by letting it read them."""
    columns: Columns = defaultdict(np.float64)
    with np.errstate(all="ignore"):
        condition.holds(columns)
    return tuple(columns)
