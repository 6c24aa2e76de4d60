"""A study's record in memory: its plan and its trials."""

import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from kriglet.study.plan import Plan
from kriglet.study.trial import Trial

EXPIRED = "expired"


class Ledger:
    """What was planned and what happened. `StoredLedger` keeps the same in a file.

    Read inside `reading()` and change inside `writing()`. A change is sure to show only in the
    next such block, so each block checks first and writes last.
    """

    path: Path | None = None
    plan: Plan  # there once it has been put

    def __init__(self) -> None:
        self.trials: list[Trial] = []
        self.pending: set[int] = set()
        self._runners: set[str] = set()
        self._lock = threading.RLock()

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._lock:
            self._expire()
            yield

    writing = reading

    def snapshot(self) -> tuple[Plan, list[Trial]]:
        with self.reading():
            return self.plan, list(self.trials)

    def copy(self) -> "Ledger":
        """This moment, in memory. Runs that are alive now count as alive there."""
        twin = Ledger()
        with self.reading():
            twin.put_plan(self.plan)
            twin.put(self.trials)
            taken = {str(self.trials[number].runner) for number in self.pending}
            twin._runners = taken - {trial.runner for trial in self.abandoned()}
        return twin

    def check(self, plan: Plan) -> None:
        """Refuse a plan that this ledger could not keep."""

    def put(self, trials: Iterable[Trial]) -> None:
        """Record new trials, or new versions of old ones."""
        self._apply(trials)

    def put_plan(self, plan: Plan) -> None:
        self.plan = plan

    @contextmanager
    def running(self) -> Iterator[str]:
        """A name for one call of `run`, alive for as long as the block lasts."""
        runner = uuid.uuid4().hex
        self._runners.add(runner)
        try:
            yield runner
        finally:
            self._runners.discard(runner)

    def abandoned(self) -> list[Trial]:
        """The pending trials of runs that have ended or died."""
        taken = [self.trials[n] for n in sorted(self.pending) if self.trials[n].runner]
        others = {str(trial.runner) for trial in taken} - self._runners
        dead = {runner for runner in others if not self._runs_elsewhere(runner)}
        return [trial for trial in taken if trial.runner in dead]

    def _runs_elsewhere(self, runner: str) -> bool:
        return False

    def _apply(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            self.trials[trial.number : trial.number + 1] = [trial]
            (self.pending.add if trial.state == "pending" else self.pending.discard)(trial.number)

    def _expire(self) -> None:
        # This follows from the clock alone, so it is never stored and a reader need not write.
        now = time.time()
        waiting = [self.trials[number] for number in self.pending]
        late = [trial for trial in waiting if trial.expires and trial.expires < now]
        self._apply(replace(trial, state="retracted", reason=EXPIRED) for trial in late)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None, "_runners": set()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())
