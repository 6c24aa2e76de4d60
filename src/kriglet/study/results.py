"""What a user says came of a trial, checked and made into the finished trial."""

import math
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kriglet.columns.column import LARGEST
from kriglet.errors import InputError, listing, unknown
from kriglet.study.plan import Plan
from kriglet.study.trial import Trial, spell

UNUSABLE = "no usable result"


def finish(
    plan: Plan,
    trial: Trial,
    results: Any,
    noise: Any,
    earlier: Sequence[Trial],
    final: bool = False,
) -> Trial:
    """The trial with its results. It has failed if they hold nothing, no usable goal, or infinity.

    None is a result that was not measured. So is NaN, unless they are `final`, as in a run.
    """
    told = name_results(plan, results, earlier)
    declared = {n: to_number(told[n], f"The result {n!r}") for n in plan.result_names if n in told}
    measured = {name: value for name, value in declared.items() if abs(value) <= LARGEST}
    goals = [goal.name for goal in plan.goals if goal.name in declared]
    gaps = [name for name in declared if name not in measured and told[name] is not None]
    broken = any(final or not math.isnan(declared[name]) for name in gaps)
    usable = any(name in measured for name in goals or declared) and not broken
    lost = {name: told[name] if told[name] is None else declared[name] for name in declared}
    extras = {n: _extra(v) for n, v in told.items() if n not in declared and v is not None}
    return replace(
        trial,
        state="done" if usable else "failed",
        results=measured | extras,
        noise={n: sd for n, sd in name_noise(plan, noise).items() if n in measured},
        reason=None if usable else f"{UNUSABLE} ({spell(lost)})",
        traceback=None,
        finished=trial.finished or time.time(),
    )


def name_results(plan: Plan, results: Any, earlier: Sequence[Trial]) -> dict[str, Any]:
    """Results by name. One that the study does not use is kept, unless it may be a misspelling."""
    names = plan.result_names
    if results is None:
        return dict.fromkeys(names)
    if not hasattr(results, "keys"):
        if len(names) > 1 and math.isfinite(to_number(results, "A result")):
            raise InputError(f"Name the results in a dict: this study has {listing(names)}.")
        return dict.fromkeys(names, results)
    told = {str(name): value for name, value in dict(results).items()}
    if missing := [name for name in names if name not in told]:
        for name in told:
            if name not in names and not any(name in trial.results for trial in earlier):
                raise InputError(
                    f"{unknown('result', name, names)} To record {name!r} as well, "
                    f"give {listing(missing)} beside it, as None if not measured."
                )
    if not told:
        raise InputError(f"There are no results here. Give {listing(names)}.")
    return told


def name_noise(plan: Plan, noise: Any) -> dict[str, float]:
    if noise is None:
        return {}
    names: Collection[str] = plan.result_names
    if not isinstance(noise, Mapping):
        if len(names) > 1:
            raise InputError(f"Give noise as a dict, with an sd for any of {listing(names)}.")
        noise = dict.fromkeys(names, noise)
    sds = {}
    for name, value in noise.items():
        if name not in names:
            raise unknown("result", name, names)
        sds[name] = to_number(value, f"The noise of {name!r}")
        if not 0 <= sds[name] <= LARGEST:
            raise InputError(f"The noise of {name!r} is an sd, of 0 or more, not {value!r}.")
    return sds


def to_number(value: Any, what: str) -> float:
    """A float from a number, or an array or tensor that holds just one. None is NaN."""
    if value is None:
        return math.nan
    try:
        number = value.item() if hasattr(value, "item") else value
        if not isinstance(number, str | bytes):
            return float(number)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        pass
    raise InputError(f"{what} must be one number, not {value!r:.200}.")


def _extra(value: Any) -> float | str:
    """A result that is only carried along, in a form that a study file can hold."""
    try:
        number = to_number(value, "")
    except InputError:
        return str(value)
    if not abs(number) <= LARGEST:
        return str(number)
    return value if isinstance(value, int) else number
