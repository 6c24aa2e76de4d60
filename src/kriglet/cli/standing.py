"""Where a study stands: as facts for `--json`, and the same facts in words."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from kriglet.cli.campaign import Sheet
from kriglet.cli.settable import rounded
from kriglet.errors import KrigletError
from kriglet.search.space import Params
from kriglet.study.study import Study
from kriglet.study.trial import Trial
from kriglet.tables.writing import estimate, short

MOST_LISTED = 12
BAR_WIDTH = 20


def facts(study: Study, given: Mapping[str, Any], sheet: Sheet | None) -> dict[str, Any]:
    """What cannot be told yet is None or empty."""
    names = list(sheet.inputs.values) if sheet else study.space.names
    shown = sheet.shown if sheet else lambda _, value: value

    def settings(params: Mapping[str, Any]) -> Params:
        return {name: shown(name, params[name]) for name in names}

    def run(trial: Trial) -> dict[str, Any]:
        place = {"row": sheet.table.rows[trial.number]} if sheet else {"number": trial.number}
        results = {name: shown(name, value) for name, value in trial.results.items()}
        return place | {"params": settings(trial.params), "results": results}

    best = predicted = None
    if len(study.goals) == 1:
        goal = study.goals[0].name
        # The advice says why there is no best yet.
        with suppress(KrigletError):
            chosen = study.best_given(given)
            best = run(chosen) | {
                "value": shown(goal, chosen.value),
                "interval": chosen.interval,
                "observed": chosen.observed,
                "record": run(chosen.record),
            }
            peak = study.predicted_best(given=given)
            predicted = {
                "params": settings(rounded(peak.params, study.region.given(given), given)),
                "value": shown(goal, peak.value),
                "interval": peak.interval,
            }
    advice = study.advice(given=given)
    pending = [trial for trial in study.trials if trial.state == "pending"]
    return {
        "goals": {goal.name: "maximize" if goal.maximize else "minimize" for goal in study.goals},
        "counts": study.counts,
        "pending": [
            run(trial) | ({} if sheet else {"seconds": trial.age.total_seconds()})
            for trial in pending
        ],
        "best": best,
        "predicted_best": predicted,
        "pareto": [run(trial) for trial in study.pareto_given(given)]
        if len(study.goals) > 1
        else [],
        # A model no better than the mean has no opinion worth showing.
        "importance": {
            goal.name: study.model_of(goal.name).importance
            for goal in study.goals
            if advice.trusted
        },
        "advice": str(advice),
        "go_on": advice.go_on,
    }


def paragraphs(found: Mapping[str, Any]) -> Iterator[str]:
    others = [state for state, count in found["counts"].items() if count and state != "done"]
    counts = [f"{found['counts'][state]:,} {state}" for state in ("done", *others)]
    aims = " and ".join(f"{aim} {goal}" for goal, aim in found["goals"].items())
    yield f"To {aims}: {', '.join(counts)}."
    if waiting := [run for run in found["pending"] if "seconds" in run]:
        yield _list("Pending", [f"{_place(run)}, for {_age(run['seconds'])}" for run in waiting])
    goal = next(iter(found["goals"]))
    if best := found["best"]:
        lines = [
            _settings(best["params"]),
            f"measured {_settings(best['results'])}",
            f"true {goal}, estimated (95%): {estimate(best['value'], *best['interval'])}",
        ]
        if (record := best["record"]["results"][goal]) != best["observed"]:
            lines.append(f"{_place(best['record'])} measured {short(record)}, which may be luck")
        yield _list(f"Best run so far ({_place(best)})", lines)
    if predicted := found["predicted_best"]:
        expected = f"{goal}, expected (95%): {estimate(predicted['value'], *predicted['interval'])}"
        yield _list("Best predicted settings", [_settings(predicted["params"]), expected])
    if front := found["pareto"]:
        lines = [
            f"{_place(r)}: {_settings(r['results'])} at {_settings(r['params'])}" for r in front
        ]
        yield _list("Runs that no other beats on every goal", lines)
    for goal, shares in found["importance"].items():
        width = max(map(len, shares))
        lines = [
            f"{name:{width}}  {share:4.0%}  {'#' * round(BAR_WIDTH * share)}".rstrip()
            for name, share in sorted(shares.items(), key=lambda item: -item[1])
        ]
        yield _list(f"What matters for {goal}", lines)
    yield found["advice"]


def _list(title: str, lines: list[str]) -> str:
    if len(lines) > MOST_LISTED:
        lines = [*lines[:MOST_LISTED], f"and {len(lines) - MOST_LISTED:,} more, which --json lists"]
    return "\n  ".join([f"{title}:", *lines])


def _place(run: Mapping[str, Any]) -> str:
    return f"row {run['row']}" if "row" in run else f"trial {run['number']}"


def _settings(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {short(value)}" for name, value in values.items())


def _age(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{seconds:.0f} s"
