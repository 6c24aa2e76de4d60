"""Telling a broken objective from bad settings.

Trials that a bug or an outage failed say nothing of their settings. The run stops, so as not to
spend its budget on them, and the next run tries them again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, takewhile
from typing import Self

from kriglet.study.trial import Trial

# This many exceptions before any result are more likely a bug than bad settings.
BUG_STREAK = 5
# After this many in a row, a setting that worked is run again. If a third of all trials crash at
# random, that one fails too once in about 250,000 trials.
OUTAGE_STREAK = 10
# In place of a run's name. No live run has it, so the trial is free to be taken up.
NOBODY = "nobody"


def is_bug(trials: Sequence[Trial]) -> bool:
    """Whether the first few trials all raised, and none has succeeded."""
    first = [trial for trial in trials if trial.state != "retracted"][:BUG_STREAK]
    raised = sum(map(_raised, first)) == BUG_STREAK
    return raised and not any(trial.state == "done" for trial in trials)


@dataclass(frozen=True)
class Streak:
    """The latest trials that all raised, after one that `worked`."""

    raised: Sequence[Trial] = ()
    worked: Sequence[Trial] = ()
    waiting: Sequence[Trial] = ()

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> Self:
        live = [trial for trial in trials if trial.state != "retracted"]
        latest = sorted(live, key=lambda trial: (trial.asked, trial.number), reverse=True)
        if not (worked := [trial for trial in latest if trial.state == "done"]):
            return cls()
        ended = dropwhile(lambda trial: trial.state == "pending", latest)
        waiting = [trial for trial in latest if trial.state == "pending"]
        return cls(list(takewhile(_raised, ended)), worked, waiting)

    @property
    def is_outage(self) -> bool:
        return len(self.raised) > OUTAGE_STREAK and self._repeats(self.raised)

    @property
    def control(self) -> Trial | None:
        """The trial to repeat now, to learn whether anything still works."""
        due = len(self.raised) >= OUTAGE_STREAK and not self._repeats(self.waiting)
        return self.worked[0] if due else None

    def _repeats(self, trials: Sequence[Trial]) -> bool:
        return any(trial.params == other.params for trial in trials for other in self.worked)


def reopened(trials: Sequence[Trial]) -> list[Trial]:
    """The trials that a breakdown may have failed, as pending again, or retracted if a control."""
    streak = Streak.of(trials)
    if streak.worked:
        suspects = streak.raised if streak.is_outage else []
    else:
        suspects = list(filter(_raised, trials))
    return [
        replace(trial, state="retracted", reason="it failed in an outage")
        if any(trial.params == other.params for other in streak.worked)
        else Trial(trial.number, trial.params, chance=trial.chance, runner=NOBODY)
        for trial in suspects
    ]


def _raised(trial: Trial) -> bool:
    return trial.state == "failed" and trial.traceback is not None
