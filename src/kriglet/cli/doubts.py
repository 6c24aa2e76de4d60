"""Slips that each cell and flag would pass alone, and that show only beside the others."""

import re
import shlex
from collections.abc import Iterator, Mapping

import numpy as np

from kriglet.cli import rules
from kriglet.cli.inputs import Inputs
from kriglet.cli.options import Campaign
from kriglet.cli.params import NUMBER, assignment, assignments, form_of, fraction
from kriglet.errors import InputError
from kriglet.tables.spelling import among
from kriglet.tables.table import Table, Values
from kriglet.tables.units import Unit, refuse_other_unit
from kriglet.tables.writing import short

# A value is far off if it is this many spans beyond a declared range; with none, beyond the others.
DECLARED_SPANS, SHOWN_SPANS = 0.5, 4
TELLING_VALUES = 5
# A lost decimal point makes a value ten times too large. That shows if it is still this many times
# the next, and the others are within a factor of ten.
LOST_POINT = 3


def refuse_other_units(table: Table, columns: Mapping[str, Values], flags: Campaign) -> None:
    """Stop at numbers in flags that would be read as a hundred times too large or too small."""
    uses = [
        (f"--{flag} {assignment(name, form)!r}", [name], re.findall(rf"{NUMBER} ?%?", form))
        for flag in ("param", "given")
        for name, form in assignments(f"--{flag}", getattr(flags, flag)).items()
    ] + [
        (f"--{flag} {rule!r}", names, bounds)
        for flag in ("constraint", "limit")
        for rule in getattr(flags, flag) or ()
        for _, names, bounds in rules.comparisons(rule)
    ]
    for source, names, numbers in uses:
        names = [among(name, columns) for name in names]
        units = [Unit.of(columns[name]) for name in names if name in columns]
        if len({unit.sign for unit in units}) == 1:
            sign = "%" * any("%" in number for number in numbers)
            read = fraction if sign else float
            largest = max((abs(read(number.strip("% "))) for number in numbers), default=0)
            refuse_other_unit(table, names[0], max(units), source, Unit(sign, largest))


def refuse_constrained_results(inputs: Inputs, results: list[str], constraints: list[str]) -> None:
    for rule in constraints:
        for _, names, _ in rules.comparisons(rule):
            if named := [name for name in names if inputs.table.matching(name) in results]:
                raise InputError(
                    f"{named[0]!r} is a result, which no constraint can hold. Use --limit {rule!r}."
                )


def far_off(inputs: Inputs, name: str, declared: bool) -> Iterator[str]:
    """Warnings of a setting's far-off cells; an error if suggestions would follow one out there."""
    column, parameter = inputs.values[name].array, inputs.space[name]
    distinct = np.unique(column)
    if declared:
        low, high = parameter.low, parameter.high
        spans, where = DECLARED_SPANS, "the declared range"
    elif len(distinct) >= TELLING_VALUES:
        lone_high = distinct[-1] - distinct[-2] > distinct[1] - distinct[0]
        low, high = distinct[[0, -2]] if lone_high else distinct[[1, -1]]
        spans, where = SHOWN_SPANS, "the range of the other runs"
    else:
        return
    scale = np.log if getattr(parameter, "log", False) else np.asarray
    margin = spans * ((scale(high) - scale(low)) or abs(low))
    far = (scale(column) < scale(low) - margin) | (scale(column) > scale(high) + margin)
    if not far.any():
        return
    problem = f"is far outside {where}, {short(low)} to {short(high)}."
    stretches = not declared and not inputs.candidates and distinct[-1] > LOST_POINT * high
    if stretches and 0 < high <= 10 * low:
        form = shlex.quote(assignment(name, form_of(parameter)))
        advice = f"Correct it, or say what may be tried, as in --param {form}."
        raise inputs.table.fault(name, far, f"{problem} {advice}")
    yield str(inputs.table.fault(name, far, f"{problem} It is used as written."))
