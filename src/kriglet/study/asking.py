"""Handing out trials, so that no two askers get the same one."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kriglet.search.acquisitions import ConfidenceBound
from kriglet.search.history import History
from kriglet.search.region import Region
from kriglet.search.suggest import suggest
from kriglet.study.ledger import Ledger
from kriglet.study.plan import Plan
from kriglet.study.standing import since_gain, within
from kriglet.study.trial import Trial

# So wide a bound that the mean does not count: it picks where the model knows least.
EXPLORING = ConfidenceBound(kappa=1e9)


@dataclass(frozen=True)
class Request:
    """Up to `count` trials, and no more than bring the study to `budget`."""

    count: int
    same: Sequence[str] = ()
    given: Mapping[str, Any] | None = None
    lifetime: float | None = None
    runner: str | None = None
    budget: int | None = None


def hand_out(ledger: Ledger, request: Request) -> list[Trial]:
    """Record and return the next trials.

    They are chosen outside the lock. If another ask came between, they are chosen again inside it,
    which bounds the work however many ask at once.
    """
    with ledger.reading():
        plan, trials, abandoned = ledger.plan, list(ledger.trials), ledger.abandoned()
    changed = _choose(plan, trials, abandoned, request)
    with ledger.writing():
        same_trials = len(ledger.trials) == len(trials) and ledger.abandoned() == abandoned
        if not same_trials or ledger.plan is not plan:
            changed = _choose(ledger.plan, list(ledger.trials), ledger.abandoned(), request)
        ledger.put(changed)
    return _pending(changed)


def preview(ledger: Ledger, request: Request) -> list[Trial]:
    """What `hand_out` would return now. It only reads."""
    with ledger.reading():
        plan, trials, abandoned = ledger.plan, list(ledger.trials), ledger.abandoned()
    return _pending(_choose(plan, trials, abandoned, request))


def _pending(trials: list[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.state == "pending"]


def spent(trials: Sequence[Trial]) -> int:
    """How much of a budget the trials have used."""
    return sum(trial.state != "retracted" for trial in trials)


def _choose(
    plan: Plan, trials: list[Trial], abandoned: list[Trial], request: Request
) -> list[Trial]:
    """The trials to record: abandoned ones taken up or dropped, then new ones."""
    region = plan.region.given(request.given)
    count = request.count
    if request.budget is not None:
        count = max(0, min(count, request.budget - spent(trials) + len(abandoned)))
    possible = within(plan.region, abandoned)
    dropped = [
        replace(trial, state="retracted", reason="never finished, and no longer allowed")
        for trial in abandoned
        if trial not in possible
    ]
    for trial in dropped:
        trials[trial.number] = trial

    taken = [] if request.same else within(region, possible)[:count]
    wanted = count - len(taken)
    if request.budget is not None:
        wanted = min(wanted, request.budget - spent(trials))
    if wanted > 0:
        taken += _suggested(plan, region, trials, wanted, request.same)
    now = time.time()
    expires = now + request.lifetime if request.lifetime else None
    return dropped + [replace(t, asked=now, expires=expires, runner=request.runner) for t in taken]


def _suggested(
    plan: Plan, region: Region, trials: list[Trial], count: int, same: Sequence[str]
) -> list[Trial]:
    history = History.of(
        plan.space,
        trials,
        maximize=plan.maximize,
        minimize=plan.minimize,
        limits=plan.parsed_limits,
    )
    idle = since_gain(plan, trials) if plan.explore_after else 0
    exploring = plan.explore_after and idle % (plan.explore_after + 1) == plan.explore_after
    suggestions = suggest(
        region,
        history,
        count,
        seed=plan.seed,
        same=same,
        initial=plan.initial,
        gp=plan.gp,
        acquisition=EXPLORING if exploring else plan.acquisition,
    )
    return [
        Trial(number, suggestion.params, chance=suggestion.chance)
        for number, suggestion in enumerate(suggestions, len(trials))
    ]
