"""The function that the search climbs: a sum of logarithms, each from some models' predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import special

from kriglet.arrays import Array
from kriglet.solvers.linalg import gaussian_draws

# Models work near unit scale, where a smaller variance than this is rounding error.
LEAST_VARIANCE = 1e-24
# The step, in sds, of the differences that give a term's slope in its mean and sd.
NUDGE = 1e-6
# Predicting at this many points at a time bounds the memory that a long list of candidates takes.
POINTS_AT_ONCE = 4096


class Model(Protocol):
    """What scoring needs of a model of one cost. It predicts on a scale of its own."""

    def warp(self, values: Array) -> Array:
        """Costs on the model's scale."""

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Mean and variance."""

    def covariance(self, x: Array) -> Array: ...

    def believing(self, x: Array) -> "Model":
        """The model after finding its own mean at `x`: the same mean, and less doubt."""


@dataclass(frozen=True)
class Term:
    models: tuple[Any, ...]
    function: Callable[[Array, Array], Array]
    """Takes means and sds, with a row for each model and a column for each point."""

    def __call__(self, x: Array) -> Array:
        means, variances = zip(*[model.predict(x) for model in self.models], strict=True)
        return self.function(np.array(means), np.sqrt(np.maximum(variances, LEAST_VARIANCE)))

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        predictions = [model.predict_with_gradient(x) for model in self.models]
        mean, variance, mean_slope, variance_slope = map(np.array, zip(*predictions, strict=True))
        std = np.sqrt(np.maximum(variance, LEAST_VARIANCE))
        # One call of the function takes the point itself, then each mean and each sd nudged.
        m, moments = len(mean), np.concatenate([mean, std])
        steps = np.concatenate([NUDGE * (std + NUDGE * np.abs(mean)), NUDGE * std])
        nudged = moments[:, None] + np.eye(2 * m, 2 * m + 1, 1)[..., None] * steps[:, None]
        values = self.function(*nudged.reshape(2, m, -1)).reshape(2 * m + 1, -1)
        slopes = np.concatenate([mean_slope, variance_slope / (2 * std[..., None])])
        return values[0], np.einsum("mn,mnd->nd", (values[1:] - values[0]) / steps, slopes)


@dataclass(frozen=True)
class Score:
    terms: tuple[Term, ...]

    def __call__(self, x: Array) -> Array:
        total = np.zeros(len(x))
        for start in range(0, len(x), POINTS_AT_ONCE):
            some = slice(start, start + POINTS_AT_ONCE)
            for term in self.terms:
                total[some] += term(x[some])
        return total

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        total, gradient = np.zeros(len(x)), np.zeros(x.shape)
        for term in self.terms:
            value, slope = term.with_gradient(x)
            total += value
            gradient += slope
        return total, gradient

    def drawn(self, x: Array, rng: np.random.Generator) -> Array:
        """The score if one joint draw from each model of the first term were the truth."""
        first, *chances = self.terms
        draws = np.array([_draw(model, x, rng) for model in first.models])
        certain = np.full(draws.shape, np.sqrt(LEAST_VARIANCE))
        return first.function(draws, certain) + Score(tuple(chances))(x)


def _draw(model: Model, x: Array, rng: np.random.Generator) -> Array:
    return model.predict(x)[0] + gaussian_draws(model.covariance(x), 1, rng)[0]


def chance_between(model: Model, low: float, high: float, noise: float) -> Term:
    """The log chance that a measurement falls between two values, either perhaps infinite.

    `noise` is the measurement's variance, on the model's scale.
    """
    low, high = (model.warp(np.array([v]))[0] if np.isfinite(v) else v for v in (low, high))

    def function(means: Array, stds: Array) -> Array:
        spread = np.sqrt(stds[0] ** 2 + noise)
        a, b = (low - means[0]) / spread, (high - means[0]) / spread
        # Φ(b) − Φ(a) keeps its digits only in the lower tail, so mirror it there.
        inner, outer = special.log_ndtr(np.minimum(b, -a)), special.log_ndtr(np.minimum(a, -b))
        return inner + np.log(np.maximum(-np.expm1(outer - inner), np.finfo(float).tiny))

    return Term((model,), function)
