"""The study: a plan, its trials so far, and everything that a user does with them."""

import copy
import html
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kriglet.errors import InputError, KrigletError, warn
from kriglet.search.space import Space
from kriglet.study import edits, frames, standing
from kriglet.study.advice import Advice, advise
from kriglet.study.amounts import seconds, whole
from kriglet.study.asking import Request, hand_out, preview
from kriglet.study.beliefs import Beliefs, Estimate, Fits
from kriglet.study.best import Best, find_best
from kriglet.study.ledger import Ledger
from kriglet.study.plan import Given, Goal, Plan, draw_up
from kriglet.study.running import Run
from kriglet.study.stopping import Rules
from kriglet.study.storage import StoredLedger
from kriglet.study.trial import STATES, State, Trial
from kriglet.study.workers import Objective, count_workers

if TYPE_CHECKING:
    import pandas as pd

    from kriglet.regression.posterior import Posterior
    from kriglet.regression.prediction import Prediction
    from kriglet.search.limits import Limit
    from kriglet.search.region import Region

Names = str | Sequence[str] | None


class Study:
    """A search for the settings that give the best results.

    Parameters
    ----------
    space : a dict from each parameter's name to a range, a list, or a `Real`, `Integer`, `Levels`
        or `Choice`.
    maximize, minimize : the results to optimise, one to four in all.
    constraints : rules on the settings, which no suggestion breaks.
    limits : rules on results, which the study learns to meet.
    candidates : a table whose rows are the only settings to choose from.
    path : a file to keep the study in. If it holds one already, that study goes on: arguments
        left out keep their stored values.
    seed : fixes the suggestions. Without one, one is drawn and kept as `study.seed`.
    initial : how many trials fill the space before the model takes over.
    explore_after : after this many trials with no gain, try where least is known.
    gp, acquisition : replace the search's own model, and its way of choosing a point.
    """

    stopped: str | None = None
    """Why the last call of `run` ended."""
    _replayable: Sequence[Trial] = ()

    def __init__(
        self,
        space: Mapping[str, Any] | Space | None = None,
        *,
        maximize: Names = None,
        minimize: Names = None,
        constraints: Names = None,
        limits: Names = None,
        candidates: Any = None,
        path: str | os.PathLike[str] | None = None,
        seed: int | None = None,
        initial: int | None = None,
        explore_after: int | None = None,
        gp: Any = None,
        acquisition: Any = None,
    ) -> None:
        code = {"gp": gp, "acquisition": acquisition}
        self._attach(Ledger() if path is None else StoredLedger(path, code))
        self._replan(
            space=space,
            maximize=maximize,
            minimize=minimize,
            constraints=constraints,
            limits=limits,
            candidates=candidates,
            seed=seed,
            initial=initial,
            explore_after=explore_after,
            **code,
        )
        self._replayable = edits.added_before_a_run(self._ledger.trials)

    @classmethod
    def open(
        cls, path: str | os.PathLike[str], *, gp: Any = None, acquisition: Any = None
    ) -> "Study":
        """The study in a file. Supply `gp` or `acquisition` if they hold code of your own."""
        ledger = StoredLedger(path, {"gp": gp, "acquisition": acquisition})
        with ledger.reading():
            if not hasattr(ledger, "plan"):
                raise KrigletError(f"There is no study at {ledger.path}.")
        study = cls.__new__(cls)
        study._attach(ledger)
        return study

    def change(
        self, space: Given = None, *, constraints: Names = None, limits: Names = None
    ) -> None:
        """Set new bounds or labels for the parameters named, or replace constraints or limits."""
        if space is not None:
            space = {**self.space.parameters, **Space.of(space).parameters}
        self._replan(space=space, constraints=constraints, limits=limits)

    def snapshot(self) -> "Study":
        """A copy in memory, which stands still while others go on with the study."""
        twin = copy.copy(self)
        twin._ledger = self._ledger.copy()
        return twin

    # Asking and telling

    def ask(self, *, given: Given = None, expires: Any = None) -> Trial:
        """The next trial to run. It is pending until told, or until `expires` has passed."""
        for trial in self._ask(1, (), given, expires):
            return trial
        raise KrigletError("The space is used up: every allowed setting is tried or pending.")

    def ask_batch(
        self, n: int, *, same: Names = (), given: Given = None, expires: Any = None
    ) -> list[Trial]:
        """`n` trials to run side by side, all with one value for the parameters in `same`."""
        trials = self._ask(whole(n, "The size of a batch"), same, given, expires)
        if len(trials) < n:
            warn(f"Only {len(trials)} of {n} trials could be found: the space holds no more.")
        return trials

    def preview(self, n: int = 1, *, given: Given = None) -> list[Trial]:
        """What `ask_batch` would give now, without recording it."""
        return preview(self._ledger, Request(whole(n, "The size of a batch"), given=given))

    def tell(self, trial: Trial | int, results: Any, *, noise: Any = None) -> Trial:
        """Record a number, or a dict of results. `noise` is a known sd, in the same form."""
        return self._edit(edits.tell, trial, results, noise)

    def fail(self, trial: Trial | int, reason: str = "failed") -> Trial:
        """Record that a trial gave no result. The search learns to keep away."""
        return self._edit(edits.fail, trial, reason)

    def amend(
        self, trial: Trial | int, results: Any = None, *, noise: Any = None, params: Given = None
    ) -> Trial:
        """Correct a trial's results, noise or settings. What is not named stays as it was."""
        return self._edit(edits.amend, trial, results, noise, params)

    def retract(self, trial: Trial | int) -> Trial:
        """Set a trial aside: it stays in `trials`, and no longer counts for anything."""
        return self._edit(edits.retract, trial)

    def add(
        self,
        params: Any,
        results: Any = ...,
        *,
        noise: Any = None,
        state: State | Sequence[State] | None = None,
        reason: str | None = None,
        other_labels: bool = False,
    ) -> Any:
        """Record a run made elsewhere, or a table of them. Returns the trial, or a list.

        Numbers may lie outside the bounds. A label that the study has never had is taken for a
        slip unless `other_labels` is set. `state`, or a table's column of that name, marks runs
        as "pending", "failed" or "retracted".
        """
        plan = self._plan
        table = frames.is_table(params)
        if table and results is not ...:
            raise InputError("A table holds its own results. Put them in it as columns.")
        entry = edits.Entry(params, results, noise, state, reason)
        entries = frames.entries(plan, entry) if table else [entry]
        with self._ledger.writing():
            added = edits.add(plan, self._ledger.trials, entries, other_labels)
            added, unmatched = edits.replayed(added, self._replayable)
            self._ledger.put([trial for trial in added if trial.number >= len(self._ledger.trials)])
        self._replayable = unmatched
        return added if table else added[0]

    def run(
        self,
        objective: Objective,
        budget: int | None = None,
        *,
        time_limit: Any = None,
        patience: int | None = None,
        stop_at: float | Mapping[str, float] | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
        callback: Callable[["Study", Trial], Any] | None = None,
        progress: bool | None = None,
        given: Given = None,
        keep_going: bool = False,
    ) -> "Study":
        """Call `objective(**params)` on trial after trial. `stopped` then says why it ended.

        Parameters
        ----------
        budget : the number of trials in all, counting those already there.
        time_limit : start no trial after this long: seconds, a timedelta, or text such as "4h".
        patience : stop after this many trials in a row with no gain.
        stop_at : stop once the goal is measured at this value or better.
        workers : how many trials run at once, each in a process of its own or on `executor`.
        callback : called with the study and each finished trial. Returning True stops the run.
        progress : whether to show a bar. By default only a terminal or a notebook does.
        keep_going : do not take a streak of exceptions for a bug or an outage.
        """
        rules = Rules.of(self._plan, budget, time_limit, patience, stop_at)
        if callback is not None and not callable(callback):
            raise InputError(f"callback must be a function of (study, trial), not {callback!r}.")
        if (budget, time_limit, patience, stop_at, callback) == (None,) * 5:
            raise InputError("Say when to stop: give a budget, time_limit, patience or stop_at.")
        count = count_workers(workers, executor)
        notify = partial(callback, self) if callback else None
        run = Run(self._ledger, objective, rules, count, executor, given, notify, keep_going)
        self.stopped = run.go(progress)
        return self

    # What was planned

    @property
    def space(self) -> Space:
        return self._plan.space

    @property
    def region(self) -> "Region":
        return self._plan.region

    @property
    def goals(self) -> tuple[Goal, ...]:
        return self._plan.goals

    @property
    def limits(self) -> "tuple[Limit, ...]":
        return self._plan.parsed_limits

    @property
    def result_names(self) -> tuple[str, ...]:
        return self._plan.result_names

    @property
    def seed(self) -> int:
        return self._plan.seed

    @property
    def acquisition(self) -> Any:
        return self._plan.acquisition

    @property
    def path(self) -> Path | None:
        return self._ledger.path

    # What was measured

    @property
    def trials(self) -> list[Trial]:
        return self._ledger.snapshot()[1]

    @property
    def counts(self) -> dict[State, int]:
        found = Counter(trial.state for trial in self.trials)
        return {state: found[state] for state in STATES}

    @property
    def pareto(self) -> list[Trial]:
        """The trials within the limits that no other beats on every goal."""
        return self.pareto_given(None)

    def pareto_given(self, given: Given) -> list[Trial]:
        return standing.front(*self._ledger.snapshot(), given)

    @property
    def gains(self) -> list[Trial]:
        """Each trial within the limits that beat all before it."""
        return standing.gains(*self._ledger.snapshot())

    def meets_limits(self, trial: Trial) -> bool:
        return standing.meets_limits(self._ledger.plan, trial)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each trial. `add` takes the same table."""
        return frames.to_frame(*self._ledger.snapshot())

    def to_columns(self) -> dict[str, list[Any]]:
        """The same as a dict of lists, with None for what is missing."""
        return frames.to_columns(*self._ledger.snapshot())

    def top(self, n: int = 5) -> "pd.DataFrame":
        """The trials within the limits that measured best on the first goal."""
        plan, trials = self._ledger.snapshot()
        return frames.to_frame(plan, standing.ranked(plan, trials)[: whole(n, "n")])

    # What the model makes of it

    @property
    def model(self) -> "Posterior":
        """A `kg.fit` of the first goal on the parameters."""
        return self.model_of(self.goals[0].name)

    def model_of(self, result: str) -> "Posterior":
        return self._beliefs().model(result)

    def measured(self, result: str) -> list[Trial]:
        """The trials behind `model_of(result)`, row for row."""
        return self._beliefs().measured(result)

    def predict(self, params: Any) -> "dict[str, Prediction]":
        """Each measured result at these settings: a dict, a list of them, or a table."""
        beliefs = self._beliefs()
        return beliefs.predict(frames.settings(beliefs.plan, params))

    @property
    def best(self) -> Best:
        """The trial that the model believes in most."""
        return self.best_given(None)

    def best_given(self, given: Given) -> Best:
        return find_best(self._beliefs(), given)

    def predicted_best(self, *, given: Given = None) -> Estimate:
        """The settings with the best prediction, tried or not."""
        return self._beliefs().predicted_best(given)

    def advice(self, *, given: Given = None) -> Advice:
        """Whether to go on, in plain words."""
        return advise(self._beliefs(), given)

    def __repr__(self) -> str:
        return standing.summary(*self._ledger.snapshot(), self.stopped)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def _attach(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._fits: Fits = {}

    @property
    def _plan(self) -> Plan:
        with self._ledger.reading():
            return self._ledger.plan

    def _replan(self, **written: Any) -> None:
        # Drawn up before the write, so that a mistake leaves no file behind.
        with self._ledger.reading():
            before = getattr(self._ledger, "plan", None)
        plan = draw_up(before, written, len(self._ledger.trials))
        self._ledger.check(plan)
        with self._ledger.writing():
            latest = getattr(self._ledger, "plan", None)
            if latest is not before:
                plan = draw_up(latest, written, len(self._ledger.trials))
            edits.check_results(plan, self._ledger.trials)
            self._ledger.put_plan(plan)

    def _ask(self, n: int, same: Names, given: Given, expires: Any) -> list[Trial]:
        lifetime = None if expires is None else seconds(expires, "expires")
        shared = (same,) if isinstance(same, str) else tuple(same or ())
        return hand_out(self._ledger, Request(n, shared, given, lifetime))

    def _edit(self, edit: Callable[..., Trial], trial: Trial | int, *details: Any) -> Trial:
        with self._ledger.writing():
            plan, trials = self._ledger.plan, self._ledger.trials
            edited = edit(plan, trials, edits.find(trials, trial), *details)
            self._ledger.put([edited])
        return edited

    def _beliefs(self) -> Beliefs:
        return Beliefs(*self._ledger.snapshot(), self._fits)
