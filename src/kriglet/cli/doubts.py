"""Things in a sheet that may be slips or oversights, but could be right. They get a warning."""

import shlex
from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from kriglet.cli.inputs import Inputs
from kriglet.errors import listing
from kriglet.search.region import Region
from kriglet.search.space import Parameter
from kriglet.tables.writing import short

# A value is far off if it is this many spans beyond a declared range; with none, beyond the others.
DECLARED_SPANS, SHOWN_SPANS = 0.5, 4
TELLING_ROWS = 5
# Recorded parts are rounded, so their total may be out by this share.
TOTAL_WITHIN = 0.005


def doubts(inputs: Inputs, declared: Mapping[str, Parameter], region: Region) -> Iterator[str]:
    numbers = [name for name, values in inputs.values.items() if values.kind == "number"]
    for name in numbers:
        yield from _far_off(inputs, name, name in declared)
    if not inputs.candidates and len(inputs.table) >= TELLING_ROWS:
        ruled = {name for constraint in region.constraints for name in constraint.names}
        yield from _mixture(inputs, [name for name in numbers if name not in ruled])


def _far_off(inputs: Inputs, name: str, declared: bool) -> Iterator[str]:
    """Such numbers are often left by a lost decimal point."""
    column, parameter = inputs.values[name].array, inputs.space[name]
    distinct = np.unique(column)
    if declared:
        low, high = parameter.low, parameter.high
        spans, where = DECLARED_SPANS, "the declared range"
    elif len(distinct) >= TELLING_ROWS:
        lone_high = distinct[-1] - distinct[-2] > distinct[1] - distinct[0]
        low, high = distinct[[0, -2]] if lone_high else distinct[[1, -1]]
        spans, where = SHOWN_SPANS, "the range of the other runs"
    else:
        return
    scale = np.log if getattr(parameter, "log", False) else np.asarray
    margin = spans * ((scale(high) - scale(low)) or abs(low))
    far = (scale(column) < scale(low) - margin) | (scale(column) > scale(high) + margin)
    if far.any():
        problem = f"is far outside {where}, {short(low)} to {short(high)}. It is used as written."
        yield str(inputs.table.fault(name, far, problem))


def _mixture(inputs: Inputs, names: list[str]) -> Iterator[str]:
    """The first neighbouring columns that vary, but whose total does not."""
    columns = [inputs.values[name].array for name in names]
    running = np.cumsum([np.zeros(len(inputs.table)), *columns], axis=0)
    for first, last in combinations(range(len(names) + 1), 2):
        totals = running[last] - running[first]
        slack = TOTAL_WITHIN * abs(total := np.median(totals))
        steady = last > first + 1 and np.abs(totals - total).max() <= slack
        if steady and all(np.ptp(column) > 4 * slack for column in columns[first:last]):
            parts = names[first:last]
            terms = " + ".join(name if name.isidentifier() else f"`{name}`" for name in parts)
            rule = shlex.quote(f"{terms} == {short(total, 3)}")
            yield (
                f"{listing(parts)} add up to {short(total, 3)} in every run, and suggestions will "
                f"not. If they must, add --constraint {rule}."
            )
            return
