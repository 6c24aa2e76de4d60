"""`kriglet tell`: record what came of a trial."""

from typing import Annotated

import typer

from kriglet.cli.output import say
from kriglet.cli.stored import FORMS, StudyFile, read_values
from kriglet.errors import InputError

# Without this, a negative result would be read as a flag.
CONTEXT = {"ignore_unknown_options": True}


def tell(
    path: StudyFile,
    number: Annotated[int, typer.Argument(metavar="NUMBER", help="The trial, as ask gave it.")],
    values: Annotated[
        list[str] | None, typer.Argument(metavar="[VALUE]...", help=f"The result: {FORMS}.")
    ] = None,
    failed: Annotated[bool, typer.Option("--failed", help="The trial gave no result.")] = False,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it failed.")] = "failed",
    noise: Annotated[
        list[str] | None, typer.Option(metavar="SD", help="A known sd, in the form of VALUE.")
    ] = None,
    amend: Annotated[bool, typer.Option("--amend", help="Correct a result told before.")] = False,
    retract: Annotated[bool, typer.Option("--retract", help="Set the trial aside.")] = False,
) -> None:
    """Record a trial's result in a study file."""
    from kriglet.study.study import Study

    if bool(values) + failed + retract != 1:
        raise InputError("Give just one of a VALUE, --failed and --retract.")
    if not values and (amend or noise):
        raise InputError("--amend and --noise go with a VALUE. The VALUE nan marks a failure.")
    study = Study.open(path)
    if values:
        record = study.amend if amend else study.tell
        trial = record(number, read_values(values), noise=read_values(noise))
    else:
        trial = study.fail(number, reason) if failed else study.retract(number)
    say(repr(trial))
