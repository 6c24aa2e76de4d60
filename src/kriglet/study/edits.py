"""The changes that a user makes to trials. Each checks, and returns the trial as it should be."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from kriglet.errors import InputError, unknown
from kriglet.search.space import Choice
from kriglet.study.ledger import EXPIRED
from kriglet.study.plan import Plan
from kriglet.study.results import UNUSABLE, finish, name_noise, name_results
from kriglet.study.trial import STATES, Trial


@dataclass(frozen=True)
class Entry:
    """A run made elsewhere, unchecked. `place` says where it came from, for messages."""

    params: Any
    results: Any
    noise: Any
    state: Any
    reason: str | None
    place: str = ""


def find(trials: Sequence[Trial], trial: Any) -> Trial:
    """The latest version of a trial, given an earlier one or its number."""
    number = trial.number if isinstance(trial, Trial) else trial
    if isinstance(number, bool) or not isinstance(number, Integral):
        raise InputError(
            f"Give a trial or its number, not {trial!r}. For a run made elsewhere, use add."
        )
    if int(number) not in range(len(trials)):
        known = f"They run from 0 to {len(trials) - 1}" if trials else "There are none yet"
        raise InputError(f"There is no trial {number}. {known}.")
    found = trials[int(number)]
    if isinstance(trial, Trial) and trial.params != found.params and trial.asked != found.asked:
        raise InputError(f"That trial {number} belongs to another study. To record it, use add.")
    return found


def tell(plan: Plan, trials: Sequence[Trial], trial: Trial, results: Any, noise: Any) -> Trial:
    _check_open(trial)
    return finish(plan, trial, results, noise, trials)


def fail(plan: Plan, trials: Sequence[Trial], trial: Trial, reason: object) -> Trial:
    _check_open(trial)
    return replace(trial, state="failed", reason=str(reason), finished=time.time())


def retract(plan: Plan, trials: Sequence[Trial], trial: Trial) -> Trial:
    return replace(trial, state="retracted", reason=None)


def amend(
    plan: Plan, trials: Sequence[Trial], trial: Trial, results: Any, noise: Any, params: Any
) -> Trial:
    if results is None and noise is None and params is None:
        raise InputError("Give the results, noise or params to put right. NaN marks a failure.")
    if params is not None:
        changed = plan.space.check(params, partial=True)
        _check_labels(changed, _known_labels(plan, trials))
        trial = replace(trial, params={**trial.params, **changed})
    sds = {**trial.noise, **name_noise(plan, noise)}
    if results is None:
        return replace(trial, noise=sds)
    told = name_results(plan, results, trials)
    sds = {name: sds[name] for name in plan.result_names if name in sds}
    amended = finish(plan, trial, {**trial.results, **told}, sds, trials)
    # Only a goal's result undoes a failure or a retraction: a new one, or one that another spoilt.
    deciding = amended.results if str(trial.reason).startswith(UNUSABLE) else told
    if trial.state in ("failed", "retracted") and not any(g.name in deciding for g in plan.goals):
        return replace(trial, results=amended.results, noise=amended.noise)
    return amended


def add(
    plan: Plan, trials: Sequence[Trial], entries: Iterable[Entry], other_labels: bool
) -> list[Trial]:
    added = []
    labels = {} if other_labels or plan.candidates else _known_labels(plan, ())
    for number, entry in enumerate(entries, len(trials)):
        try:
            trial = Trial(number, plan.space.check(entry.params))
            if any(trial.params[n] not in labels[n] for n in labels):
                labels = _known_labels(plan, trials)
                _check_labels(trial.params, labels)
            added.append(_entered(plan, trials, trial, entry))
        except InputError as error:
            raise InputError(f"{entry.place}{error}") from None
    return added


def added_before_a_run(trials: Sequence[Trial]) -> list[Trial]:
    """What a script that calls `add` and then `run` would add again, if it is restarted."""
    first = next((trial.number for trial in trials if trial.runner), 0)
    return list(trials[:first])


def replayed(added: Sequence[Trial], earlier: Sequence[Trial]) -> tuple[list[Trial], list[Trial]]:
    """The trials, each giving way to an equal earlier one; and the earlier ones left over."""
    found, unmatched = [], list(earlier)
    numbers = (trial.number for trial in added)
    for trial in added:
        alike = (t for t in unmatched if (t.params, t.results) == (trial.params, trial.results))
        if twin := next(alike, None):
            unmatched.remove(twin)
        found.append(twin or replace(trial, number=next(numbers)))
    return found, unmatched


def check_results(plan: Plan, trials: Sequence[Trial]) -> None:
    """Refuse a plan that needs numbers of a result for which a trial has text."""
    for trial in trials:
        for name in plan.result_names:
            if isinstance(text := trial.results.get(name), str):
                raise InputError(f"Trial {trial.number} has {text!r} for {name!r}. Amend it first.")


def _entered(plan: Plan, trials: Sequence[Trial], trial: Trial, entry: Entry) -> Trial:
    if entry.state is not None and entry.state not in STATES:
        raise unknown("state", entry.state, STATES)
    if entry.results is ... and entry.state in (None, "done"):
        raise InputError("Give the run's results, or its state: 'pending' or 'failed'.")
    results = None if entry.results is ... else entry.results
    finished = finish(plan, trial, results, entry.noise, trials)
    if entry.state in (None, "done"):
        return finished
    if entry.state == "pending":
        if finished.state == "done":
            raise InputError("A run with results is not pending. Leave out one or the other.")
        return trial
    reason = str(entry.reason) if entry.reason else "failed" if entry.state == "failed" else None
    return replace(finished, state=entry.state, reason=reason)


def _check_open(trial: Trial) -> None:
    # A result that comes after its trial expired is still worth having.
    if trial.state != "pending" and (trial.state, trial.reason) != ("retracted", EXPIRED):
        raise InputError(f"Trial {trial.number} is already {trial.state}. To change it, use amend.")


def _known_labels(plan: Plan, trials: Sequence[Trial]) -> dict[str, dict[Any, None]]:
    """The labels of each choice, with those that it had for earlier trials."""
    return {
        name: dict.fromkeys([*parameter.values, *(trial.params[name] for trial in trials)])
        for name, parameter in plan.space.parameters.items()
        if isinstance(parameter, Choice)
    }


def _check_labels(params: Mapping[str, Any], labels: Mapping[str, Any]) -> None:
    for name, value in params.items():
        if name in labels and value not in labels[name]:
            raise InputError(
                f"{unknown(f'{name!r} label', value, labels[name])} If it is meant, "
                "add the run with other_labels=True, or widen the space with change."
            )
