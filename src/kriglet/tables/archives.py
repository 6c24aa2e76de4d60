"""What must be seen in a workbook's own XML, before Calamine reads it.

Calamine allocates a sheet's whole rectangle, so one far-off cell would exhaust the memory. It also
gives a formula that was never calculated as empty or 0, which would pass for a pending run or a
result, and does not tell 45% from 0.45.
"""

import re
from pathlib import Path
from typing import TypeAlias
from xml.etree import ElementTree
from zipfile import ZipFile

from kriglet.tables.limits import check_size

Places: TypeAlias = list[tuple[int, int]]

XLSX_BOOK, XLSX_STYLES, ODS_BOOK = "xl/workbook.xml", "xl/styles.xml", "content.xml"
FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')
FORMULA_CELL = re.compile(
    rb'<c r="([A-Z]{1,3})(\d{1,9})"([^<>]*)><f(?:[^<>]*/>|[^<>]*>[^<]*</f>)(?:<v>([^<]*))?'
)
STYLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})" s="(\d+)"[^<>]*(?<!/)>')
# Excel's own formats 0% and 0.00%. In any other, a quoted or escaped sign is just text.
PERCENT_FORMATS = {"9", "10"}
LITERAL = re.compile(r'"[^"]*"|\\.')
ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^<>]*)>")
ODS_REPEATS = re.compile(rb'-repeated="(\d{1,18})"')


def check_archive(path: Path, archive: ZipFile) -> None:
    check_size(path, "bytes when unpacked", sum(part.file_size for part in archive.infolist()))
    if ODS_BOOK in archive.namelist():
        check_size(path, "workbook cells", _ods_cells(archive.read(ODS_BOOK)))


def hidden_facts(path: Path, archive: ZipFile, name: str) -> tuple[Places, Places]:
    """Where a sheet of an xlsx file has formulas with no value yet, and where percentages."""
    book = archive.read(XLSX_BOOK)
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    sheets = {s.get("name"): s for s in ElementTree.fromstring(book).iterfind(".//{*}sheet")}
    target = targets[{key.rpartition("}")[2]: text for key, text in sheets[name].items()}["id"]]
    xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")

    if filled := FILLED_CELL.findall(xml):
        width = max(map(_position, {column for column, _ in filled})) + 1
        check_size(path, "workbook cells", width * max(int(row) for _, row in filled))

    placeholders = (b"", b"0") if b'fullCalcOnLoad="1"' in book else (b"",)
    uncalculated = [
        (int(row) - 1, _position(column))
        for column, row, attributes, value in (FORMULA_CELL.findall(xml) if b"<f" in xml else ())
        if value in placeholders and b't="str"' not in attributes
    ]
    styles = _percent_styles(archive)
    styled = STYLED_CELL.findall(xml) if styles else ()
    return uncalculated, [(int(row) - 1, _position(c)) for c, row, s in styled if s in styles]


def _percent_styles(archive: ZipFile) -> set[bytes]:
    if XLSX_STYLES not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read(XLSX_STYLES))
    formats = PERCENT_FORMATS | {
        own.get("numFmtId")
        for own in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in LITERAL.sub("", own.get("formatCode", ""))
    }
    listed = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % index for index, style in listed if style.get("numFmtId") in formats}


def _position(column: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(column))) - 1


def _ods_cells(xml: bytes) -> int:
    """The cells in all sheets' rectangles. One tag can stand for a million rows."""
    total = row = column = height = width = 0
    for found in ODS_TAG.finditer(xml):
        tag, attributes = found.groups()
        repeats = int(count[1]) if (count := ODS_REPEATS.search(attributes)) else 1
        if tag == b"table":
            total += height * width
            row = height = width = 0
        elif tag == b"table-row":
            row, column = row + repeats, 0
        else:
            column += repeats
            if b"value-type" in attributes:
                height, width = row, max(width, column)
    return total + height * width
