"""From a table to a fitted model."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import kriglet as kg
from kriglet.arrays import Array
from kriglet.cli import sheets
from kriglet.cli.conventions import Conventions
from kriglet.cli.options import Campaign
from kriglet.cli.plan import with_plan
from kriglet.errors import InputError, unknown
from kriglet.tables.measured import refuse_measured
from kriglet.tables.results import read_counts, read_noise, read_result, read_yes_no
from kriglet.tables.roles import DATE_STAMP
from kriglet.tables.table import Table, Values
from kriglet.tables.units import Unit
from kriglet.tables.values import read_column

if TYPE_CHECKING:
    from kriglet.regression.posterior import Posterior

LIKELIHOODS = {
    "gaussian": None,
    "studentt": "StudentT",
    "poisson": "Poisson",
    "bernoulli": "Bernoulli",
}


def train(
    path: Path, flags: Campaign, target: str | None, likelihood: str, solver: str | None
) -> "tuple[Posterior, Array, Conventions]":
    """The model, the row in the file of each row that it learnt from, and how they were read."""
    family = likelihood.lower().replace("-", "").replace("_", "")
    if family not in LIKELIHOODS:
        raise unknown("likelihood", likelihood, ["gaussian", "student-t", "poisson", "bernoulli"])
    flags = with_plan(path, replace(flags, maximize=[target]) if target else flags)
    if not flags.goals:
        raise InputError(f"Say which column of {path} to predict: --target COLUMN.")
    target = flags.goals[0]
    coded = sheets.label_columns(flags)
    table = sheets.read(path, flags, [target, *(flags.input or ()), *coded], coded)
    target, noise = table.find(target), flags.noise and table.find(flags.noise)
    result = _read_target(table, target, family)
    if result.gaps.all():
        raise InputError(f"{path}, column {target!r} has no result to learn from.")
    names, ignored = sheets.choose_inputs(table, flags, [target, noise or ""], campaign=False)
    names = names or [name for name, reason in ignored.items() if reason == DATE_STAMP]
    if not names:
        reasons = "".join(f"\n  {name!r}: {why}" for name, why in list(ignored.items())[:20])
        raise InputError(f"{path} has no input that varies. Name one with --input.{reasons}")

    labels = {table.find(name) for name in coded}
    inputs = {name: read_column(table, name, "label" if name in labels else None) for name in names}
    if not flags.input:
        refuse_measured(table, inputs, {target: result}, labels)
    used = inputs | {target: result} | ({noise: read_noise(table, noise)} if noise else {})
    kept = ~result.gaps if result.gaps.any() else slice(None)
    table = table.without(result.gaps, f"no result for {target!r}")

    roles = {name: ("ignored", reason) for name, reason in ignored.items()}
    for name, values in used.items():
        role = "input" if name in inputs else "result" if name == target else "noise"
        roles[name] = role, sheets.describe(values.take(kept))
    sheets.give_account(table, roles)
    model = kg.fit(
        {name: values.array[kept] for name, values in used.items()},
        target=target,
        inputs=names,
        labels=[name for name in names if inputs[name].kind == "label"],
        noise=noise or None,
        likelihood=getattr(kg, kind)() if (kind := LIKELIHOODS[family]) else None,
        solver=solver,
    )
    blank = {table.find(name): text for name, text in table.reading.blank.items()}
    conventions = Conventions(
        {name: text for name, text in blank.items() if name in inputs},
        list(table.reading.missing),
        {name: Unit.of(values) for name, values in inputs.items()},
    )
    return model, table.rows, conventions


def facts(model: "Posterior", rows: Array) -> dict[str, Any]:
    scores = model.scores
    return {
        "target": model.target,
        "rows": len(rows),
        "inputs": {column.name: column.kind for column in model.schema.columns},
        "leave_one_out": {
            name: getattr(scores, name) for name in ("rmse", "r2", "coverage", "better_than_mean")
        },
        "importance": model.importance,
        "parameters": model.parameters,
        "outlier_rows": rows[list(model.outliers)],
    }


def _read_target(table: Table, name: str, family: str) -> Values:
    if family == "poisson":
        return read_counts(table, name)
    if family == "bernoulli":
        return read_yes_no(table, name)
    return read_result(table, name, campaign=False)
