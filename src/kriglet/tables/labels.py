"""Columns of labels."""

import shlex
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

from kriglet.errors import InputError
from kriglet.tables.cells import clean
from kriglet.tables.limits import LIMITS
from kriglet.tables.numbers import refuse_errors
from kriglet.tables.numerals import numeral
from kriglet.tables.spelling import fold
from kriglet.tables.table import Table, Values
from kriglet.tables.writing import cell_text

# "ethanl" once, beside "ethanol" several times, deserves a word. "THF" beside "DMF" does not.
SLIP_LIKENESS = 0.85
ESTABLISHED_ROWS = 3


def read_labels(
    table: Table, name: str, known: Sequence[str] = (), *, as_written: bool = False
) -> Values:
    """The column as text, each label spelt as in `known` or else as it most often is.

    Spellings that differ only in letter case are one label, unless `known` has both or they are
    to be taken `as_written`.
    """
    refuse_errors(table, name)
    cells = table.columns[name].cells
    texts = [cell_text(cell) for cell in cells.distinct]
    counts: Counter[str] = Counter()
    for text, count in zip(texts, cells.counts(), strict=True):
        counts[text] += count
    del counts[""]
    if len(counts) > (most := LIMITS["labels in one column"]):
        raise InputError(
            f"{table.path}, column {name!r} has {len(counts):,} different labels, and kriglet "
            f"takes at most {most:,}. Leave it out with --ignore {shlex.quote(name)}."
        )

    exact = {str(clean(label)): label for label in known}
    usual = {_key(label): label for label in reversed(known)}
    labels = {}
    for text, _ in counts.most_common():
        alike = usual.get(_key(text), text) if as_written else usual.setdefault(_key(text), text)
        labels[text] = exact.get(text, alike)
    remarks = [f"{text!r} read as {label!r}" for text, label in labels.items() if text != label]
    if not known:
        remarks += _slips(counts, labels)
    return Values("label", cells.spread([labels.get(text) for text in texts]), tuple(remarks))


def _key(label: str) -> str | float:
    """A spreadsheet rewrites the code 01 or 1.0 as 1, so codes are compared as numbers."""
    found = numeral(label)
    return found.point if found and found.spelling == "{}" and found.mark != "," else fold(label)


def _slips(counts: Counter[str], labels: dict[str, str]) -> list[str]:
    established = [text for text, count in counts.items() if count >= ESTABLISHED_ROWS]
    return [
        f"is {text!r} a slip for {close[0]!r}?"
        for text, count in counts.items()
        if count == 1 and labels[text] == text and text.isalpha()
        if (close := get_close_matches(text, established, n=1, cutoff=SLIP_LIKENESS))
    ]
