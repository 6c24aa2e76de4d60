"""Limits on measured results: each is one quantity, and the range that it must fall in."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kriglet.columns.column import LARGEST
from kriglet.errors import InputError
from kriglet.search import expressions as tree
from kriglet.search.parsing import parse, texts_of
from kriglet.search.space import Choice, Space


@dataclass(frozen=True)
class Limit:
    text: str
    names: tuple[str, ...]
    """The results that it needs."""
    quantity: tree.Quantity
    low: float
    high: float
    condition: tree.Condition

    def value(self, known: Mapping[str, Any]) -> float:
        """The quantity, from a run's parameters and results together. NaN if it has no value."""
        with np.errstate(all="ignore"):
            value = float(self.quantity(_Numbers(known)))
        return value if abs(value) <= LARGEST else math.nan

    def met(self, known: Mapping[str, Any]) -> bool:
        with np.errstate(all="ignore"):
            return bool(self.condition.holds(_Numbers(known)))


class _Numbers(dict[str, Any]):
    def __getitem__(self, name: str) -> np.float64:
        return np.float64(self.get(name))


def parse_limits(texts: Iterable[str] | str | None, space: Space) -> tuple[Limit, ...]:
    """The limits. Two on one quantity become one, since one model answers for both."""
    limits: dict[tree.Quantity, Limit] = {}
    for text in texts_of(texts, "limit"):
        for comparison in tree.conjuncts(parse(text, space, "limit")):
            limit = _limit(text, comparison, space)
            earlier = limits.get(limit.quantity)
            limits[limit.quantity] = _joined(earlier, limit) if earlier else limit
    return tuple(limits.values())


def _limit(text: str, comparison: tree.Condition, space: Space) -> Limit:
    if not isinstance(comparison, tree.Compare) or comparison.relation not in ("<", "<="):
        raise InputError(
            f"The limit {text!r} must be a bound or a range, such as 'impurity <= 0.5' or "
            "'6 <= pH <= 8'. It cannot use ==, !=, in or or."
        )
    read = tree.names_in(comparison)
    if not (names := tuple(name for name in read if name not in space.parameters)):
        raise InputError(f"The limit {text!r} bounds no result. Give that as a constraint.")
    if any(isinstance(space.parameters.get(name), Choice) for name in read):
        raise InputError(f"The limit {text!r} names labels. Write it over numbers only.")
    left, right = comparison.left, comparison.right
    if any(isinstance(s, tree.Constant) and abs(s.value) > LARGEST for s in (left, right)):
        raise InputError(f"The limit {text!r} is beyond {LARGEST:g}. Rescale the result.")
    if isinstance(right, tree.Constant):
        return Limit(text, names, left, -math.inf, right.value, comparison)
    if isinstance(left, tree.Constant):
        return Limit(text, names, right, left.value, math.inf, comparison)
    return Limit(text, names, tree.Apply(np.subtract, (left, right)), -math.inf, 0.0, comparison)


def _joined(a: Limit, b: Limit) -> Limit:
    text = a.text if a.text == b.text else f"{a.text} and {b.text}"
    low, high = max(a.low, b.low), min(a.high, b.high)
    if low >= high:
        raise InputError(f"The limit {text!r} leaves no room for a result. Widen it.")
    return Limit(text, a.names, a.quantity, low, high, tree.AllOf((a.condition, b.condition)))
