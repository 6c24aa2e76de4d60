"""Columns of numbers."""

import re
import shlex
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from kriglet.arrays import Array
from kriglet.tables.cells import SPREADSHEET_ERROR, UNCALCULATED, Cell
from kriglet.tables.dialect import PLAIN, Dialect, Percent
from kriglet.tables.numerals import Numeral, numeral
from kriglet.tables.spelling import fold
from kriglet.tables.table import Table, Values, counted
from kriglet.tables.writing import cell_text

# What programs write for a number that they do not have.
NO_NUMBER = frozenset({"na", "n/a", "n.a", "nan", "null", "<na>"})
# 12..5, <0.1, ~3 and 5? are attempts at a number.
ATTEMPT = re.compile(r"(?:[<>~≈≤≥=]+ ?|ca\.? |about )?[-+]?[.,]*[0-9][0-9., ]*%?[?*]*")
# Read as thousands, 1,234 among numbers this much smaller is more likely a slip for 1.234.
SUSPECT_RATIO = 100


def is_gap(cell: Cell, gaps: Collection[str] = NO_NUMBER) -> bool:
    return cell == "" or (isinstance(cell, str) and fold(cell) in gaps)


def is_error(cell: Cell) -> bool:
    return isinstance(cell, str) and SPREADSHEET_ERROR.fullmatch(cell) is not None


def meant_as_number(cell: Cell) -> bool:
    return bool(numeral(cell) or (isinstance(cell, str) and ATTEMPT.fullmatch(cell)))


def refuse_errors(table: Table, name: str) -> None:
    cells = table.columns[name].cells
    if UNCALCULATED in cells.distinct:
        formulas = cells.where(lambda cell: cell == UNCALCULATED)
        raise table.fault(
            name, formulas, "is a formula. Open and save the workbook to work it out."
        )
    if (errors := cells.where(is_error)).any():
        raise table.fault(name, errors, "is a spreadsheet error. Mend its formula or type a value.")


def read_numbers(table: Table, name: str, advice: str, gaps: Collection[str] = NO_NUMBER) -> Values:
    """The column as floats. The words in `gaps` are NaN; other words are refused with `advice`."""
    column = table.columns[name]
    if column.parsed is not None and column.parsed_kind == "number":
        return Values("number", column.parsed)
    refuse_errors(table, name)
    cells = column.cells
    found = [numeral(cell) for cell in cells.distinct]
    words = cells.spread([item is None for item in found], bool) & column.filled
    if (faulty := words & ~cells.where(lambda cell: is_gap(cell, gaps))).any():
        raise table.fault(name, faulty, f"is not a number. {advice}")

    numerals = [item or Numeral(np.nan, np.nan) for item in found]
    proofs = Counter(item.mark for item in found if item and item.mark)
    mark = table.reading.decimal or max(proofs, key=proofs.__getitem__, default=table.decimal)
    values = _under_mark(table, name, numerals, mark)
    spelling = _common_spelling(table, name, numerals, values)
    remarks = []
    if spelling != "{}":
        percent = spelling.endswith("%")
        remarks.append("45% is read as 0.45" if percent else f"in {spelling.format('').strip()}")
    if (absent := words & cells.where(is_gap)).any():
        example = cells[absent.argmax()]
        remarks.append(f"{counted(absent.sum(), 'cell')} such as {example!r} read as empty")
    return Values(
        "number", values, tuple(remarks), spelling, None if mark == table.decimal else mark
    )


def _under_mark(table: Table, name: str, numerals: list[Numeral], mark: str | None) -> Array:
    """The values under the decimal mark that the user, the column or else the file shows."""
    cells = table.columns[name].cells
    point = cells.spread([item.point for item in numerals], float)
    comma = cells.spread([item.comma for item in numerals], float)
    values, other = (comma, point) if mark == "," else (point, comma)
    if (faulty := np.isnan(values) & ~np.isnan(other)).any():
        raise table.fault(name, faulty, f"does not have the decimal mark {mark!r}. Correct it.")
    if table.reading.decimal:
        return values

    ambiguous = (point != comma) & ~np.isnan(point) & ~np.isnan(comma)
    thousands = ambiguous & (np.abs(values) > np.abs(other))
    if mark is None:
        semicolons = table.dialect is not None and table.dialect.separator == ";"
        doubtful = ambiguous if semicolons else thousands
    else:
        largest = np.abs(values[~ambiguous & ~np.isnan(values)]).max(initial=0) or np.inf
        doubtful = thousands & (np.abs(values) / SUSPECT_RATIO > largest)
    if doubtful.any():
        first = doubtful.argmax()
        raise table.fault(
            name,
            doubtful,
            f"is ambiguous. Add --decimal point if it is {point[first]:g}, "
            f"or --decimal comma if it is {comma[first]:g}.",
        )
    return values


def _common_spelling(table: Table, name: str, numerals: list[Numeral], values: Array) -> str:
    """The unit that all cells share. Zero is zero in any unit."""
    cells = table.columns[name].cells
    units = cells.spread([item.spelling.replace(" ", "") for item in numerals])
    telling = np.nan_to_num(values) != 0
    if not telling.any():
        return "{}"
    ((unit, _),) = Counter(units[telling]).most_common(1)
    example = (telling & (units == unit)).argmax()
    if (faulty := telling & (units != unit)).any():
        usual = cell_text(cells[example])
        raise table.fault(
            name,
            faulty,
            f"is not in the same unit as {usual!r} in row {table.rows[example]}. "
            f"Write them alike, or add --label {shlex.quote(name)} if they are labels.",
        )
    return numerals[cells.codes[example]].spelling


def spelt(value: Any, column: Values, dialect: Dialect | None = None) -> Any:
    """A value written like the others in its column, for a CSV sheet in `dialect` or elsewhere."""
    own_mark = column.decimal if dialect else None
    if column.spelling == "{}" and not own_mark:
        return value
    if column.spelling == "{}%" and not own_mark:
        return Percent(value)
    scaled = value * 100 if column.spelling.endswith("%") else value
    return column.spelling.format(
        f"{scaled:.12g}".replace(".", own_mark or (dialect or PLAIN).decimal)
    )
