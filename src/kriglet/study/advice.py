"""Whether to go on, in plain words."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from kriglet.errors import KrigletError
from kriglet.search.space import Choice
from kriglet.study import standing
from kriglet.study.beliefs import Beliefs
from kriglet.study.best import Best, find_best
from kriglet.study.plan import Goal
from kriglet.study.trial import Trial

# The gain is read from joint draws of the model at this many settings.
PLACES, DRAWS = 400, 200
# Going on is worthwhile while there is a one-in-ten chance of this share of the results' range.
HOPE, WORTHWHILE = 0.9, 0.02
# A gain must also be this share of the noise: a smaller one takes dozens of replicates to show.
VISIBLE = 0.5
# A best within this share of its range from a bound counts as on it.
EDGE = 0.005
# A front that this many trials have not extended is taken as settled.
SETTLED = 10


class Advice(str):
    """Sentences, one a line, with what they say also as attributes.

    Attributes
    ----------
    go_on : whether more trials look worthwhile.
    gain : how much better than the best the optimum is likely to be, if that can be told.
    trusted : whether the model predicts better than the mean, if there is a model.
    on_bounds : the parameters that the best trial has at a bound.
    checks : the sentences on how well the model predicts.
    """

    go_on: bool = True
    gain: float | None = None
    trusted: bool | None = None
    on_bounds: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return str(self)


def advise(beliefs: Beliefs, given: Mapping[str, Any] | None) -> Advice:
    plan = beliefs.plan
    plan.region.given(given)  # a mistake here is an error, not advice
    try:
        contenders = beliefs.contenders(given)
    except KrigletError as nothing:
        return _advice([f"{nothing} Go on."])
    used_up = _used_up(beliefs, given)
    results = min(len(beliefs.measured(goal.name)) for goal in plan.goals)
    if results < plan.starts and not used_up:
        return _advice([f"Too few results ({results}) to judge what is left to gain. Go on."])

    focused = beliefs.focused(given)
    verdicts, lines = zip(*(_trust(focused, goal) for goal in plan.goals), strict=True)
    trusted, gain, on_bounds = all(verdicts), None, {}
    if len(plan.goals) > 1:
        idle = len(standing.since_gain(plan, beliefs.trials, given))
        size = len(standing.front(plan, contenders, given))
        outlook = f"Trials on the Pareto front: {size}. Trials since it last grew: {idle}."
        promising = idle < SETTLED
    else:
        best = find_best(beliefs, given)
        gain, promising, outlook = _outlook(focused, best, given)
        on_bounds = _bounds_reached(beliefs, best, given or {})

    verdict = _verdict(used_up, promising, trusted, bool(on_bounds))
    return _advice(
        [verdict, *([] if used_up else [outlook]), *lines, *_beyond(on_bounds)],
        go_on=not used_up and (promising or not trusted),
        gain=gain,
        trusted=trusted,
        on_bounds=tuple(on_bounds),
        checks=lines,
    )


def _verdict(used_up: bool, promising: bool, trusted: bool, bounded: bool) -> str:
    if used_up:
        return "Stop: the space is used up, with every allowed setting tried."
    if not trusted:
        return "Go on, if you can: the model cannot yet be relied on to say what is left to gain."
    if promising:
        return "Go on: more trials are likely to help."
    return f"You can stop: little gain is likely{' within these bounds' * bounded}."


def _advice(lines: Sequence[str], **facts: Any) -> Advice:
    advice = Advice("\n".join(lines))
    vars(advice).update(facts)
    return advice


def _rounded(value: float, digits: int = 2) -> str:
    return f"{float(f'{value:.{digits}g}'):.12g}"


def _used_up(beliefs: Beliefs, given: Mapping[str, Any] | None) -> bool:
    region, space = beliefs.plan.region.given(given), beliefs.plan.space
    if region.listed is None:
        return False
    tried = [trial.params for trial in beliefs.trials if trial.state in ("done", "failed")]
    return len(set(region.positions(space.to_unit(space.encode(tried))))) == len(region.listed)


def _trust(beliefs: Beliefs, goal: Goal) -> tuple[bool, str]:
    scores = beliefs.model(goal.name).scores
    if scores.better_than_mean:
        return True, (
            f"The model predicts {goal.name} better than the mean does: it misses a trial that "
            f"it has not seen by about {_rounded(scores.rmse)} (R² {scores.r2:.2f})."
        )
    return False, (
        f"The model predicts {goal.name} no better than the mean does. "
        "There may be too few trials, or mostly noise."
    )


def _outlook(
    beliefs: Beliefs, best: Best, given: Mapping[str, Any] | None
) -> tuple[float, bool, str]:
    """The expected gain, whether it is worth chasing, and a sentence on it."""
    plan, goal = beliefs.plan, beliefs.goal()
    rows = [best.params, *plan.region.given(given).sample(PLACES, plan.seed)]
    with suppress(KrigletError):
        rows.append(beliefs.predicted_best(given).params)
    columns = beliefs.columns(rows)
    draws = goal.sign * beliefs.model(goal.name).sample(columns, DRAWS, seed=plan.seed)
    open_to_us = beliefs.breaches(columns) == 0
    gains = (draws - draws[:, :1])[:, open_to_us].max(axis=1, initial=0.0)
    gain, hope = np.quantile(gains, [0.5, HOPE]).tolist()
    span = np.ptp([trial.results[goal.name] for trial in beliefs.measured(goal.name)])
    there = beliefs.model(goal.name).predict(beliefs.columns([best.params]))
    noise = np.sqrt(np.maximum(there.std_observed**2 - there.std**2, 0)).item()
    sentence = (
        f"The likely gain in {goal.name} over the best so far ({_rounded(best.value, 4)}) is about "
        f"{_rounded(gain)}, with one chance in ten of more than {_rounded(hope)}."
    )
    return gain, bool(hope > max(WORTHWHILE * span, VISIBLE * noise)), sentence


def _bounds_reached(beliefs: Beliefs, best: Trial, given: Mapping[str, Any]) -> dict[str, str]:
    """A phrase for each parameter that is at a bound. Of two values, each would be."""
    space = beliefs.plan.space
    x = space.to_unit(space.encode([best.params]))[0]
    return {
        name: f"{name} at its upper bound, {p.high:g}"
        if place > 0.5
        else f"{name} at its lower bound, {p.low:g}"
        for (name, p), place in zip(space.parameters.items(), x, strict=True)
        if not isinstance(p, Choice) and p.size > 2 and name not in given
        if min(abs(place), abs(1 - place)) <= EDGE
    }


def _beyond(on_bounds: Mapping[str, str]) -> Iterator[str]:
    if on_bounds:
        which = "such a bound" if len(on_bounds) > 1 else "that bound"
        phrases = "; ".join(on_bounds.values())
        yield f"The best has {phrases}. If {which} can move, better may lie beyond it."
