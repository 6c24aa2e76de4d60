"""What `run`, `ask` and `tell` share: a study file, made or changed by flags."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kriglet.errors import InputError, listing, warn

if TYPE_CHECKING:
    from kriglet.study.study import Study

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.db", help="The study's file.")]
FORMS = "a number, NAME=NUMBER for each result, or a JSON object"


def study_at(
    path: Path,
    param: list[str] | None,
    check: Callable[[Collection[str]], None] = lambda names: None,
    **settings: Any,
) -> "Study":
    """The study in `path`, each flag overriding only its own part.

    `check` sees the parameters' names before anything is written.
    """
    from kriglet.cli.params import parse_params
    from kriglet.study.study import Study

    space, rules = dict(parse_params(param)), []
    if path.exists() and path.stat().st_size:
        study = Study.open(path)
        space = {**study.space.parameters, **space}
        rules = _rules(study)
    elif not space:
        raise InputError(
            f"There is no study at {path}. To start one, give --param and --minimize or --maximize."
        )
    check(space)
    if not param and all(value is None for value in settings.values()):
        return study
    study = Study(space, path=path, **settings)
    if gone := [rule for rule in rules if rule not in _rules(study)]:
        warn(f"The rules given replace the stored ones. No longer in force: {listing(gone)}.")
    return study


def read_values(texts: list[str] | None) -> Any:
    """Results in one of the `FORMS`, or None if the flag was not given."""
    from kriglet.cli.params import assignments
    from kriglet.study.printed import read_result

    if not texts:
        return None
    if len(texts) == 1 and (result := read_result(texts[0])) is not None:
        return result
    if all("=" in text for text in texts):
        results = {name: read_result(text) for name, text in assignments("VALUE", texts).items()}
        if None not in results.values():
            return results
    raise InputError(f"Cannot read {' '.join(texts)!r}. Give {FORMS}.")


def _rules(study: "Study") -> list[str]:
    return list(dict.fromkeys(rule.text for rule in study.region.constraints + study.limits))
