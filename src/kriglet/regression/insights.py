"""What a fitted model shows about its data: which inputs matter, and which rows are wild."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from ..arrays import Array
from .observation import Latent, standardised

if TYPE_CHECKING:
    from .posterior import Posterior

# Importance is judged at this many rows of the data.
PROBES = 200
# A wild value is this many sds from its prediction, and so far that clean data of the same size
# would show one only once in a thousand tables.
WILD = 4.0
FALSE_ALARMS = 1e-3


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
    loo = model.loo()
    if loo.likelihood.link:
        return []
    return model.data.rows[wild(loo.warp.forward(model.y), loo.latent)].tolist()


def wild(y: Array, cavity: Latent) -> Array:
    """Which rows are far out, by the model's sds and by the usual size of its errors."""
    z = np.abs(standardised(y, cavity.mean, cavity.variance + cavity.noise)[0])
    usual = max(float(np.median(z)) / ndtri(0.75), 0.5)
    return z > usual * max(WILD, -ndtri(FALSE_ALARMS / len(y) / 2))
