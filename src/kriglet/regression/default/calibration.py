"""Error bars set so that they hold for the leave-one-out errors."""

import math
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from kriglet.arrays import Array
from kriglet.regression.gp import Tails
from kriglet.regression.observation import GAUSSIAN, Latent, Likelihood, t_quantile
from kriglet.regression.posterior import Posterior

# With fewer degrees of freedom than these, an sd would say little about the intervals.
DFS = 2.5, 3.0, 4.0, 5.0, 7.0, 10.0, 20.0, math.inf
# The prior's log sd for how far the errors' usual size is from what the model expects.
SCALE_WIDTH = 0.2
# The 95% interval keeps this share of its width: small errors between the rows, as an exact
# function gives, say little about new labels or about places far from the data.
NARROWEST = 0.85
# The errors speak for rows no less certain than this share of the data's own.
REACH = 0.9
# Hyperparameters for each row, past which their priors rather than the rows decide them.
MOST_FLATTERY = 0.7
# Below this many rows, the degrees of freedom are at most those that the hyperparameters leave;
# but their priors do part of the work, so the least of DFS is always left.
FEW_ROWS = 100
# This many errors show their shape well enough.
MOST_ROWS = 4000


def calibrated(model: Posterior, learned: int, rows: Array | slice = slice(None)) -> Posterior:
    """Judged by `rows`. The `learned` hyperparameters have seen them, which flatters the errors."""
    loo = model.with_tails(None).loo()
    if loo.likelihood.link or len(model.y) < 3:
        return model
    y, mean, variance, noise = (v[rows] for v in (loo.warp.forward(model.y), *loo.latent[:3]))
    tails = best_tails(loo.likelihood, y, Latent(mean, variance, noise), learned)
    scale = tails.scale * math.sqrt(1 + 2 * min(learned / len(y), MOST_FLATTERY))
    return model.with_tails(Tails(tails.df, scale, math.sqrt(np.quantile(variance, REACH))))


def best_tails(likelihood: Likelihood, y: Array, cavity: Latent, learned: int = 0) -> Tails:
    n = len(y)
    y, mean, variance, noise = (part[:: 1 + n // MOST_ROWS] for part in (y, *cavity[:3]))

    def misfit(log_scale: float, df: float) -> float:
        factor = math.exp(2 * log_scale)
        densities = likelihood.log_density(y, Latent(mean, factor * variance, factor * noise, df))
        return (log_scale / SCALE_WIDTH) ** 2 / 2 - float(densities.sum())

    def best(df: float) -> Any:
        least = math.log(NARROWEST * t_quantile(0.975, math.inf) / t_quantile(0.975, df))
        return minimize_scalar(misfit, bounds=(least, 2), args=(df,), options={"xatol": 1e-3})

    # Few rows cannot fix the scale, whatever the shape of their errors.
    spare = min(n - 1.0, max(n - 1.0 - learned, DFS[0])) if n < FEW_ROWS else math.inf
    dfs = {min(df, spare) for df in DFS}
    fits = {df: best(df) for df in (sorted(dfs) if likelihood == GAUSSIAN else [math.inf])}
    df = min(fits, key=lambda df: fits[df].fun)
    return Tails(df, round(math.exp(fits[df].x), 2))
