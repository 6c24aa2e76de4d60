"""A sheet of runs as a study. The sheet is the only state: the study lives for one command."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kriglet.arrays import Array
from kriglet.cli import doubts, rules, sheets
from kriglet.cli.account import give_account
from kriglet.cli.inputs import Inputs, read_inputs
from kriglet.cli.options import Campaign
from kriglet.cli.params import assignment, assignments, form_of, parse_given, parse_params
from kriglet.cli.plan import plan_path, with_plan
from kriglet.cli.settable import with_steps
from kriglet.errors import InputError, warn
from kriglet.search.limits import parse_limits
from kriglet.search.space import Parameter, Space
from kriglet.study.study import Study
from kriglet.tables.dialect import Percent
from kriglet.tables.reading import DATABASE_MARK
from kriglet.tables.results import marked, read_noise, read_result
from kriglet.tables.spelling import among
from kriglet.tables.table import Table, Values
from kriglet.tables.writing import cell_text

MOST_RUNS = 20_000


@dataclass(frozen=True)
class Sheet:
    """Trial `i` of the study is row `i` of the table. `implied` are its mixtures' rules."""

    table: Table
    inputs: Inputs
    measured: Mapping[str, Values]
    study: Study
    flags: Campaign
    implied: list[str]

    @property
    def given(self) -> dict[str, Any]:
        return parse_given(self.flags.given, self.study.space.parameters)

    def shown(self, name: str, value: Any) -> Any:
        """A value of this column, as a percentage if its cells are."""
        column = self.measured.get(name) or self.inputs.values[name]
        return Percent(value) if column.spelling.endswith("%") else value

    def plan(self) -> Campaign:
        """The flags that would say all this in full. Candidates bring their own ranges."""
        if self.flags.candidates:
            return replace(self.flags, input=list(self.inputs.values))
        forms = {name: form_of(p) for name, p in self.study.space.parameters.items()}
        forms |= assignments("--param", self.flags.param)
        return replace(
            self.flags,
            param=[assignment(*pair) for pair in forms.items()],
            constraint=[*(self.flags.constraint or ()), *self.implied],
            input=None,
        )


def open_study(source: Path, flags: Campaign) -> tuple[Study, dict[str, Any], Sheet | None]:
    """The study in a study file, or that a sheet amounts to; what is given; and the sheet."""
    with source.open("rb") as file:
        stored = file.read(len(DATABASE_MARK)) == DATABASE_MARK
    if not stored:
        sheet = open_sheet(source, flags)
        return sheet.study, sheet.given, sheet
    if flag := replace(flags, given=None).first_set():
        raise InputError(f"{flag} is for sheets. {source} is a study, which holds its own plan.")
    # Workers may be writing to it, and an answer must be about one moment.
    study = Study.open(source).snapshot()
    return study, parse_given(flags.given, study.space.parameters), None


def open_sheet(path: Path, flags: Campaign, shared: list[str] | None = None) -> Sheet:
    """Read a sheet with its plan, and say how it was read. `shared` columns are inputs too."""
    path.stat()  # a missing sheet is the first thing to say
    flags = with_plan(path, flags)
    if not flags.goals:
        raise InputError(
            f"Say what to aim for in {path}: --maximize COLUMN or --minimize COLUMN. "
            f"suggest --save then keeps it in {plan_path(path)}."
        )
    wanted = [*result_names(flags), *assignments("--param", flags.param), *(flags.input or ())]
    table = sheets.read(path, flags, [*wanted, *(flags.label or ())], sheets.label_columns(flags))
    sheet = assemble(table, flags, shared)
    give_account(sheet)
    declared, parts = parse_params(flags.param), sum(sheet.inputs.mixtures, ())
    for name, values in sheet.inputs.values.items():
        # A part's total vouches for it.
        if values.kind == "number" and (name in declared or name not in parts):
            for doubt in doubts.far_off(sheet.inputs, name, name in declared):
                warn(doubt)
    return sheet


