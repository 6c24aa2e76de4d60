"""Everything that goes into choosing one point."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from kriglet.arrays import Array
from kriglet.search.acquisitions import Acquisition, Gain, log_expected_improvement
from kriglet.search.history import History
from kriglet.search.models import Models, believing
from kriglet.search.pareto import front_gain, nondominated, reference_point, thinned
from kriglet.search.region import SAME_POINT, Region
from kriglet.search.repeats import worth_repeating
from kriglet.search.scoring import Model, Score, Term

# A continuous setting this close to a tried one, as a share of its range, would repeat it.
CLOSEST = 1e-6
# The model chooses the value to beat among this many of the best runs, or of guesses.
MOST_RIVALS = 256
# Only this many of the latest runs with no result are allowed for: the cost is their number cubed.
MOST_BELIEVED = 512


@dataclass(frozen=True, eq=False)
class Turn:
    region: Region
    learned: Models
    batch: Array
    """The `x` already chosen in this call."""
    seed: int
    acquisition: Acquisition | None = None

    @property
    def history(self) -> History:
        return self.learned.history

    @property
    def number(self) -> int:
        return self.history.number + len(self.batch)

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.number])

    @property
    def models(self) -> tuple[Any, ...]:
        """One for each goal."""
        return self.learned.goals

    @cached_property
    def x(self) -> Array:
        """The runs with a result for the first goal, in order."""
        return self.history.x[np.isfinite(self.history.costs[:, 0])]

    @cached_property
    def y(self) -> Array:
        costs = self.history.costs[:, 0]
        return costs[np.isfinite(costs)]

    @cached_property
    def pending(self) -> Array:
        return np.concatenate([self.history.x[self.history.pending], self.batch])

    @cached_property
    def incumbent(self) -> Array:
        """The `x` to search around: the best so far, or any point of the front."""
        if not len(self._rivals):
            x = self._guesses
            return x[np.argmax(Score(self.learned.limit_terms())(x))]
        if len(self.models) == 1:
            return self._rivals[np.argmin(self._rival_means)]
        return self.rng.choice(self._rivals[nondominated(self._rival_means)])

    def score(
        self, models: Sequence[Model] | None = None, gain: Gain = log_expected_improvement
    ) -> Score:
        """log(gain × chance of meeting the limits × chance of not failing).

        Runs with no result, pending or failed, are believed to turn out as the model predicts.
        That moves the search on from them without inventing a value.
        """
        chances = self.learned.limit_terms(self.pending) + self.learned.failure_terms
        to_beat = self._to_beat(models)
        if not len(to_beat):
            return Score(chances)
        models = models or self.models
        believed = tuple(
            believing(model, np.concatenate([self.history.x[missing], self.batch])[-MOST_BELIEVED:])
            for model, missing in zip(models, np.isnan(self.history.costs.T), strict=True)
        )
        return Score((Term(believed, self._worth(models, gain, to_beat)), *chances))

    def _to_beat(self, models: Sequence[Model] | None) -> Array:
        """The predicted costs of the runs, finished or pending, that a new one must improve on."""
        means = self._rival_means
        if models and len(models) == 1 and len(means):
            # Another model, such as a local one, is trusted only at the best run.
            means = _means(models, self.incumbent[None])
        if not len(self.pending):
            return means
        inside = self.pending[self.region.covers(self.region.space.from_unit(self.pending))]
        return np.concatenate([means, _means(models or self.models, self._likely(inside))])

    def _worth(
        self, models: Sequence[Model], gain: Gain, to_beat: Array
    ) -> Callable[[Array, Array], Array]:
        gains = [gain] * len(models)
        if self.acquisition or len(models) > 1:
            units, spreads = np.transpose(list(map(_scale, models, self.history.costs.T)))
        if self.acquisition:
            gains = list(map(partial(self.acquisition.gain, self.number), units, spreads))
        if len(models) == 1:
            best = to_beat.min()
            return lambda means, stds: gains[0](means[0], stds[0], best)
        front = to_beat[nondominated(to_beat)]
        reference = reference_point(front, spreads, self.number)
        return front_gain(gains, thinned(front, self.rng), reference)

    @cached_property
    def options(self) -> Array | None:
        """Every `x` still open, if the region can be listed."""
        listed = self.region.listed
        return None if listed is None else np.delete(listed, self.region.positions(self._taken), 0)

    def best_new(self, x: Array, scores: Array, closest: float = CLOSEST) -> Array | None:
        """The highest-scoring point that repeats no run, or None."""
        within = np.where(self.region.free & (self.region.listed is None), closest, SAME_POINT)
        for row in np.argsort(-scores, kind="stable"):
            if not (np.abs(self._taken - x[row]) <= within).all(axis=1).any():
                return x[row]
        return None

    @cached_property
    def _taken(self) -> Array:
        again = worth_repeating(self.learned, self._contending)
        return np.concatenate([self.history.x[~again], self.batch])

    @cached_property
    def _inside(self) -> Array:
        return self.history.complete & self.region.covers(self.history.values)

    @cached_property
    def _contending(self) -> Array:
        """The runs that could be called the best."""
        return self._inside & self.learned.within_limits

    @cached_property
    def _rivals(self) -> Array:
        """The points that set the value to beat; none while no run meets the limits."""
        if not self._inside.any():
            return self._likely(self._guesses)
        x, costs = self.history.x[self._contending], self.history.costs[self._contending]
        if len(x) <= MOST_RIVALS:
            return x
        return x[nondominated(costs) if costs.shape[1] > 1 else _lowest(costs[:, 0])]

    @cached_property
    def _rival_means(self) -> Array:
        return _means(self.models, self._rivals)

    @cached_property
    def _guesses(self) -> Array:
        """Points of the region that stand in for runs, as when nothing was run at a given value."""
        x = self.region.sample_x(MOST_RIVALS, np.random.default_rng(self.seed))
        if self.region.listed is not None:
            return x
        return np.concatenate([x, self.region.settle(self.x[_lowest(self.y)])])

    def _likely(self, x: Array) -> Array:
        return x[Score(self.learned.limit_terms())(x) > np.log(0.5)]


def _lowest(costs: Array) -> Array:
    return np.argsort(costs, kind="stable")[:MOST_RIVALS]


def _means(models: Sequence[Model], x: Array) -> Array:
    if not len(x):
        return np.empty((0, len(models)))
    return np.transpose([model.predict(x)[0] for model in models])


def _scale(model: Model, costs: Array) -> tuple[float, float]:
    """One unit of a cost, and the range of those seen, on an unwarped model's scale."""
    low = np.nanmin(costs)
    width = np.nanmax(costs) - low or abs(low) or 1.0
    spread = float(np.ptp(model.warp(np.array([low, low + width]))))
    return spread / width, spread
