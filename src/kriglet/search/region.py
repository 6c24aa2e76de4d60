"""Where a suggestion may lie: a space or a list of rows, cut by constraints and given values."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError, listing, unknown
from kriglet.search.candidates import candidate_rows
from kriglet.search.constraints import Constraint, Rules, parse_constraints
from kriglet.search.linear import Polytope
from kriglet.search.space import Choice, Integer, Params, Real, Space

# A finite region is searched row by row if it has this few. Scoring them takes some milliseconds.
MOST_LISTED = 5_000
# A finite box is written out, to see how many rows its constraints leave, up to this many cells.
MOST_CELLS = 1_000_000
# Where this share of the box is feasible, drawing from the box and discarding is cheap, and even.
ROOMY = 1 / 16
# The feasible points kept for a tighter region, and the rounds in which they spread through it.
POOL, SPREADING_ROUNDS = 256, 6
# A parameter that constraints hold to less of its range than this would mislead the model's priors.
NARROW = 1 / 3
# Plain draws are the last resort, for rules over labels, which no repair can follow.
LAST_DRAWS = 50_000
# A recorded mixture, rounded by whoever wrote it down, still counts as meeting its total. This is
# a share of both sides together, and lets 33, 33 and 33 make 100.
RECORDED_WITHIN = 6e-3
# Two points this close in every coordinate of `x` are one point.
SAME_POINT = 1e-9


@dataclass(frozen=True, eq=False)
class Region:
    space: Space
    constraints: tuple[Constraint, ...] = ()
    candidates: Array | None = None
    """The `values` to choose from, if the user gave a list."""
    fixed: Mapping[int, float] = field(default_factory=dict)
    """The `values` given, by column."""

    @classmethod
    def of(
        cls,
        space: Mapping[str, Any] | Space | None,
        constraints: Iterable[str] | None = (),
        candidates: Any = None,
    ) -> "Region":
        rows = None
        if candidates is None:
            space = Space.of({} if space is None else space)
        else:
            space, rows = candidate_rows(candidates, None if space is None else Space.of(space))
        return cls(space, parse_constraints(constraints, space), rows)._possible()

    def given(self, given: Mapping[str, Any] | None) -> "Region":
        """The part where these parameters have these values. A number may be out of bounds."""
        fixed = dict(self.fixed)
        for name, value in self.space.check({} if given is None else given, partial=True).items():
            parameter = self.space.parameters[name]
            if isinstance(parameter, Choice):
                if value not in parameter.values:
                    raise unknown(f"{name!r} label", value, parameter.values)
                value = parameter.values.index(value)
            fixed[self.space.names.index(name)] = float(value)
        return self if fixed == self.fixed else replace(self, fixed=fixed)._possible()

    def contains(self, rows: Sequence[Mapping[str, Any]]) -> Array:
        """Which runs lie within the bounds, labels, constraints and given values."""
        return self.covers(self.space.encode(rows))

    def sample(self, n: int, seed: int) -> list[Params]:
        """Up to `n` random feasible settings."""
        return self.space.decode(self.values(self.sample_x(n, np.random.default_rng(seed))))

    @cached_property
    def movable(self) -> Array:
        """The columns that the search chooses."""
        return np.array([j not in self.fixed for j in range(len(self.space.names))])

    @cached_property
    def free(self) -> Array:
        """The columns that it can move by any amount."""
        return self.movable & np.isinf(self.space.sizes)

    @cached_property
    def listed(self) -> Array | None:
        """Every `x` of the region, if it is a list or is finite and small."""
        return None if self._rows is None else self.space.to_unit(self._rows)

    @cached_property
    def zoomed(self) -> "Region":
        """The same points in a space cut down to fit them, so that `x` again spans about 0 to 1."""
        if self.listed is not None or self._share >= ROOMY:
            return self
        parameters = dict(self.space.parameters)
        for j in np.flatnonzero(self.movable & (np.ptp(self._pool, axis=0) < NARROW)).tolist():
            p = parameters[name := self.space.names[j]]
            if isinstance(p, Real | Integer) and np.ptp(self._pool[:, j]) > SAME_POINT:
                step = p.step or 0
                low, high = p.nearest(np.add(self._polytope.extent(j), [-step, step])).tolist()
                parameters[name] = replace(p, low=low, high=high)
        space = Space(parameters)
        return self if space == self.space else replace(self, space=space)

    def positions(self, x: Array) -> Array:
        """Where these points are in `listed`, leaving out those that are not."""
        found = map(self._positions.get, _keys(x))
        return np.array([position for position in found if position is not None], int)

    def covers(self, values: Array) -> Array:
        return self._in_box(values) & self._rules.hold(values, RECORDED_WITHIN)

    def values(self, x: Array) -> Array:
        """The exact settings for these points, without any that cannot be made feasible."""
        if self._rows is not None:
            return self._rows[self.positions(x)]
        values, met = self._repaired(x)
        return values[met]

    def settle(self, x: Array) -> Array:
        """Any points, moved onto bounds, steps, given values and constraints, or left out."""
        if self._is_plain:
            return np.clip(x, 0, 1)
        values, met = self._repaired(x)
        return self.space.to_unit(values[met])

    def sample_x(self, n: int, rng: np.random.Generator) -> Array:
        """Up to `n` random points of the region: most of that number, and at least one."""
        if self.listed is not None:
            return self.listed[rng.choice(len(self.listed), min(n, len(self.listed)), False)]
        if self._is_plain:
            return rng.random((n, len(self.movable)))
        if self._share >= ROOMY:
            values = self._draw(math.ceil(n / self._share), rng)
            values = values[self._rules.hold(values)][:n]
            if len(values):
                return self.space.to_unit(values)
        # The pool lies mostly on faces and corners, and blends of its points fill the inside.
        pool = self._pool
        partners = pool[rng.integers(len(pool), size=(n, min(len(self.movable), 8) + 1))]
        weights = rng.exponential(size=partners.shape[:2]) ** rng.uniform(1, 3, (n, 1))
        blends = np.einsum("nk,nkd->nd", weights / weights.sum(axis=1, keepdims=True), partners)
        x = np.where(self.space.labels, partners[:, 0], blends)
        x[: n // 4] = self._jittered(partners[: n // 4, 0], pool.std(axis=0), rng)
        values, met = self._repaired(x)
        return np.where(met[:, None], self.space.to_unit(values), partners[:, 0])

    @cached_property
    def _rules(self) -> Rules:
        return Rules(self.space, self.constraints)

    @cached_property
    def _polytope(self) -> Polytope:
        return Polytope.of(self._rules, *self._pinned(self.space.bounds.copy()))

    @cached_property
    def _is_plain(self) -> bool:
        return bool(self.free.all()) and not self.constraints

    def _pinned(self, values: Array) -> Array:
        values[:, list(self.fixed)] = list(self.fixed.values())
        return values

    def _in_box(self, values: Array) -> Array:
        low, high = self._pinned(self.space.bounds.copy())
        slack = SAME_POINT * np.diff(self.space.bounds, axis=0)
        return ((low - slack <= values) & (values <= high + slack)).all(axis=1)

    def _repaired(self, x: Array) -> tuple[Array, Array]:
        near = np.where(self.space.labels, x, np.clip(x, -1, 2))
        return self._rules.repair(self._pinned(self.space.from_unit(near)), self.movable)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        """`values` spread evenly over the box."""
        values = rng.random((n, len(self.movable)))
        for column, p in zip(values.T, self.space.parameters.values(), strict=True):
            if math.isinf(p.size) or getattr(p, "log", False):
                column[:] = p.nearest(p.from_unit(column))
            else:
                column[:] = p.nth(np.floor(column * p.size))
        return self._pinned(values)

    @cached_property
    def _rows(self) -> Array | None:
        if self.candidates is not None:
            rows = self.candidates[self._in_box(self.candidates)]
            return rows[self._rules.hold(rows)]
        sizes = np.where(self.movable, self.space.sizes, 1).tolist()
        count = math.prod(sizes)
        if count > max(MOST_LISTED, MOST_CELLS // len(sizes) if self.constraints else 0):
            return None
        rows, index = np.empty((int(count), len(sizes))), np.arange(count)
        for j, parameter in enumerate(self.space.parameters.values()):
            index, position = np.divmod(index, sizes[j])
            rows[:, j] = self.fixed[j] if j in self.fixed else parameter.nth(position)
        rows = rows[self._rules.hold(rows)]
        return rows if len(rows) <= MOST_LISTED else None

    @cached_property
    def _positions(self) -> dict[bytes, int]:
        assert self.listed is not None
        return {key: position for position, key in enumerate(_keys(self.listed))}

    @cached_property
    def _share(self) -> float:
        """The share of the box that is feasible."""
        if not self.constraints:
            return 1.0
        return float(self._rules.hold(self._draw(4 * POOL, np.random.default_rng(0))).mean())

    @cached_property
    def _witnesses(self) -> Array:
        """Some feasible `values`; none if the constraints cannot be met."""
        if self._rows is not None:
            return self._rows
        rng = np.random.default_rng(0)
        values, met = self._rules.repair(self._draw(POOL, rng), self.movable)
        if met.mean() >= ROOMY:
            return values[met]
        extremes = self._polytope.corners(rng)
        if extremes is None:
            return values[met]
        # Starts from beyond the box end on its faces, where rules such as "at most two" are met.
        starts = self.space.to_unit(self._draw(2 * POOL, rng))
        starts += (
            ~self.space.labels * rng.exponential(size=(2 * POOL, 1)) * rng.normal(size=starts.shape)
        )
        more, mended = self._repaired(np.concatenate([self.space.to_unit(extremes), starts]))
        draws = self._draw(0 if mended.any() else LAST_DRAWS, rng)
        return np.concatenate([values[met], more[mended], draws[self._rules.hold(draws)]])

    @cached_property
    def _pool(self) -> Array:
        """Feasible `x` all over the region. Its seed is fixed: it depends on the region alone."""
        rng = np.random.default_rng(0)
        pool = np.resize(self.space.to_unit(self._witnesses), (POOL, len(self.movable)))
        for _ in range(SPREADING_ROUNDS):
            values, met = self._repaired(self._jittered(pool, pool.std(axis=0), rng))
            pool[met] = self.space.to_unit(values[met])
        return pool

    def _jittered(self, x: Array, spread: Array, rng: np.random.Generator) -> Array:
        # Steps of every size let a pool that starts at one point find the region's width.
        reach = spread * rng.random((len(x), 1)) + 10 ** rng.uniform(-7, 0, (len(x), 1))
        moved = x + reach * rng.standard_normal(x.shape)
        labels = self.space.labels
        redrawn = rng.integers(self.space.sizes[labels].astype(int), size=x[:, labels].shape)
        change = rng.random(redrawn.shape) * (labels.sum() + 1) < 1
        moved[:, labels] = np.where(change, redrawn, x[:, labels])
        return moved

    def _possible(self) -> "Region":
        """This region, or an error that names the fewest constraints that leave it empty."""
        if (not self.constraints and self.candidates is None) or len(self._witnesses):
            return self
        needed = self.constraints
        for constraint in self.constraints:
            rest = tuple(other for other in needed if other is not constraint)
            if not len(replace(self, constraints=rest)._witnesses):
                needed = rest
        names, parameters = self.space.names, list(self.space.parameters.values())
        given = ", ".join(
            f"{names[j]} = {parameters[j].native(v)!r}" for j, v in self.fixed.items()
        )
        texts = listing([constraint.text for constraint in needed])
        raise InputError(
            ("No setting was found that" if self.candidates is None else "No candidate")
            + " lies within the bounds"
            + (f", has {given}" if given else "")
            + (f" and meets {texts}" if needed else "")
            + (" together" if needed[1:] else "")
            + ". Loosen one of these."
        )


def _keys(x: Array) -> list[bytes]:
    cells = np.ascontiguousarray(np.rint(x / SAME_POINT) + 0.0)
    return cells.view(f"V{8 * x.shape[1]}").ravel().tolist()