def result_names(flags: Campaign) -> list[str]:
    """The goals, and what the limits name other than inputs."""
    inputs = [*assignments("--param", flags.param), *(flags.input or ())]
    limits = [rules.plain(rule, {*flags.goals, *inputs}) for rule in flags.limit or ()]
    limited = [name for limit in parse_limits(limits, Space({})) for name in limit.names]
    return list(dict.fromkeys(flags.goals + [name for name in limited if name not in inputs]))


def assemble(table: Table, flags: Campaign, shared: list[str] | None = None) -> Sheet:
    """The campaign that a table and its flags amount to."""
    if len(table) > MOST_RUNS:
        raise InputError(
            f"{table.path} has {len(table):,} runs, and a campaign takes at most {MOST_RUNS:,}. "
            "If these are settings to choose from, give them with --candidates."
        )
    declared, names = parse_params(flags.param), result_names(flags)
    pinned = [*assignments("--given", flags.given), *(shared or ())]
    table = table.named([*declared, *names])
    table = table.without(marked(table, names, "skipped") & ~_any_result(table, names), "skipped")
    inputs = read_inputs(table, flags, names, declared, [table.find(name) for name in pinned])
    table = inputs.table

    results = {name: read_result(table, name, campaign=True) for name in names}
    noise = (
        {table.find(flags.noise): read_noise(table, table.find(flags.noise))} if flags.noise else {}
    )
    doubts.refuse_other_units(table, inputs.values | results, flags)
    doubts.refuse_constrained_results(inputs, names, flags.constraint or [])
    implied = [] if inputs.candidates else _implied(inputs, flags.constraint or [])
    study = _study(flags, inputs, declared, implied)
    states = _states(table, results, flags.goals)
    _add_runs(study, inputs.values, results, next(iter(noise.values()), None), states)
    return Sheet(table, inputs, results | noise, study, flags, implied)


def _implied(inputs: Inputs, constraints: list[str]) -> list[str]:
    """A rule for each mixture, unless the user has one of their own on its total."""
    summed = [
        {among(name, inputs.values) for name in names}
        for rule in constraints
        for text, names, _ in rules.comparisons(rule)
        if text.count("+") == len(names) - 1 and "*" not in text
    ]
    return [
        f"{' + '.join(map(rules.term, parts))} == {cell_text(total)}"
        for parts, total in inputs.mixtures.items()
        if set(parts) not in summed
    ]


def _any_result(table: Table, names: list[str]) -> Array:
    return np.any([~read_result(table, name, campaign=True).gaps for name in names], axis=0)


def _states(table: Table, results: Mapping[str, Values], goals: list[str]) -> Array:
    """A run with only some of its results is done, unless a goal says that it failed."""
    states = np.full(len(table), "pending", dtype=object)
    states[marked(table, list(results), "failed")] = "failed"
    states[~np.all([values.gaps for values in results.values()], axis=0)] = "done"
    states[marked(table, goals, "failed")] = "failed"
    return states


def _study(
    flags: Campaign, inputs: Inputs, declared: Mapping[str, Parameter], implied: list[str]
) -> Study:
    columns = inputs.table.columns

    def over(space: Mapping[str, Parameter]) -> Study:
        return Study(
            space,
            maximize=flags.maximize,
            minimize=flags.minimize,
            constraints=[rules.plain(rule, columns) for rule in flags.constraint or ()] + implied,
            limits=[rules.plain(rule, columns) for rule in flags.limit or ()],
            candidates=inputs.candidates and inputs.candidates.columns,
            seed=flags.seed or 0,
        )

    if not inputs.candidates:
        # An equation may have no solution on steps that the user never asked for.
        with suppress(InputError):
            return over(with_steps(inputs.space, inputs.values, declared))
    return over(inputs.space)


def _add_runs(
    study: Study,
    inputs: Mapping[str, Values],
    results: Mapping[str, Values],
    noise: Values | None,
    states: Array,
) -> None:
    goal = study.goals[0].name
    for row, state in enumerate(states):
        measured = {name: v.array[row] for name, v in results.items() if not np.isnan(v.array[row])}
        study.add(
            {name: values.array[row] for name, values in inputs.items()},
            measured or None,
            noise={goal: noise.array[row]} if noise and goal in measured else None,
            state=state,
        )
