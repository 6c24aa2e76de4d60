"""When a run should start no more trials."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kriglet.errors import InputError, unknown
from kriglet.search.parameters import finite
from kriglet.study.amounts import seconds, whole
from kriglet.study.plan import Given, Plan
from kriglet.study.standing import ranked, since_gain
from kriglet.study.trial import Trial, spell


@dataclass(frozen=True)
class Rules:
    """All but the deadline follow from the trials, so a resumed run stops where it would have."""

    budget: int | None
    deadline: float | None
    patience: int | None
    targets: Mapping[str, float]

    @classmethod
    def of(cls, plan: Plan, budget: Any, time_limit: Any, patience: Any, stop_at: Any) -> "Rules":
        return cls(
            None if budget is None else whole(budget, "budget", 0),
            None if time_limit is None else time.monotonic() + seconds(time_limit, "time_limit"),
            None if patience is None else whole(patience, "patience"),
            {} if stop_at is None else _targets(plan, stop_at),
        )

    def met(self, plan: Plan, trials: Sequence[Trial], given: Given) -> str | None:
        """Why to stop short of the budget, if there is a reason."""
        if self.targets and any(self._on_target(plan, t) for t in ranked(plan, trials, given)):
            return f"the target of {spell(self.targets)} is reached"
        # Runs made elsewhere say nothing of what the search can still find.
        idle = since_gain(plan, trials, given) if self.patience else []
        if self.patience and sum(trial.runner is not None for trial in idle) >= self.patience:
            return f"the last {self.patience} trials brought no gain"
        if self.deadline and time.monotonic() >= self.deadline:
            return "the time limit is reached"
        return None

    def _on_target(self, plan: Plan, trial: Trial) -> bool:
        return all(
            goal.sign * (trial.results[goal.name] - self.targets[goal.name]) >= 0
            for goal in plan.goals
            if goal.name in self.targets
        )


def _targets(plan: Plan, stop_at: Any) -> dict[str, float]:
    names = [goal.name for goal in plan.goals]
    if not isinstance(stop_at, Mapping):
        if len(names) > 1:
            raise InputError(f"With several goals, name the one to stop at: {{{names[0]!r}: 1}}.")
        stop_at = {names[0]: stop_at}
    for name in stop_at:
        if name not in names:
            raise unknown("goal", name, names)
    return {name: finite(value, "stop_at") for name, value in stop_at.items()}
