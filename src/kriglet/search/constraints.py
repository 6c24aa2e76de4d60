"""Constraints known beforehand, and moving points until they meet them.

One method serves mixtures, thin slabs, curves and alternatives alike: Newton's shortest step onto
the comparisons that a point breaks. For linear constraints it ends exactly, in a few steps.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kriglet.arrays import Array
from kriglet.search.expressions import ROUNDING, AllOf, Columns, Compare, Condition, names_in
from kriglet.search.parsing import parse, texts_of
from kriglet.search.space import Integer, Real, Space

# Points are put this far inside an inequality, so that a user's own arithmetic agrees with ours.
MARGIN = 1e-12
# The finite-difference step, as a share of each range.
NUDGE = 1e-6
# Keeps the step finite when two comparisons say the same thing.
DAMPING = 1e-13
# A linear constraint needs a step for each bound that it meets, and a curved one about ten.
MOST_STEPS = 24
# A step costs the cube of the comparisons that it heeds, so past this many it heeds the furthest.
MOST_PULLS = 64


@dataclass(frozen=True)
class Constraint:
    text: str
    condition: Condition

    @property
    def names(self) -> tuple[str, ...]:
        return names_in(self.condition)


def parse_constraints(texts: Iterable[str] | str | None, space: Space) -> tuple[Constraint, ...]:
    kind = "constraint"
    return tuple(Constraint(text, parse(text, space, kind)) for text in texts_of(texts, kind))


@dataclass(frozen=True)
class Rules:
    """The constraints of a space taken together. Its methods take and give rows of `values`."""

    space: Space
    constraints: tuple[Constraint, ...]

    @property
    def condition(self) -> Condition:
        return AllOf(tuple(constraint.condition for constraint in self.constraints))

    def columns(self, values: Array) -> Columns:
        return dict(zip(self.space.names, np.moveaxis(values, -1, 0), strict=True))

    def hold(self, values: Array, equal_within: float = ROUNDING) -> Array:
        with np.errstate(all="ignore"):
            met = self.condition.holds(self.columns(values), equal_within)
        return met & np.ones(len(values), bool)

    def repair(self, values: Array, movable: Array) -> tuple[Array, Array]:
        """Rows moved onto their steps and into the constraints, and which of them got there."""
        space = self.space
        tidy = _tidy(values, *space.bounds) if self.constraints else values
        settable = np.where(movable, space.nearest(tidy), values)
        met = self.hold(settable)
        if met.all():
            return settable, met
        named = names_in(self.condition)
        loose = movable & ~space.labels & np.array([name in named for name in space.names])
        rows = np.where(loose, values, settable)[~met]
        # Steps are settled a few at a time, the coarsest first, while the rest make up for them.
        stepped = np.flatnonzero(loose & np.isfinite(space.sizes))
        gaps = np.diff(space.bounds, axis=0)[0] / np.maximum(space.sizes - 1, 1)
        stepped = stepped[np.argsort(-gaps[stepped], kind="stable")]
        while True:
            rows = self._project(rows, np.flatnonzero(loose))
            if not len(stepped):
                break
            now, stepped = np.split(stepped, [max(1, len(stepped) // 2)])
            rows[:, now] = space.nearest(rows)[:, now]
            loose[now] = False
        settable[~met] = rows
        return settable, self.hold(settable)

    def _project(self, values: Array, loose: Array) -> Array:
        """Newton steps in the columns `loose`, each staying at a bound once it has met it."""
        low, high = self.space.bounds[:, loose]
        rows = np.arange(len(values) if len(loose) else 0)
        free = np.ones((len(rows), len(loose)), bool)
        for _ in range(MOST_STEPS):
            if not len(rows):
                break
            scales = self._scales(values[rows], loose) * free
            step = self._newton_step(values[rows], loose, scales)
            moved = _tidy(values[np.ix_(rows, loose)] - step * scales, low, high)
            inside = (low <= moved) & (moved <= high)
            moving = ((np.abs(step) > np.finfo(float).eps) | ~inside).any(axis=1)
            values[np.ix_(rows, loose)] = np.clip(moved, low, high)
            going = moving & ~self.hold(values[rows])
            rows, free = rows[going], (free & inside)[going]
        return values

    def _scales(self, values: Array, loose: Array) -> Array:
        """How far each value moves for a unit step in the search's coordinate."""
        parameters = self.space.parameters.values()
        log = np.array([isinstance(p, Real | Integer) and p.log for p in parameters])[loose]
        low, high = self.space.bounds[:, loose]
        scales = np.tile(high - low, (len(values), 1))
        scales[:, log] = values[:, loose[log]] * np.log(high[log] / low[log])
        return scales

    def _newton_step(self, values: Array, loose: Array, scales: Array) -> Array:
        # Nudging towards the middle keeps sqrt and log on the side where they are defined.
        inward = np.where(values[:, loose] < self.space.bounds[:, loose].mean(axis=0), 1.0, -1.0)
        nudged = np.tile(values, (len(loose) + 1, 1, 1))
        nudged[np.arange(1, len(loose) + 1), :, loose] += (NUDGE * inward * scales).T
        with np.errstate(all="ignore"):
            distance, normal = _pulls(self.condition, self.columns(nudged), nudged.shape[:2])
        distance[np.isinf(distance)] = 0
        if distance.shape[1] > MOST_PULLS:
            urgency = np.where(normal.any(axis=2), np.abs(distance), -1)
            heeded = np.argsort(-urgency, axis=1, kind="stable")[:, :MOST_PULLS]
            rows = np.arange(len(values))[:, None]
            distance, normal = distance[rows, heeded], normal[rows, heeded]
        gram = normal @ normal.mT + DAMPING * np.eye(normal.shape[1])
        return (normal.mT @ np.linalg.solve(gram, distance[..., None]))[..., 0] * inward


