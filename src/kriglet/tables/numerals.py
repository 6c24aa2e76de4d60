"""Numbers as people write them: 1,234.5 and 1.234,5, 45% and 20 °C."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from kriglet.tables.cells import Cell
from kriglet.tables.dialect import Percent

# Written without a space, only these are taken for units: 316L and 2a are labels.
ATTACHED_UNITS = r"%|°[CF]?|[mkμun]?g|[mμu][lL]|[mcμun]m|[mμun]?M|m?s|min|hr?|C|K|rpm|bar|eq"
NUMERAL = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[$€£¥] ?)?"
    r"(?P<digits>[-+]?(?:[0-9]+(?:[.,' ][0-9]+)*[.,]?|[.,][0-9]+))"
    r"(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    rf"(?P<after>{ATTACHED_UNITS}| ?[$€£¥]| (?:[^\W\d]|[%°])[\w%°/^.·-]{{0,11}})?"
)
# Thousands come in threes, except in India, where the last three follow twos.
WRITTEN_WITH = {
    mark: re.compile(
        rf"[-+]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?P<group>[{other}' ])"
        r"(?:[0-9]{2,3}(?P=group))*[0-9]{3})"
        rf"(?:[{mark}][0-9]*)?"
    )
    for mark, other in (".,", ",.")
}
ENOUGH_PROOFS = 100
SIGNS = str.maketrans("−–’", "--'")


class Numeral(NamedTuple):
    """A cell's value if the decimal mark is a point, and if a comma: NaN where it cannot be."""

    point: float
    comma: float
    spelling: str = "{}"

    @property
    def mark(self) -> str | None:
        """The decimal mark that this cell proves."""
        return "," if math.isnan(self.point) else "." if math.isnan(self.comma) else None


def numeral(cell: Cell) -> Numeral | None:
    if not isinstance(cell, str):
        if not isinstance(cell, float) or not math.isfinite(cell):
            return None
        return Numeral(float(cell), float(cell), "{}%" if isinstance(cell, Percent) else "{}")
    if not cell.isascii():
        # Folding would turn 10³ into 103.
        if any(unicodedata.category(character) == "No" for character in cell.split(" ")[0]):
            return None
        cell = unicodedata.normalize("NFKC", cell).translate(SIGNS)
    if not (found := NUMERAL.fullmatch(cell)) or (found["sign"] and found["digits"][0] in "+-"):
        return None
    digits, after = found["sign"] + found["digits"], found["after"] or ""
    # Shifting the exponent reads 14.3% as exactly the 0.143 that a workbook holds.
    exponent = int((found["exponent"] or "e0")[1:]) - 2 * (after.strip() == "%")
    point, comma = (_value(digits, mark, exponent) for mark in ".,")
    if math.isnan(point) and math.isnan(comma):
        return None
    return Numeral(point, comma, f"{found['before'] or ''}{{}}{after}")


def _value(digits: str, mark: str, exponent: int) -> float:
    if not (found := WRITTEN_WITH[mark].fullmatch(digits)):
        return math.nan
    if found["group"]:
        digits = digits.replace(found["group"], "")
    value = float(f"{digits.replace(mark, '.')}e{exponent}")
    return value if math.isfinite(value) else math.nan


def decimal_mark(cells: Iterable[Cell]) -> str | None:
    """The mark that most of the cells that prove one prove."""
    proofs = (found.mark for found in map(numeral, cells) if found and found.mark)
    marks = Counter(islice(proofs, ENOUGH_PROOFS))
    return max(marks, key=marks.__getitem__, default=None)
