"""Which trial to believe in, and how far."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import kriglet as kg
from kriglet.study.beliefs import LEVEL, Beliefs, values_of
from kriglet.study.plan import Goal
from kriglet.study.trial import Trial, spell

# A winner among about five close rivals needs this level for its interval to hold at LEVEL.
WINNERS_LEVEL = 0.99
# Results count as noisy when a model with noise beats one without by this many nats. On smooth
# functions with no noise the lead is seldom above 1; with noise and 30 trials, seldom below 10.
NOISE_EVIDENCE = 1.5
# "Without" is this share of the results' sd, which keeps the algebra sound.
NO_NOISE = 1e-5
# The test for noise looks at this many trials round the record.
NEAR_TRIALS = 150
# Luck is at most this many median errors, which is 2.7 sds of normal noise.
MOST_LUCK = 4


@dataclass(frozen=True, repr=False, kw_only=True)
class Best(Trial):
    """The trial that the model believes in most.

    Attributes
    ----------
    value : the estimate of the goal at its settings: its measurement, if no noise is evident.
    interval : for the true value there. It allows for the trial having been picked as a winner.
    observed : what the trial measured.
    record : the trial with the best single measurement, which may have been luck.
    """

    goal: str
    value: float
    interval: tuple[float, float]
    observed: float
    record: Trial

    __hash__ = Trial.__hash__

    def __repr__(self) -> str:
        low, high = self.interval
        lines = [
            f"Best is trial {self.number}: {spell(self.params)}",
            f"  estimated {self.goal}: {self.value:.6g} (95% interval {low:.6g} to {high:.6g})",
            f"  observed {self.goal}: {self.observed:.6g}",
        ]
        if (record := self.record.results[self.goal]) != self.observed:
            lines.append(f"  best single observation: {record:.6g}, in trial {self.record.number}")
        return "\n".join(lines)


def find_best(beliefs: Beliefs, given: Mapping[str, Any] | None) -> Best:
    goal, beliefs = beliefs.goal(), beliefs.focused(given)
    chosen = record = beliefs.record(given)
    value = record.results[goal.name]
    if noisy := _is_noisy(beliefs, goal, record):
        trials = beliefs.contenders(given)
        columns = beliefs.columns([trial.params for trial in trials])
        # A smooth model takes ripples for noise, and would overrule a real dip among them.
        models = [beliefs.model(goal.name, rough=rough) for rough in (False, True)]
        means = max(models, key=lambda model: model.log_marginal_likelihood).predict(columns).mean
        row = int(np.argmax(goal.sign * means))
        value = float(means[row])
        replicates = [trial for trial in trials if trial.params == trials[row].params]
        chosen = min(replicates, key=lambda trial: abs(trial.results[goal.name] - value))
    return Best(
        **vars(chosen),
        goal=goal.name,
        value=value,
        interval=_interval(beliefs, goal, chosen, value, noisy),
        observed=chosen.results[goal.name],
        record=record,
    )


def _is_noisy(beliefs: Beliefs, goal: Goal, record: Trial) -> bool:
    """Whether a measurement may be overruled.

    A fit finds a little noise even where there is none, enough to prefer a trial that is plainly
    worse. So unless the user has spoken of noise, the results must show it.
    """
    trials, gp = beliefs.measured(goal.name), beliefs.plan.gp
    if any(trial.noise.get(goal.name) for trial in trials):
        return True
    first: dict[tuple[Any, ...], float] = {}
    for trial in trials:
        result = trial.results[goal.name]
        if first.setdefault(tuple(trial.params.values()), result) != result:
            return True
    if gp is not None and gp.noise is not None:
        return gp.noise != 0
    if record.noise.get(goal.name) == 0:
        return False

    near = beliefs.nearest(trials, record, NEAR_TRIALS)
    if not (spread := values_of(near, goal.name).std()):
        return False
    noisy, exact = (
        beliefs.fit(near, goal.name, kg.GP(noise=noise)).log_marginal_likelihood
        for noise in (None, NO_NOISE * spread)
    )
    return noisy - exact > NOISE_EVIDENCE


def _interval(
    beliefs: Beliefs, goal: Goal, trial: Trial, value: float, noisy: bool
) -> tuple[float, float]:
    """The model's interval, stretched for the two ways in which it errs about a winner."""
    model, trials, gp = beliefs.model(goal.name), beliefs.measured(goal.name), beliefs.plan.gp
    observed, there = trial.results[goal.name], beliefs.columns([trial.params])
    if trial.noise.get(goal.name, gp and gp.noise) == 0 and value == observed:
        return value, value
    reached = [value, *(end.item() for end in model.predict(there).interval(WINNERS_LEVEL))]
    good, bad = (1, 0) if goal.maximize else (0, 1)
    if noisy:
        # It may have smoothed a sharp peak away, which a rough model does not.
        rough = beliefs.model(goal.name, rough=True)
        reached.append(rough.predict(there).interval(LEVEL)[good].item())
    elif trial in trials:
        # It may have taken luck for signal. The other trials limit how much: by what they predict
        # here, and by how closely they predict each other, which noise would not allow.
        others = model.loo()
        predicted = others.interval(LEVEL)[bad][trials.index(trial)]
        unlucky = observed - goal.sign * MOST_LUCK * np.median(np.abs(others.mean - model.y))
        reached.append(float(max(predicted, unlucky, key=lambda end: goal.sign * end)))
        if not model.scores.better_than_mean:
            reached.append(float(model.y.mean()))
    return min(reached), max(reached)
