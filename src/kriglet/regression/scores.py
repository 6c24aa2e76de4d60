"""How well predictions of rows that a model has not seen hold."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from kriglet.arrays import Array
from kriglet.regression.prediction import Prediction

# To count as better than the mean, a model must gain this many nats, and half a nat more for
# each input: fitting its hyperparameters to pure noise often gains a little.
CLEAR_GAIN = 3.0


@dataclass(frozen=True, repr=False)
class Scores:
    method: str
    rows: int
    rmse: float
    r2: float
    coverage: float  # of the 95% intervals for new measurements
    log_density: float  # the mean over the rows
    better_than_mean: bool

    @classmethod
    def of(cls, method: str, y: Array, rows: Array, baseline: Array, inputs: int) -> Self:
        """`rows` is from `row_scores`; `baseline` is what the mean of the other rows predicts."""
        squares, covered, log_density = rows.mean(axis=1).tolist()
        variance, plain = float(y.var()), float(((y - baseline) ** 2).mean())
        r2 = 1 - squares / variance if variance else math.nan
        gain = len(y) / 2 * math.log(plain / max(squares, 1e-30 * plain)) if plain else 0.0
        better = gain > CLEAR_GAIN + inputs / 2 and r2 > 0
        return cls(method, len(y), math.sqrt(squares), r2, covered, log_density, better)

    def __repr__(self) -> str:
        return (
            f"{self.method}: RMSE {self.rmse:.4g}, R² {self.r2:.3f}, "
            f"95% intervals cover {self.coverage:.1%} of {self.rows:,} rows"
        )


def row_scores(prediction: Prediction, y: Array) -> Array:
    """(3, n): each row's squared error, whether its 95% interval holds it, and its log density."""
    low, high = prediction.interval(0.95, observed=True)
    density = prediction.log_density(prediction.target.decode(y))
    return np.array([(prediction.mean - y) ** 2, (low <= y) & (y <= high), density])
