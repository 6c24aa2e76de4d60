"""Whether numbers from two places are in one unit. The usual slip is 45 for 45%, which is 0.45."""

from typing import NamedTuple

import numpy as np

from kriglet.errors import InputError
from kriglet.tables.table import Table, Values

# Past this ratio, a bare number is nearer to the percentages beside it than to their fractions.
HALFWAY = 10


class Unit(NamedTuple):
    """The sign on some numbers, or "" if they are bare, and the size of the largest."""

    sign: str
    largest: float

    @classmethod
    def of(cls, values: Values) -> "Unit":
        sizes = np.abs(values.array[~values.gaps]) if values.kind == "number" else ()
        return cls(values.spelling.format("").strip(), float(np.max(sizes, initial=0)))

    def clashes(self, other: "Unit") -> bool:
        """Bare numbers go with any unit, and with percentages if they pass for fractions."""
        first, second = sorted([self, other])
        if first.sign == second.sign or not (first.largest and second.largest):
            return False
        fractions = first.largest <= min(HALFWAY * second.largest, max(1, 2 * second.largest))
        return bool(first.sign) or (second.sign == "%" and not fractions)

    def __str__(self) -> str:
        shown = f"{self.largest * (100 if self.sign == '%' else 1):g} {self.sign}"
        return f"up to {shown.strip().replace(' %', '%')}"


def refuse_other_unit(table: Table, name: str, unit: Unit, source: str, other: Unit) -> None:
    if unit.clashes(other):
        raise InputError(
            f"{table.path}, column {name!r} has numbers {unit}, but {source} has {other}. "
            "Write both in one unit, with its sign."
        )
