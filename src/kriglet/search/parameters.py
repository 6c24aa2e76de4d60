"""The four kinds of parameter.

Each maps its values to the search's coordinate and back: 0 to 1 across the range for a number, and
the position in the list for a label.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real as Number
from typing import Any, TypeAlias

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError, listing

# Past this, floating point no longer holds every whole number.
LARGEST_INTEGER = 2**53
# An earlier run at or below zero has no logarithm: it is placed at this share of the lower bound.
LOG_FLOOR = 1e-6


def is_number(value: object) -> bool:
    return isinstance(value, float | int | Number) and not isinstance(value, bool)


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that it stands for."""
    return value.item() if isinstance(value, np.generic) else value


def finite(value: Any, what: str) -> float:
    # The comparison refuses NaN, and integers too large to convert.
    if not (is_number(value) and abs(plain(value)) < 1e300):
        raise InputError(f"{what} must be a finite number, not {plain(value)!r}.")
    return float(value)


class _Range:
    """What `Real` and `Integer` share: two bounds, a scale, and perhaps a grid."""

    low: float
    high: float
    log: bool
    step: float | None

    def _check_bounds(self) -> None:
        object.__setattr__(self, "log", plain(self.log))
        if finite(self.low, "A lower bound") >= finite(self.high, "An upper bound"):
            raise InputError(
                f"The lower bound {self.low!r} must be below the upper bound {self.high!r}. "
                "Write the lower first, or a list of one value to hold a parameter still."
            )
        if not isinstance(self.log, bool):
            raise InputError(f"log is True or False, not {self.log!r}. For a step, write step=.")
        if self.log and not self.low > max(self.high / 1e300, 0):
            raise InputError(f"A log range must start above 0, not at {self.low!r}.")

    @cached_property
    def size(self) -> float:
        """How many values there are."""
        if self.step is None:
            return math.inf
        low, high, step = (Decimal(repr(v)) for v in (self.low, self.high, self.step))
        # The allowance keeps the top of a range whose step, like 1/3, has no exact form.
        return int((high - low) / step + Decimal("1e-9")) + 1

    @cached_property
    def _decimals(self) -> int:
        return max(-int(Decimal(repr(v)).as_tuple().exponent) for v in (self.low, self.step))

    def nth(self, positions: Array) -> Array:
        values = self.low + positions * (self.step or 0.0)
        # Rounding turns 0.30000000000000004 into the 0.3 that was meant.
        return np.clip(values.round(min(self._decimals, 300)) + 0.0, self.low, self.high)

    def nearest(self, values: Array) -> Array:
        if self.step is None:
            return np.clip(values, self.low, self.high)
        return self.nth(np.clip(np.rint((values - self.low) / self.step), 0, self.size - 1.0))

    def to_unit(self, values: Array) -> Array:
        if self.log:
            ratio = np.where(values > 0, values / self.low, LOG_FLOOR)
            return np.log(ratio) / math.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low)

    def from_unit(self, x: Array) -> Array:
        if self.log:
            return np.where(x == 1, self.high, self.low * (self.high / self.low) ** x)
        return self.low * (1 - x) + self.high * x


@dataclass(frozen=True)
class Real(_Range):
    """Any number from `low` to `high`, or with `step` only `low`, `low + step` and so on.

    With `log`, the search treats each factor of ten alike.
    """

    low: float
    high: float
    log: bool = False
    step: float | None = None

    def __post_init__(self) -> None:
        self._check_bounds()
        object.__setattr__(self, "low", float(self.low))
        object.__setattr__(self, "high", float(self.high))
        if self.step is not None:
            object.__setattr__(self, "step", finite(self.step, "A step"))
            if not (self.high - self.low) / LARGEST_INTEGER < self.step or self.size < 2:
                raise InputError(
                    f"The step {self.step!r} does not fit {self.low!r} to {self.high!r}. "
                    "Give one above 0 and no larger than the range."
                )

    def native(self, value: float) -> float:
        return value


