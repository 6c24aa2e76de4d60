"""Priors for the positive settings of a GP: lengthscales, amplitudes, noise and the like."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from numbers import Real

import numpy as np

from kriglet.errors import InputError

# Where a prior's mode is looked for: every scale that units can bring, in steps of 5%.
LOG_GRID = np.arange(-70.0, 70.0, 0.05)


class Prior(ABC):
    """A belief about a positive number, in the user's units. Subclass it to write your own."""

    @abstractmethod
    def log_density(self, value: float) -> tuple[float, float]:
        """The log density at `value`, up to a constant, and its slope there."""

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, math.inf

    @property
    def typical(self) -> float:
        """Where a fit starts: the mode of the logarithm."""
        low, high = self.support
        values = [value for value in np.exp(LOG_GRID) if low < value < high] or [(low + high) / 2]
        with np.errstate(all="ignore"):
            heights = [self.log_density(value)[0] + math.log(value) for value in values]
        return float(values[np.nanargmax(heights)])


@dataclass(frozen=True)
class Family(Prior):
    """A prior with numeric settings, all positive but those that name a location."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            signed = field.name in ("mean", "low")
            if not (
                isinstance(value, Real) and math.isfinite(value) and (signed or float(value) > 0)
            ):
                raise InputError(
                    f"{type(self).__name__}'s {field.name} must be a "
                    f"{'finite' if signed else 'positive'} number, not {value!r}."
                )
            object.__setattr__(self, field.name, float(value))


@dataclass(frozen=True)
class Normal(Family):
    """A normal distribution, cut off at zero."""

    mean: float = 0.0
    sd: float = 1.0

    def log_density(self, value: float) -> tuple[float, float]:
        z = (value - self.mean) / self.sd
        return -z * z / 2, -z / self.sd

    @property
    def typical(self) -> float:
        return self.mean / 2 + math.hypot(self.mean / 2, self.sd)


@dataclass(frozen=True)
class HalfNormal(Family):
    """The positive half of a normal distribution centred on zero."""

    sd: float = 1.0

    def log_density(self, value: float) -> tuple[float, float]:
        z = value / self.sd
        return -z * z / 2, -z / self.sd

    @property
    def typical(self) -> float:
        return self.sd


@dataclass(frozen=True)
class LogNormal(Family):
    """The logarithm is normal with this `mean` and `sd`, so the median is exp(mean)."""

    mean: float = 0.0
    sd: float = 1.0

    def log_density(self, value: float) -> tuple[float, float]:
        log = math.log(value)
        z = (log - self.mean) / self.sd
        return -z * z / 2 - log, -(z / self.sd + 1) / value

    @property
    def typical(self) -> float:
        return math.exp(self.mean)


@dataclass(frozen=True)
class Gamma(Family):
    """Has mean shape / rate."""

    shape: float
    rate: float

    def log_density(self, value: float) -> tuple[float, float]:
        power = self.shape - 1
        return power * math.log(value) - self.rate * value, power / value - self.rate

    @property
    def typical(self) -> float:
        return self.shape / self.rate


@dataclass(frozen=True)
class InverseGamma(Family):
    """The reciprocal is Gamma(shape, rate=scale). It rules out very small values."""

    shape: float
    scale: float

    def log_density(self, value: float) -> tuple[float, float]:
        power, ratio = self.shape + 1, self.scale / value
        return -power * math.log(value) - ratio, (ratio - power) / value

    @property
    def typical(self) -> float:
        return self.scale / self.shape


@dataclass(frozen=True)
class Uniform(Family):
    """Any value from `low` to `high`."""

    low: float
    high: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.low < self.high:
            raise InputError(f"Uniform needs 0 <= low < high, not {self.low} and {self.high}.")

    def log_density(self, value: float) -> tuple[float, float]:
        return 0.0, 0.0

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def typical(self) -> float:
        return (self.low + self.high) / 2
