"""How the trials rank by what was measured, with no model."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import listing
from kriglet.search.history import penalties
from kriglet.search.pareto import nondominated
from kriglet.search.region import Region
from kriglet.study.plan import Given, Plan
from kriglet.study.trial import STATES, Trial


def meets_limits(plan: Plan, trial: Trial) -> bool:
    return all(limit.met({**trial.results, **trial.params}) for limit in plan.parsed_limits)


def scored(plan: Plan, trials: Sequence[Trial]) -> list[Trial]:
    """The trials that are done and have every goal. A huge penalty counts as a failure."""
    names = {goal.name for goal in plan.goals}
    done = [trial for trial in trials if trial.state == "done" and names <= trial.results.keys()]
    penalised = np.any([penalties(column) for column in costs(plan, done).T], axis=0)
    return list(compress(done, ~penalised))


def acceptable(plan: Plan, trials: Sequence[Trial]) -> list[Trial]:
    """Those that also meet the limits."""
    trials = scored(plan, trials)
    return [trial for trial in trials if meets_limits(plan, trial)] if plan.limits else trials


def within(region: Region, trials: Sequence[Trial]) -> list[Trial]:
    return list(compress(trials, region.contains([t.params for t in trials]))) if trials else []


def allowed(plan: Plan, trials: Sequence[Trial], given: Given = None) -> list[Trial]:
    """The trials that could be run again today, with these given values."""
    # What a list of candidates happens to span is no bound that anyone has set.
    if plan.candidates is not None and not plan.constraints and not given:
        return list(trials)
    return within(plan.region.given(given), trials)


def costs(plan: Plan, trials: Sequence[Trial]) -> Array:
    """A row for each trial and a column for each goal, smaller being better."""
    columns = [[-goal.sign * trial.results[goal.name] for trial in trials] for goal in plan.goals]
    return np.array(columns, float).T


def ranked(plan: Plan, trials: Sequence[Trial], given: Given = None) -> list[Trial]:
    """The trials that could be recommended, best first on the first goal."""
    trials = allowed(plan, acceptable(plan, trials), given)
    return [trials[row] for row in np.lexsort(costs(plan, trials).T[::-1])]


def front(plan: Plan, trials: Sequence[Trial], given: Given = None) -> list[Trial]:
    """Those of them that no other beats on every goal."""
    trials = ranked(plan, trials, given)
    return list(compress(trials, nondominated(costs(plan, trials)))) if trials else []


def gains(plan: Plan, trials: Sequence[Trial]) -> list[Trial]:
    """Each trial that no earlier one had matched on every goal."""
    trials = acceptable(plan, trials)
    cost = costs(plan, trials)
    found = []
    open_rows = np.arange(len(trials))
    while len(open_rows):
        first = open_rows[0]
        found.append(trials[first])
        open_rows = open_rows[(cost[open_rows] < cost[first]).any(axis=1)]
    return found


def since_gain(plan: Plan, trials: Sequence[Trial], given: Given = None) -> list[Trial]:
    """The allowed trials that have finished since the last gain among them.

    The starting design is left out, and so is all that came before the plan last changed.
    """
    first = [trial.number for trial in trials if trial.state != "retracted"][: plan.starts]
    trials = allowed(plan, trials, given)
    last = max([plan.changed_at - 1, *first, *(trial.number for trial in gains(plan, trials))])
    return [trial for trial in trials if trial.number > last and trial.state in ("done", "failed")]


def summary(plan: Plan, trials: Sequence[Trial], stopped: str | None) -> str:
    """A few lines on a study. It fits no model, so it is quick and cannot fail."""
    counts = Counter(trial.state for trial in trials)
    lines = [
        f"Study to {' and '.join(map(str, plan.goals))} over {listing(plan.space.names)}",
        ", ".join(f"{counts[state]} {state}" for state in STATES if counts[state]) or "No trials",
    ]
    if stopped:
        lines.append(f"Stopped: {stopped}.")
    if leaders := front(plan, trials):
        many = len(plan.goals) > 1
        lines.append(
            f"{len(leaders)} on the Pareto front" if many else f"Best measured: {leaders[0]}"
        )
    elif acceptable(plan, trials):
        lines.append("No trial lies within the present bounds and constraints yet.")
    elif scored(plan, trials):
        lines.append("No trial meets the limits yet.")
    return "\n".join(lines)