@dataclass(frozen=True)
class Integer(_Range):
    """A whole number from `low` to `high`, both included."""

    low: int
    high: int
    log: bool = False
    step: int = 1

    def __post_init__(self) -> None:
        self._check_bounds()
        for field in ("low", "high", "step"):
            value = getattr(self, field)
            if finite(value, "A step") % 1 or abs(value) > LARGEST_INTEGER:
                raise InputError(
                    f"Integer takes whole numbers up to 2**53, not {value!r}. Use Real for others."
                )
            object.__setattr__(self, field, int(value))
        if not 0 < self.step <= self.high - self.low:
            raise InputError(f"The step must be from 1 to {self.high - self.low}, not {self.step}.")

    def native(self, value: float) -> float:
        return int(value) if value.is_integer() else value


def _distinct(values: Iterable[Any], kind: str) -> tuple[Any, ...]:
    # A set is refused because its order, and so the search, would change from run to run.
    if isinstance(values, str | bytes | set | frozenset) or not isinstance(values, Iterable):
        raise InputError(f"{kind} takes a list of values, not {values!r}.")
    values = tuple(map(plain, values))
    if not values:
        raise InputError(f"{kind} needs at least one value.")
    seen = set()
    for value in values:
        if not is_label(value):
            raise InputError(f"{kind} cannot hold {value!r}. Use text, numbers, or None.")
        if value in seen:
            raise InputError(f"{value!r} is listed twice in {listing(values)}. Remove one.")
        seen.add(value)
    return values


def is_label(value: object) -> bool:
    try:
        hash(value)
        return bool(value == value)
    except TypeError:
        return False


@dataclass(frozen=True)
class Levels:
    """Ordered numbers. The search takes neighbours in the list to be equally far apart."""

    values: Sequence[float]

    def __post_init__(self) -> None:
        values = _distinct(self.values, "Levels")
        for value in values:
            finite(value, "Each of the Levels (use Choice for labels)")
        object.__setattr__(self, "values", tuple(sorted(values)))

    @property
    def low(self) -> float:
        return self.values[0]

    @property
    def high(self) -> float:
        return self.values[-1]

    @property
    def size(self) -> float:
        return len(self.values)

    @cached_property
    def _numbers(self) -> Array:
        return np.array(self.values, float)

    def nth(self, positions: Array) -> Array:
        return self._numbers[positions.astype(int)]

    def nearest(self, values: Array) -> Array:
        return self.nth(np.rint(np.interp(values, self._numbers, np.arange(self.size))))

    def to_unit(self, values: Array) -> Array:
        inside = np.interp(values, self._numbers, np.linspace(0, 1, len(self.values)))
        beyond = values - np.clip(values, self.low, self.high)
        return inside + beyond / (self.high - self.low or abs(self.low) or 1.0)

    def from_unit(self, x: Array) -> Array:
        return np.interp(x, np.linspace(0, 1, len(self.values)), self._numbers)

    def native(self, value: float) -> float:
        return self.values[self.values.index(value)] if value in self.values else value


@dataclass(frozen=True)
class Choice:
    """Labels, in no order."""

    values: Sequence[Hashable]

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", _distinct(self.values, "Choice"))

    @property
    def low(self) -> float:
        return 0

    @property
    def high(self) -> float:
        return len(self.values) - 1

    @property
    def size(self) -> float:
        return len(self.values)

    def nth(self, positions: Array) -> Array:
        return positions

    def nearest(self, codes: Array) -> Array:
        return np.clip(np.rint(codes), 0, self.high)

    def to_unit(self, codes: Array) -> Array:
        return codes

    def from_unit(self, x: Array) -> Array:
        return x

    def native(self, code: float) -> Hashable:
        return self.values[int(code)]


Parameter: TypeAlias = Real | Integer | Levels | Choice
