"""A user's own cells, on their way into another table."""

import math
import re
from typing import Any

from kriglet.arrays import Array
from kriglet.tables.cells import Cell
from kriglet.tables.numerals import numeral
from kriglet.tables.table import Table

# As a number, 007 would lose its zeros and a long serial number its last digits.
CODE = re.compile(r"0[0-9]+|[0-9]{16,}")


def echoed(table: Table, name: str) -> Array:
    """Plain numbers as numbers, so that they take the new table's decimal mark; the rest as is."""
    column = table.columns[name]
    if (
        column.parsed is not None
        and column.parsed_kind == "number"
        and (column.parsed % 1 > 0).any()
    ):
        return column.parsed  # with fractions among them, they are not codes
    return column.cells.spread([_echo(cell, table.decimal) for cell in column.cells.distinct])


def _echo(cell: Cell, decimal: str | None) -> Any:
    if cell == "":
        return None
    found = numeral(cell)
    if not found or found.spelling != "{}" or CODE.fullmatch(str(cell)):
        return cell
    value = found.comma if decimal == "," else found.point
    return cell if math.isnan(value) or (decimal is None and found.point != found.comma) else value
