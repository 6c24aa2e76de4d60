"""What a point is worth trying, from the model's prediction there and the value to beat.

For the search, each acquisition gives a `Gain`: the logarithm of a worth that is never negative
and grows with the value to beat. That one form combines with limits, failures and several goals.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import special

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.search.parameters import finite

Setting: TypeAlias = float | Callable[[int], float]
Gain: TypeAlias = Callable[[Array, Array, Any], Array]
"""Takes the mean and sd of a cost, and the cost to beat."""

# Past this many sds, the exact form of log EI cancels away and its series is exact enough.
FAR_TAIL = 1e3
# A bound's gain is rounded off over this share of the results' range, to keep a slope below zero.
SOFTNESS = 1e-3


def log_expected_improvement(mean: Array, std: Array, best: Any) -> Array:
    """log E[max(0, best - f)], in three regimes (Ament et al. 2023, equation 9)."""
    z = (best - mean) / std
    near, far = np.maximum(z, -1.0), np.maximum(-z, 1.0)
    direct = np.exp(-0.5 * near**2) / math.sqrt(2 * math.pi) + near * special.ndtr(near)
    mills = math.sqrt(math.pi / 2) * special.erfcx(far / math.sqrt(2))
    tail = np.where(far < FAR_TAIL, 1 - far * mills, (1 - 3 / far**2) / far**2)
    log_tail = np.log(tail) - 0.5 * far**2 - 0.5 * math.log(2 * math.pi)
    return np.log(std) + np.where(z > -1, np.log(direct), log_tail)


@dataclass(frozen=True)
class ExpectedImprovement:
    """The average gain over the best. `trade_off`, in the result's units, favours exploring."""

    trade_off: Setting = 0.0

    def __post_init__(self) -> None:
        _check(self.trade_off, "trade_off")

    def __call__(
        self, prediction: Any, best: float, minimize: bool = False, trial: int = 0
    ) -> Array:
        """The score of a Prediction, or of draws shaped (draws, points). Larger is better."""
        lead, std = _lead(prediction, best, minimize)
        lead = lead - _at(self.trade_off, "trade_off", trial)
        if std is None:
            return np.maximum(lead, 0).mean(axis=0)
        return np.exp(log_expected_improvement(-lead, _floored(std, lead), 0.0))

    def gain(self, trial: int, unit: float, spread: float) -> Gain:
        """`unit` is one unit of the result on the model's scale, and `spread` is their range."""
        margin = unit * _at(self.trade_off, "trade_off", trial)
        return lambda mean, std, best: log_expected_improvement(mean, std, best - margin)


@dataclass(frozen=True)
class ProbabilityOfImprovement:
    """The chance of beating the best by more than `trade_off`, in the result's units."""

    trade_off: Setting = 0.0

    def __post_init__(self) -> None:
        _check(self.trade_off, "trade_off")

    def __call__(
        self, prediction: Any, best: float, minimize: bool = False, trial: int = 0
    ) -> Array:
        """The score of a Prediction, or of draws shaped (draws, points). Larger is better."""
        lead, std = _lead(prediction, best, minimize)
        lead = lead - _at(self.trade_off, "trade_off", trial)
        if std is None:
            return (lead > 0).mean(axis=0)
        return np.where(std > 0, special.ndtr(lead / _floored(std, lead)), lead > 0)

    def gain(self, trial: int, unit: float, spread: float) -> Gain:
        margin = unit * _at(self.trade_off, "trade_off", trial)
        return lambda mean, std, best: special.log_ndtr((best - margin - mean) / std)


@dataclass(frozen=True)
class ConfidenceBound:
    """The mean, made more hopeful by `kappa` standard deviations."""

    kappa: Setting = 2.0

    def __post_init__(self) -> None:
        _check(self.kappa, "kappa")

    def __call__(
        self, prediction: Any, best: float | None = None, minimize: bool = False, trial: int = 0
    ) -> Array:
        """The upper bound, or minus the lower one when minimising. `best` plays no part."""
        lead, std = _lead(prediction, 0.0, minimize)
        if std is None:
            lead, std = lead.mean(axis=0), lead.std(axis=0)
        return lead + _at(self.kappa, "kappa", trial) * std

    def gain(self, trial: int, unit: float, spread: float) -> Gain:
        kappa = _at(self.kappa, "kappa", trial)
        # exp(arcsinh(z)) = z + √(z² + 1), a smooth 2·max(0, z).
        return lambda mean, std, best: np.arcsinh((best - mean + kappa * std) / (SOFTNESS * spread))


@dataclass(frozen=True)
class Thompson:
    """The best point of one random draw from the model."""

    def gain(self, trial: int, unit: float, spread: float) -> Gain:
        return ConfidenceBound(kappa=0).gain(trial, unit, spread)


Acquisition: TypeAlias = ExpectedImprovement | ProbabilityOfImprovement | ConfidenceBound | Thompson


def _check(setting: Setting, name: str) -> None:
    if not callable(setting):
        finite(setting, f"{name}, unless it is a function of the trial number,")


def _at(setting: Setting, name: str, trial: int) -> float:
    return finite(setting(trial) if callable(setting) else setting, f"{name} for trial {trial}")


def _floored(std: Array, lead: Array) -> Array:
    return np.maximum(std, 1e-50 * np.abs(lead) + 1e-300)


def _lead(prediction: Any, best: float, minimize: bool) -> tuple[Array, Array | None]:
    """How far the mean is ahead of `best`, with its sd; or how far each draw is, with None."""
    sign, best = -1.0 if minimize else 1.0, finite(best, "The best value")
    # Arrays and frames have a `std` too, but theirs is a method.
    if not callable(getattr(prediction, "std", callable)):
        return sign * (np.asarray(prediction.mean) - best), np.asarray(prediction.std)
    try:
        draws = np.asarray(prediction, float)
    except (TypeError, ValueError):
        draws = np.empty(0)
    if not (draws.ndim and len(draws) and np.isfinite(draws).all()):
        raise InputError("Give a Prediction, or an array of finite draws shaped (draws, points).")
    return sign * (draws - best), None
