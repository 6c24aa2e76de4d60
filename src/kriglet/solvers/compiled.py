"""Loops compiled by Numba, once for an installation. Only large problems import this."""

import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import cgutils, event
from numba.extending import intrinsic

# Sums may be reordered, which vectorises them, and products with zero dropped. So no loop may test
# for NaN: its caller does.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "nnan"},
}
# Room for the largest array that a loop keeps on the stack.
STACK = 32


def compiled(*signatures: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile now, or load from the cache on disk, so that no later call has to."""

    def decorate(function: Callable[..., Any]) -> Any:
        with event.install_listener("numba:compile", _NOTICE):
            try:
                return numba.njit(list(signatures), cache=True, **OPTIONS)(function)
            except RuntimeError:  # there is nowhere to keep a cache
                return numba.njit(list(signatures), **OPTIONS)(function)

    return decorate


def inlined(function: Callable[..., Any]) -> Any:
    """A step of compiled loops."""
    options: dict[str, Any] = OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(function, **options)


@intrinsic
def on_stack(_: Any) -> Any:
    """The address of STACK zeros, which last as long as the compiled loop that asks for them."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        number = context.get_value_type(numba.float64)
        address = cgutils.alloca_once(builder, number, size=STACK)
        cgutils.memset(builder, address, context.get_constant(numba.intp, 8 * STACK), 0)
        return address

    return numba.types.CPointer(numba.float64)(), generate


class _Notice(event.Listener):
    given = False

    def on_start(self, _: event.Event) -> None:
        if not self.given:
            self.given = True
            print("kriglet is compiling its loops for large data, this once.", file=sys.stderr)

    def on_end(self, _: event.Event) -> None:
        pass


_NOTICE = _Notice()
