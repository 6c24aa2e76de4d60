"""Handing out trials, so that no two askers get the same one."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from kriglet.search.acquisitions import ConfidenceBound
from kriglet.search.history import History
from kriglet.search.region import Region
from kriglet.search.suggest import suggest
from kriglet.study.ledger import Ledger
from kriglet.study.plan import Given, Plan
from kriglet.study.standing import since_gain, within
from kriglet.study.trial import Trial

# So wide a bound that the mean does not count: it picks where the model knows least.
EXPLORING = ConfidenceBound(kappa=1e9)
# A trial during which its process died this often is taken to be the cause.
MOST_ATTEMPTS = 3


@dataclass(frozen=True)
class Request:
    """Up to `count` trials, and no more than bring the study to `budget`.

    `repeat` is a trial to run again, before any new one. `exposed` says that they will run in the
    asker's own process, which they could kill.
    """

    count: int
    same: Sequence[str] = ()
    given: Given = None
    lifetime: float | None = None
    runner: str | None = None
    budget: int | None = None
    repeat: Trial | None = None
    exposed: bool = False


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
    plan: Plan, trials: Sequence[Trial], abandoned: list[Trial], request: Request
) -> list[Trial]:
    """The trials to record: abandoned ones taken up or given up, then new ones."""
    region, now = plan.region.given(request.given), time.time()
    given_up = _given_up(plan, abandoned, now)
    trials = [given_up.get(trial.number, trial) for trial in trials]
    waiting = [trial for trial in abandoned if trial.number not in given_up]
    room = math.inf if request.budget is None else request.budget - spent(trials)
    count = max(0, min(request.count, room + len(waiting)))

    taken = [] if request.same else within(region, waiting)[: int(count)]
    wanted = int(min(count - len(taken), room))
    if wanted > 0 and request.repeat:
        trials.append(Trial(len(trials), request.repeat.params))
        taken, wanted = [*taken, trials[-1]], wanted - 1
    if wanted > 0:
        taken += _suggested(plan, region, trials, wanted, request)
    expires = now + request.lifetime if request.lifetime else None
    terms: dict[str, Any] = {"asked": now, "expires": expires, "runner": request.runner}
    taken = [replace(t, attempts=t.attempts + request.exposed, **terms) for t in taken]
    return [*given_up.values(), *taken]


def _given_up(plan: Plan, abandoned: list[Trial], now: float) -> dict[int, Trial]:
    possible = within(plan.region, abandoned)
    ended = {}
    for trial in abandoned:
        if trial not in possible:
            reason = "never finished, and no longer allowed"
            ended[trial.number] = replace(trial, state="retracted", reason=reason)
        elif trial.attempts >= MOST_ATTEMPTS:
            reason = f"the process died each of the {trial.attempts} times that it ran"
            ended[trial.number] = replace(trial, state="failed", reason=reason, finished=now)
    return ended


def _suggested(
    plan: Plan, region: Region, trials: list[Trial], count: int, request: Request
) -> list[Trial]:
    history = History.of(
        plan.space,
        trials,
        maximize=plan.maximize,
        minimize=plan.minimize,
        limits=plan.parsed_limits,
    )
    idle = len(since_gain(plan, trials, request.given)) if plan.explore_after else 0
    exploring = plan.explore_after and idle % (plan.explore_after + 1) == plan.explore_after
    suggestions = suggest(
        region,
        history,
        count,
        seed=plan.seed,
        same=request.same,
        initial=plan.initial,
        gp=plan.gp,
        acquisition=EXPLORING if exploring else plan.acquisition,
    )
    return [
        Trial(number, suggestion.params, chance=suggestion.chance)
        for number, suggestion in enumerate(suggestions, len(trials))
    ]
