"""The loop that keeps workers busy and records what they find."""

import logging
import time
import traceback
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kriglet.errors import InputError, KrigletError
from kriglet.study.asking import Request, hand_out, spent
from kriglet.study.breakdowns import BUG_STREAK, Streak, is_bug, reopened
from kriglet.study.display import REFRESH_SECONDS, display
from kriglet.study.ledger import Ledger
from kriglet.study.plan import Given, Plan
from kriglet.study.results import finish
from kriglet.study.standing import allowed
from kriglet.study.stopping import Rules
from kriglet.study.trial import Trial, spell
from kriglet.study.workers import Halt, Job, Objective, Submit, hire, wanted_numbers

INTERRUPTED = "it was interrupted"
USED_UP = "the space is used up, with every allowed setting tried"
OUTAGE = "every trial now fails, even at settings that worked before"
REMEDY = (
    "They will be tried again when the study is next run. "
    "If such failures are expected, pass keep_going=True (--keep-going)."
)

log = logging.getLogger("kriglet")


@dataclass
class Run:
    """One call of `Study.run`."""

    ledger: Ledger
    objective: Objective
    rules: Rules
    workers: int
    executor: Executor | None
    given: Given
    callback: Callable[[Trial], Any] | None
    keep_going: bool
    stopped: str | None = None
    busy: dict[Future[Any], tuple[int, Trial]] = field(default_factory=dict)

    def go(self, progress: bool | None) -> str:
        """Run until a rule says stop and the last trial is in. Returns the reason."""
        numbers = wanted_numbers(self.objective, self.ledger.plan.space.names)
        with (
            self.ledger.running() as runner,
            hire(self.workers, self.executor) as submit,
            display(self.ledger, self.rules, self.given, progress) as show,
        ):
            try:
                self._reopen()
                self._start(submit, runner, numbers)
                while self.busy:
                    wait(self.busy, REFRESH_SECONDS, FIRST_COMPLETED)
                    freed = self._collect()
                    show()
                    # Workers that come free together share one fit.
                    if freed:
                        self._start(submit, runner, numbers)
            except KeyboardInterrupt:
                self.stopped = INTERRUPTED
                self._excuse(runner)
            finally:
                self._salvage()
        return self.stopped or self._why_idle()

    def _start(self, submit: Submit, runner: str, numbers: list[str]) -> None:
        plan, trials = self.ledger.snapshot()
        streak = Streak.of(self._suspects(plan, trials))
        if streak.is_outage and not self.stopped:
            self.stopped = OUTAGE
            log.warning("Stopped: %s. %s", OUTAGE, REMEDY)
        # Until a streak is explained, it must not use up the run's patience.
        doubted = {trial.number for trial in streak.raised}
        trials = [trial for trial in trials if trial.number not in doubted]
        self.stopped = self.stopped or self.rules.met(plan, trials, self.given)
        if self.stopped:
            return
        free = sorted(set(range(self.workers)) - {worker for worker, _ in self.busy.values()})
        request = Request(
            len(free),
            given=self.given,
            runner=runner,
            budget=self.rules.budget,
            repeat=streak.control,
            exposed=self.workers == 1 and self.executor is None,
        )
        for worker, trial in zip(free, hand_out(self.ledger, request), strict=False):
            offered = {"trial": trial.number, "worker": worker}
            keywords = {**trial.params, **{name: offered[name] for name in numbers}}
            self.busy[submit(worker, Job(self.objective, keywords))] = (worker, trial)

    def _collect(self) -> bool:
        """Record every trial that has come in. Returns whether there was one."""
        outcomes = {future: self._outcome(future) for future in self.busy if future.done()}
        recorded = self._record([trial for trial, _ in outcomes.values()])
        self.busy = {future: job for future, job in self.busy.items() if future not in outcomes}
        for trial, error in outcomes.values():
            if trial.number in recorded:
                self._announce(trial, error)
        return bool(outcomes)

    def _announce(self, trial: Trial, error: BaseException | None) -> None:
        if error and not self.keep_going and is_bug(self._trials()):
            error.add_note(
                f"The first {BUG_STREAK} trials all failed, which is probably a bug. {REMEDY}"
            )
            raise error
        if trial.state == "failed":
            log.warning(
                "Trial %d failed at %s: %s", trial.number, spell(trial.params), trial.reason
            )
        answer = self.callback(trial) if self.callback else None
        if isinstance(answer, bool | np.bool_) and answer:
            self.stopped = self.stopped or "the callback asked to stop"

    def _salvage(self) -> None:
        """However the run ends, keep the results that are in, and call off the rest."""
        arrived = [future for future in self.busy if not future.cancel() and future.done()]
        self._record([self._outcome(future)[0] for future in arrived if not future.exception()])

    def _excuse(self, runner: str) -> None:
        """An interrupt is not held against the trial that it cut short."""
        with self.ledger.writing():
            left = [self.ledger.trials[number] for number in self.ledger.pending]
            self.ledger.put(replace(t, attempts=0) for t in left if t.runner == runner)

    def _outcome(self, future: Future[Any]) -> tuple[Trial, BaseException | None]:
        trial = replace(self.busy[future][1], attempts=0)
        # A broken executor of our own is one crashed worker. A user's is the end of them all.
        if future.cancelled() or (self.executor and isinstance(future.exception(), BrokenExecutor)):
            raise Halt("The executor stopped working. Run again to take up its unfinished trials.")
        error = future.exception()
        if isinstance(error, Halt | KeyboardInterrupt):
            raise error
        if error is None:
            try:
                plan, earlier = self.ledger.plan, self.ledger.trials
                return finish(plan, trial, future.result(), None, earlier, final=True), None
            except InputError as unusable:
                error = unusable
        kind = "" if isinstance(error, KrigletError) else f"{type(error).__name__}: "
        trace = "".join(traceback.format_exception(error))
        failed = replace(trial, state="failed", reason=f"{kind}{error}", traceback=trace)
        return replace(failed, finished=time.time()), error

    def _record(self, trials: list[Trial]) -> set[int]:
        """Store finished trials in one commit, but for any settled by hand while they ran."""
        if not trials:
            return set()
        try:
            with self.ledger.writing():
                waiting = self.ledger.pending & {trial.number for trial in trials}
                self.ledger.put([trial for trial in trials if trial.number in waiting])
        except KrigletError as error:
            error.add_note("\n".join(f"Not stored: {trial!r}" for trial in trials))
            raise
        return waiting

    def _trials(self) -> list[Trial]:
        return self.ledger.snapshot()[1]

    def _suspects(self, plan: Plan, trials: list[Trial]) -> list[Trial]:
        """The trials among which to look for a breakdown: none, if failures are expected."""
        if self.keep_going or not any(trial.traceback for trial in trials):
            return []
        return allowed(plan, trials, self.given)

    def _reopen(self) -> None:
        with self.ledger.writing():
            self.ledger.put(reopened(self._suspects(self.ledger.plan, self.ledger.trials)))

    def _why_idle(self) -> str:
        budget = self.rules.budget
        if budget is not None and spent(self._trials()) >= budget:
            return f"the budget of {budget} trial{'s' * (budget != 1)} is spent"
        log.warning("Stopped: %s.", USED_UP)
        return USED_UP
