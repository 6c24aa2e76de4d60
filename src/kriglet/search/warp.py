"""A monotone change of scale that makes costs look more like a draw from a GP.

With the costs y put on 0 to 1, from best to worst, it is

    z = log(y + below) - log(1 - y + above).

A small `below` opens up the differences among good runs when others are vastly worse. A small
`above` does so for a plateau with a narrow well in it. With both large, z is a straight line.
"""

from typing import NamedTuple

import numpy as np

from kriglet.arrays import Array


class Warped(NamedTuple):
    z: Array
    log_jacobian: float
    """Of all the rows together: what makes likelihoods under different warps comparable."""
    z_gradient: Array
    """A row for the logarithm of each offset."""
    log_jacobian_gradient: Array


def warped(y: Array, log_offsets: Array) -> Warped:
    """`log_offsets` holds those of `below` and `above`."""
    offsets = np.exp(log_offsets)[:, None]
    inverse = 1 / (np.array([y, 1 - y]) + offsets)
    slope, shares = inverse[0] + inverse[1], inverse * offsets
    jacobian_gradient = (shares * inverse) @ (-1 / slope)
    shares[1] *= -1
    return Warped(np.log(inverse[1] / inverse[0]), np.log(slope).sum(), shares, jacobian_gradient)


def unwarped(y: Array) -> Warped:
    return Warped(y, 0.0, np.zeros((2, len(y))), np.zeros(2))
