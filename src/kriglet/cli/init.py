"""`kriglet init`: a new sheet with its first runs, and the plan beside it."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from kriglet.cli import options
from kriglet.cli.output import check_output, say
from kriglet.errors import InputError
from kriglet.tables.dialect import PLAIN, Dialect
from kriglet.tables.writing import check_writable, write_table


def init(
    runs: Annotated[Path, typer.Argument(help="The sheet to create: .csv, .tsv or .xlsx.")],
    aims: options.Aims,
    n: Annotated[
        int, typer.Option("-n", metavar="N", min=0, max=options.MOST_AT_ONCE, help="How many runs.")
    ] = 8,
    same: options.Same = None,
    decimal: Annotated[
        str | None,
        typer.Option(metavar="point|comma", help="'comma' writes 0,5 and puts ; between cells."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Start a campaign: write a sheet with its first runs."""
    from kriglet.cli.batch import Batch
    from kriglet.cli.campaign import assemble, result_names
    from kriglet.cli.inputs import candidate_inputs, read_candidates
    from kriglet.cli.params import parse_params
    from kriglet.cli.plan import plan_path, save_plan
    from kriglet.cli.sheets import decimal_mark
    from kriglet.tables.table import Table

    check_writable(runs)
    check_output(runs)
    for path in (runs, plan_path(runs)):
        if path.exists() or path.is_symlink():
            raise InputError(
                f"{path} already exists, and init never replaces a file. "
                "Choose another name, or go on with kriglet suggest."
            )
    if not aims.goals or not (aims.param or aims.candidates):
        raise InputError(
            "Say what to aim for and what may be tried, as in: "
            "--maximize yield --param 'temperature=20..120 step 5' --param solvent=water,ethanol"
        )
    dialect = Dialect(";", ",") if decimal_mark(decimal) == "," else PLAIN
    flags = options.Campaign(**vars(aims))
    names, results = list(parse_params(aims.param)), result_names(flags)
    if aims.candidates:
        listed = read_candidates(flags, names).named(names)
        names = [name for name in listed.columns if name not in results]
        flags = options.Campaign(**vars(aims), input=candidate_inputs(listed, flags, results))
    sheet = assemble(Table.empty(runs, [*names, *results]), flags, same)

    rows = []
    if n:
        batch = Batch.ask(sheet, n, same)
        batch.show(json)
        rows = batch.rows(dialect)
    write_table(runs, sheet.table.header, rows, dialect)
    say(f"\nWrote {runs}, and its plan in {save_plan(runs, sheet.plan())}.")
    say(f"Fill in the results, then ask for more: kriglet suggest {shlex.quote(str(runs))}")
