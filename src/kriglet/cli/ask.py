"""`kriglet ask`: the next trial of a study file, for any program to run."""

from typing import Annotated

import typer

from kriglet.cli import options
from kriglet.cli.output import print_json, print_table
from kriglet.cli.stored import StudyFile, study_at
from kriglet.errors import KrigletError


def ask(
    path: StudyFile,
    count: Annotated[
        int | None, typer.Option("-n", metavar="N", min=1, help="Ask for a batch of this many.")
    ] = None,
    expires: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Give the trial up if not told within, say, 4h."),
    ] = None,
    maximize: options.Maximize = None,
    minimize: options.Minimize = None,
    param: options.Param = None,
    constraint: options.Constraint = None,
    limit: options.Limit = None,
    given: options.Given = None,
    same: options.Same = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
) -> None:
    """Take the next trial from a study file, which --param and a goal create."""
    from kriglet.cli.params import parse_given
    from kriglet.study.amounts import seconds

    lifetime = None if expires is None else seconds(expires, "--expires")
    study = study_at(
        path,
        param,
        maximize=maximize,
        minimize=minimize,
        constraints=constraint,
        limits=limit,
        seed=seed,
    )
    fixed = parse_given(given, study.space.parameters)
    if count is None:
        trials = [study.ask(given=fixed, expires=lifetime)]
    elif not (trials := study.ask_batch(count, same=same, given=fixed, expires=lifetime)):
        raise KrigletError("There is nothing left to try.")

    if as_json:
        records = [{"number": trial.number, "params": trial.params} for trial in trials]
        print_json(records[0] if count is None else records)
    else:
        rows = [[trial.number, *trial.params.values()] for trial in trials]
        print_table(["number", *study.space.names], rows)
