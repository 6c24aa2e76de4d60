"""Limits on measured results: each is one quantity, and the range that it must fall in."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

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
        """The quantity, from a run's parameters and results together. NaN if one is missing."""
        with np.errstate(all="ignore"):
            return float(self.quantity(_Numbers(known)))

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
        condition, names = parse(text, space, "limit")
        results = tuple(name for name in names if name not in space.parameters)
        if not results:
            raise InputError(f"The limit {text!r} names no result. Give it as a constraint.")
        if any(isinstance(space.parameters.get(name), Choice) for name in names):
            raise InputError(f"The limit {text!r} names labels. Write it over numbers only.")
        for comparison in tree.conjuncts(condition):
            limit = _limit(text, results, comparison)
            earlier = limits.get(limit.quantity)
            limits[limit.quantity] = _joined(earlier, limit) if earlier else limit
    return tuple(limits.values())


def _limit(text: str, names: tuple[str, ...], comparison: tree.Condition) -> Limit:
    if not isinstance(comparison, tree.Compare) or comparison.relation not in ("<", "<="):
        raise InputError(
            f"The limit {text!r} must be a bound or a range, such as 'impurity <= 0.5' or "
            "'6 <= pH <= 8'. It cannot use ==, !=, in or or."
        )
    left, right = comparison.left, comparison.right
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
    names = tuple(dict.fromkeys(a.names + b.names))
    return Limit(text, names, a.quantity, low, high, tree.AllOf((a.condition, b.condition)))
