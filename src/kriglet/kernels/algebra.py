"""Kernels as users write them: leaves, combined with + and *."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError, listing
from kriglet.kernels.covariance import Added, Covariance, Multiplied
from kriglet.kernels.settings import (
    Parameter,
    Scales,
    Setting,
    Written,
    checked,
    checked_columns,
    numbered,
    with_paths,
)


class Kernel(Written, ABC):
    """A covariance function."""

    def __add__(self, other: "Kernel") -> "Kernel":
        return Sum.of(self, other)

    def __mul__(self, other: "Kernel") -> "Kernel":
        return Product.of(self, other)

    def __call__(self, a: Any, b: Any = None) -> Array:
        """The covariance of the rows of `a` with those of `b`, or with themselves."""
        a, b = (np.asarray(x, float).reshape(len(x), -1) for x in (a, a if b is None else b))
        covariance = self.bind(Scales(a, np.zeros(a.shape[1], bool)))
        require_numbers(covariance.parameters)
        return covariance.block(a, b).values

    def bind(self, scales: Scales) -> Covariance:
        """This kernel on certain data, with what is to be learned at a likely value."""
        leaves = self.leaves()
        if claimed := tuple(j for leaf in leaves for j in leaf.claims(scales)):
            scales = replace(scales, claimed=claimed)
        return self._bind(scales, iter(numbered(leaf.title for leaf in leaves)))

    @property
    def terms(self) -> Sequence["Kernel"]:
        """What this is the sum of."""
        return [self]

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def leaves(self) -> list["Leaf"]: ...

    @abstractmethod
    def map(self, change: Callable[["Leaf"], "Leaf"]) -> "Kernel":
        """The same expression with each leaf changed."""

    @abstractmethod
    def _bind(self, scales: Scales, owners: Iterator[str]) -> Covariance:
        """`owners` yields a distinct name for each leaf in turn."""


def require_numbers(parameters: Sequence[Parameter]) -> None:
    if not all(parameter.fixed for parameter in parameters):
        missing = dict.fromkeys(p.name for p in with_paths(parameters) if not p.fixed)
        raise InputError(
            f"This needs a number for {listing(missing)}. Give each one, or let kg.fit learn them."
        )


@dataclass(frozen=True, repr=False, kw_only=True)
class Leaf(Kernel):
    """`amplitude` is the sd of the function; `columns` picks inputs by name or position."""

    amplitude: Setting = None
    columns: Sequence[Hashable] | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        self._set(amplitude=checked("amplitude", self.amplitude))
        self._set(columns=checked_columns(self.columns))

    def _set(self, **values: object) -> None:
        self.__dict__.update(values)

    @property
    def title(self) -> str:
        return self.name or type(self).__name__.lower()

    def leaves(self) -> list["Leaf"]:
        return [self]

    def map(self, change: Callable[["Leaf"], "Leaf"]) -> "Leaf":
        return change(self)

    def claims(self, scales: Scales) -> Sequence[int]:
        """The columns that other kernels should leave to this one."""
        return ()

    def standardised(self, scales: Scales) -> Self:
        """This kernel with a variance of about amplitude² on the data."""
        return self

    def _named(self, scales: Scales, columns: Array) -> Self:
        """With its columns spelt out, so that settings for each still suit a reordered table."""
        names = [scales.names[j] for j in columns] if len(scales.names) > 1 else []
        return replace(self, columns=names) if names and names != columns.tolist() else self

    def _amplitude(self, scales: Scales, owner: str) -> Parameter:
        return Parameter("amplitude", self.amplitude, scales.amplitude, owner=owner)


@dataclass(frozen=True, repr=False)
class Combined(Kernel):
    parts: tuple[Kernel, ...]
    sign: ClassVar[str]

    @classmethod
    def of(cls, *kernels: Kernel) -> Self:
        parts: list[Kernel] = []
        for kernel in kernels:
            if not isinstance(kernel, Kernel):
                raise InputError(
                    f"A kernel combines only with kernels, not with {kernel!r}. "
                    "To scale one, give it an amplitude."
                )
            parts += kernel.parts if isinstance(kernel, cls) else [kernel]
        return cls(tuple(parts))

    @property
    def title(self) -> str:
        named = [*dict.fromkeys(leaf.name for leaf in self.leaves() if leaf.name)]
        return self.sign.join(named or [part.title for part in self.parts])

    def leaves(self) -> list[Leaf]:
        return [leaf for part in self.parts for leaf in part.leaves()]

    def map(self, change: Callable[[Leaf], Leaf]) -> Kernel:
        return type(self)(tuple(part.map(change) for part in self.parts))

    def text(self, exact: bool) -> str:
        texts = (f"({p.text(exact)})" if isinstance(p, Sum) else p.text(exact) for p in self.parts)
        return self.sign.join(texts)


class Sum(Combined):
    sign = " + "

    @property
    def terms(self) -> Sequence[Kernel]:
        return self.parts

    def _bind(self, scales: Scales, owners: Iterator[str]) -> Covariance:
        return Added(self, [part._bind(scales, owners) for part in self.parts])


class Product(Combined):
    """Has one amplitude: those left out are 1 if any is given, else the first is learned.

    A sum among the factors counts as first, since its terms need an amplitude each.
    """

    sign = " * "

    def _bind(self, scales: Scales, owners: Iterator[str]) -> Covariance:
        given = any(leaf.amplitude is not None for leaf in self.leaves())
        first = next((i for i, part in enumerate(self.parts) if isinstance(part, Sum)), 0)

        def unit(leaf: Leaf) -> Leaf:
            leaf = leaf if given else leaf.standardised(scales)
            return replace(leaf, amplitude=leaf.amplitude or 1.0)

        parts = [p.map(unit) if given or i != first else p for i, p in enumerate(self.parts)]
        return Multiplied(self, [part._bind(scales, owners) for part in parts])
