"""What a history teaches: a model of each goal, of each limit, and of where runs fail."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kriglet.arrays import Array
from kriglet.search.failures import success_term
from kriglet.search.history import History
from kriglet.search.scoring import Model, Score, Term, chance_between
from kriglet.search.space import Space
from kriglet.search.surrogate import Surrogate, fit_surrogate

# One result has no spread, so nothing sets the scale of a model.
FEWEST_RESULTS = 2


@dataclass(frozen=True, eq=False)
class Models:
    """Each is fitted when first needed, and serves a whole batch."""

    space: Space
    history: History
    gp: Any = None
    warp: bool = True

    @property
    def ready(self) -> bool:
        """Whether the results say anything yet. Until two of them differ, they do not."""
        history = self.history
        if history.complete.sum() < FEWEST_RESULTS:
            return False
        results = np.hstack([history.costs, history.limited])
        return bool((np.fmin.reduce(results) < np.fmax.reduce(results)).any())

    @cached_property
    def goals(self) -> tuple[Model, ...]:
        history = self.history
        columns = zip(history.costs.T, history.cost_noise.T, history.signs, strict=True)
        if self.gp is not None:
            from kriglet.search.custom import fit_custom

            return tuple(fit_custom(self.space, history.values, *c, self.gp) for c in columns)
        # A warp would bend the trade-off between goals, and its ends often lie on the edges.
        alone = len(history.signs) == 1
        warp = self.warp and alone
        return tuple(self._fit(costs, noise, warp, rising=alone) for costs, noise, _ in columns)

    @cached_property
    def limits(self) -> dict[int, Surrogate]:
        """By position, for the limits that have been measured."""
        history = self.history
        return {
            k: self._fit(column, history.limited_noise[:, k], warp=False)
            for k, column in enumerate(history.limited.T)
            if np.isfinite(column).sum() >= FEWEST_RESULTS
        }

    @property
    def within_limits(self) -> Array:
        """Which runs met every limit that has been measured."""
        met = np.ones(len(self.history.x), bool)
        for k in self.limits:
            limit, measured = self.history.limits[k], self.history.limited[:, k]
            met &= (limit.low <= measured) & (measured <= limit.high)
        return met

    def limit_terms(self, pending: Array | None = None) -> tuple[Term, ...]:
        """The log chance that a measurement meets each limit."""
        history, terms = self.history, []
        for k, model in self.limits.items():
            measured, told = history.limited[:, k], history.limited_noise[:, k]
            noise = model.noise + np.nanmean(
                (model.warp(measured + told) - model.warp(measured)) ** 2
            )
            limit = history.limits[k]
            terms.append(chance_between(believing(model, pending), limit.low, limit.high, noise))
        return tuple(terms)

    @cached_property
    def failure_terms(self) -> tuple[Term, ...]:
        """The log chance that a run succeeds, once any has failed."""
        return (success_term(self.space, self.history),) if self.history.failed.any() else ()

    def chance(self, x: Array) -> float | None:
        """That one point meets every limit. None without limits, or results for each."""
        if not self.history.limits or len(self.limits) < len(self.history.limits):
            return None
        return float(np.exp(Score(self.limit_terms())(x[None])[0]))

    def _fit(self, results: Array, noise: Array, warp: bool, rising: bool = False) -> Surrogate:
        rows = np.isfinite(results)
        return fit_surrogate(
            self.space, self.history.x[rows], results[rows], noise[rows], warp=warp, rising=rising
        )


def believing(model: Model, x: Array | None) -> Model:
    return model if x is None or not len(x) else model.believing(x)
