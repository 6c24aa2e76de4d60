"""`kriglet suggest`: the next runs for a sheet."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import kriglet as kg
from kriglet.cli import options
from kriglet.cli.output import check_output, say
from kriglet.errors import InputError
from kriglet.tables.dialect import PLAIN
from kriglet.tables.writing import append_rows, check_writable, write_table


def suggest(
    runs: Annotated[Path, typer.Argument(help="The sheet of runs so far.")],
    flags: options.Campaign,
    n: Annotated[
        int, typer.Option("-n", metavar="N", min=1, max=options.MOST_AT_ONCE, help="How many runs.")
    ] = 1,
    output: options.Output = None,
    append: Annotated[
        bool, typer.Option("--append", help="Add the runs to the end of the sheet (CSV only).")
    ] = False,
    same: options.Same = None,
    save: Annotated[
        bool, typer.Option("--save", help="Keep the goal, space and flags in a .toml beside it.")
    ] = False,
    plot: options.Plot = None,
    json: options.Json = False,
) -> None:
    """Suggest the next runs for a sheet."""
    from kriglet.cli.batch import Batch
    from kriglet.cli.campaign import open_sheet
    from kriglet.cli.plan import save_plan

    if output and append:
        raise InputError("Choose one of -o and --append.")
    if output:
        check_writable(output)
    if plot:
        kg.plot.check_image(plot)
    sheet = open_sheet(runs, flags, same)
    table, dialect = sheet.table, sheet.table.dialect
    for path in (output, plot):
        check_output(path, runs, sheet.flags.candidates)
    if append and dialect is None:
        raise InputError(
            f"--append adds only to CSV files, and never rewrites {runs}. "
            "Use -o next.xlsx, and paste its rows in."
        )

    advice = sheet.study.advice(given=sheet.given)
    batch = Batch.ask(sheet, n, same)
    if plot:
        kg.plot.save_overview(sheet.study, plot, sheet.given)
    batch.show(json)
    say(f"\n{advice}" if sys.stdout.isatty() else advice)
    if save:
        say(f"Saved the plan in {save_plan(runs, sheet.plan())}.")
    if append and dialect:
        append_rows(runs, table.content, batch.rows(dialect.decimal), dialect)
        say(f"Added to the end of {runs}. Fill in the results, then ask again.")
    elif output:
        style = dialect or PLAIN
        write_table(output, table.header, batch.rows(style.decimal), style)
        say(f"Wrote {output}. Paste its rows into {runs}, fill in the results, then ask again.")
    elif sys.stdout.isatty() and not json:
        say(
            "Nothing was written. "
            + ("Add --append or -o FILE" if dialect else "Add -o FILE")
            + " to keep these runs."
        )
