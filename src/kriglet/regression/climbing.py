"""BFGS for few parameters and a costly objective.

Unlike SciPy's, it hands its curvature on to the next stage of a fit, limits its steps, and stops
on the gain still expected. A stage on all rows then needs only a handful of evaluations.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kriglet.arrays import Array

# No coordinate moves further than this in a step, nor further than REACH from zero.
LONGEST_STEP = 1.5
REACH = 18.0
# Each retreat at least halves a step, so after these the direction itself is at fault.
MOST_RETREATS = 5
# A step must earn this share of what its slope promised (Armijo's rule).
ENOUGH = 1e-3

Objective = Callable[[Array], tuple[float, Array]]


class Summit(NamedTuple):
    u: Array
    value: float
    covariance: Array  # the inverse of the curvature


def climb(
    objective: Objective, u: Array, covariance: Array, tolerance: float, steps: int
) -> Summit:
    """Maximise from u, until less than `tolerance` is gained by a step or expected of one."""
    value, gradient = _tried(objective, u)
    gain = 0.0
    for _ in range(steps):
        step = covariance @ gradient
        if not len(u) or max(gain, gradient @ step / 2) < tolerance or not step.any():
            break
        step *= min(1, LONGEST_STEP / np.abs(step).max())
        step = (u + step).clip(-REACH, REACH) - u
        for _ in range(MOST_RETREATS):
            new_value, new_gradient = _tried(objective, u + step)
            gain, promised = new_value - value, float(gradient @ step)
            if gain >= ENOUGH * promised > 0:
                break
            if promised < tolerance / 100:  # rounding has the upper hand
                return Summit(u, value, covariance)
            if np.isfinite(gain):  # even a step too far tells of the curvature
                covariance = _updated(covariance, step, gradient - new_gradient)
            step *= np.clip(promised / (2 * (promised - gain) + 1e-300), 0.1, 0.5)
        else:
            break
        covariance = _updated(covariance, step, gradient - new_gradient)
        u, value, gradient = u + step, new_value, new_gradient
        gain /= 4
    return Summit(u, value, covariance)


def _tried(objective: Objective, u: Array) -> tuple[float, Array]:
    """A point where the algebra breaks down is just a very bad one."""
    try:
        with np.errstate(all="ignore"):
            value, gradient = objective(u)
        if np.isfinite(value) and np.isfinite(gradient).all():
            return value, gradient
    except np.linalg.LinAlgError:
        pass
    return -np.inf, np.zeros(len(u))


def _updated(covariance: Array, step: Array, change: Array) -> Array:
    """Nocedal and Wright (2006), equation 6.17."""
    curvature = step @ change
    if curvature <= 1e-8 * np.linalg.norm(step) * np.linalg.norm(change):
        return covariance + np.outer(step, step) * 2 / (step @ np.linalg.solve(covariance, step))
    left = np.eye(len(step)) - np.outer(step, change) / curvature
    return left @ covariance @ left.T + np.outer(step, step) / curvature
