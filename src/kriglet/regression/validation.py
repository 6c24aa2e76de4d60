"""Scores from refitting without the rows that are predicted."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from kriglet.arrays import Array
from kriglet.columns.column import Column
from kriglet.columns.schema import column_of, table_of
from kriglet.errors import InputError
from kriglet.progress import progress_bar
from kriglet.regression.copies import with_copies_marked
from kriglet.regression.data import Data
from kriglet.regression.fitting import fit_rows
from kriglet.regression.gp import GP, checked_count, checked_gp, generator
from kriglet.regression.observation import Likelihood
from kriglet.regression.scores import Scores, row_scores

FOLDS = 5
# By default each group is left out alone, unless there are more than this.
MOST_GROUP_FOLDS = 10


def cross_validate(
    data: Any,
    y: Any = None,
    *,
    target: Hashable = None,
    folds: int | None = None,
    groups: Any = None,
    ahead: int | None = None,
    seed: int = 0,
    gp: GP | None = None,
    likelihood: Likelihood | None = None,
    solver: str | None = None,
    inputs: Any = None,
    labels: Any = None,
    logs: Any = None,
    noise: Any = None,
) -> Scores:
    """Score `kg.fit` on rows that it has not seen. Other arguments are as for `kg.fit`.

    Parameters
    ----------
    folds
        How many fits. Alone, it deals the rows into that many folds at random.
    groups
        A column's name or an array. Rows of one group are left out together.
    ahead
        Forecast this many time steps from each of the last `folds` origins. Time is the input of
        dates, or else the first input.
    """
    if groups is not None and ahead is not None:
        raise InputError("Give groups= or ahead=, not both.")
    if isinstance(groups, str | int):
        groups = column_of(table_of(data), groups)
    rows = Data.read(data, y, target=target, inputs=inputs, labels=labels, logs=logs, noise=noise)
    gp = checked_gp(gp, likelihood)
    rows = with_copies_marked(rows, gp).counted
    if ahead is not None:
        method = f"forecasts {ahead} ahead"
        splits = list(_forecasts(rows, ahead, folds or FOLDS))
    else:
        splits = list(_folds(rows, groups, folds, seed))
        method = f"{len(splits)} folds" + " of whole groups" * (groups is not None)
    scores, results, baselines = [], [], []
    with progress_bar("Validating", len(splits)) as report:
        for done, (train, test) in enumerate(splits):
            report(done, "")
            seen = replace(rows.take(train), offered=int(train.sum()))
            model = fit_rows(seen, gp, likelihood, solver)
            prediction = model.predict_encoded(rows.x[test], rows.known[test])
            scores.append(row_scores(prediction, rows.y[test]))
            results.append(rows.y[test])
            baselines.append(np.full(test.sum(), seen.y.mean()))
    return Scores.of(method, np.hstack(results), np.hstack(scores), np.hstack(baselines), 0)


def _folds(data: Data, groups: Any, folds: int | None, seed: int) -> Iterator[tuple[Array, Array]]:
    if groups is None:
        units = np.arange(len(data.y))
    elif len(groups) != data.offered:
        raise InputError(f"There are {data.offered} rows but {len(groups)} groups.")
    else:
        codes = Column.of_labels("groups", groups).encode(groups)[data.rows]
        units = np.unique(codes, return_inverse=True)[1]
    count = units.max() + 1
    folds = min(count, FOLDS if groups is None else MOST_GROUP_FOLDS) if folds is None else folds
    if not 2 <= checked_count(folds, "folds") <= count:
        kind = "rows" if groups is None else "groups"
        raise InputError(f"Cannot make {folds} folds, two at least, from {count} {kind}.")
    fold = (generator(seed).permutation(count) % folds)[units]
    return ((fold != i, fold == i) for i in range(folds))


def _forecasts(data: Data, ahead: int, folds: int) -> Iterator[tuple[Array, Array]]:
    ahead, folds = checked_count(ahead, "ahead"), checked_count(folds, "folds")
    step = np.unique(data.filled[:, data.schema.time], return_inverse=True)[1]
    count = step.max() + 1
    # An origin needs a past at least as long as its forecast.
    origins = [o for o in count - ahead * np.arange(folds, 0, -1) if o >= max(ahead, 2)]
    if not origins:
        raise InputError(f"A series of {count} steps is too short to test {ahead} ahead.")
    return ((step < origin, (origin <= step) & (step < origin + ahead)) for origin in origins)
