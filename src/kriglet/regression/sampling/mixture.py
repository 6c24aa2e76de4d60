"""A prediction that averages over draws of the hyperparameters."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np
from scipy import special

from kriglet.arrays import Array
from kriglet.regression.observation import inflation
from kriglet.regression.prediction import Prediction

# Quantiles are those of about this many values of each row, spread evenly over the parts: the
# ends of a 95% interval are then good to 2% of an sd.
POINTS = 2**15


@dataclass(frozen=True, eq=False, repr=False)
class Mixture(Prediction):
    """Equal shares of several predictions. `latent` is the normal that has its latent moments."""

    # Neighbours that share a warp are laid end to end, so that each is a few long arrays.
    stacks: tuple[Prediction, ...] = ()

    @classmethod
    def of(cls, parts: Sequence[Prediction]) -> Self:
        stacks = []
        for _, same in groupby(parts, lambda part: part.warp):
            run = list(same)
            mean, variance, noise = np.hstack([part.latent[:3] for part in run])
            stacks.append(
                replace(run[0], latent_mean=mean, latent_variance=variance, noise_variance=noise)
            )
        one, (mean, variance, noise) = parts[0], np.stack([p.latent[:3] for p in parts], axis=1)
        spread = variance.mean(axis=0) + mean.var(axis=0) / inflation(one.df)
        shape = one.df, one.warp, one.likelihood, one.target
        return cls(mean.mean(axis=0), spread, noise.mean(axis=0), *shape, tuple(stacks))

    def _each(self, of: Callable[[Prediction], Array]) -> Array:
        """(parts, rows)."""
        return np.concatenate([of(stack) for stack in self.stacks]).reshape(-1, len(self))

    def _each_at(self, of: Callable[[Prediction, Any], Array], y: Any) -> Array:
        self._warped(y)  # refuses bad results by their own rows
        cells = np.ravel(np.asarray(y, dtype=object) if self.target.levels else y)
        return self._each(lambda stack: of(stack, np.resize(cells, len(stack))))

    @cached_property
    def _function(self) -> tuple[Array, Array]:
        means, variances = self._each(lambda p: p.mean), self._each(lambda p: p.std**2)
        return means.mean(axis=0), variances.mean(axis=0) + means.var(axis=0)

    @cached_property
    def std_observed(self) -> Array:
        within = self._each(lambda p: p.std_observed**2).mean(axis=0)
        return np.sqrt(within + self._each(lambda p: p.mean).var(axis=0))

    def cdf(self, y: Any) -> Array:
        return self._each_at(Prediction.cdf, y).mean(axis=0)

    def log_density(self, y: Any) -> Array:
        logs = self._each_at(Prediction.log_density, y)
        with np.errstate(invalid="ignore"):
            return np.logaddexp.reduce(logs, axis=0) - math.log(len(logs))

    def quantile(self, share: float, observed: bool = False) -> Array:
        with np.errstate(over="ignore"):
            found = [np.quantile(v, share, method="inverted_cdf") for v in self._values(observed)]
        return np.array(found)

    def _values(self, observed: bool) -> Iterator[Array]:
        """For each row, many values from the mixture. All rows use the same random numbers."""
        counts = [len(stack) // len(self) for stack in self.stacks]
        rng, each = np.random.default_rng(0), -(-POINTS // sum(counts))
        # Every part gets one deviate from each of `each` equal slices of the normal.
        shares = np.arange(each) + (rng.permutation(sum(counts))[:, None] + 0.5) / sum(counts)
        scales = np.ones(shares.shape)
        if self.df < math.inf:
            scales = np.sqrt(self.df / rng.chisquare(self.df, shares.shape))
        both = np.stack([special.ndtri(shares / each), scales])
        pieces = np.split(both, np.cumsum(counts)[:-1], axis=1)
        for row in range(len(self)):
            rng, values = np.random.default_rng(1), []
            for stack, (deviates, scale) in zip(self.stacks, pieces, strict=True):
                mean, variance, noise = (v[row :: len(self), None] for v in stack.latent[:3])
                f = mean + np.sqrt(variance) * deviates * scale
                if observed:
                    values.append(
                        stack.warp.inverse(self.likelihood.draw(f, noise * scale**2, rng))
                    )
                else:
                    values.append(stack.link.function(f, noise))
            yield np.concatenate(values)
