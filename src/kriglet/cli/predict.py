"""`kriglet predict`: a saved model's predictions for a table, or for the future."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import kriglet as kg
from kriglet.cli import options
from kriglet.cli.output import check_output, print_json, print_table, say
from kriglet.errors import InputError
from kriglet.tables.dialect import PLAIN
from kriglet.tables.writing import cell_text, check_writable, write_table

if TYPE_CHECKING:
    from kriglet.regression.posterior import Posterior
    from kriglet.regression.prediction import Prediction
    from kriglet.tables.table import Table
    from kriglet.tables.units import Unit

MOST_AHEAD = 1_000_000


def predict(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="A model that fit saved.")],
    reading: options.Sheet,
    data: Annotated[Path | None, typer.Argument(help="A table with the model's inputs.")] = None,
    ahead: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=MOST_AHEAD, help="Forecast a series' next N steps."),
    ] = None,
    output: options.Output = None,
    json: options.Json = False,
) -> None:
    """Predict for each row of a table, with error bars."""
    import numpy as np

    from kriglet.cli import sheets
    from kriglet.cli.conventions import Conventions
    from kriglet.tables.echo import echoed

    if (data is None) == (ahead is None):
        raise InputError("Give a table to predict for, or --ahead N to forecast, but not both.")
    if output:
        check_writable(output)
    check_output(output, model_file, data)
    model = kg.load(model_file)
    dialect = PLAIN
    columns: dict[str, Any]
    if data:
        kinds = {str(column.name): column.kind for column in model.schema.columns}
        conventions = Conventions.of(model_file)
        labelled = [name for name in kinds if kinds[name] == "label"]
        table = sheets.read(data, conventions.applied(reading), kinds, labelled)
        prediction = _predict(model, table, reading.noise, conventions.units)
        columns = {name: echoed(table, name).tolist() for name in table.columns}
        dialect = table.dialect or PLAIN
    else:
        future = model.ahead(ahead or 1)
        prediction = model.predict(future)
        columns = {str(name): _listed(np.asarray(values)) for name, values in future.items()}

    added = prediction.to_frame()
    prefix = ""
    while any(prefix + name in columns for name in added):
        prefix += "predicted_"
    columns |= {prefix + name: added[name].tolist() for name in added}
    rows = zip(*columns.values(), strict=True)
    if output:
        write_table(output, list(columns), rows, dialect)
        say(f"Wrote {output}.")
    elif json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        print_table(list(columns), rows)


def _listed(values: Any) -> list[Any]:
    return (values.astype("datetime64[us]") if values.dtype.kind == "M" else values).tolist()


def _predict(
    model: "Posterior", table: "Table", noise: str | None, units: "dict[str, Unit]"
) -> "Prediction":
    from kriglet.cli import sheets
    from kriglet.tables.results import read_noise
    from kriglet.tables.units import Unit, refuse_other_unit
    from kriglet.tables.values import read_column

    if not len(table):
        raise InputError(f"{table.path} has no rows to predict for.")
    roles = dict.fromkeys(table.columns, ("copied", "not an input of the model"))
    inputs = {}
    for column in model.schema.columns:
        name = table.find(str(column.name))
        levels = {cell_text(level): level for level in column.levels or ()}
        values = read_column(table, name, column.kind, list(levels))
        if fitted := units.get(str(column.name)):
            refuse_other_unit(table, name, Unit.of(values), "the model", fitted)
        roles[name] = "input", sheets.describe(values)
        # A model fitted in Python may have labels that are not text.
        inputs[column.name] = [levels.get(v, v) for v in values.array] if levels else values.array
    sds = None
    if noise:
        sds = read_noise(table, table.find(noise))
        roles[table.find(noise)] = "noise", sheets.describe(sds)
    sheets.give_account(table, roles)
    return model.predict(inputs, noise=sds and sds.array)
