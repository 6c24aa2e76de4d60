"""Which kind of value a column holds, and its values."""

import shlex
from collections.abc import Sequence

from kriglet.tables.cells import Column
from kriglet.tables.dates import date_parts, read_dates
from kriglet.tables.labels import read_labels
from kriglet.tables.numbers import is_error, is_gap, meant_as_number, read_numbers
from kriglet.tables.table import Kind, Table, Values

# The kind is judged on this many spellings. Reading then checks every one.
SAMPLE = 500


def kind_of(column: Column) -> Kind:
    """What half the cells or more are, so that a typo cannot turn numbers into labels."""
    if column.parsed_kind:
        return column.parsed_kind
    cells = column.cells
    step = len(cells.distinct) // SAMPLE + 1
    votes = {"date": 0, "number": 0, "label": 0}
    for cell, count in zip(cells.distinct[::step], cells.counts()[::step], strict=True):
        if not is_gap(cell) and not is_error(cell):
            kind = "date" if date_parts(cell) else "number" if meant_as_number(cell) else "label"
            votes[kind] += count
    if votes["date"] > votes["number"] + votes["label"]:
        return "date"
    return "number" if votes["number"] >= max(votes["label"], 1) else "label"


def read_column(table: Table, name: str, kind: Kind | None, known: Sequence[str] = ()) -> Values:
    """An input's values. With no `kind`, the cells decide."""
    quoted = shlex.quote(name)
    advice = "Correct it, or add --missing TEXT if that text stands for an empty cell."
    if kind is None:
        advice = f"Correct it; or add --label {quoted} if these are labels, or --ignore {quoted}."
    match kind or kind_of(table.columns[name]):
        case "number":
            return read_numbers(table, name, advice)
        case "date":
            return read_dates(table, name, advice)
        case _:
            return read_labels(table, name, known, as_written=kind == "label")
