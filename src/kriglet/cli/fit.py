"""`kriglet fit`: a model of one column of a table."""

from pathlib import Path
from typing import Annotated

import typer

import kriglet as kg
from kriglet.cli import options
from kriglet.cli.output import check_output, print_json, printable, say
from kriglet.errors import InputError
from kriglet.tables.writing import WRITABLE


def fit(
    data: Annotated[Path, typer.Argument(help="The table to learn from.")],
    columns: options.Columns,
    reading: options.Sheet,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column to predict.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Save the model, for predict."),
    ] = None,
    likelihood: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="gaussian, student-t (wild values), poisson (counts) or bernoulli (yes or no).",
        ),
    ] = "gaussian",
    solver: Annotated[
        str | None, typer.Option(metavar="NAME", help="dense, state_space or vecchia.")
    ] = None,
    plot: options.Plot = None,
    json: options.Json = False,
) -> None:
    """Fit a model that predicts one column from the others."""
    from kriglet.cli.training import facts, train
    from kriglet.regression.summary import summary

    check_output(output, data)
    if output and output.suffix.lower() in (*WRITABLE, ".toml", ".db"):
        raise InputError(f"-o saves the model, which is not a table. Try {output.stem}.kriglet.")
    check_output(plot, data, output)
    if plot:
        kg.plot.check_image(plot)
    flags = options.Campaign(**vars(columns), **vars(reading))
    model, rows, conventions = train(data, flags, target, likelihood, solver)
    if output:
        model.save(output)
        conventions.add_to(output)
        say(f"Saved the model in {output}.")
    if plot:
        kg.plot.save_overview(model, plot)
    if json:
        print_json(facts(model, rows))
    else:
        print(printable(summary(model, rows.tolist())))
