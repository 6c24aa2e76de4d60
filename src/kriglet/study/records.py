"""Plans and trials as the JSON that a study file holds. Reading runs none of the user's code."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from kriglet.columns.column import LARGEST
from kriglet.errors import InputError
from kriglet.search import acquisitions
from kriglet.search.parameters import is_label
from kriglet.search.space import Choice, Integer, Levels, Real, Space
from kriglet.study.plan import Plan, draw_up
from kriglet.study.trial import STATES, Trial

KINDS = {kind.__name__: kind for kind in (Real, Integer, Levels, Choice)}
ACQUISITIONS = (
    acquisitions.ExpectedImprovement,
    acquisitions.ProbabilityOfImprovement,
    acquisitions.ConfidenceBound,
    acquisitions.Thompson,
)
CODE = ("gp", "acquisition")
# In seconds since 1970. The age of anything later would not fit a timedelta.
LATEST = 1e13


def trial_text(trial: Trial) -> str:
    return _dump(_fields(trial))


def read_trial(text: bytes) -> Trial:
    return Trial(**_load(text))


def check_trial(plan: Plan, trial: Trial) -> None:
    """Refuse what kriglet cannot have written, as a row edited by hand may hold."""
    parameters = plan.space.parameters

    sound = (
        trial.state in STATES
        and type(trial.number) is type(trial.attempts) is int
        and tuple(trial.params) == plan.space.names
        and all(
            is_label(value) if isinstance(parameters[name], Choice) else _within(value, 1e300)
            for name, value in trial.params.items()
        )
        and all(
            name not in plan.result_names if isinstance(value, str) else _within(value)
            for name, value in trial.results.items()
        )
        and all(_within(sd) and sd >= 0 for sd in trial.noise.values())
        and _within(trial.asked, LATEST)
        and all(m is None or _within(m, math.inf) for m in (trial.finished, trial.expires))
        and (trial.chance is None or _within(trial.chance, 2))
        and all(isinstance(t, str | None) for t in (trial.reason, trial.traceback, trial.runner))
        and (trial.runner or "nobody").isalnum()
    )
    if not sound:
        raise ValueError(f"trial {trial.number} holds a value of the wrong kind")


def _within(value: Any, size: float = LARGEST) -> bool:
    return isinstance(value, int | float) and abs(value) <= size


def plan_text(plan: Plan) -> str:
    parameters = plan.space.parameters.items()
    space = {name: {"kind": type(p).__name__, **_fields(p)} for name, p in parameters}
    code = {name: _encode(getattr(plan, name)) for name in CODE}
    return _dump(_fields(plan) | {"space": space} | code)


def read_plan(text: bytes, supplied: Mapping[str, Any]) -> Plan:
    """The stored plan, with the `gp` and `acquisition` that are supplied in place of its own."""
    record = _load(text)
    space = Space({name: KINDS[p.pop("kind")](**p) for name, p in record["space"].items()})
    stored = json.loads(text)
    code = {n: supplied.get(n) or _decode(n, stored[n]) for n in CODE}
    return draw_up(None, record | {"space": space} | code)


def _encode(code: Any) -> Any:
    if code is None:
        return None
    from kriglet.regression.codec import encode

    return encode(code)


def _decode(name: str, record: Any) -> Any:
    if record is None:
        return None
    from kriglet.regression.codec import decode

    return decode(record, known=ACQUISITIONS)


def _fields(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def _dump(record: dict[str, Any]) -> str:
    def refuse(value: object) -> None:
        raise InputError(
            f"A study file cannot hold the label {value!r}. Use text, a number, or a tuple of "
            "them, and look the object up in your function."
        )

    return json.dumps(record, default=refuse)


def _load(text: bytes) -> dict[str, Any]:
    # A label such as (64, 64) must come back as the tuple that it was.
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return json.loads(text, object_hook=lambda pairs: {k: frozen(v) for k, v in pairs.items()})
