"""Finding a program's result among all else that it prints."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from typing import Any

from kriglet.errors import InputError, listing

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"


def read_result(text: str) -> float | dict[str, Any] | None:
    """The number or JSON object that a text holds, if that is all it holds."""
    text = text.strip()
    try:
        # Fortran writes 1.5D-03.
        return json.loads(text) if text.startswith("{") else float(re.sub("D(?=[-+])", "E", text))
    except (ValueError, RecursionError):
        return None


def last_result(lines: Iterable[str], names: Collection[str]) -> float | dict[str, Any]:
    """The last number alone on its line, or JSON object with one of these results.

    Logs hold stray numbers too. So one is refused if a later line looks more like the result: one
    that gives another value, as in "final loss: 0.3", or an object with other names.
    """
    stated = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})['\"]? *[:=] *({NUMBER})")
    result: float | dict[str, Any] | None = None
    rival = None
    for text in _with_objects_joined(lines):
        found = read_result(text)
        if isinstance(found, float) or (found and found.keys() & names):
            result, rival = found, None
        elif isinstance(result, float) and found:
            rival = text
        elif isinstance(result, float) and (statement := stated.search(text)):
            rival = None if _rounds_to(result, statement[1]) else text
    if result is None:
        raise InputError(f"printed no number, and no JSON object with {listing(names)}")
    if rival:
        raise InputError(
            f"printed {result}, but then {rival.strip()!r:.80}. Print the result last, "
            f"as a number alone on its line or as a JSON object with {listing(names)}"
        )
    return result


def _with_objects_joined(lines: Iterable[str]) -> Iterator[str]:
    """Each line, or all the lines of an indented JSON object as one."""
    held: list[str] = []
    for line in lines:
        if line.rstrip() == "{" or (held and line[:1].isspace()):
            held.append(line)
            continue
        yield from ["".join([*held, line])] if line.startswith("}") else [*held, line]
        held = []
    yield from held


def _rounds_to(value: float, written: str) -> bool:
    last_digit = float(f"1e{Decimal(written).as_tuple().exponent}")
    return abs(value - float(written)) <= last_digit
