"""The kernels that come with kriglet. Formulas: Rasmussen and Williams (2006), section 4.2."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.kernels.algebra import Leaf
from kriglet.kernels.covariance import Covariance
from kriglet.kernels.pairings import Circular, Distance, Dot, Equal
from kriglet.kernels.settings import (
    Parameter,
    Scales,
    Setting,
    Settings,
    checked,
    checked_each,
    for_each_column,
)

# A likely lengthscale, in sds of its column, times the root of the number of columns: two rows
# taken at random are then about one lengthscale apart, however many columns there are.
LIKELY_LENGTHSCALE = 1.5
# The sd of a label, as if it were a number: half the gap between two labels.
LABEL_SPREAD = 0.5
# Nothing but the data says what a period is, so its default prior is wider than the others.
PERIOD_WIDTH = 3.0
# exp() of anything lower gives numbers so small that they slow all later arithmetic tenfold.
LEAST_EXPONENT = -120.0


@dataclass(frozen=True, repr=False)
class Stationary(Leaf):
    """A kernel that depends on distance alone. To write your own, subclass it with a `profile`.

    A learned `lengthscale` is one for each column, unless `isotropic`.
    """

    lengthscale: Settings = None
    isotropic: bool = False
    # Further settings, with a likely value each. `profile` takes them and returns their slopes.
    shapes: ClassVar[dict[str, float]] = {}

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(lengthscale=checked_each("lengthscale", self.lengthscale))
        self._set(**{name: checked(name, getattr(self, name)) for name in self.shapes})

    @abstractmethod
    def profile(self, r2: Array, *shapes: float) -> tuple[Array, ...]:
        """The correlation at each squared distance, in lengthscales, and its slope in `r2`.

        It must be 1 at distance zero. `r2` may be overwritten, and so may the correlation later.
        """

    def _inputs(self, scales: Scales) -> tuple[Array, Array]:
        """The columns, and which of them hold labels."""
        if self.columns is None:
            free = [j for j in range(len(scales.labels)) if j not in scales.claimed]
            columns = np.array(free or scales.claimed, dtype=int)
        else:
            columns = scales.positions(self.columns)
        return columns, scales.labels[columns]

    def _bind(self, scales: Scales, owners: Iterator[str]) -> Covariance:
        owner = next(owners)
        columns, labels = self._inputs(scales)
        _require_columns(self, columns)
        spread = np.where(labels, LABEL_SPREAD, scales.spread[columns])
        likely = LIKELY_LENGTHSCALE * math.sqrt(len(columns)) * spread
        lengthscales = for_each_column(
            "lengthscale", self.lengthscale, columns, likely, self.isotropic, owner=owner
        )
        shapes = [Parameter(n, getattr(self, n), v, owner=owner) for n, v in self.shapes.items()]
        parameters = [self._amplitude(scales, owner), *lengthscales, *shapes]
        return Distance(self._named(scales, columns), parameters, columns, labels)


def _require_columns(kernel: Leaf, columns: Array) -> None:
    if not len(columns):
        raise InputError(
            f"{type(kernel).__name__} finds no column of its kind. Pick some with columns=."
        )


def _decay(exponent: Array) -> Array:
    """exp(exponent), in place."""
    if exponent.min(initial=0) < LEAST_EXPONENT:
        np.maximum(exponent, LEAST_EXPONENT, out=exponent)
    return np.exp(exponent, out=exponent)


class RBF(Stationary):
    """exp(-r² / 2): functions that are smooth without end."""

    def profile(self, r2: Array, *shapes: float) -> tuple[Array, ...]:
        r2 *= -0.5
        value = _decay(r2)
        return value, -0.5 * value


class Matern12(Stationary):
    """exp(-r): functions that are continuous but rough, like a random walk."""

    def profile(self, r2: Array, *shapes: float) -> tuple[Array, ...]:
        r = np.sqrt(r2, out=r2)
        value = _decay(-r)
        r[r == 0] = np.inf  # the cusp has no slope, and every gap that would multiply it is zero
        return value, value / (-2 * r)


class Matern32(Stationary):
    """(1 + s) exp(-s) with s = √3 r: functions with one derivative."""

    def profile(self, r2: Array, *shapes: float) -> tuple[Array, ...]:
        r2 *= 3
        s = np.sqrt(r2, out=r2)
        decay = _decay(-s)
        s += 1
        s *= decay
        decay *= -3 / 2
        return s, decay


class Matern52(Stationary):
    """(1 + s + s² / 3) exp(-s) with s = √5 r: functions with two derivatives."""

    def profile(self, r2: Array, *shapes: float) -> tuple[Array, ...]:
        r2 *= 5
        s = np.sqrt(r2)
        decay = _decay(-s)
        s += 1
        r2 *= 1 / 3
        r2 += s
        r2 *= decay
        s *= decay
        s *= -5 / 6
        return r2, s


@dataclass(frozen=True, repr=False)
class RationalQuadratic(Stationary):
    """(1 + r² / 2α)^-α: a blend of RBFs of many lengthscales, the more so for a small `alpha`."""

    alpha: Setting = None
    shapes: ClassVar[dict[str, float]] = {"alpha": 1.0}

    def profile(self, r2: Array, *shapes: float) -> tuple[Array, ...]:
        (alpha,) = shapes
        u = r2 / (2 * alpha)
        log = np.log1p(u)
        value = _decay(-alpha * log)
        return value, value / (-2 - 2 * u), value * (u / (1 + u) - log)


class Categorical(RBF):
    """For labels: two that differ have the correlation exp(-1 / (2 lengthscale²)).

    By default it takes every column of labels, and the other kernels then leave those alone.
    """

    def claims(self, scales: Scales) -> Sequence[int]:
        return self._inputs(scales)[0].tolist()

    def _inputs(self, scales: Scales) -> tuple[Array, Array]:
        chosen = self.columns
        columns = np.flatnonzero(scales.labels) if chosen is None else scales.positions(chosen)
        return columns, np.ones(len(columns), bool)


@dataclass(frozen=True, repr=False)
class Periodic(RBF):
    """exp(-2 sin²(π gap / period) / lengthscale²). The lengthscale has no unit.

    If `centred`, its average over a period is taken out and the rest scaled up to match, so that
    the cycle has no level of its own.
    """

    period: Settings = None
    centred: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(period=checked_each("period", self.period))

    def _bind(self, scales: Scales, owners: Iterator[str]) -> Covariance:
        owner = next(owners)
        columns = scales.numeric(self.columns, "Periodic")
        _require_columns(self, columns)
        ones, spread = np.ones(len(columns)), scales.spread[columns]
        lengthscales = for_each_column(
            "lengthscale", self.lengthscale, columns, ones, self.isotropic, owner=owner
        )
        periods = for_each_column(
            "period", self.period, columns, spread, width=PERIOD_WIDTH, owner=owner
        )
        parameters = [self._amplitude(scales, owner), *lengthscales, *periods]
        return Circular(self._named(scales, columns), parameters, columns)


@dataclass(frozen=True, repr=False)
class Linear(Leaf):
    """Straight lines through zero at `origin`, whose rise over `scale` has the sd `amplitude`.

    The two are 0 and 1 when the amplitude is given, and otherwise each column's mean and sd.
    """

    origin: float | tuple[float, ...] | None = None
    scale: float | tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(scale=checked_each("scale", self.scale))
        if self.origin is not None and np.ndim(self.origin):
            self._set(origin=tuple(np.asarray(self.origin, float).tolist()))

    def standardised(self, scales: Scales) -> Self:
        columns = scales.numeric(self.columns, "Linear")
        return self._with_defaults(scales.centre[columns], scales.spread[columns])

    def _with_defaults(self, origin: object, scale: object) -> Self:
        defaults = {"origin": origin, "scale": scale}
        return replace(self, **{k: v for k, v in defaults.items() if getattr(self, k) is None})  # type: ignore[arg-type]

    def _bind(self, scales: Scales, owners: Iterator[str]) -> Covariance:
        columns = scales.numeric(self.columns, "Linear")
        _require_columns(self, columns)
        kernel = self._with_defaults(0.0, 1.0) if self.amplitude else self.standardised(scales)
        if not {np.size(kernel.origin), np.size(kernel.scale)} <= {1, len(columns)}:  # type: ignore[arg-type]
            raise InputError(f"Linear needs one origin and one scale, or {len(columns)} of each.")
        return Dot(kernel._named(scales, columns), [self._amplitude(scales, next(owners))], columns)


class Constant(Leaf):
    """One unknown level for all rows."""

    def _bind(self, scales: Scales, owners: Iterator[str]) -> Covariance:
        return Equal(self, [self._amplitude(scales, next(owners))], np.zeros(0, int))


class White(Leaf):
    """An independent value for each distinct row. Unlike noise, it is part of the function."""

    def _bind(self, scales: Scales, owners: Iterator[str]) -> Covariance:
        columns = scales.positions(self.columns or range(len(scales.labels)))
        return Equal(self, [self._amplitude(scales, next(owners))], columns)
