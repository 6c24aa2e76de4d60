"""A space from what a sheet shows, with numbers no finer than someone can set."""

import math
from collections.abc import Mapping
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from kriglet.arrays import Array
from kriglet.search.region import Region
from kriglet.search.space import Choice, Integer, Levels, Parameter, Params, Real
from kriglet.tables.table import Values

# A range gets about this many steps: at most; where the sheet is still empty; and at least, if
# the user declared it or if rounding would go beyond whole numbers.
MOST_STEPS, FIRST_STEPS, FEWEST_STEPS = 1000, 100, 20
# Values that span this ratio, and crowd at the low end, were laid out on a log scale.
LOG_RATIO = 100
LOG_DIGITS = 3
# The sheet's own precision must leave this many settings for each row, or a digit is added.
ROOM = 4


def shown(values: Values) -> Parameter:
    """The parameter that a column's values span."""
    distinct = sorted(set(values.array[~values.gaps].tolist()))
    if values.kind == "label":
        return Choice(distinct)
    low, high = distinct[0], distinct[-1]
    if low == high:
        return Levels([low])
    crowded = len(distinct) > 2 and np.median(distinct) < high / 8
    log = bool(low > 0 and high >= LOG_RATIO * low and crowded)
    if all(value.is_integer() for value in distinct) and max(-low, high) < 2**53:
        return Integer(low, high, log=log)
    return Real(low, high, log=log)


def with_steps(
    space: Mapping[str, Parameter], columns: Mapping[str, Values], declared: Mapping[str, Parameter]
) -> dict[str, Parameter]:
    """Give each plain range a step like the precision of its column."""

    def stepped(finer: int) -> dict[str, Parameter]:
        return {
            name: _stepped(parameter, columns[name].array, name in declared, finer)
            for name, parameter in space.items()
        }

    rows = len(next(iter(columns.values())).array)
    coarse = stepped(0)
    return coarse if math.prod(p.size for p in coarse.values()) >= ROOM * rows else stepped(1)


def rounded(params: Params, region: Region, given: Mapping[str, object]) -> Params:
    """Round the numbers that have no step, as far as the constraints allow."""
    if region.candidates is not None:
        return params
    tied = {name for rule in region.constraints if _is_equation(rule.text) for name in rule.names}
    for name, parameter in region.space.parameters.items():
        if isinstance(parameter, Real) and parameter.step is None and name not in {*tied, *given}:
            candidate = params | {name: _round(params[name], parameter)}
            if region.contains([candidate])[0]:
                params = candidate
    return params


def _is_equation(text: str) -> bool:
    return "=" in text.replace("<=", "").replace(">=", "").replace("!=", "")


def _round(value: float, parameter: Real) -> float:
    exponent = (
        _exponent(value, 10 ** (LOG_DIGITS - 1))
        if parameter.log
        else _exponent(parameter.high - parameter.low, MOST_STEPS)
    )
    units = Decimal(repr(value)).scaleb(-exponent)
    nearby = (units.to_integral_value(way) for way in (None, ROUND_FLOOR, ROUND_CEILING))
    options = (float(whole.scaleb(exponent)) for whole in nearby)
    return next((x for x in options if parameter.low <= x <= parameter.high), value)


def _stepped(parameter: Parameter, column: Array, declared: bool, finer: int) -> Parameter:
    if isinstance(parameter, Levels | Choice) or parameter.log:
        return parameter
    if declared and parameter.step is not None:
        return parameter
    span = parameter.high - parameter.low
    bounds = _last_digit(np.array([parameter.low, parameter.high]))
    exponent = min(bounds, _last_digit(column) if len(column) else _exponent(span, FIRST_STEPS))
    if declared:
        exponent = min(exponent, _exponent(span, FEWEST_STEPS))
    if isinstance(parameter, Integer):
        return replace(parameter, step=10 ** max(0, min(exponent, _exponent(span, FEWEST_STEPS))))
    exponent = max(exponent - finer, _exponent(span, MOST_STEPS))
    # A step that misses the bounds would shut out the runs that lie on them.
    return replace(parameter, step=float(f"1e{exponent}")) if exponent <= bounds else parameter


def _exponent(span: float, steps: int) -> int:
    """The largest power of ten that divides `span` into so many steps."""
    return math.floor(math.log10(span) - math.log10(steps) + 1e-9)


def _last_digit(numbers: Array) -> int:
    """The power of ten of the finest digit in use: -2 for 0.25, and 2 for 300."""
    exponents = (
        Decimal(f"{number:.15g}").normalize().as_tuple().exponent
        for number in np.unique(numbers[numbers != 0])
    )
    return min(map(int, exponents), default=0)
