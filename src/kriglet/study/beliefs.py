"""What a model makes of the trials: a fit for each result, and its predictions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

import kriglet as kg
from kriglet.arrays import Array
from kriglet.errors import KrigletError, listing, unknown
from kriglet.search.history import penalties
from kriglet.search.space import Choice, Params
from kriglet.search.suggest import optimum
from kriglet.study import standing
from kriglet.study.plan import Goal, Plan
from kriglet.study.trial import Trial, spell

if TYPE_CHECKING:
    from kriglet.regression.posterior import Posterior
    from kriglet.regression.prediction import Prediction

Fits: TypeAlias = "dict[tuple[str, bool, bool], tuple[Plan, list[Trial], Posterior]]"
LEVEL = 0.95
# The best and the advice rest on at most about this many trials, whose fit takes a second.
MOST_TRIALS = 1000
# What breaking a limit costs a setting, in ranges of the goal: more than it could ever gain.
BREACH = 1000


@dataclass(frozen=True, repr=False)
class Estimate:
    """What the model expects of a goal at some settings."""

    params: Params
    goal: str
    value: float
    interval: tuple[float, float]

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"At {spell(self.params)}\n"
            f"  expected {self.goal}: {self.value:.6g} (95% interval {low:.6g} to {high:.6g})"
        )


@dataclass(frozen=True)
class Beliefs:
    """A study at one moment. `fits` is a memo of models, which outlives it."""

    plan: Plan
    trials: list[Trial]
    fits: Fits
    thinned: bool = False

    def focused(self, given: Mapping[str, Any] | None) -> "Beliefs":
        """These beliefs or, past `MOST_TRIALS`, those from enough of the trials to judge the best.

        Half are round the record and half from all over. Choosing by result would pick luck.
        """
        if len(self.trials) <= MOST_TRIALS or self.thinned:
            return self
        near = self.nearest(self.trials, self.record(given), MOST_TRIALS // 2)
        spread = self.trials[:: math.ceil(len(self.trials) / len(near))]
        kept = sorted({*near, *spread}, key=lambda trial: trial.number)
        return replace(self, trials=kept, thinned=True)

    def nearest(self, trials: Sequence[Trial], centre: Trial, count: int) -> list[Trial]:
        space = self.plan.space
        x = space.to_unit(space.encode([trial.params for trial in [centre, *trials]]))
        gaps = np.where(space.labels, x[1:] != x[0], x[1:] - x[0])
        others = [trial is not centre for trial in trials]
        return [trials[row] for row in np.lexsort([(gaps**2).sum(axis=1), others])[:count]]

    def record(self, given: Mapping[str, Any] | None) -> Trial:
        """The contender that measured best on the first goal."""
        goal = self.plan.goals[0]
        return max(self.contenders(given), key=lambda trial: goal.sign * trial.results[goal.name])

    def measured(self, result: str) -> list[Trial]:
        """The trials that a result's model learns from. A huge penalty counts as a failure."""
        trials = [t for t in self.trials if result in t.results and t.state != "retracted"]
        for goal in self.plan.goals:
            if goal.name == result:
                trials = [trial for trial in trials if trial.state == "done"]
                flagged = penalties(-goal.sign * values_of(trials, result))
                return [trial for trial, flag in zip(trials, flagged, strict=True) if not flag]
        return trials

    def model(self, result: str, *, rough: bool = False) -> "Posterior":
        """The default model or, as a second opinion, one that allows cusps and ripples."""
        if result not in self.plan.result_names:
            raise unknown("result", result, self.plan.result_names)
        if not (trials := self.measured(result)):
            raise KrigletError(f"No trial has measured {result!r} yet. Run or add one first.")
        key = (result, rough, self.thinned)
        if self.fits.get(key, ())[:2] != (self.plan, trials):
            own = self.plan.gp if result in self.plan.maximize + self.plan.minimize else None
            gp = own or (kg.GP(kg.Matern12()) if rough else None)
            self.fits[key] = (self.plan, trials, self.fit(trials, result, gp))
        return self.fits[key][2]

    def fit(self, trials: Sequence[Trial], result: str, gp: Any) -> "Posterior":
        parameters = self.plan.space.parameters.items()
        data = self.columns([trial.params for trial in trials])
        levels = self.readable({n: p.values for n, p in parameters if isinstance(p, Choice)})
        sds = np.array([trial.noise.get(result, 0.0) for trial in trials])
        return kg.fit(
            data | {result: values_of(trials, result)},
            target=result,
            labels={name: list(dict.fromkeys([*levels[name], *data[name]])) for name in levels},
            logs=[
                name for name, p in parameters if getattr(p, "log", False) and min(data[name]) > 0
            ],
            gp=gp,
            noise=sds if sds.any() else None,
        )

    def columns(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        return self.readable({name: [row[name] for row in rows] for name in self.plan.space.names})

    def readable(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        """Labels such as None and (64, 64) as text: a model would read an empty cell, or a row."""
        return {
            name: [v if isinstance(v, str | int | float) else str(v) for v in column]
            if isinstance(self.plan.space.parameters[name], Choice)
            else column
            for name, column in columns.items()
        }

    def predict(self, rows: Sequence[Params]) -> "dict[str, Prediction]":
        names = [name for name in self.plan.result_names if self.measured(name)]
        return {name: self.model(name).predict(self.columns(rows)) for name in names}

    def goal(self) -> Goal:
        if len(self.plan.goals) > 1:
            raise KrigletError("With several goals no one trial is best. See the Pareto front.")
        return self.plan.goals[0]

    def contenders(self, given: Mapping[str, Any] | None) -> list[Trial]:
        """The trials that could be recommended, or an error that says why there are none."""
        plan, which = self.plan, f"No trial with {spell(given)}" if given else "No trial"
        scored = standing.scored(plan, self.trials)
        if not (trials := standing.allowed(plan, scored, given)):
            where = " within the present bounds and constraints" * bool(scored)
            names = listing(goal.name for goal in plan.goals)
            raise KrigletError(f"{which} has a result for {names}{where} yet.")
        if not (trials := [trial for trial in trials if standing.meets_limits(plan, trial)]):
            raise KrigletError(f"{which} meets the limits yet: {listing(plan.limits)}.")
        return trials

    def predicted_best(self, given: Mapping[str, Any] | None) -> Estimate:
        goal = self.goal()
        model = self.model(goal.name)
        span = float(np.ptp(values_of(self.measured(goal.name), goal.name))) or 1.0

        def score(columns: Mapping[str, Any]) -> Array:
            # The median, as the mean of a warped model grows with its doubt, far from any trial.
            columns = self.readable(columns)
            typical = model.predict(columns).quantile(0.5)
            return goal.sign * typical / span - BREACH * self.breaches(columns)

        near = [trial.params for trial in standing.ranked(self.plan, self.trials, given)[:5]]
        params = optimum(self.plan.region.given(given), score, seed=self.plan.seed, near=near)
        if self.breaches(self.columns([params]))[0]:
            raise KrigletError(f"Nothing is predicted to meet {listing(self.plan.limits)} yet.")
        prediction = model.predict(self.columns([params]))
        low, high = prediction.interval(LEVEL)
        return Estimate(params, goal.name, prediction.mean.item(), (low.item(), high.item()))

    def breaches(self, columns: Mapping[str, Any]) -> Array:
        """At each row, how many limits the predicted results break."""
        known = {name: np.asarray(column) for name, column in columns.items()}
        count = np.zeros(len(next(iter(known.values()))))
        for limit in self.plan.parsed_limits:
            known |= {name: self.model(name).predict(columns).quantile(0.5) for name in limit.names}
            count += ~limit.condition.holds(known)
        return count


def values_of(trials: Sequence[Trial], result: str) -> Array:
    return np.array([trial.results[result] for trial in trials], float)
