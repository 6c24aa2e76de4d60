"""Columns of dates and times."""

import re
from datetime import datetime

import numpy as np
import pandas as pd

from kriglet.tables.cells import Cell
from kriglet.tables.numbers import is_gap, refuse_errors
from kriglet.tables.table import Table, Values

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = rf"(?P<name>{'|'.join(MONTHS)})[a-z]{{0,6}}\.?"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
YEAR = r"(?P<year>\d{4}|\d\d)"
CLOCK = (
    r"(?:(?:T|,? )(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?P<zone>Z|UTC|[-+]\d\d(?::?\d\d)?)?)?"
)
SPELLINGS = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{day}{CLOCK}", re.I | re.A)
    for day in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>[12]\d{3})[-/](?P<month>0[1-9]|1[0-2])",
        r"(?P<month>0?[1-9]|1[0-2])[-/](?P<year>(?:19|20)\d\d)",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4}|\d\d)",
        rf"(?P<first>[0-3]?\d)(?P<mark>[-/])(?P<second>[0-3]?\d)(?P=mark){YEAR}",
        rf"{DAY}[- /]?{MONTH}[-, /]*{YEAR}",
        rf"{MONTH} {DAY},? {YEAR}",
        rf"{MONTH}[- ]{YEAR}",
    )
]
# As in POSIX: 68 is 2068 and 69 is 1969.
CENTURY_PIVOT = 69

Parts = dict[str, str]


def date_parts(cell: Cell) -> Parts | None:
    text = cell.isoformat() if isinstance(cell, datetime) else str(cell)
    for spelling in SPELLINGS:
        if found := spelling.fullmatch(text):
            return {key: value for key, value in found.groupdict().items() if value}
    return None


def read_dates(table: Table, name: str, advice: str) -> Values:
    """The column as datetime64; in UTC if its times name their zones."""
    column = table.columns[name]
    if column.parsed is not None and column.parsed_kind == "date":
        return Values("date", column.parsed)
    refuse_errors(table, name)
    cells = column.cells
    parts = [date_parts(cell) or {} for cell in cells.distinct]
    order = _order(table, name, parts)
    remarks: tuple[str, ...] = {"dmy": ("day first",), "mdy": ("month first",), None: ()}[order]
    if any("zone" in part for part in parts):
        remarks += ("in UTC",)
        if (naive := cells.spread([bool(p) and "zone" not in p for p in parts], bool)).any():
            raise table.fault(name, naive, "has no time zone, and others do. Give it one.")
    texts = [_iso(part, order) if part else "" for part in parts]
    stamps = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True, cache=False)
    values = stamps.tz_localize(None).to_numpy()[cells.codes]
    if (unread := np.isnat(values)).any() and (faulty := unread & ~cells.where(is_gap)).any():
        raise table.fault(name, faulty, f"is not a date such as 2024-01-31. {advice}")
    return Values("date", values, remarks)


def _order(table: Table, name: str, parts: list[Parts]) -> str | None:
    """Whether 01/02/2024 has its day first, by the user's word or a day above 12."""
    pairs = [(int(part["first"]), int(part["second"])) for part in parts if "first" in part]
    if not pairs:
        return None
    day_first, month_first = (sum(pair[side] > 12 for pair in pairs) for side in (0, 1))
    if table.reading.dates or day_first or month_first:
        return table.reading.dates or ("dmy" if day_first >= month_first else "mdy")
    unequal = ["first" in part and int(part["first"]) != int(part["second"]) for part in parts]
    if any(unequal):
        raise table.fault(
            name,
            table.columns[name].cells.spread(unequal, bool),
            "is ambiguous. Add --dates dmy if the day comes first, or --dates mdy if the month.",
        )
    return "dmy"


def _iso(part: Parts, order: str | None) -> str:
    year = int(part["year"])
    if len(part["year"]) == 2:
        year += 1900 if year >= CENTURY_PIVOT else 2000
    if "first" in part:
        day, month = (part["first"], part["second"])[:: 1 if order == "dmy" else -1]
    else:
        day = part.get("day", "1")
        month = part.get("month") or str(MONTHS.index(part["name"].lower()) + 1)
    hour = int(part.get("hour", 0))
    if "half" in part:
        hour = hour % 12 + 12 * (part["half"].lower() == "pm")
    zone = part.get("zone", "").upper().replace("UTC", "Z")
    return f"{year:04}-{month:0>2}-{day:0>2}T{hour:02}{part.get('rest', ':00')}{zone}"
