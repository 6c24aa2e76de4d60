"""How a table is spelt."""

import re
from dataclasses import dataclass

# Spreadsheets calculate text that starts like this, even in quotes. An apostrophe stops them.
FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    decimal: str = "."
    encoding: str = "utf_8"
    line_end: str = "\n"


PLAIN = Dialect()


class Percent(float):
    """A fraction that a sheet shows as a percentage."""


def guarded(text: str) -> str:
    """`text` as a CSV cell that no spreadsheet will calculate."""
    return "'" + text if FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
