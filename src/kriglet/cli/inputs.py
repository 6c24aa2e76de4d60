"""A campaign's inputs: which columns they are, their values, and the space to search."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from kriglet.arrays import Array
from kriglet.cli import sheets
from kriglet.cli.mixtures import mixtures
from kriglet.cli.options import Campaign, Columns, Sheet
from kriglet.cli.params import NUMBER, assignment, assignments, form_of, in_percent
from kriglet.cli.settable import shown
from kriglet.errors import InputError, unknown
from kriglet.search.space import Choice, Parameter, Params
from kriglet.tables.measured import named_like_result, refuse_measured
from kriglet.tables.results import read_result
from kriglet.tables.roles import CONSTANT
from kriglet.tables.spelling import fold
from kriglet.tables.table import Kind, Table, Values
from kriglet.tables.units import Unit, refuse_other_unit
from kriglet.tables.values import kind_of, read_column

MOST_INPUTS = 100


@dataclass(frozen=True)
class Candidates:
    table: Table
    values: dict[str, Values]

    @property
    def columns(self) -> dict[str, Any]:
        return {name: values.array for name, values in self.values.items()}

    def find(self, settings: Sequence[Params]) -> list[int]:
        columns = self.columns.items()
        return [
            int(np.sum([column == params[name] for name, column in columns], axis=0).argmax())
            for params in settings
        ]

    def describe(self, settings: Sequence[Params]) -> str:
        """Their rows and names, for which the sheet of runs may have no column."""
        table = self.table
        others = [c for name, c in table.columns.items() if name not in self.values]
        names = [c.cells for c in others if c.filled.all() and kind_of(c) == "label"][:1]
        rows = [
            str(table.rows[row]) + "".join(f" ({cells[row]})" for cells in names)
            for row in self.find(settings)
        ]
        return f"From {table.path}, row{'s' * (len(rows) > 1)} {', '.join(rows)}."


@dataclass(frozen=True)
class Inputs:
    """`table` has lost the rows that are of no use, and `ignored` says why for each column."""

    table: Table
    values: dict[str, Values]
    space: dict[str, Parameter]
    ignored: dict[str, str]
    candidates: Candidates | None

    @cached_property
    def mixtures(self) -> dict[tuple[str, ...], float]:
        return mixtures(self.values)


def read_inputs(
    table: Table,
    flags: Campaign,
    results: list[str],
    declared: Mapping[str, Parameter],
    pinned: Sequence[str],
) -> Inputs:
    """`declared` and `pinned` columns are inputs for certain."""
    taken = [*results, *([table.find(flags.noise)] if flags.noise else ())]
    labels = [table.find(name) for name in flags.label or ()]
    listed = read_candidates(flags, list(table.columns)) if flags.candidates else None
    chosen = flags
    if listed and not flags.input:
        offered = candidate_inputs(listed, flags, taken)
        chosen = replace(flags, input=[name for name in offered if table.matching(name)])
    names, ignored = sheets.choose_inputs(table, chosen, taken, [*declared, *pinned], campaign=True)
    _check_count(table, names, ignored)
    if listed and not flags.input:
        _refuse_unlisted(table, listed, ignored)
    candidates = _candidates(listed, names, declared, labels) if listed else None
    offered_values = candidates.values if candidates else {}

    def read(table: Table) -> dict[str, Values]:
        return {
            name: _read(table, name, declared.get(name), name in labels, offered_values.get(name))
            for name in names
        }

    table = table.without(_filled(table, [*names, *results]) == 0, "no settings and no result")
    if not flags.input:
        _refuse_limited_settings(table, names, flags.goals, results)
        # Pending rows are evidence: a measurement is as empty in them as the result is.
        outcomes = {name: read_result(table, name, campaign=True) for name in results}
        refuse_measured(table, read(table), outcomes, [*declared, *pinned, *labels], campaign=True)
    pending = _filled(table, results) == 0
    if flags.ignore_pending:
        table = table.without(pending, "--ignore-pending")
    else:
        table = table.without(
            pending & (_filled(table, names) < len(names)), "some settings, and no result"
        )

    values = read(table)
    for name in names:
        _refuse_gaps(table, name, values[name])
        _refuse_misfits(table, name, values[name], declared.get(name))
        if candidates:
            theirs = Unit.of(candidates.values[name])
            refuse_other_unit(table, name, Unit.of(values[name]), str(flags.candidates), theirs)
    if not len(table):
        # The first runs are written as their settings were given.
        spellings = {name: v.spelling for name, v in offered_values.items()}
        forms = assignments("--param", flags.param)
        spellings |= {name: "{}%" for name, form in forms.items() if in_percent(form)}
        values = {n: replace(v, spelling=spellings.get(n, "{}")) for n, v in values.items()}
    space = {
        name: declared.get(name) or _shown(table, name, values[name], offered_values.get(name))
        # The search's random choices go by position, which moving a column must not change.
        for name in dict.fromkeys([*declared, *sorted(names, key=fold)])
    }
    return Inputs(table, values, space, ignored, candidates)


def read_candidates(flags: Campaign, wanted: Sequence[str]) -> Table:
    """Rows, sheets and separators belong to one file, so those flags do not carry over."""
    assert flags.candidates
    reading = Sheet(decimal=flags.decimal, missing=flags.missing)
    labelled = sheets.label_columns(flags)
    try:
        listed = sheets.read(flags.candidates, reading, wanted, labelled)
    except InputError as error:
        error.add_note("Only --decimal, --missing and --label apply to the candidates' file.")
        raise
    if not len(listed):
        raise InputError(f"{listed.path} has no candidates. Give each a row under the header.")
    # What is given holds for every candidate, unless the list has a column for it.
    for name, text in assignments("--given", flags.given).items():
        if not listed.matching(name):
            listed = listed.with_constant(name, float(text) if re.fullmatch(NUMBER, text) else text)
    return listed


def candidate_inputs(listed: Table, flags: Campaign, results: Sequence[str]) -> list[str]:
    """The columns that describe candidates. A column of names does so only if it is alone."""
    taken = [*filter(None, dict.fromkeys(map(listed.matching, [*results, *(flags.ignore or ())])))]
    labels = [name for name in map(listed.matching, flags.label or ()) if name]
    names, ignored = sheets.choose_inputs(listed, Columns(label=labels), taken, campaign=True)
    return names + [name for name, reason in ignored.items() if reason == CONSTANT]


def _filled(table: Table, names: Sequence[str]) -> Array:
    """How many of these columns each row has filled in."""
    return np.sum([table.columns[name].filled for name in names], axis=0)


def _check_count(table: Table, names: list[str], ignored: Mapping[str, str]) -> None:
    if not names and not len(table):
        raise InputError(f"{table.path} has no runs yet. Say what may be tried, with --param.")
    if not names:
        reasons = "".join(f"\n  {name!r}: {reason}" for name, reason in list(ignored.items())[:20])
        raise InputError(
            f"{table.path} shows no setting that varies. Say what may be tried, "
            f"as in --param 'temperature=20..120'.{reasons}"
        )
    if len(names) > MOST_INPUTS:
        raise InputError(
            f"{table.path} has {len(names):,} inputs, and a campaign takes at most {MOST_INPUTS}. "
            "Choose some with --input."
        )


def _refuse_unlisted(table: Table, listed: Table, ignored: Mapping[str, str]) -> None:
    for name, reason in ignored.items():
        twin = listed.matching(name)
        if reason == sheets.NOT_NAMED and not (twin and listed.columns[twin].filled.any()):
            given = shlex.quote(assignment(name, "VALUE"))
            raise InputError(
                f"{name!r} varies in {table.path}, but {listed.path} has no values for it. "
                f"Add them there; or add --given {given} or --ignore {shlex.quote(name)}."
            )


def _refuse_limited_settings(
    table: Table, inputs: list[str], goals: list[str], results: list[str]
) -> None:
    """A limit makes a result of what it names, and a suggestion would then leave that empty."""
    positions = table.positions
    edge = min(positions[goal] for goal in goals)
    last = max((positions[name] for name in inputs if positions[name] < edge), default=0)
    for name in results:
        if positions[name] < last and not named_like_result(name, goals):
            raise InputError(
                f"{table.path}: --limit is for measured results, and {name!r} stands among the "
                "settings. If it is one, use --constraint, or give its --param. "
                "If it is measured, name all the settings, each with --input COLUMN."
            )


def _read(
    table: Table, name: str, declared: Parameter | None, label: bool, offered: Values | None = None
) -> Values:
    kind: Kind | None = "label" if label else offered.kind if offered else None
    known = sorted(set(offered.array)) if offered and kind == "label" else []
    if isinstance(declared, Choice):
        kind, known = "label", [str(value) for value in declared.values]
    elif declared:
        kind = "number"
    values = read_column(table, name, kind, known)
    if values.kind == "date":
        raise InputError(
            f"{table.path}, column {name!r} holds dates, which cannot be suggested. "
            "Leave it out, or give it as a number of days."
        )
    return values


def _candidates(
    listed: Table,
    names: list[str],
    declared: Mapping[str, Parameter],
    labels: list[str],
) -> Candidates:
    listed = listed.named(names)
    values = {name: _read(listed, name, declared.get(name), name in labels) for name in names}
    for name in names:
        if values[name].gaps.any():
            raise listed.fault(name, values[name].gaps, "is empty. Fill it in, or delete the row.")
    return Candidates(listed, values)


def _shown(table: Table, name: str, values: Values, offered: Values | None) -> Parameter:
    if offered:
        values = replace(values, array=np.concatenate([values.array, offered.array]))
    if not len(values.array):
        form = shlex.quote(assignment(name, "0..1"))
        raise InputError(
            f"{table.path} has no value for {name!r}. Declare it, as in --param {form}."
        )
    return shown(values)


def _refuse_gaps(table: Table, name: str, values: Values) -> None:
    if not values.gaps.any():
        return
    meaning = shlex.quote(assignment(name, "none" if values.kind == "label" else "0"))
    raise table.fault(
        name,
        values.gaps,
        f"gives no setting. Fill it in; say what an empty cell means, as in --blank {meaning}; "
        f"or add --ignore {shlex.quote(name)}, or --skip-rows.",
    )


def _refuse_misfits(table: Table, name: str, values: Values, declared: Parameter | None) -> None:
    if isinstance(declared, Choice):
        strangers = np.array([label not in declared.values for label in values.array], dtype=bool)
        if strangers.any():
            first = values.array[strangers.argmax()]
            widened = Choice([*declared.values, *dict.fromkeys(values.array[strangers])])
            hint = str(unknown("label", first, declared.values)).removeprefix(
                f"There is no label {first!r}. "
            )
            form = shlex.quote(assignment(name, form_of(widened)))
            raise table.fault(
                name,
                strangers,
                f"is not a declared label. {hint} If it is a new one, add --param {form} --save.",
            )
    elif getattr(declared, "log", False) and (low := values.array <= 0).any():
        raise table.fault(
            name, low, "is not above 0, as a log scale needs. Declare it without log."
        )
