"""A study and its run in one call."""

from inspect import signature
from typing import Any

from kriglet.errors import unknown
from kriglet.study.study import Study
from kriglet.study.workers import Objective

RESULT = "value"


def maximize(objective: Objective, space: Any = None, **settings: Any) -> Study:
    """Find the settings that make `objective(**params)` largest.

    Takes the keywords of `Study` and of `Study.run`. The result is named "value".

    >>> study = maximize(lambda x: -((x - 3) ** 2), {"x": (0, 10)}, budget=15, seed=0)
    >>> round(study.best.params["x"], 1)
    3.0
    """
    return _optimise(objective, space, {"maximize": RESULT}, settings)


def minimize(objective: Objective, space: Any = None, **settings: Any) -> Study:
    """Find the settings that make `objective(**params)` smallest. See `maximize`."""
    return _optimise(objective, space, {"minimize": RESULT}, settings)


def _optimise(
    objective: Objective, space: Any, goal: dict[str, Any], settings: dict[str, Any]
) -> Study:
    of_study = signature(Study).parameters.keys() - {"space", "maximize", "minimize"}
    of_run = signature(Study.run).parameters.keys() - {"self", "objective"}
    for name in sorted(settings.keys() - of_study - of_run):
        raise unknown("keyword", name, sorted(of_study | of_run))
    study = Study(space, **goal, **{name: settings[name] for name in of_study & settings.keys()})
    return study.run(objective, **{name: settings[name] for name in of_run & settings.keys()})
