"""`kg.fit`: from a user's table to a posterior."""

from collections.abc import Hashable
from typing import Any

from kriglet.regression.copies import with_copies_marked
from kriglet.regression.data import Data
from kriglet.regression.default.selection import select
from kriglet.regression.gp import GP, checked_gp
from kriglet.regression.learning import learn
from kriglet.regression.model import Model
from kriglet.regression.observation import Likelihood
from kriglet.regression.posterior import Posterior


def fit(
    data: Any,
    y: Any = None,
    *,
    target: Hashable = None,
    inputs: Any = None,
    labels: Any = None,
    logs: Any = None,
    gp: GP | None = None,
    noise: Any = None,
    likelihood: Likelihood | None = None,
    solver: str | None = None,
) -> Posterior:
    """Learn a Gaussian process from data.

    Parameters
    ----------
    data
        An array of shape (n,) or (n, d), a pandas or Polars frame, or a dict of columns. Columns
        may hold numbers, labels or dates, and empty cells.
    y, target
        The results, or the name of their column. Rows without one are set aside, and copies of a
        row count once.
    inputs
        The columns to use; by default, all the others.
    labels
        Columns whose numbers are only codes; or a dict from such columns to all their levels.
    logs
        Columns of positive numbers to replace by their logarithms.
    gp
        The model, fitted as written. By default one is chosen.
    noise
        Each row's known sd, as an array or a column's name. Its variance adds to the GP's.
    likelihood
        `StudentT()`, `Poisson()` or `Bernoulli()`, in place of normal noise.
    solver
        "dense", "state_space" or "vecchia". By default the size and shape of the data decide.
    """
    rows = Data.read(data, y, target=target, inputs=inputs, labels=labels, logs=logs, noise=noise)
    gp = checked_gp(gp, likelihood)
    return fit_rows(with_copies_marked(rows, gp), gp, likelihood, solver)


def fit_rows(
    data: Data, gp: GP | None, likelihood: Likelihood | None, solver: str | None
) -> Posterior:
    if gp is None:
        return select(data.counted, likelihood, solver).with_copies(data)
    return Posterior.of(learn(Model(gp, data), solver).written(), data, solver)
