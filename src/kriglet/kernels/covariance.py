"""A kernel bound to columns and numbers, as solvers see it; and sums and products of those."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from kriglet.arrays import Array
from kriglet.kernels.settings import Parameter


class InputGradient(Protocol):
    def __call__(self, W: Array, /, side: int = 0) -> Array: ...


class Block(NamedTuple):
    """K = k(a, b), with the reverse pass: gradients of sum(W * K) for any W of K's shape.

    No array of derivatives for each parameter ever exists. Leave `values` unchanged for as long
    as the gradients may be wanted.
    """

    values: Array
    gradient: Callable[[Array], Array]  # for theta, summed over any batch axes
    input_gradient: InputGradient  # for a, or for b with side=1


class Covariance(ABC):
    """Immutable. `theta` holds the logarithm of each of the `parameters`, fixed ones included."""

    parameters: Sequence[Parameter]
    theta: Array
    arrays: int  # how many arrays of a block's size a Block keeps alive

    @abstractmethod
    def block(self, a: Array, b: Array) -> Block:
        """Between rows (..., m, d) and (..., n, d), with equal batch axes."""

    @abstractmethod
    def diagonal(self, x: Array) -> Array:
        """Each row's prior variance."""

    @abstractmethod
    def written(self) -> Any:
        """The kernel that a user would write for this, every setting a number."""

    def at(self, theta: Array) -> Self:
        """The same kernel with other values of its parameters."""
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__)
        other._take(theta)
        return other

    def _take(self, theta: Array) -> None:
        self.theta = theta

    @property
    def terms(self) -> Sequence["Covariance"]:
        """What this is the sum of."""
        return [self]


class Combination(Covariance):
    def __init__(self, kernel: Any, parts: Sequence[Covariance]) -> None:
        self.kernel, self.parts = kernel, parts
        self.parameters = [parameter for part in parts for parameter in part.parameters]
        self.theta = np.concatenate([part.theta for part in parts])
        self.arrays = 1 + sum(part.arrays for part in parts)
        ends = accumulate((len(part.theta) for part in parts), initial=0)
        self._slices = [slice(start, end) for start, end in pairwise(ends)]

    def _take(self, theta: Array) -> None:
        self.theta = theta
        self.parts = [
            part.at(theta[own]) for part, own in zip(self.parts, self._slices, strict=True)
        ]

    def written(self) -> Any:
        return type(self.kernel)(tuple(part.written() for part in self.parts))


def _combined(
    values: Array, blocks: Sequence[Block], share: Callable[[Array, int], Array]
) -> Block:
    """The chain rule, where `share(W, i)` is the weight that reaches the i-th block."""

    def gradient(W: Array) -> Array:
        return np.concatenate([block.gradient(share(W, i)) for i, block in enumerate(blocks)])

    def input_gradient(W: Array, side: int = 0) -> Array:
        each = (block.input_gradient(share(W, i), side) for i, block in enumerate(blocks))
        return reduce(np.add, each)

    return Block(values, gradient, input_gradient)


class Added(Combination):
    def block(self, a: Array, b: Array) -> Block:
        blocks = [part.block(a, b) for part in self.parts]
        return _combined(reduce(np.add, (one.values for one in blocks)), blocks, lambda W, _: W)

    def diagonal(self, x: Array) -> Array:
        return reduce(np.add, (part.diagonal(x) for part in self.parts))

    @property
    def terms(self) -> Sequence[Covariance]:
        return self.parts


class Multiplied(Combination):
    def block(self, a: Array, b: Array) -> Block:
        blocks = [part.block(a, b) for part in self.parts]
        values = [block.values for block in blocks]

        def share(W: Array, i: int) -> Array:
            return math.prod(values[:i] + values[i + 1 :], start=W)

        return _combined(reduce(np.multiply, values), blocks, share)

    def diagonal(self, x: Array) -> Array:
        return reduce(np.multiply, (part.diagonal(x) for part in self.parts))


class Nothing(Covariance):
    """What a GP with no kernel has: only its mean and noise are left."""

    parameters, theta, arrays = (), np.zeros(0), 1

    def block(self, a: Array, b: Array) -> Block:
        values = np.zeros((*a.shape[:-1], b.shape[-2]))
        return Block(values, lambda W: self.theta, lambda W, side=0: np.zeros((a, b)[side].shape))

    def diagonal(self, x: Array) -> Array:
        return np.zeros(x.shape[:-1])

    def written(self) -> None:
        return None
