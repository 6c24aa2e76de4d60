"""What linear programming can say of a region, from the linear constraints among its rules.

Newton's method can miss a very tight region, and cannot prove that there is none. This can do both.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, OptimizeResult, milp

from kriglet.arrays import Array
from kriglet.search import expressions as tree
from kriglet.search.constraints import Rules

# Enough to span the region roughly; random steps from them do the rest.
CORNERS = 12
# A limit on work, not on time, so that the answer never depends on the machine.
SOLVER_OPTIONS = {"node_limit": 2_000, "mip_rel_gap": 1.0}
INFEASIBLE = 2
# Ten times the solver's own tolerance, as a share of a range.
SOLVER_SLACK = 1e-6


@dataclass(frozen=True, eq=False)
class Polytope:
    """Its unknowns count `units` (a step, or else the whole range) up from the lower bounds."""

    low: Array
    units: Array
    most: Array
    stepped: Array
    rows: LinearConstraint

    @classmethod
    def of(cls, rules: Rules, low: Array, high: Array) -> "Polytope":
        steps = np.array([getattr(p, "step", None) or 0.0 for p in rules.space.parameters.values()])
        units = np.where(steps > 0, steps, np.where(high > low, high - low, 1.0))
        probes = rules.columns(low + np.vstack([0 * units, np.diag(units)]))
        rows, equal = [np.zeros(len(low) + 1)], [False]
        for part in tree.conjuncts(rules.condition):
            if isinstance(part, tree.Compare) and _is_linear(tree.Sum((part.left, part.right))):
                with np.errstate(all="ignore"):
                    gaps = part.gap(probes)[0] + rows[0]
                if part.relation != "!=" and np.isfinite(gaps).all():
                    rows.append(gaps / (np.ptp(gaps) or 1.0))
                    equal.append(part.relation == "==")
        at_low, at_units = np.split(np.array(rows), [1], axis=1)
        room = -at_low[:, 0]
        linear = LinearConstraint(at_units - at_low, np.where(equal, room, -np.inf), room)
        most = (high - low) / units
        return cls(low, units, np.where(steps > 0, np.floor(most + 1e-9), most), steps > 0, linear)

    def corners(self, rng: np.random.Generator) -> Array | None:
        """Some rows of `values` in it, on their steps; None if there can be no such row."""
        found: list[Array] = []
        for direction in rng.standard_normal((CORNERS, len(self.low))) / np.maximum(self.most, 1):
            result = self._lowest(direction, self.stepped)
            if result.status == INFEASIBLE and not found:
                return None
            if result.x is None:
                break
            found.append(self.low + self.units * result.x)
        return np.reshape(found, (-1, len(self.low)))

    def extent(self, column: int) -> tuple[float, float]:
        """Two values between which a column must lie."""
        axis = np.eye(len(self.low))[column]
        down, up = self._lowest(axis, None), self._lowest(-axis, None)
        least = down.fun if down.success else 0
        most = -up.fun if up.success else self.most[column]
        low, unit = self.low[column], self.units[column]
        return low + unit * (least - SOLVER_SLACK), low + unit * (most + SOLVER_SLACK)

    def _lowest(self, direction: Array, whole: Array | None) -> OptimizeResult:
        bounds, options = Bounds(0, self.most), dict(SOLVER_OPTIONS)
        return milp(
            direction, integrality=whole, bounds=bounds, constraints=self.rows, options=options
        )


def _is_linear(quantity: tree.Quantity) -> bool:
    match quantity:
        case tree.Sum(terms) | tree.Apply(np.negative | np.positive, terms):
            return all(map(_is_linear, terms))
        case tree.Apply(np.multiply | np.divide, (factor, tree.Constant())):
            return _is_linear(factor)
        case tree.Apply(np.multiply, (tree.Constant(), factor)):
            return _is_linear(factor)
    return isinstance(quantity, tree.Constant | tree.Variable)
