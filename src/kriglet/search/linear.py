"""Corners of the linear constraints, by integer programming.

Newton's method can miss a very tight region, and cannot prove that there is none. This can do both.
"""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from kriglet.arrays import Array
from kriglet.search import expressions as tree
from kriglet.search.constraints import Rules

# Enough to span the region roughly; random steps from them do the rest.
CORNERS = 12
# A limit on work, not on time, so that the answer never depends on the machine.
SOLVER_OPTIONS = {"node_limit": 2_000, "mip_rel_gap": 1.0}
INFEASIBLE = 2


def corners(rules: Rules, low: Array, high: Array, rng: np.random.Generator) -> Array | None:
    """Rows of `values` that meet the linear constraints; None if there can be no such row."""
    linear = [
        part
        for part in tree.conjuncts(rules.condition)
        if isinstance(part, tree.Compare) and part.relation != "!="
        if _is_linear(part.left) and _is_linear(part.right)
    ]
    # The unknowns count steps up from the lower bounds.
    steps = np.array([getattr(p, "step", None) or 0.0 for p in rules.space.parameters.values()])
    units = np.where(steps > 0, steps, np.diff(rules.space.bounds, axis=0)[0])
    units[units == 0] = 1
    probes = rules.columns(low + np.vstack([0 * units, np.diag(units)]))
    with np.errstate(all="ignore"):
        gaps = np.array([part.gap(probes)[0] + np.zeros(len(low) + 1) for part in linear])
    found: list[Array] = []
    if linear and np.isfinite(gaps).all():
        equal = [part.relation == "==" for part in linear]
        slopes, room = gaps[:, 1:] - gaps[:, :1], -gaps[:, 0]
        size = np.abs(slopes).max(axis=1)
        size[size == 0] = 1
        rows = LinearConstraint(
            slopes / size[:, None], np.where(equal, room / size, -np.inf), room / size
        )
        most = (high - low) / units
        bounds = Bounds(0, np.where(steps > 0, np.floor(most + 1e-9), most))
        for direction in rng.standard_normal((CORNERS, len(low))) / np.maximum(most, 1):
            result = milp(
                direction,
                constraints=rows,
                integrality=steps > 0,
                bounds=bounds,
                options=dict(SOLVER_OPTIONS),
            )
            if result.status == INFEASIBLE and not found:
                return None
            if result.x is None:
                break
            found.append(low + units * result.x)
    return np.reshape(found, (-1, len(low)))


def _is_linear(quantity: tree.Quantity) -> bool:
    match quantity:
        case tree.Sum(terms) | tree.Apply(np.negative | np.positive, terms):
            return all(map(_is_linear, terms))
        case tree.Apply(np.multiply | np.divide, (factor, tree.Constant())):
            return _is_linear(factor)
        case tree.Apply(np.multiply, (tree.Constant(), factor)):
            return _is_linear(factor)
    return isinstance(quantity, tree.Constant | tree.Variable)
