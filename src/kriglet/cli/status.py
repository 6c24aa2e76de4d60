"""`kriglet status`: where a campaign stands."""

from pathlib import Path
from typing import Annotated

import typer

from kriglet.cli import options
from kriglet.cli.output import check_output, print_json, printable, say
from kriglet.tables.writing import check_writable, write_table


def status(
    source: Annotated[Path, typer.Argument(help="A sheet of runs, or a study file.")],
    flags: options.Campaign,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Export the trials.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Show the best so far, what matters, and whether to stop."""
    from kriglet.cli.campaign import open_study
    from kriglet.cli.standing import facts, paragraphs

    if output:
        check_writable(output)
    study, given, sheet = open_study(source, flags)
    if output:
        check_output(output, source, sheet.flags.candidates if sheet else None)
        columns = study.to_columns()
        write_table(output, list(columns), zip(*columns.values(), strict=True))
        say(f"Wrote the trials to {output}.")
    found = facts(study, given, sheet)
    if json:
        print_json(found)
    else:
        print(printable("\n\n".join(paragraphs(found))))
