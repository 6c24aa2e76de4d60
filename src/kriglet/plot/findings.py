"""The report's opening: the answer, in plain words."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from scipy.special import bdtr

from kriglet.errors import KrigletError
from kriglet.plot.checks import FEWEST_ROWS
from kriglet.plot.runs import DIGITS, Grid, Numbering, digits_for
from kriglet.plot.view import View
from kriglet.study.study import Study
from kriglet.study.trial import Trial
from kriglet.tables.writing import estimate, short

# An input with less than this share of the variation is said to matter little.
SLIGHT = 0.03
MOST_NAMED = 6
MOST_LISTED = 24
# Error bars are called too narrow when so few rows inside would be this rare by chance, and the
# shortfall is also large enough to matter.
RARE, NARROW = 0.02, 0.925
# A model that explains less than this share of the variation is only a rough guide.
ROUGH = 0.5


@dataclass(frozen=True)
class Finding:
    """`answer` is the sentence to read if no other is."""

    question: str
    answer: str
    details: Sequence[str] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    table: Grid | None = None


def of_study(
    study: Study, views: Sequence[View], given: Mapping[str, Any] | None, numbering: Numbering
) -> Iterator[Finding]:
    if len(study.goals) == 1:
        yield from _best(study, given, numbering)
    else:
        yield _front(study, given, numbering)
    for view in views:
        about = f" for {view.result}" if len(study.goals) > 1 else ""
        yield from _of_model(view, about, [numbering.name(t) for t in study.measured(view.result)])
    advice = study.advice(given=given)
    verdict, *reasons = [line for line in advice.splitlines() if line not in advice.checks]
    yield Finding("Whether to go on", verdict, reasons)
    yield _next(study, given, numbering, advice.go_on)


def of_model(view: View) -> Iterator[Finding]:
    yield from _of_model(view, "", None)


def _best(study: Study, given: Mapping[str, Any] | None, numbering: Numbering) -> Iterator[Finding]:
    try:
        best = study.best_given(given)
    except KrigletError as nothing:
        yield Finding("The best settings", str(nothing))
        return
    measured = ", ".join(f"{name} {short(best.results[name])}" for name in _measured(study, best))
    place = numbering.name(best) + " of the sheet" * (numbering.rows is not None)
    answer = f"The best so far is {place}, which measured {measured}."
    yield Finding("The best settings", answer, settings=_written(study, best.params))

    details = []
    if (record := best.record.results[best.goal]) != best.observed:
        details.append(
            f"The best single measurement, {short(record)}, was in {numbering.name(best.record)}. "
            "The runs around it suggest that it was partly luck."
        )
    with suppress(KrigletError):
        hope = study.predicted_best(given=given)
        elsewhere = _written(study, hope.params) != _written(study, best.params)
        if elsewhere and study.model.scores.better_than_mean:
            where = ", ".join(f"{n} = {v}" for n, v in _written(study, hope.params, 4).items())
            details.append(
                f"The model's own favourite is {where}, "
                f"where it expects {estimate(hope.value, *hope.interval)}."
            )
    answer = f"The true {best.goal} there is about {estimate(best.value, *best.interval)}."
    yield Finding("How sure that is", answer, ["Ranges in brackets are 95% intervals.", *details])


def _front(study: Study, given: Mapping[str, Any] | None, numbering: Numbering) -> Finding:
    question = "The best settings"
    if not (front := study.pareto_given(given)):
        return Finding(question, study.advice(given=given))  # which says why there is none
    answer = (
        f"No run is best at everything. These {len(front):,} are the best trade-offs."
        if front[1:]
        else "One run is at least as good as every other on every goal."
    )
    names = study.result_names
    rows = [
        [numbering.of(t), *(t.results.get(name) for name in names), *t.params.values()]
        for t in front[:MOST_LISTED]
    ]
    more = [f"Only the best {len(rows)} for {names[0]} are listed here."] * (len(rows) < len(front))
    header = [numbering.noun, *names, *study.space.names]
    return Finding(question, answer, more, table=Grid(header, rows))


def _of_model(view: View, about: str, places: Sequence[str] | None) -> Iterator[Finding]:
    question = f"Whether the model{about} can be trusted"
    if len(view.model.y) < FEWEST_ROWS:
        yield Finding(question, "Not yet: there are too few results to check it.")
        return
    if len(view.anchor) > 1:
        yield Finding(f"What matters{about}", *_what_matters(view))
    yield Finding(question, *_trust(view, places))


def _what_matters(view: View) -> tuple[str, list[str]]:
    if not view.model.scores.better_than_mean:
        return "That cannot be told yet: the model has found no pattern that holds.", []
    shares = {view.name(view.position(n)): share for n, share in view.model.importance.items()}
    (first, most), *rest = shares.items()
    answer = f"{first} matters most, with {most:.0%} of the variation in {view.result}."
    strong = [f"{name} ({share:.0%})" for name, share in rest if share >= SLIGHT]
    slight = [name for name, share in rest if share < SLIGHT]
    details = [f"Next: {_joined(strong)}."] if strong else []
    if slight:
        details.append(f"Little effect shows so far for {_joined(slight)}.")
    return answer, details


def _trust(view: View, places: Sequence[str] | None) -> tuple[str, list[str]]:
    model, scores = view.model, view.model.scores
    inside = round(scores.coverage * scores.rows)
    narrow = scores.coverage < NARROW and bdtr(inside, scores.rows, 0.95) < RARE
    if model.y.min() == model.y.max():
        return f"Every result is {short(float(model.y[0]))}, so it has nothing to learn from.", []
    if not scores.better_than_mean:
        answer = "No: it predicts no better than the average of the results does."
    elif narrow:
        answer = "In part: it predicts better than the average, but its error bars are too narrow."
    elif scores.r2 < ROUGH:
        answer = (
            "As a rough guide: it predicts better than the average, but leaves much unexplained."
        )
    else:
        answer = "Yes, near the data: it explains most of the variation, and its error bars hold."
    noun = "run" if view.study else "row"
    details = [
        f"Predicting each {noun} from all the others, it misses {view.result} by about "
        f"{short(scores.rmse, 2)} (R² {scores.r2:.2f})."
    ]
    if not view.binary:
        details.append(f"Its 95% intervals hold {inside:,} of the {scores.rows:,} {noun}s.")
    if wild := model.outliers:
        named = [places[row] if places else f"row {row}" for row in wild]
        counting = ", counting from 0" * (not places)
        details.append(f"Far from what the rest say, so worth a check: {_joined(named)}{counting}.")
    if not model.solver.exact:
        details.append(f"For this many {noun}s the model is an approximation ({model.solver}).")
    return answer, details


def _next(
    study: Study, given: Mapping[str, Any] | None, numbering: Numbering, go_on: bool
) -> Finding:
    question = "What to run next"
    waiting = [numbering.name(trial) for trial in study.trials if trial.state == "pending"]
    details = [f"Still waiting for a result: {_joined(waiting)}."] if waiting else []
    if not (coming := study.preview(given=given)):
        return Finding(question, "Nothing new: every allowed setting is tried or pending.", details)
    params, chance = coming[0].params, coming[0].chance
    expected = [
        f"{name} {estimate(p.mean.item(), *(end.item() for end in p.interval()))}"
        for name, p in study.predict(dict(params)).items()
        if len(study.model_of(name).y) >= FEWEST_ROWS
    ]
    if chance is not None:
        details.insert(0, f"The chance of meeting the limits there is {chance:.0%}.")
    if expected:
        details.insert(0, f"There the model expects {', '.join(expected)}.")
    answer = "Try these settings." if go_on else "If you do go on, try these settings."
    return Finding(question, answer, details, _written(study, params))


def _measured(study: Study, trial: Trial) -> list[str]:
    return [name for name in study.result_names if name in trial.results]


def _written(study: Study, params: Mapping[str, Any], digits: int = DIGITS) -> dict[str, str]:
    parameters = study.space.parameters
    return {
        name: short(value, digits_for([value, parameters[name].low, parameters[name].high], digits))
        if isinstance(value, float)
        else str(value)
        for name, value in params.items()
    }


def _joined(items: Sequence[str]) -> str:
    shown = list(items)
    if len(shown) > MOST_NAMED + 1:
        shown[MOST_NAMED:] = [f"{len(shown) - MOST_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
