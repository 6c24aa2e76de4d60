"""The table that sums up draws, and the warning when they cannot be trusted.

R-hat and the effective sample sizes are ArviZ's rank-normalised ones.
"""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from kriglet.arrays import Array
from kriglet.regression.sampling import extra
from kriglet.regression.sampling.chains import Settings

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = "mean", "median", "sd", "mad", "q5", "q95", "rhat", "ess_bulk", "ess_tail"
TAILS = 0.05, 0.95
# The usual limits. With fewer effective draws in a chain, R-hat itself is unsure.
MOST_RHAT = 1.01
LEAST_ESS_PER_CHAIN = 100


def _scalars(variables: Mapping[str, Array]) -> Iterator[tuple[str, Array]]:
    """Each number by name, shaped (chains, draws)."""
    for name, values in variables.items():
        if values.ndim == 2:
            yield name, values
        else:
            yield from ((f"{name}[{i}]", values[..., i]) for i in range(values.shape[2]))


def _mixing(values: Array) -> tuple[float, float, float]:
    """R-hat and the two effective sample sizes, which a constant lacks."""
    if not np.isfinite(values).all() or values.min() == values.max():
        return np.nan, np.nan, np.nan
    arviz = extra.load("arviz")
    values = (values - values.mean()) / np.ptp(values)  # ArviZ takes tiny numbers for constants
    halves = values[0, : values.shape[1] // 2 * 2].reshape(2, -1)
    with np.errstate(all="ignore"):
        return (
            float(arviz.rhat(values if len(values) > 1 else halves)),
            float(arviz.ess(values, method="bulk")),
            float(arviz.ess(values, method="tail", prob=TAILS)),
        )


def summary(variables: Mapping[str, Array]) -> "pd.DataFrame":
    import pandas as pd

    rows = {}
    for name, values in _scalars(variables):
        low, median, high = np.quantile(values, (TAILS[0], 0.5, TAILS[1]))
        mad = np.median(np.abs(values - median)) / ndtri(0.75)  # which is the sd of a normal
        rows[name] = values.mean(), median, values.std(ddof=1), mad, low, high, *_mixing(values)
    return pd.DataFrame.from_dict(rows, orient="index", columns=COLUMNS).rename_axis("variable")


def trouble(variables: Mapping[str, Array], divergences: int, settings: Settings) -> str:
    """All that is amiss, if anything is, and what to change."""
    names, each = zip(*_scalars(variables), strict=True)
    table = np.array([_mixing(values) for values in each])
    rhat, ess = np.nan_to_num(table[:, 0]), np.nan_to_num(table[:, 1:].min(axis=1), nan=np.inf)
    needed = LEAST_ESS_PER_CHAIN * len(each[0])
    faults, cures = [], []
    if divergences:
        faults.append(f"{divergences:,} of the {each[0].size:,} draws diverged")
        cures.append(f"target_accept={1 - (1 - settings.target_accepts[-1]) / 4:.6g}")
    if rhat.max() > MOST_RHAT:
        faults.append(f"R-hat is {rhat.max():.3f} for {names[rhat.argmax()]}, above {MOST_RHAT}")
    if ess.min() < needed:
        worst = names[ess.argmin()]
        faults.append(f"{worst} has {ess.min():.0f} effective draws, fewer than {needed}")
    if len(faults) > bool(divergences):
        cures.append(f"draws={4 * settings.draws}")
    if not faults:
        return ""
    return (
        f"The draws may not represent the posterior: {'; '.join(faults)}. "
        f"Try {' and '.join(cures)}. If that is not enough, give the settings that the data "
        "say little about a firmer prior, or a number."
    )
