"""Results go to standard output or a file; everything said about them goes to standard error."""

import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from kriglet.errors import InputError
from kriglet.tables.writing import Rows, cell_text, csv_text, short

# A cell must not be able to move the cursor or recolour the terminal.
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
# Past this a terminal table is unreadable, and slow to lay out.
MOST_SHOWN_ROWS = 200
GAP = 2


def printable(text: str) -> str:
    return CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def say(text: str = "") -> None:
    """Tell the user something that is not the result."""
    print(printable(text), file=sys.stderr)


def print_json(data: Any) -> None:
    """Strict JSON, with null for what is missing or infinite."""
    print(json.dumps(_plain(data), indent=2, ensure_ascii=False))


def print_table(header: Sequence[str], rows: Rows) -> None:
    """A table on a terminal, CSV in a pipe."""
    if not sys.stdout.isatty():
        sys.stdout.write(csv_text([header, *rows]))
        return

    rows = list(rows)
    lines = [header, *rows[:MOST_SHOWN_ROWS]]
    _print_columns(
        [[printable(short(cell)) for cell in cells] for cells in zip(*lines, strict=True)]
    )
    if len(rows) > MOST_SHOWN_ROWS:
        say(
            f"{len(rows) - MOST_SHOWN_ROWS:,} more rows are not shown. Write them all with -o FILE."
        )


def _print_columns(columns: list[list[str]]) -> None:
    """Columns that do not fit go on below, with numbered rows, so that no value is cut."""
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console()
    numbers = ["", *map(str, range(1, len(columns[0])))]
    blocks: list[list[list[str]]] = []
    room = 0
    for column in columns:
        width = max(map(cell_len, column)) + GAP
        if width > room:
            blocks.append([])
            room = console.width - len(numbers[-1])
        blocks[-1].append(column)
        room -= width
    for block in blocks:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        titles, *rows = zip(*([numbers, *block] if len(blocks) > 1 else block), strict=True)
        for title in titles:
            table.add_column(Text(title), justify="right", overflow="fold")
        for row in rows:
            table.add_row(*map(Text, row))
        console.print(table)
        if block is not blocks[-1]:
            console.print()


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuse, before any work is done, an output that would replace an input or has no folder."""
    if output is None:
        return
    if not output.parent.is_dir():
        raise InputError(f"Cannot write {output}: there is no folder {output.parent}.")
    for source in filter(None, inputs):
        if output.exists() and source.exists() and output.samefile(source):
            raise InputError(f"Writing {output} would replace the input. Choose another name.")


def _plain(data: Any) -> Any:
    if isinstance(data, dict):
        return {str(key): _plain(value) for key, value in data.items()}
    if hasattr(data, "tolist"):
        return _plain(data.tolist())
    if isinstance(data, float):
        return data if math.isfinite(data) else None
    if data is None or isinstance(data, str | int):
        return data
    return (
        [_plain(item) for item in data] if isinstance(data, Iterable) else cell_text(data) or None
    )
