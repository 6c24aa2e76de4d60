"""A mean that is linear in unknown coefficients, which are integrated out under a flat prior."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.kernels.settings import Scales, Written, checked_columns

# Every step of a fit solves for each term.
MOST_TERMS = 1000
# A combination of the terms that is this much smaller than the largest is taken to be redundant.
REDUNDANT = 1e-10


@dataclass(frozen=True, repr=False)
class Trend(Written):
    """An intercept, plus a polynomial in the `columns` (a line by default) or a `basis`.

    `basis` takes those columns as an (n, d) array and gives one term, or a column for each.
    """

    degree: int | None = None
    columns: Sequence[Hashable] | None = None
    basis: Callable[[Array], Any] | None = None

    def __post_init__(self) -> None:
        self.__dict__["columns"] = checked_columns(self.columns)
        if self.basis is not None and (self.degree is not None or not callable(self.basis)):
            raise InputError("A Trend takes either a degree or a function as its basis.")
        if not (isinstance(self.degree or 0, int | np.integer) and (self.degree or 0) >= 0):
            raise InputError(f"A Trend's degree must be 0, 1, 2 or so, not {self.degree!r}.")


class Design:
    """A trend's terms at any rows, combined so that they are orthonormal on the data."""

    def __init__(self, trend: Trend, scales: Scales) -> None:
        self.trend, self.columns = trend, scales.numeric(trend.columns, "A Trend")
        self.names = [scales.names[j] for j in self.columns]
        self.centre, self.spread = scales.centre[self.columns], scales.spread[self.columns]
        d = len(self.columns)
        degree = 0 if not d else 1 if trend.degree is None else trend.degree
        if math.comb(d + degree, d) > MOST_TERMS:
            raise InputError(f"{trend} has over {MOST_TERMS:,} terms. Pick fewer columns.")
        self.monomials = [
            term for k in range(degree + 1) for term in combinations_with_replacement(range(d), k)
        ]
        terms = self._terms(scales.x)
        sizes = np.linalg.norm(terms, axis=0)
        sizes[sizes == 0] = 1
        _, values, rotation = np.linalg.svd(np.linalg.qr(terms / sizes, mode="r"), False)
        kept = values > REDUNDANT * values[0]
        if trend.degree != 0 and len(terms) < len(sizes):
            raise InputError(f"{trend} has {len(sizes)} terms, but there are {len(terms)} rows.")
        self.mix = rotation[kept].T / values[kept] / sizes[:, None]

    def __call__(self, x: Array) -> Array:
        return self._terms(x) @ self.mix

    def _terms(self, x: Array) -> Array:
        x = x[:, self.columns]
        if self.trend.basis is None:
            z = (x - self.centre) / self.spread
            return np.column_stack([z[:, term].prod(axis=1) for term in self.monomials])
        terms = np.asarray(self.trend.basis(x), dtype=float)
        if terms.shape[:1] != (len(x),) or not np.isfinite(terms).all():
            raise InputError(
                f"A Trend's basis must give finite numbers, a row for each of the {len(x)} rows."
            )
        return np.column_stack([np.ones(len(x)), terms.reshape(len(x), -1)])

    def coefficients(self, weights: Array, level: float) -> dict[str, float]:
        """level + self(x) @ weights, as the coefficient of each term in the user's units."""
        values = self.mix @ weights
        values[0] += level
        if self.trend.basis is not None:
            names = ["intercept", *(f"basis[{i}]" for i in range(len(values) - 1))]
            return dict(zip(names, values.tolist(), strict=True))
        plain = dict.fromkeys(self.monomials, 0.0)
        for term, value in zip(self.monomials, values, strict=True):
            # Multiply out the factors (x - centre) / spread.
            powers = Counter(term)
            for kept in product(*(range(power + 1) for power in powers.values())):
                share = math.prod(
                    math.comb(power, k) * (-self.centre[j]) ** (power - k) / self.spread[j] ** power
                    for (j, power), k in zip(powers.items(), kept, strict=True)
                )
                key = tuple(j for j, k in zip(powers, kept, strict=True) for _ in range(k))
                plain[key] += float(value * share)
        return {self._name(term): value for term, value in plain.items()}

    def _name(self, term: tuple[int, ...]) -> str:
        def factor(j: int, power: int) -> str:
            name = self.names[j]
            plain = name if isinstance(name, str) else "x" if self.names == [0] else f"x{name}"
            return plain if power == 1 else f"{plain}^{power}"

        return "*".join(factor(*each) for each in Counter(term).items()) or "intercept"
