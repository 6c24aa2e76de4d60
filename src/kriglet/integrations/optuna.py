"""kriglet's search as an Optuna sampler."""

import math
import secrets
import statistics
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import BaseSampler, RandomSampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from kriglet.columns.column import LARGEST
from kriglet.search.history import History, Run
from kriglet.search.limits import parse_limits
from kriglet.search.region import Region
from kriglet.search.space import Choice, Integer, Parameter, Params, Real, Space
from kriglet.search.suggest import suggest
from kriglet.study.plan import checked

Distributions = dict[str, BaseDistribution]
# Optuna's names may be anything, so the search sees each parameter with this before its name.
PREFIX = "parameter "

# Parallel jobs choose in turn, so that each sees what the others are about to try.
_choosing = threading.Lock()


class KrigletSampler(BaseSampler):
    """Use as `optuna.create_study(sampler=KrigletSampler())`.

    `seed`, `initial`, `gp` and `acquisition` are those of `kriglet.Study`.
    """

    def __init__(
        self,
        *,
        seed: int | None = None,
        initial: int | None = None,
        gp: Any = None,
        acquisition: Any = None,
    ) -> None:
        written = {"seed": seed, "initial": initial, "gp": gp, "acquisition": acquisition}
        self._settings = checked(written)
        self._seed = self._settings.pop("seed", secrets.randbits(32))
        # What each running trial was dealt: Optuna records a value only once it is asked for.
        self._dealt: dict[tuple[str, int], Params] = {}

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Distributions:
        return _shared(study.get_trials(deepcopy=False))

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: Distributions
    ) -> Params:
        return self._choose(study, trial, search_space, _settled(trial)) if search_space else {}

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """A conditional parameter: learned from the trials that had it, given this one's others."""
        alike = [other for other in study.get_trials(deepcopy=False) if param_name in other.params]
        shared = _shared(alike)
        if param_distribution.single() or not (shared or trial.number == 0):
            return self._random(study, trial, param_name, param_distribution)
        given = self._dealt.get((study.study_name, trial.number), {}) | _settled(trial)
        given.pop(param_name, None)
        shared[param_name] = param_distribution
        return self._choose(study, trial, shared, given)[param_name]

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        self._dealt.pop((study.study_name, trial.number), None)

    def _choose(
        self, study: Study, trial: FrozenTrial, distributions: Distributions, given: Params
    ) -> Params:
        space = Space({PREFIX + name: _parameter(d) for name, d in distributions.items()})
        region = Region.of(space).given(_encoded(given, distributions))
        with _choosing:
            history = self._history(study, trial, space, distributions)
            found = suggest(region, history, seed=self._seed, **self._settings)
            # Optuna needs an answer even when everything has been tried.
            params = {
                name: d.to_external_repr(found[0].params[PREFIX + name])
                if found
                else self._random(study, trial, name, d)
                for name, d in distributions.items()
            }
            dealt = self._dealt.setdefault((study.study_name, trial.number), {})
            dealt.update(params | given)
        return params

    def _random(
        self, study: Study, trial: FrozenTrial, name: str, distribution: BaseDistribution
    ) -> Any:
        entropy = np.random.SeedSequence([self._seed, trial.number, *name.encode()])
        sampler = RandomSampler(int(entropy.generate_state(1)[0]))
        return sampler.sample_independent(study, trial, name, distribution)

    def _history(
        self, study: Study, trial: FrozenTrial, space: Space, distributions: Distributions
    ) -> History:
        others = [t for t in study.get_trials(deepcopy=False) if t.number != trial.number]
        signs = [-1 if way == StudyDirection.MAXIMIZE else 1 for way in study.directions]
        goals = [f"goal_{index}" for index in range(len(signs))]
        keys = dict.fromkeys(key for other in others for key in other.constraints)
        limited = {key: f"limit_{index}" for index, key in enumerate(keys)}
        complete = [signs[0] * t.values[0] for t in others if t.state == TrialState.COMPLETE]
        typical = statistics.median(complete) if complete else -math.inf

        runs = []
        for other in others:
            params = self._dealt.get((study.study_name, other.number), {}) | other.params
            if not distributions.keys() <= params.keys():
                continue
            costs = [sign * value for sign, value in zip(signs, other.values or (), strict=False)]
            if other.state == TrialState.PRUNED:
                # Its last report is no final value, but pruning does say that it was not good.
                costs = [max(cost, typical) for cost in costs]
            usable = costs and all(map(_usable, costs))
            state = "done" if usable else "failed" if other.state.is_finished() else "pending"
            results = dict(zip(goals, costs, strict=True)) if usable else {}
            results |= {limited[k]: v for k, v in other.constraints.items() if _usable(v)}
            runs.append(Run(_encoded(params, distributions), state, results))
        limits = parse_limits([f"{name} <= 0" for name in limited.values()], space)
        return History.of(space, runs, minimize=goals, limits=limits)


def _usable(value: float) -> bool:
    return abs(value) <= LARGEST


def _shared(trials: Sequence[FrozenTrial]) -> Distributions:
    """The parameters that every complete trial has, as the latest defined them.

    A trial that was pruned or failed may not have got as far as asking for them all, so those
    count only while none is complete.
    """
    finished = [trial for trial in trials if trial.state.is_finished() and trial.params]
    trials = [trial for trial in finished if trial.state == TrialState.COMPLETE] or finished
    return {
        name: distribution
        for name, distribution in (trials[-1].distributions.items() if trials else ())
        if not distribution.single() and all(name in trial.params for trial in trials)
    }


def _settled(trial: FrozenTrial) -> Params:
    """The values that a trial has already, or was enqueued with."""
    return trial.system_attrs.get("fixed_params", {}) | trial.params


def _parameter(distribution: BaseDistribution) -> Parameter:
    match distribution:
        case CategoricalDistribution(choices=choices):
            return Choice(range(len(choices)))
        case IntDistribution(low=low, high=high, log=log, step=step):
            return Integer(low, high, log, step)
        case FloatDistribution(low=low, high=high, log=log, step=step):
            return Real(low, high, log, step)
    raise TypeError(f"KrigletSampler does not know {distribution!r}.")


def _encoded(params: Mapping[str, Any], distributions: Distributions) -> Params:
    """In Optuna's own internal form, where a label is its position among the choices."""
    return {
        PREFIX + name: distribution.to_internal_repr(params[name])
        for name, distribution in distributions.items()
        if name in params
    }
