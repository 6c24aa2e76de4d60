"""From flags to a table and its inputs, and the account of how it was read."""

import codecs
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from kriglet.cli import options
from kriglet.cli.output import say
from kriglet.cli.params import assignments, parse_params
from kriglet.errors import InputError, listing
from kriglet.search.space import Choice
from kriglet.tables.reading import read_table
from kriglet.tables.roles import why_not_input
from kriglet.tables.table import MOST_NAMED, Reading, Table, Values, counted
from kriglet.tables.writing import cell_text, short

DECIMALS = {"point": ".", ".": ".", "comma": ",", ",": ","}
NOT_NAMED = "not named as an input, by --input or in the plan"
WIDEST_NAME = 32


def read(
    path: Path, flags: options.Sheet, wanted: Collection[str], labelled: Collection[str]
) -> Table:
    """`wanted` names find the header. `labelled` columns are known to hold labels."""
    reading = Reading(
        sheet=flags.sheet,
        encoding=_encoding(flags.encoding),
        separator=_separator(flags.separator),
        decimal=decimal_mark(flags.decimal),
        dates=_one_of("--dates", flags.dates, ("dmy", "mdy")),
        skip_rows=tuple(_span(part) for text in flags.skip_rows or () for part in text.split(",")),
        missing=tuple(flags.missing or ()),
        labelled=labelled,
        blank=assignments("--blank", flags.blank),
    )
    return read_table(path, reading, wanted)


def label_columns(flags: options.Campaign) -> list[str]:
    declared = parse_params(flags.param)
    return [*(flags.label or ()), *(name for name, p in declared.items() if isinstance(p, Choice))]


def decimal_mark(text: str | None) -> str | None:
    return DECIMALS.get(_one_of("--decimal", text, DECIMALS) or "")


def choose_inputs(
    table: Table,
    flags: options.Columns,
    taken: Sequence[str],
    declared: Collection[str] = (),
    *,
    campaign: bool,
) -> tuple[list[str], dict[str, str]]:
    """The inputs, and why each other column is not one. Results are `taken`."""
    only, ignored, labels = (
        [table.find(name) for name in names or ()]
        for names in (flags.input, flags.ignore, flags.label)
    )
    for name in [*only, *declared, *ignored, *(name for name in taken if taken.count(name) > 1)]:
        if name in taken or (name in ignored and name in (*only, *declared)):
            raise InputError(
                f"{name!r} is given two roles: result, noise, input or ignored. Keep one."
            )
    free = [name for name in table.columns if name not in taken]
    reasons = {}
    for name in free:
        if name in ignored:
            reasons[name] = "--ignore"
        elif name in only or name in declared or name in labels:
            continue
        elif reason := why_not_input(table, name, campaign=campaign, alone=len(free) == 1):
            reasons[name] = reason
        elif only:
            reasons[name] = NOT_NAMED
    return [name for name in free if name not in reasons], reasons


def describe(values: Values) -> str:
    """A column's range or labels, and anything that was done to read it."""
    gaps = values.gaps
    present = values.array[~gaps]
    if not len(present):
        return "no values yet"
    if values.kind == "label":
        labels = sorted(set(present))
        text = f"{counted(len(labels), 'label')}: {listing(labels, MOST_NAMED)}"
    elif values.kind == "date":
        text = " to ".join(
            cell_text(np.datetime64(d, "s").item()) for d in (present.min(), present.max())
        )
    else:
        text = " to ".join(dict.fromkeys([short(present.min()), short(present.max())]))
    empty = [f"{np.count_nonzero(gaps):,} empty"] * bool(gaps.any())
    return "; ".join([text, *empty, *values.remarks[:MOST_NAMED]])


def give_account(
    table: Table, roles: Mapping[str, tuple[str, str]], lines: Sequence[str] = ()
) -> None:
    """Say what became of every column and every row."""
    say(f"Read {counted(len(table), 'row')} from {table.path} ({table.description}).")
    width = min(max(map(len, table.columns)), WIDEST_NAME)
    for name in table.columns:
        role, detail = roles[name]
        say(f"  {name:{width}}  {role:7}  {detail}")
    for line in (*table.notes, *lines):
        say(line)
    say()


def _one_of(flag: str, text: str | None, choices: Collection[str]) -> str | None:
    if text is not None and text.lower() not in choices:
        raise InputError(f"{flag} takes one of {listing(choices)}, not {text!r}.")
    return text and text.lower()


def _encoding(name: str | None) -> str | None:
    try:
        return name and codecs.lookup(name).name.removesuffix("-sig")
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {name!r}. Try cp1250 or shift_jis.") from None


def _separator(text: str | None) -> str | None:
    if text in ("tab", r"\t"):
        return "\t"
    if text is not None and not re.fullmatch(r"[\t ,;|:^~]", text):
        raise InputError(
            f"--separator takes 'tab', a space or one of , ; | : ^ ~ but not {text!r}."
        )
    return text


def _span(text: str) -> range:
    found = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:-\s*([0-9]{1,9})\s*)?", text)
    if not found or not 0 < int(found[1]) <= int(found[2] or found[1]):
        raise InputError(f"--skip-rows takes row numbers such as 3-5,12, not {text!r}.")
    return range(int(found[1]), int(found[2] or found[1]) + 1)
