"""Trials as a table, and tables as trials."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from kriglet.columns.column import is_empty
from kriglet.errors import InputError, unknown
from kriglet.search.candidates import columns_of
from kriglet.search.space import Params
from kriglet.study.edits import Entry
from kriglet.study.plan import Plan
from kriglet.study.trial import STATES, Trial

if TYPE_CHECKING:
    import pandas as pd


def to_columns(plan: Plan, trials: Sequence[Trial]) -> dict[str, list[Any]]:
    """Number, state, settings, results, known noise and reason. None is a missing value."""
    extras = (name for trial in trials for name in trial.results)
    results = dict.fromkeys([*plan.result_names, *extras])
    columns = {name: [trial.params[name] for trial in trials] for name in plan.space.names}
    columns |= {n: [t.results.get(n) for t in trials] for n in results if n not in columns}
    for name in dict.fromkeys(name for trial in trials for name in trial.noise):
        columns[_free(f"{name}_noise", columns)] = [trial.noise.get(name) for trial in trials]
    number, state, reason = (
        {_free(field, columns): [getattr(trial, field) for trial in trials]}
        for field in ("number", "state", "reason")
    )
    return number | state | columns | reason


def to_frame(plan: Plan, trials: Sequence[Trial]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(to_columns(plan, trials)).astype(dict.fromkeys(plan.result_names, float))


def is_table(data: Any) -> bool:
    """Whether this holds many runs, as a frame, a dict of columns or a list of dicts does."""
    if isinstance(data, Mapping):
        return any(isinstance(v, list) or getattr(v, "shape", ()) for v in data.values())
    return isinstance(data, list) or hasattr(data, "columns")


def settings(plan: Plan, data: Any) -> list[Params]:
    """The checked settings of one run or of a table, whose other columns are passed over."""
    rows = _rows(_columns(data, plan.space.names), plan.space.names) if is_table(data) else [data]
    return [plan.space.check(row) for row in rows]


def entries(plan: Plan, whole: Entry) -> list[Entry]:
    """An entry for each row of the table in `whole.params`."""
    columns = _columns(whole.params, plan.space.names)
    params = _rows(columns, plan.space.names)
    taken = (*plan.space.names, *plan.result_names)
    listed = columns.get(_free("state", taken), [None])
    states = whole.state
    # A column of that name may be about something else, such as solid or liquid.
    if states is None and set(map(str, listed)) & set(STATES):
        states = [None if is_empty(state) else state for state in listed]
    if states is None or isinstance(states, str):
        states = [states] * len(params)
    if len(states) != len(params):
        raise InputError(f"There are {len(states)} states for {len(params)} rows. Give one each.")
    for goal in plan.goals:
        if goal.name not in columns and any(state in (None, "done") for state in states):
            raise unknown("column", goal.name, columns)

    def filled(row: int, sources: Mapping[str, str]) -> dict[str, Any]:
        cells = {name: columns[c][row] for name, c in sources.items() if c in columns}
        return {name: cell for name, cell in cells.items() if not is_empty(cell)}

    results = {name: name for name in plan.result_names}
    sds = {name: _free(f"{name}_noise", taken) for name in plan.result_names}
    reasons = {"reason": _free("reason", taken)}
    return [
        Entry(
            params[row],
            filled(row, results) or None,
            filled(row, sds) if whole.noise is None else whole.noise,
            state,
            filled(row, reasons).get("reason", whole.reason),
            place=f"Row {row}: ",
        )
        for row, state in enumerate(states)
    ]


def _columns(data: Any, needed: Sequence[str]) -> dict[str, list[Any]]:
    columns = columns_of(data)
    for name in needed:
        if name not in columns:
            raise unknown("column", name, columns)
    return columns


def _rows(columns: Mapping[str, list[Any]], names: Sequence[str]) -> list[dict[str, Any]]:
    rows = zip(*(columns[name] for name in names), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def _free(name: str, taken: Any) -> str:
    """The name of a column of the study's own, which gives way to the user's."""
    return _free(f"trial_{name}", taken) if name in taken else name
