"""The largest tables that kriglet reads. Each limit is far above real use."""

from pathlib import Path

from kriglet.errors import InputError

LIMITS = {
    "bytes": 1_000_000_000,
    "bytes when unpacked": 500_000_000,
    "rows": 10_000_000,
    "columns": 2_000,
    "cells": 200_000_000,
    # A workbook's cells are all held as Python objects, the empty ones between them too.
    "workbook cells": 25_000_000,
    "labels in one column": 1_000,
}


def check_size(path: Path, what: str, count: int) -> None:
    if count > LIMITS[what]:
        raise InputError(
            f"{path} has {count:,} {what}, and kriglet reads at most {LIMITS[what]:,}. "
            "Save just the rows and columns that you need as a new file."
        )
