"""A kernel that sees some of its inputs on a log scale."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.kernels.algebra import Kernel, Leaf
from kriglet.kernels.covariance import Block, Covariance
from kriglet.kernels.settings import (
    Parameter,
    Scales,
    Settings,
    checked_columns,
    checked_each,
    for_each_column,
    numbers,
)

# Offsets from a thousandth of the range (three decades) to beyond it (no bend) are all likely.
OFFSET_WIDTH = 2.5


@dataclass(frozen=True, repr=False)
class LogScale(Kernel):
    """`kernel`, with each of the `columns` replaced by log(x - low + offset).

    The logarithm is stretched to agree with x at `low` and `high`, by default the ends of the
    data, so lengthscales keep their units. Below `low` it goes on as a straight line.
    """

    kernel: Kernel
    columns: Sequence[Hashable] | None = None
    offset: Settings = None
    low: Sequence[float] | None = None
    high: Sequence[float] | None = None

    def __post_init__(self) -> None:
        self.__dict__["columns"] = checked_columns(self.columns)
        self.__dict__["offset"] = checked_each("offset", self.offset)
        for end in ("low", "high"):
            if (value := getattr(self, end)) is not None:
                self.__dict__[end] = tuple(np.ravel(value).astype(float).tolist())

    @property
    def title(self) -> str:
        return self.kernel.title

    def leaves(self) -> list[Leaf]:
        return self.kernel.leaves()

    def map(self, change: Callable[[Leaf], Leaf]) -> Kernel:
        return replace(self, kernel=self.kernel.map(change))

    def _bind(self, scales: Scales, owners: Iterator[str]) -> Covariance:
        columns = scales.numeric(self.columns, "LogScale")
        x = scales.x[:, columns]
        low = x.min(axis=0) if self.low is None else np.array(self.low)
        high = x.max(axis=0) if self.high is None else np.array(self.high)
        if not len(low) == len(high) == len(columns) or (high <= low).any():
            raise InputError("LogScale needs columns that vary, each with its low below its high.")
        inner = self.kernel._bind(scales, owners)
        offsets = self.offset if isinstance(self.offset, tuple) else (self.offset,) * len(columns)
        parameters = for_each_column(
            "offset",
            offsets,
            columns,
            high - low,
            width=OFFSET_WIDTH,
            owner=inner.parameters[0].owner,
        )
        return LogScaled(self, inner, parameters, columns, low, high)


class LogScaled(Covariance):
    def __init__(
        self,
        kernel: LogScale,
        inner: Covariance,
        offsets: Sequence[Parameter],
        columns: Array,
        low: Array,
        high: Array,
    ) -> None:
        self.kernel, self.inner, self.columns = kernel, inner, columns
        self.low, self.high = low, high
        self.parameters = [*inner.parameters, *offsets]
        self.theta = np.concatenate([inner.theta, [offset.start for offset in offsets]])
        self.arrays = inner.arrays
        self._split = len(inner.theta)

    def _take(self, theta: Array) -> None:
        self.theta, self.inner = theta, self.inner.at(theta[: self._split])

    def warp(self, x: Array) -> tuple[Array, Array, Array]:
        """All columns of x after the warp; and the warped ones' slopes in x and in log offset."""
        offset, span = np.exp(self.theta[self._split :]), self.high - self.low
        u = (x[..., self.columns] - self.low) / offset
        above = np.maximum(u, 0)
        log, slope = np.log1p(above) + (u - above), 1 / (1 + above)
        whole = np.log1p(span / offset)
        stretch = span / whole
        warped = x.copy()
        warped[..., self.columns] = self.low + stretch * log
        by_offset = stretch * (log * (span / (span + offset) / whole) - u * slope)
        return warped, stretch / offset * slope, by_offset

    def block(self, a: Array, b: Array) -> Block:
        warped, slopes, by_offset = zip(self.warp(a), self.warp(b), strict=True)
        inner = self.inner.block(*warped)

        def gradient(W: Array) -> Array:
            pulls = (inner.input_gradient(W, i)[..., self.columns] * by_offset[i] for i in (0, 1))
            offsets = sum(pull.reshape(-1, len(self.columns)).sum(axis=0) for pull in pulls)
            return np.append(inner.gradient(W), offsets)

        def input_gradient(W: Array, side: int = 0) -> Array:
            pull = inner.input_gradient(W, side)
            pull[..., self.columns] *= slopes[side]
            return pull

        return Block(inner.values, gradient, input_gradient)

    def diagonal(self, x: Array) -> Array:
        return self.inner.diagonal(self.warp(x)[0])

    def written(self) -> Any:
        offset = numbers(self.parameters[self._split :], self.theta[self._split :])
        return replace(
            self.kernel, kernel=self.inner.written(), low=[*self.low], high=[*self.high], **offset
        )
