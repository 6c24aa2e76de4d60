"""A few steps of L-BFGS within bounds, for the fit of the model and the climb of a score."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import fmin_l_bfgs_b

from kriglet.arrays import Array

# Stop when a step gains less than this share of the loss, or than this much if the loss is small.
TOLERANCE = 1e-4


def minimised(
    loss: Callable[[Array], tuple[float, Array]],
    start: Array,
    bounds: tuple[Array, Array],
    unit: Array,
    evaluations: int,
) -> Array:
    """`loss` returns its gradient too. The first step is about one `unit`, shaped like `start`."""

    def in_units(flat: Array) -> tuple[float, Array]:
        value, gradient = loss(flat.reshape(unit.shape) * unit)
        return value, (gradient * unit).ravel()

    low, high = (bound / unit for bound in bounds)
    found, *_ = fmin_l_bfgs_b(
        in_units,
        (start / unit).ravel(),
        bounds=np.transpose([low.ravel(), high.ravel()]),
        maxfun=evaluations - 1,
        factr=TOLERANCE / np.finfo(float).eps,
    )
    found = found.reshape(unit.shape)
    # Scaling back could leave a point on a bound one rounding error short of it.
    return np.where(found == low, bounds[0], np.where(found == high, bounds[1], found * unit))
