"""How a campaign's sheet was understood, in words."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from kriglet.cli import sheets
from kriglet.cli.params import form_of
from kriglet.errors import listing
from kriglet.search.space import Choice, Parameter
from kriglet.study.study import Study
from kriglet.tables.table import MOST_NAMED, Table, Values, counted, row_list

if TYPE_CHECKING:
    from kriglet.cli.campaign import Sheet

# This many empty results above the last filled one are more likely dropped than still running.
STALE_ROWS = 5


def give_account(sheet: "Sheet") -> None:
    study, inputs, measured, flags = sheet.study, sheet.inputs, sheet.measured, sheet.flags
    roles = {name: ("ignored", reason) for name, reason in inputs.ignored.items()}
    for name, values in inputs.values.items():
        roles[name] = "input", _describe_input(values, study.space.parameters[name])
    aims = {goal.name: "maximize" if goal.maximize else "minimize" for goal in study.goals}
    for name, values in measured.items():
        extent = sheets.describe(values.take(~values.gaps))
        result = "result", f"{aims.get(name, 'limited')}; {extent}"
        roles[name] = result if name in study.result_names else ("noise", extent)

    lines = list(_on_runs(study, inputs.table, measured))
    if inputs.candidates:
        listed = inputs.candidates.table
        lines += [f"Choosing from {counted(len(listed), 'row')} of {listed.path}.", *listed.notes]
    lines += [f"Constraint: {text}" for text in flags.constraint or ()]
    lines += [
        f"Constraint: {text}, as in every run. Your own --constraint on this sum would replace it."
        for text in sheet.implied
    ]
    lines += [f"Limit: {text}" for text in flags.limit or ()]
    sheets.give_account(inputs.table, roles, lines)


def _describe_input(values: Values, parameter: Parameter) -> str:
    if isinstance(parameter, Choice):
        text = f"{counted(len(parameter.values), 'label')}: {listing(parameter.values, MOST_NAMED)}"
    else:
        text = form_of(parameter)
        outside = (values.array < parameter.low) | (values.array > parameter.high)
        if outside.any():
            text += f"; {counted(outside.sum(), 'run')} outside that range"
    return "; ".join([text, *values.remarks[:MOST_NAMED]])


def _on_runs(study: Study, table: Table, measured: Mapping[str, Values]) -> Iterator[str]:
    counts = study.counts
    yield f"{counts['done']:,} done, {counts['failed']:,} failed, {counts['pending']:,} pending."
    states = np.array([trial.state for trial in study.trials], dtype=object)
    for name in study.result_names:
        if (lacking := measured[name].gaps & (states == "done")).any():
            yield f"No {name!r} in {row_list(table.rows[lacking])}; the other results are used."
    pending = np.flatnonzero(states == "pending")
    stale = pending[pending < np.flatnonzero(states != "pending").max(initial=-1)]
    if len(stale) >= STALE_ROWS:
        yield (
            f"{len(stale)} older rows have no result ({row_list(table.rows[stale])}), and "
            "suggestions keep away from them. If they will never be run, write 'skipped' as their "
            "result, or add --ignore-pending."
        )
