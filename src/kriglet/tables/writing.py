"""Tables out: as CSV text, as a new file, or added to the end of a sheet."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, TypeAlias

from kriglet.errors import InputError, KrigletError, listing
from kriglet.saving import write_atomically
from kriglet.tables.dialect import PLAIN, Dialect, Percent, guarded

Rows: TypeAlias = Iterable[Sequence[Any]]

WRITABLE = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
EXCEL_ROWS = 1_048_576


def cell_text(value: Any, decimal: str = ".") -> str:
    """A cell as a person would type it: 80 and not 80.0, a date without its midnight."""
    if value is None or value != value:
        return ""
    if isinstance(value, Percent):
        return f"{100 * value:.15g}%".replace(".", decimal)
    if isinstance(value, float):
        return repr(float(value) + 0.0).removesuffix(".0").replace(".", decimal)
    if isinstance(value, datetime) and value.time() == time() and value.tzinfo is None:
        return value.date().isoformat()
    return str(value)


def short(value: Any, digits: int = 6) -> str:
    """A value for reading, where a number needs only a few digits."""
    return cell_text(type(value)(f"{value:.{digits}g}") if isinstance(value, float) else value)


def estimate(value: float, low: float, high: float) -> str:
    """A value and its interval, to as many digits as the interval's width leaves meaningful."""
    if 0 < high - low < math.inf:
        decimals = 1 - math.floor(math.log10((high - low) / 2))
        kind = Percent if isinstance(value, Percent) else float
        value, low, high = (kind(round(float(number), decimals)) for number in (value, low, high))
    return f"{short(value, 10)} ({short(low, 10)} to {short(high, 10)})"


def csv_text(rows: Rows, dialect: Dialect = PLAIN) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=dialect.separator, lineterminator=dialect.line_end).writerows(
        [
            guarded(cell) if isinstance(cell, str) else cell_text(cell, dialect.decimal)
            for cell in row
        ]
        for row in rows
    )
    return buffer.getvalue()


def check_writable(path: Path) -> None:
    if path.suffix.lower() not in WRITABLE:
        raise InputError(f"Cannot write a table to {path}: end its name in {listing(WRITABLE)}.")


def write_table(path: Path, header: Sequence[str], rows: Rows, dialect: Dialect = PLAIN) -> None:
    """Write a new table in the format that the name's ending asks for."""
    check_writable(path)
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        content = _workbook(header, list(rows))
    elif suffix == ".parquet":
        content = _parquet(header, list(rows))
    else:
        if suffix == ".tsv":
            dialect = replace(dialect, separator="\t")
        text = csv_text([header, *rows], dialect)
        # Without the byte-order mark, Excel shows ° as Â°.
        content = text.encode("utf_8" if text.isascii() else "utf_8_sig", "backslashreplace")
    write_atomically(path, content)


def append_rows(path: Path, original: bytes, rows: Rows, dialect: Dialect) -> None:
    """Add `rows` after `original`, the bytes that were read from `path`, in their dialect."""
    text = csv_text(rows, dialect)
    if not original.endswith(tuple(end.encode(dialect.encoding) for end in "\r\n")):
        text = dialect.line_end + text
    try:
        addition = text.encode(dialect.encoding)
    except UnicodeEncodeError as error:
        raise InputError(
            f"{path} is saved as {dialect.encoding}, which has no {text[error.start]!r}. "
            "Save it as 'CSV UTF-8' and ask again."
        ) from None
    if path.read_bytes() != original:
        raise KrigletError(
            f"{path} changed while kriglet was working. Nothing was added: ask again."
        )
    write_atomically(path, original + addition)


def _workbook(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> bytes:
    import xlsxwriter

    if len(rows) >= EXCEL_ROWS:
        raise InputError(f"{len(rows):,} rows are more than a workbook holds. Write a .csv file.")
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "remove_timezone": True}) as book:
        page = book.add_worksheet()
        bold = book.add_format({"bold": True})
        stamp = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        percent = book.add_format({"num_format": "0.0###%"})
        for column, name in enumerate(header):
            page.write_string(0, column, name, bold)
        for row, cells in enumerate(rows, start=1):
            for column, cell in enumerate(cells):
                if isinstance(cell, int | float) and type(cell) is not bool and math.isfinite(cell):
                    page.write_number(row, column, cell, percent if type(cell) is Percent else None)
                elif text := cell_text(cell):
                    if isinstance(cell, date):
                        page.write_datetime(row, column, cell, stamp)
                    else:
                        page.write_string(row, column, text)
        page.freeze_panes(1, 0)
        page.autofit()
    return buffer.getvalue()


def _parquet(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> bytes:
    arrow, parquet = import_arrow()

    def column(cells: list[Any]) -> Any:
        try:
            return arrow.array(cells, from_pandas=True)
        except arrow.ArrowException:  # a Parquet column has one type
            return arrow.array([cell_text(cell) for cell in cells])

    columns = [column([row[index] for row in rows]) for index in range(len(header))]
    buffer = io.BytesIO()
    parquet.write_table(arrow.table(columns, names=list(header)), buffer)
    return buffer.getvalue()


def import_arrow() -> tuple[Any, Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise KrigletError("Parquet files need pyarrow: pip install 'kriglet[parquet]'") from None
    return pyarrow, pyarrow.parquet
