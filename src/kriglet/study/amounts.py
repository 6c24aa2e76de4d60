"""Checks on the counts and lengths of time that a study is given."""

import math
import re
from datetime import timedelta
from numbers import Integral, Real
from typing import Any

from kriglet.errors import InputError

UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def whole(value: Any, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of {least} or more, not {value!r}.")
    return int(value)


def seconds(value: Any, name: str) -> float:
    """From a number of seconds, a timedelta, or text such as "90m"."""
    length = value
    if isinstance(value, timedelta):
        length = value.total_seconds()
    elif isinstance(value, str) and (found := re.fullmatch(r"(\d*\.?\d+) ?([smhdw]?)", value)):
        length = float(found[1]) * UNIT_SECONDS[found[2]]
    if isinstance(length, bool) or not isinstance(length, Real) or not 0 < float(length) < math.inf:
        raise InputError(
            f"{name} must be a length of time above 0, such as 90 (seconds), '30m', '4h' or '2d', "
            f"not {value!r}."
        )
    return float(length)
