"""What a fitted model shows about its data: which inputs matter, and which rows are wild."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri, stdtrit

from kriglet.arrays import Array
from kriglet.regression.observation import standardised

if TYPE_CHECKING:
    from kriglet.regression.posterior import Posterior

# Importance is judged at this many rows of the data.
PROBES = 200
# A value is wild if clean data of the same size would show one like it this seldom.
FALSE_ALARMS = 1e-4
# The usual size of an error is that which this share stay below. It is not less than this many
# sds, since results with no noise have errors next to nothing at most rows.
USUAL = 0.8
LEAST_USUAL = 0.2
# With fewer, the usual size is too unsure to call any error wild.
FEWEST_ROWS = 12


def importance(model: "Posterior") -> dict[Hashable, float]:
    """Total effects (Jansen 1999): the mean squared change when one input alone is drawn anew."""
    rng, x = np.random.default_rng(0), model.data.filled
    rows, others = (x[rng.integers(len(x), size=PROBES)] for _ in range(2))
    swaps = np.eye(x.shape[1] + 1, x.shape[1], k=-1, dtype=bool)[:, None]
    probes = np.where(swaps, others, rows).reshape(-1, x.shape[1])
    means = model.predict_encoded(probes).quantile(0.5).reshape(-1, PROBES)
    effects = ((means[1:] - means[0]) ** 2).mean(axis=1)
    shares = zip(model.schema.names, (effects / (effects.sum() or 1)).tolist(), strict=True)
    return dict(sorted(shares, key=lambda share: -share[1]))


def outliers(model: "Posterior") -> list[int]:
    if model.data.tied or (model.gp.likelihood and model.gp.likelihood.link):
        return []
    return model.data.rows[wild(errors(model))].tolist()


def errors(model: "Posterior") -> Array:
    """The leave-one-out errors, in sds."""
    loo = model.loo()
    mean, variance, noise, _ = loo.latent
    return standardised(loo.warp.forward(model.y), mean, variance + noise)[0]


def wild(z: Array) -> Array:
    """Which errors are far beyond the usual ones. Wild values inflate the sds, but not those."""
    if len(z) < FEWEST_ROWS:
        return np.zeros(len(z), bool)
    usual = max(np.quantile(np.abs(z), USUAL) / ndtri((1 + USUAL) / 2), LEAST_USUAL)
    return np.abs(z) > -usual * stdtrit(len(z), FALSE_ALARMS / len(z) / 2)
