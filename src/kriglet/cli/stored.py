"""What `run`, `ask` and `tell` share: a study file, made or changed by flags."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kriglet.errors import InputError

if TYPE_CHECKING:
    from kriglet.study.study import Study

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.db", help="The study's file.")]


def study_at(
    path: Path,
    param: list[str] | None,
    check: Callable[[Collection[str]], None] = lambda names: None,
    **settings: object,
) -> "Study":
    """The study in `path`, each flag overriding only its own part.

    `check` sees the parameters' names before anything is written.
    """
    from kriglet.cli.params import parse_params
    from kriglet.study.study import Study

    space = dict(parse_params(param))
    if path.exists() and path.stat().st_size:
        study = Study.open(path)
        space = {**study.space.parameters, **space}
    elif not space:
        raise InputError(
            f"There is no study at {path}. To start one, give --param and --minimize or --maximize."
        )
    check(space)
    if not param and all(value is None for value in settings.values()):
        return study
    return Study(space, path=path, **settings)  # type: ignore[arg-type]
