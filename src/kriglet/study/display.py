"""A run's progress bar."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kriglet.progress import progress_bar
from kriglet.study.ledger import Ledger
from kriglet.study.plan import Given
from kriglet.study.standing import ranked
from kriglet.study.stopping import Rules

REFRESH_SECONDS = 0.5


@contextmanager
def display(
    ledger: Ledger, rules: Rules, given: Given, progress: bool | None
) -> Iterator[Callable[[], None]]:
    """Yield a function that brings the bar up to date, if it is due."""
    began, due = time.monotonic(), 0.0
    budget, deadline = rules.budget, rules.deadline

    def show() -> None:
        nonlocal due
        if progress is False or (now := time.monotonic()) < due:
            return
        due = now + REFRESH_SECONDS
        plan, trials = ledger.snapshot()
        finished = sum(trial.state in ("done", "failed") for trial in trials)
        note = f"{finished} of {budget}" if budget else f"{finished} finished"
        if len(plan.goals) == 1 and (leaders := ranked(plan, trials, given)):
            note += f", best so far {leaders[0].results[plan.goals[0].name]:.6g}"
        by_time = (now - began) / (deadline - began) if deadline else 0.0
        report(max(finished / budget if budget else 0.0, by_time), note)

    with progress_bar("Trials", 1 if budget or deadline else None, show=progress) as report:
        yield show
        due = 0.0
        show()
