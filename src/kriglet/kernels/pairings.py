"""The three ways in which a kernel compares two rows: distance, dot product and equality.

Each forward pass has its reverse pass beside it. The first parameter is always the amplitude.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import i0e, i1e

from kriglet.arrays import Array
from kriglet.kernels.covariance import Block, Covariance
from kriglet.kernels.distances import squared_distances
from kriglet.kernels.settings import Parameter, numbers


class Pairing(Covariance):
    arrays = 1

    def __init__(self, kernel: Any, parameters: Sequence[Parameter], columns: Array) -> None:
        self.kernel, self.parameters, self.columns = kernel, parameters, columns
        self._take(np.array([parameter.start for parameter in parameters]))

    def _take(self, theta: Array) -> None:
        self.theta, self.variance = theta, math.exp(2 * theta[0])

    def diagonal(self, x: Array) -> Array:
        return np.full(x.shape[:-1], self.variance)

    def written(self) -> Any:
        return replace(self.kernel, **numbers(self.parameters, self.theta))

    def _scaled(self, W: Array, values: Array) -> float:
        """The gradient for the amplitude."""
        return 2 * float(W.reshape(-1) @ values.reshape(-1))


def _spread(gradient: Array, columns: Array, like: Array) -> Array:
    """A gradient for some columns as one for all."""
    whole = np.zeros(like.shape)
    whole[..., columns] = gradient
    return whole


def _column_sums(rows: Array) -> Array:
    return rows.reshape(math.prod(rows.shape[:-1]), rows.shape[-1]).sum(axis=0)


def _gathered(gradient: Array, count: int) -> Array:
    """A gradient for each column as one for `count` parameters: as many, or one that all share."""
    return gradient if len(gradient) == count else gradient.sum(keepdims=True)


class Distance(Pairing):
    """amplitude² · profile(r²), where r² sums (gap / lengthscale)² over the columns.

    The gap between two different labels is 1.
    """

    def __init__(
        self, kernel: Any, parameters: Sequence[Parameter], columns: Array, labels: Array
    ) -> None:
        self.labels = labels
        self._numbers, self._codes = columns[~labels], columns[labels]
        self._count = sum(parameter.name == "lengthscale" for parameter in parameters)
        self.arrays = 2 + len(kernel.shapes)
        super().__init__(kernel, parameters, columns)

    def _take(self, theta: Array) -> None:
        super()._take(theta)
        values = np.exp(theta[1:])
        self.lengthscale = values[: self._count].repeat(len(self.columns) // self._count)
        self.shape = values[self._count :]
        self._inverse = 1 / self.lengthscale[~self.labels]

    def block(self, a: Array, b: Array) -> Block:
        # Measuring from a row of the block keeps every digit of inputs such as timestamps.
        fa, fb = a.take(self._numbers, axis=-1), b.take(self._numbers, axis=-1)
        origin = fb[..., :1, :]
        fa, fb = (fa - origin) * self._inverse, (fb - origin) * self._inverse
        r2 = squared_distances(fa, fb)
        if len(self._codes):
            weights = self.lengthscale[self.labels] ** -2
            r2 += self._differences(a, b) @ weights
        values, slope, *shape_slopes = self.kernel.profile(r2, *self.shape)
        values *= self.variance

        def gradient(W: Array) -> Array:
            S = W * slope
            gaps = np.empty(len(self.columns))  # sum(S * gap²), for each column
            gaps[~self.labels] = _weighted_gaps(S, fa, fb)
            if len(self._codes):
                gaps[self.labels] = weights * np.tensordot(S, self._differences(a, b), S.ndim)
            result = np.empty(len(self.theta))
            result[0] = self._scaled(W, values)
            result[1 : 1 + self._count] = _gathered(gaps, self._count) * (-2 * self.variance)
            for i, shape_slope in enumerate(shape_slopes):
                result[1 + self._count + i] = (
                    self.variance * self.shape[i] * np.vdot(W, shape_slope)
                )
            return result

        def input_gradient(W: Array, side: int = 0) -> Array:
            pull = _pull(W * slope, fa, fb, side) * (self.variance * self._inverse)
            return _spread(pull, self._numbers, (a, b)[side])

        return Block(values, gradient, input_gradient)

    def _differences(self, a: Array, b: Array) -> Array:
        return a.take(self._codes, -1)[..., None, :] != b.take(self._codes, -1)[..., None, :, :]


def _pull(S: Array, fa: Array, fb: Array, side: int) -> Array:
    """The gradient of sum(S * r²) for the features on one side."""
    if side:
        S, fa, fb = S.mT, fb, fa
    return 2 * (S.sum(axis=-1, keepdims=True) * fa - S @ fb)


def _weighted_gaps(S: Array, fa: Array, fb: Array) -> Array:
    """sum(S * (fa - fb)²) for every feature, from one matrix product."""
    d = fb.shape[-1]
    sums = S @ np.concatenate([fb, fb * fb, np.ones((*fb.shape[:-1], 1))], axis=-1)
    return _column_sums(fa * (fa * sums[..., -1:] - 2 * sums[..., :d]) + sums[..., d:-1])


class Circular(Pairing):
    """A distance after each column is wrapped round a circle of radius 1 / lengthscale."""

    arrays = 2

    def _take(self, theta: Array) -> None:
        super()._take(theta)
        self._count = sum(parameter.name == "lengthscale" for parameter in self.parameters)
        self.lengthscale, self.period = np.split(np.exp(theta[1:]), [self._count])
        self.level, self._level_slope = 0.0, np.zeros(len(self.columns))
        if self.kernel.centred:
            sharpness = np.broadcast_to(self.lengthscale**-2, len(self.columns))
            self.level = float(i0e(sharpness).prod())  # the profile's average over a period
            self._level_slope = 2 * self.level * sharpness * (1 - i1e(sharpness) / i0e(sharpness))

    def block(self, a: Array, b: Array) -> Block:
        d, rate = len(self.columns), 2 * np.pi / self.period
        origin = b[..., :1, self.columns]
        angles = [(rows[..., self.columns] - origin) * rate for rows in (a, b)]
        features = [
            np.concatenate([np.cos(angle) / self.lengthscale, np.sin(angle) / self.lengthscale], -1)
            for angle in angles
        ]
        fa, fb = features
        values, slope = self.kernel.profile(squared_distances(fa, fb))
        height = self.variance / (1 - self.level)
        values = (values - self.level) * height

        def turn(S: Array, side: int) -> Array:
            """The gradient for the angles."""
            pull, own = _pull(S, fa, fb, side), features[side]
            return height * (pull[..., d:] * own[..., :d] - pull[..., :d] * own[..., d:])

        def gradient(W: Array) -> Array:
            S = W * slope
            radius = -2 * height * _weighted_gaps(S, fa, fb).reshape(2, d).sum(axis=0)
            scaled = self._scaled(W, values)
            radius += self._level_slope / (1 - self.level) * (scaled / 2 - self.variance * W.sum())
            period = -_column_sums(turn(S, 0) * angles[0]) - _column_sums(turn(S, 1) * angles[1])
            each = _gathered(radius, self._count), _gathered(period, len(self.period))
            return np.concatenate([[scaled], *each])

        def input_gradient(W: Array, side: int = 0) -> Array:
            return _spread(turn(W * slope, side) * rate, self.columns, (a, b)[side])

        return Block(values, gradient, input_gradient)


class Dot(Pairing):
    """amplitude² times the dot product of (x - origin) / scale."""

    def _features(self, x: Array) -> Array:
        return (x.take(self.columns, axis=-1) - self.kernel.origin) / self.kernel.scale

    def block(self, a: Array, b: Array) -> Block:
        fa, fb = self._features(a), self._features(b)
        values = (fa * self.variance) @ fb.mT

        def input_gradient(W: Array, side: int = 0) -> Array:
            pull = W.mT @ fa if side else W @ fb
            return _spread(pull * self.variance / self.kernel.scale, self.columns, (a, b)[side])

        return Block(values, lambda W: np.array([self._scaled(W, values)]), input_gradient)

    def diagonal(self, x: Array) -> Array:
        return self.variance * (self._features(x) ** 2).sum(axis=-1)


class Equal(Pairing):
    """amplitude² where two rows agree in all the columns, which may be none; otherwise zero."""

    def block(self, a: Array, b: Array) -> Block:
        values = np.full((*a.shape[:-1], b.shape[-2]), self.variance)
        for j in self.columns:
            values *= a[..., :, None, j] == b[..., None, :, j]

        def input_gradient(W: Array, side: int = 0) -> Array:
            return np.zeros((a, b)[side].shape)

        return Block(values, lambda W: np.array([self._scaled(W, values)]), input_gradient)
