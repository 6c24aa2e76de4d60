"""`kriglet suggest`: the next runs for a sheet."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import kriglet as kg
from kriglet.cli import options
from kriglet.cli.output import check_output, say
from kriglet.errors import InputError, KrigletError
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

    if output and output.is_file() and output.stat().st_size:
        _refuse_losing_results(output, sheet.study.result_names)

    advice = sheet.study.advice(given=sheet.given)
    if plot:
        kg.plot.save_overview(sheet.study, plot, sheet.given)
    batch = Batch.ask(sheet, n, same)
    style = dialect or PLAIN
    done = []
    if append:
        append_rows(runs, table.content, batch.rows(dialect), style)
        done.append(f"Added to the end of {runs}. Fill in the results, then ask again.")
    elif output:
        write_table(output, table.header, batch.rows(dialect), style)
        done.append(f"Wrote {output}. Paste its rows into {runs}, and fill in the results there.")
    elif sys.stdout.isatty() and not json:
        done.append(f"To keep these runs, add {'--append or ' if dialect else ''}-o FILE.")
    if save:
        done.append(f"Saved the plan in {save_plan(runs, sheet.plan())}.")
    batch.show(json)
    say("\n".join([*[""] * sys.stdout.isatty(), advice, *done]))


def _refuse_losing_results(output: Path, results: Sequence[str]) -> None:
    """People do type their results into last round's file, and then repeat the command."""
    from kriglet.tables.reading import read_table

    try:
        earlier = read_table(output, wanted=results)
    except KrigletError:
        raise InputError(
            f"{output} may hold results, which would be lost. Choose another name, or delete it."
        ) from None
    for name in filter(None, map(earlier.matching, results)):
        if earlier.columns[name].filled.any():
            raise InputError(
                f"{output} holds results for {name!r}, which would be lost. "
                "Choose another name, or delete that file once they are in the sheet."
            )
