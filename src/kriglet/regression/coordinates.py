"""The learned parameters as unbounded, unit-free coordinates, zero at their likely values."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from kriglet.arrays import Array
from kriglet.kernels.priors import Prior
from kriglet.kernels.settings import Parameter

# Values by owner and name: one, or an array with one for each column.
Hints: TypeAlias = Mapping[tuple[str, str], Any]


class Coordinates:
    """value = low + e / (1 + e / (high - low)), with e in proportion to exp(u)."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.free = np.array([i for i, p in enumerate(parameters) if not p.fixed], dtype=int)
        self.learned = [parameters[i] for i in self.free]
        self._theta = np.array([parameter.start for parameter in parameters])
        self._priors = {
            i: p.given for i, p in enumerate(self.learned) if isinstance(p.given, Prior)
        }
        self._low = np.array([p.least for p in self.learned])
        self._room = np.full(len(self.free), np.inf)
        self._unit = np.exp(self._theta[self.free])
        # The default prior is normal in u, so all of those are handled at once.
        self.precision = np.array([0.0 if p.given else p.width**-2 for p in self.learned])
        for i, prior in self._priors.items():
            low, high = prior.support
            self._low[i], self._room[i] = low, high - low
            self._unit[i] = 1 / (1 / (self._unit[i] - low) - 1 / (high - low))

    @property
    def keys(self) -> list[Hashable]:
        """What each coordinate means, in a form that is the same in a like model."""
        seen: Counter[Hashable] = Counter()
        keys: list[Hashable] = []
        for p in self.learned:
            key = p.owner, p.name, p.column
            keys.append((key, seen[key]))
            seen[key] += 1
        return keys

    def _values(self, u: Array) -> tuple[Array, Array, Array]:
        """The values, their slopes in u, and how much of its room each has left."""
        e = self._unit * np.exp(u)
        left = 1 / (1 + e / self._room)
        return self._low + e * left, e * left**2, left

    def hinted(self, u: Array, hints: Hints) -> Array:
        """u with the hinted parameters at about those values, where they have room to be."""
        u = u.copy()
        for key, value in hints.items():
            which = np.array([(p.owner, p.name) == key for p in self.learned], dtype=bool)
            if which.any():
                low, room = self._low[which], self._room[which]
                gap = np.clip(value - low, 1e-3 * np.minimum(value, room), 0.999 * room)
                u[which] = np.log(gap / (1 - gap / room) / self._unit[which])
        return u

    def theta(self, u: Array) -> Array:
        """The logarithms of all parameters, fixed ones too."""
        theta = self._theta.copy()
        theta[self.free] = np.log(self._values(u)[0])
        return theta

    def posterior(self, u: Array, value: float, by_theta: Array) -> tuple[float, Array]:
        """A log likelihood and its gradient for theta, with the log prior of u added."""
        values, slopes, left = self._values(u)
        gradient = by_theta[self.free] * slopes / values - self.precision * u
        value -= float(self.precision @ u**2) / 2
        for i, prior in self._priors.items():
            density, slope = prior.log_density(float(values[i]))
            value += density + float(np.log(slopes[i] / self._unit[i]))
            gradient[i] += slope * slopes[i] + 2 * left[i] - 1
        return value, gradient
