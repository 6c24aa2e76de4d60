"""`kriglet report`: one HTML page on a campaign or a model."""

from pathlib import Path
from typing import Annotated

import typer

from kriglet.cli import options
from kriglet.cli.output import check_output, say
from kriglet.errors import InputError


def report(
    source: Annotated[Path, typer.Argument(help="A sheet of runs, a study file or a model file.")],
    flags: options.Campaign,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="By default NAME-report.html, beside the source."
        ),
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The page's heading.")] = None,
) -> None:
    """Write one HTML page with the answer, the figures and the runs."""
    from kriglet.cli.campaign import open_study
    from kriglet.plot.report import check_page
    from kriglet.plot.report import report as write
    from kriglet.regression.files import load

    source.stat()  # a missing source is the first thing to say
    output = output or source.with_name(f"{source.stem}-report.html")
    check_page(output)
    check_output(output, source)
    if not _is_model(source):
        study, given, sheet = open_study(source, flags)
        rows = sheet.table.rows.tolist() if sheet else None
        write(study, output, title=title, given=given, rows=rows)
    elif flag := flags.first_set():
        raise InputError(f"{flag} is for campaigns, and {source} is a model. Leave it out.")
    else:
        write(load(source), output, title=title)
    say(f"Wrote {output}.")


def _is_model(path: Path) -> bool:
    """`fit -o` takes any name, and workbooks are archives too, so the content decides."""
    import zipfile

    if path.suffix == ".kriglet":
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return "settings.npy" in archive.namelist()
    except zipfile.BadZipFile:
        return False