def _pulls(condition: Condition, nudged: Columns, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """For each row and comparison: the distance to go, and the unit normal to go along.

    Both are zero for a comparison met with room to spare. The distance is infinite for one that no
    move can mend, such as a comparison of labels.
    """
    if not isinstance(condition, Compare):
        parts = [_pulls(part, nudged, shape) for part in condition.parts]
        if not isinstance(condition, AllOf):
            nearest = np.argmin([(distance**2).sum(axis=1) for distance, _ in parts], axis=0)
            for branch, (distance, normal) in enumerate(parts):
                distance[nearest != branch] = normal[nearest != branch] = 0
        distances, normals = zip(*parts, strict=True)
        return np.concatenate(distances, axis=1), np.concatenate(normals, axis=1)

    gap, size = (np.broadcast_to(side, shape) for side in condition.gap(nudged))
    slope = (gap[1:] - gap[0]).T / NUDGE
    length = np.linalg.norm(slope, axis=1)
    margin = 0.0 if condition.relation == "==" else MARGIN * (size[0] + length)
    # A comparison that has just been met stays in play, or the next step would undo it.
    in_play = (condition.relation == "==") | (gap[0] > -2 * margin)
    usable = in_play & (length > 0) & np.isfinite(length) & (condition.relation != "!=")
    met = np.broadcast_to(condition.holds(nudged), shape)[0]
    distance = np.where(usable, (gap[0] + margin) / length, np.where(met, 0.0, np.inf))
    normal = np.where(usable[:, None], slope / length[:, None], 0.0)
    return distance[:, None], normal[:, None]


def _tidy(values: Array, low: Array, high: Array) -> Array:
    """Put what is a rounding error from a round number on it, so that `a == 0` is exact."""
    size = np.maximum(np.abs(low), np.abs(high))
    unit = 10.0 ** np.clip(6 - np.floor(np.log10(size + (size == 0))), -22, 22)
    rounded = np.rint(values * unit) / unit + 0.0
    return np.where(np.abs(rounded - values) <= 3 * ROUNDING * size, rounded, values)
