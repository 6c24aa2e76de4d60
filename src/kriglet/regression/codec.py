"""Settings to JSON-ready data and back, without ever importing or running what a file names."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from kriglet.columns.column import Column
from kriglet.columns.schema import Schema
from kriglet.errors import InputError
from kriglet.kernels import algebra, catalogue, logscale, priors
from kriglet.regression import gp, likelihoods, noise, trend, warps

OWN: dict[str, type] = {
    kind.__name__: kind
    for module in (algebra, catalogue, logscale, priors, gp, likelihoods, noise, trend, warps)
    for kind in (*vars(module).values(), Column, Schema)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind)
}


def encode(value: Any) -> Any:
    """A dataclass becomes its name and fields; any other object or function, its name alone."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if not dataclasses.is_dataclass(value):
        return {"code": _name(value)}
    fields = {name: encode(item) for name, item in _fields(value)}
    own = type(value).__module__.startswith("kriglet.")
    return {"type" if own else "code": _name(value), "fields": fields}


def decode(data: Any, known: Iterable[type] = (), supplied: Any = None) -> Any:
    """Rebuild from kriglet's classes and those `known`. Users' own code is sought in `supplied`."""
    classes = OWN | {kind.__name__: kind for kind in known}
    code = list(_users_code(supplied))

    def build(item: Any) -> Any:
        if isinstance(item, list):
            return tuple(map(build, item))
        if not isinstance(item, dict):
            return item
        if "float" in item:
            return float(item["float"])
        fields = {name: build(value) for name, value in item.get("fields", {}).items()}
        if "type" in item:
            if item["type"] not in classes:
                raise InputError(f"The file holds a {item['type']!r}, which kriglet does not know.")
            return classes[item["type"]](**fields)
        # Several may share a name, as lambdas do. They are met in the order of storing.
        matches = [i for i, candidate in enumerate(code) if _name(candidate) == item["code"]]
        if not matches:
            raise InputError(
                f"The file was made with your own code, {item['code']!r}, and holds only its name. "
                "Pass the gp= or acquisition= that has it."
            )
        found = code.pop(matches[0]) if len(matches) > 1 else code[matches[0]]
        return dataclasses.replace(found, **fields) if fields else found

    return build(data)


def _name(value: Any) -> str:
    return getattr(value, "__name__", type(value).__name__)


def _fields(value: Any) -> Iterator[tuple[str, Any]]:
    return ((f.name, getattr(value, f.name)) for f in dataclasses.fields(value) if f.init)


def _users_code(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _users_code(item)
    elif value is not None:
        if dataclasses.is_dataclass(value):
            yield from _users_code([item for _, item in _fields(value)])
        if not type(value).__module__.startswith("kriglet."):
            yield value
