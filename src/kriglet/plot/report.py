"""One HTML file that gives the answer, the figures behind it and the runs."""

import base64
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined, Template

from kriglet.errors import InputError
from kriglet.plot import exhibits, findings, runs
from kriglet.plot.view import View
from kriglet.saving import write_atomically
from kriglet.study.study import Study
from kriglet.tables.writing import short

ENDINGS = ".html", ".htm"


def report(
    source: Any,
    path: str | PathLike[str],
    *,
    title: str | None = None,
    given: Mapping[str, Any] | None = None,
    rows: Sequence[int] | None = None,
) -> Path:
    """Write a page on a study or a model that needs no network and no other file.

    Parameters
    ----------
    source : a study, which is left as it is, or a model.
    path : ends in ".html".
    title : the page's heading.
    given : values of inputs to take as fixed, as for `Study.ask`.
    rows : each trial's row in a sheet, to call it by in place of its number.
    """
    check_page(path)
    numbering = runs.Numbering(rows)
    page = (
        _of_study(source.snapshot(), given, numbering)
        if isinstance(source, Study)
        else _of_model(source, given)
    )
    if title is not None:
        page["title"] = title
    script = _resource("report.js")
    # The page's policy lets this one script run, and nothing be fetched.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    text = _template().render(page, style=_resource("report.css"), script=script, digest=digest)
    write_atomically(Path(path), text.encode(errors="xmlcharrefreplace"))
    return Path(path)


def check_page(path: str | PathLike[str]) -> None:
    """Refusing other endings keeps a slip of the hand from replacing a sheet or a study."""
    if Path(path).suffix.lower() not in ENDINGS:
        raise InputError(f"Cannot write a report to {path}: end its name in '.html'.")


def _of_study(
    study: Study, given: Mapping[str, Any] | None, numbering: runs.Numbering
) -> dict[str, Any]:
    if numbering.rows is not None and len(numbering.rows) != len(study.trials):
        raise InputError(f"rows must have a number for each of the {len(study.trials)} trials.")
    leaders = study.pareto_given(given)
    if leaders and len(study.goals) == 1:
        leaders = [study.best_given(given)]
    views = [view for goal in study.goals if (view := View.of(study, goal.name, given))]
    aims = (f"{'highest' if goal.maximize else 'lowest'} {goal.name}" for goal in study.goals)
    tally = {"done": 0} | study.counts
    counts = [f"{n:,} {state}" for state, n in tally.items() if n or state == "done"]
    return {
        "title": f"Finding the {' and the '.join(aims)}",
        "facts": [
            f"Runs: {', '.join(counts)}",
            *_labelled("Given", (f"{name} = {short(v)}" for name, v in (given or {}).items())),
            *_labelled("Constraints", (rule.text for rule in study.region.constraints)),
            *_labelled("Limits", dict.fromkeys(limit.text for limit in study.limits)),
        ],
        "findings": list(findings.of_study(study, views, given, numbering)),
        "exhibits": list(exhibits.of_study(study, views, numbering.rows)),
        "table_title": "The runs",
        "table": runs.of_study(study, leaders, numbering),
        "summaries": [f"{view.result}: {view.model.gp}" for view in views],
    }


def _of_model(source: Any, given: Mapping[str, Any] | None) -> dict[str, Any]:
    view = View.of(source, at=given)
    assert view
    return {
        "title": f"A model of {view.result}",
        "facts": [f"Rows: {len(view.model.y):,}", f"Inputs: {len(view.anchor):,}"],
        "findings": list(findings.of_model(view)),
        "exhibits": list(exhibits.of_model(view)),
        "table_title": "The rows",
        "table": runs.of_model(view),
        "summaries": [repr(view.model)],
    }


def _labelled(label: str, items: Iterable[str]) -> list[str]:
    text = "; ".join(items)
    return [f"{label}: {text}"] if text else []


def _resource(name: str) -> str:
    return files("kriglet.plot").joinpath("page", name).read_text(encoding="utf-8")


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(_resource("report.html"))
