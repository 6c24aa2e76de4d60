"""One run of the objective, as it stood at some moment."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal, NoReturn, get_args

State = Literal["pending", "done", "failed", "retracted"]
STATES: tuple[State, ...] = get_args(State)


class FrozenDict(dict[str, Any]):
    """A dict that refuses changes, so that handing a trial out cannot alter the study."""

    def _refuse(self, *args: object, **keywords: object) -> NoReturn:
        raise TypeError("A trial cannot be changed in place. Copy with dict(...), or use amend.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return type(self), (dict(self),)


@dataclass(frozen=True, repr=False)
class Trial:
    """Settings, and what came of them. A snapshot: `study.trials[number]` is the latest.

    Attributes
    ----------
    number : its place in `study.trials`, from 0.
    params : the settings, by name.
    state : "pending", "done", "failed" or "retracted".
    results : what was measured, by name.
    noise : the known standard deviation of each result that has one.
    reason : why it failed or was retracted.
    traceback : of the exception that failed it, if one did.
    chance : of meeting the study's limits, as judged when it was suggested.
    asked, finished, expires : in seconds since 1970.
    runner : the call of `run` that took it on, or None for a trial asked for by hand.
    attempts : how often a run began it in its own process, and did not live to say what came of it.
    """

    number: int
    params: Mapping[str, Any]
    state: State = "pending"
    results: Mapping[str, Any] = field(default_factory=dict)
    noise: Mapping[str, float] = field(default_factory=dict)
    reason: str | None = None
    traceback: str | None = None
    chance: float | None = None
    asked: float = field(default_factory=time.time)
    finished: float | None = None
    expires: float | None = None
    runner: str | None = None
    attempts: int = 0

    def __post_init__(self) -> None:
        for name in ("params", "results", "noise"):
            object.__setattr__(self, name, FrozenDict(getattr(self, name)))

    def __hash__(self) -> int:
        return hash((self.number, self.asked))

    @property
    def age(self) -> timedelta:
        """How long ago it was asked for, to the second."""
        return timedelta(seconds=round(time.time() - self.asked))

    def __repr__(self) -> str:
        state = f"pending for {self.age}" if self.state == "pending" else self.state
        outcome = self.reason or spell(self.results)
        return f"Trial {self.number} ({state}): {spell(self.params)}" + (
            f" -> {outcome}" if outcome else ""
        )


def spell(values: Mapping[str, Any]) -> str:
    """Named values on one line, for people."""
    return ", ".join(
        f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value!r}"
        for name, value in values.items()
    )
