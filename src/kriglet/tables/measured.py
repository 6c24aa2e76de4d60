"""Spotting other measured results among the inputs.

A model that is given one predicts wonderfully and is useless, and a suggestion would set it.
"""

import math
import re
import shlex
from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.tables.roles import words
from kriglet.tables.table import Table, Values

RESULT_WORDS = {
    *("yield", "purity", "impurity", "conversion", "selectivity", "ee", "efficiency"),
    *("accuracy", "runtime", "result", "expected", "predicted", "prediction"),
    *("std", "sd", "stdev", "stderr"),
}
OBSERVED_WORDS = {"after", "measured", "observed", "outcome", "appearance", "colour", "color"}
# A setting takes a few values again and again; a measurement seldom repeats.
FEW_VALUES = 12
# The evidence below is gathered on this many rows, and needs at least the smaller number.
MOST_ROWS, FEWEST_ROWS = 5_000, 15
# A neighbour that ranks the rows almost as the result does is likely to be a measurement of it.
CLOSE_RANKS = 0.9
# Beside one such neighbour, less is enough.
NEAR_RANKS = 0.75
# Groups that explain this share of the variance of the result's ranks may be grades of it.
GRADING = 0.7


def refuse_measured(
    table: Table,
    inputs: Mapping[str, Values],
    results: Mapping[str, Values],
    sure: Collection[str],
    *,
    campaign: bool = False,
) -> None:
    """Stop and ask about the `inputs` that look measured, other than those that are `sure`.

    A model may predict from what is observed. A `campaign` must be able to set every input.
    """
    reasons: dict[str, str] = {}
    for name, reason in _evidence(table, inputs, results, campaign):
        if name not in sure:
            reasons.setdefault(name, reason)
    if not reasons:
        return
    suspects = [name for name in inputs if name in reasons]
    lines = "".join(f"\n  {name!r} {reasons[name]}" for name in suspects)
    flags = " ".join(f"--ignore {shlex.quote(name)}" for name in suspects)
    raise InputError(
        f"{table.path}: these columns may be measured results, which must not be inputs:{lines}\n"
        f"If they are, add: {flags}\nOtherwise name all the inputs, each with --input COLUMN."
    )


def _evidence(
    table: Table, inputs: Mapping[str, Values], results: Mapping[str, Values], campaign: bool
) -> Iterator[tuple[str, str]]:
    if len(inputs) < 2:
        return
    sample = slice(None, None, len(table) // MOST_ROWS + 1)
    numbers = {name: v.array[sample] for name, v in inputs.items() if v.kind == "number"}
    first = min(results, key=table.positions.__getitem__)
    edge = table.positions[first]
    known = {name: ~values.take(sample).gaps for name, values in results.items()}
    before = [name for name in inputs if table.positions[name] < edge]

    outcome = pd.Series(results[first].array[sample])
    for name, values in inputs.items():
        filled, late = ~values.take(sample).gaps, before and name not in before
        awaited = [
            result
            for result, rows in known.items()
            if not rows.all() and not filled[~rows].any() and 2 * filled[rows].sum() > rows.sum()
        ]
        if not campaign and name not in numbers:
            continue
        if named_like_result(name, results) or (campaign and OBSERVED_WORDS & set(_stem(name))):
            yield name, "is named like a result"
        elif awaited:
            yield name, f"is empty wherever {awaited[0]!r} is"
        elif late and name in numbers and not _on_levels(numbers[name]):
            yield name, f"stands after {first!r} and takes many values"
        elif late and campaign and _grades(values.array[sample], outcome):
            yield name, f"stands after {first!r} and goes with its size"

    if known[first].sum() < FEWEST_ROWS:
        return
    # The block of ever-changing numbers just before the first result.
    block: list[str] = []
    while before and before[-1] in numbers and _varied(numbers[before[-1]]):
        block.append(before.pop())
    if block and _replicated([inputs[name].array[sample] for name in before]):
        yield from ((name, "differs between rows with the same settings") for name in block)
    elif len(inputs) > 3 and results[first].kind == "number":
        for name in block:
            ranks = pd.DataFrame({"result": outcome, "input": numbers[name]}).dropna().rank()
            if not abs(ranks.corr().iloc[0, 1]) > (CLOSE_RANKS if name == block[0] else NEAR_RANKS):
                break
            yield name, f"stands beside {first!r} and rises and falls with it"


def named_like_result(name: str, results: Collection[str]) -> bool:
    return bool(RESULT_WORDS & set(_stem(name))) or any(_echoes(name, other) for other in results)


def _grades(column: Array, outcome: pd.Series) -> bool:
    ranks = outcome.rank().dropna()
    groups = ranks.groupby(column[ranks.index])
    spare = len(ranks) - groups.ngroups
    within = ((ranks - groups.transform("mean")) ** 2).sum()
    return bool(spare > groups.ngroups > 1 and within < (1 - GRADING) * spare * ranks.var())


def _stem(name: str) -> list[str]:
    """The words of a name, less a unit in brackets."""
    return words(re.sub(r"[(\[].*", "", name))


def _echoes(name: str, result: str) -> bool:
    """Whether `name` is `result` with a word or number added, as in 'Strength 2' or 'log yield'."""
    stem = _stem(result)
    return len("".join(stem)) > 3 and set(stem) <= set(_stem(name))


def _varied(column: Array) -> bool:
    values = column[~np.isnan(column)]
    return 2 * len(np.unique(values)) > len(values)


def _on_levels(column: Array) -> bool:
    _, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    return bool(len(counts) <= FEW_VALUES and np.count_nonzero(counts == 1) <= len(counts) / 2)


def _replicated(columns: list[Array]) -> bool:
    """Whether whole rows repeat far more often than columns this varied would by chance."""
    if len(columns) < 2:
        return False
    frame = pd.DataFrame(dict(enumerate(columns)))
    combinations = math.prod(frame.nunique(dropna=False).tolist())
    return bool(combinations >= 10 * len(frame) and frame.duplicated().mean() >= 0.25)
