"""Results that are not a function plus normal noise: outliers, counts and classes.

Each gives Gaussian stand-ins for expectation propagation (Rasmussen and Williams, section 3.6).
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np
from scipy import special

from kriglet.arrays import Array
from kriglet.errors import InputError, listing
from kriglet.regression.data import Data
from kriglet.regression.observation import (
    Latent,
    Likelihood,
    Link,
    Sites,
    inflation,
    standardised,
    t_log_density,
    t_quantile,
)
from kriglet.regression.quadrature import by_rows, count_cdf, scale_mixture, tilted_count

# Below this a t has no mean; above the other it is as good as normal, and slow to integrate.
LEAST_DF, MOST_DF = 1.0, 1000.0
# Before there is a model, a result is suspect if it is FENCE times as far from the median as
# this share of the results are. A t stops being robust near one wild value in five anyway.
BULK, FENCE = 0.8, 3.0
# Newton's method needs about five steps for a quantile.
MOST_NEWTON_STEPS = 50
# A stand-in with less precision says nothing, and would only cost the algebra its digits.
LEAST_PRECISION = 1e-8
# A doubtful row makes the function less certain, which no stand-in can. It keeps this share of
# its precision instead.
LEAST_BEND = 0.02
# Beyond this, floats skip whole numbers.
LARGEST_COUNT = 2.0**53


@dataclass(frozen=True, repr=False)
class StudentT(Likelihood):
    """Noise with heavy tails, so that wild values count for little. `noise` is the t's scale."""

    df: float = 4.0

    def __post_init__(self) -> None:
        if not (isinstance(self.df, Real) and LEAST_DF <= self.df <= MOST_DF):
            raise InputError(
                f"StudentT's df must be a number from {LEAST_DF:g} to {MOST_DF:g}, not {self.df!r}."
            )
        self.__dict__["df"] = float(self.df)

    def likely(self, y: Array) -> Array:
        middle, reach = _fence(y)
        return y.clip(middle - reach, middle + reach)

    def first_sites(self, y: Array) -> Sites:
        middle, reach = _fence(y)
        return Sites(weight=np.maximum(((y - middle) / reach) ** 2, 1))

    def sites(self, y: Array, cavity: Latent) -> Sites:
        """The weights under which normal noise pulls on the function just as the t does."""

        def weight(gap: Array, variance: Array, noise: Array) -> Array:
            factors, totals, logs = self._tilted(gap, variance, noise)
            pulls = np.exp(logs - logs.max(axis=1, keepdims=True)) / totals
            return pulls @ factors / pulls.sum(axis=1)

        return Sites(weight=by_rows(weight, *_gaps(y, cavity)))

    def refined_sites(self, y: Array, cavity: Latent) -> Sites:
        """They match the variance too, or go as near as a positive precision can."""

        def site(gap: Array, variance: Array, noise: Array) -> Array:
            factors, totals, logs = self._tilted(gap, variance, noise)
            shares = special.softmax(logs, axis=1)

            def average(values: Array) -> Array:
                return (shares * values).sum(axis=1, keepdims=True)

            # The log density's slope in the cavity's mean is gap · pull, and its curvature -bend.
            pull, noise_share = average(1 / totals), average(noise * factors / totals)
            doubt = average((gap / totals - gap * pull) ** 2)
            bend = pull - np.minimum(doubt, (1 - LEAST_BEND) * pull)
            weight = (noise_share + variance * (pull - bend)) / bend / noise
            return np.hstack([gap * (pull / bend - 1), weight]).T

        shift, weight = by_rows(site, *_gaps(y, cavity))
        return Sites(y + shift, weight)

    def _tilted(self, gap: Array, variance: Array, noise: Array) -> tuple[Array, Array, Array]:
        """Factors of the noise, the whole variance with each, and its log share of the density."""
        factors, log_weights = scale_mixture(self.df, gap, noise)
        totals = variance + noise * factors
        return factors, totals, log_weights - (gap**2 / totals + np.log(2 * np.pi * totals)) / 2

    def noise_variance(self, noise: Array) -> Array:
        return noise * inflation(self.df)

    def log_density(self, y: Array, latent: Latent) -> Array:
        def density(*rows: Array) -> Array:
            return np.logaddexp.reduce(self._tilted(*rows)[2], axis=1)

        return by_rows(density, *_gaps(np.where(np.isnan(y), latent.mean, y), latent)) + 0 * y

    def _tail(self, gap: Array, variance: Array, noise: Array) -> tuple[Array, Array]:
        """The chance of a gap above this one, and the density there."""
        factors, log_weights = scale_mixture(self.df, np.nan_to_num(gap), noise)
        sd, weights = np.sqrt(variance + noise * factors), np.exp(log_weights)
        density = np.exp(-((gap / sd) ** 2) / 2) / sd @ weights / math.sqrt(2 * math.pi)
        return special.ndtr(-gap / sd) @ weights, density

    def cdf(self, y: Array, latent: Latent) -> Array:
        return by_rows(lambda gap, *rest: self._tail(-gap, *rest)[0], *_gaps(y, latent))

    def quantile(self, share: float, latent: Latent) -> Array:
        tail = min(share, 1 - share)

        def reach(_: Array, variance: Array, noise: Array) -> Array:
            # Either part alone falls short, and from below Newton's method cannot overshoot.
            alone = -t_quantile(tail, math.inf) * variance**0.5
            gap = np.maximum(alone, -t_quantile(tail, self.df) * noise**0.5)
            for _step in range(MOST_NEWTON_STEPS if tail > 0 else 0):
                beyond, density = self._tail(gap, variance, noise)
                gap[:, 0] += (beyond - tail) / density
                if (np.abs(beyond - tail) < 1e-4 * tail).all():
                    break
            return gap[:, 0]

        return latent.mean + np.sign(share - 0.5) * by_rows(reach, *_gaps(latent.mean, latent))

    def given(self, y: Array, f: Array, noise: Array) -> tuple[Array, Array, Array]:
        z, sd = standardised(y, f, noise)
        pull = (self.df + 1) * z / (self.df + z**2)
        return t_log_density(z, self.df) - np.log(sd), pull / sd, (pull * z - 1) / 2

    def draw(self, f: Array, noise: Array, rng: np.random.Generator) -> Array:
        return f + np.sqrt(noise) * rng.standard_t(self.df, f.shape)


def _fence(y: Array) -> tuple[float, float]:
    """The median, and how far from it a result is beyond suspicion."""
    middle = float(np.median(y))
    return middle, FENCE * float(np.quantile(np.abs(y - middle), BULK, method="lower")) or math.inf


def _gaps(y: Array, latent: Latent) -> tuple[Array, Array, Array]:
    """Each result's gap from the mean, the variance, and a noise that is never quite zero."""
    gap = y - latent.mean
    least = 1e-16 * latent.variance + 1e-60 * np.nan_to_num(gap) ** 2 + 1e-240
    return gap, latent.variance, np.maximum(latent.noise, least)


class LogLink(Link):
    name = "rate"

    def inverse(self, z: Array) -> Array:
        return np.exp(z)

    def moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        with np.errstate(over="ignore", divide="ignore"):
            log_variance = 2 * (mean + variance) + np.log(-np.expm1(-variance))
            return np.exp(mean + variance / 2), np.exp(log_variance)


@dataclass(frozen=True, repr=False)
class Poisson(Likelihood):
    """Counts. The GP is the logarithm of the rate, and a prediction's mean is the rate."""

    link: ClassVar[Link] = LogLink()

    def check(self, data: Data) -> None:
        super().check(data)
        _refuse_known_noise(self, data)
        advice = "is not a count. Poisson takes whole numbers, 0 or more"
        _refuse(data, ~_is_count(data.y) | (data.y > LARGEST_COUNT), advice)

    def unbounded(self, y: Array) -> bool:
        return not y.any()

    def first_sites(self, y: Array) -> Sites:
        return Sites(np.log(y + 0.5), variance=1 / (y + 0.5))

    def sites(self, y: Array, cavity: Latent) -> Sites:
        # By Stein's lemma, with no difference of two precisions to cancel away.
        _, mean, rate, precision = by_rows(tilted_count, y, cavity.mean, cavity.variance)
        return _stand_ins(mean, y - rate, precision)

    def scatter(self, mean: Array, variance: Array) -> Array:
        return mean

    def log_density(self, y: Array, latent: Latent) -> Array:
        possible = _is_count(y)
        counts = np.where(possible, y, 0)
        logs = by_rows(lambda *rows: tilted_count(*rows)[0], counts, *latent[:2])
        return np.where(possible, logs, 0 * y - np.inf)

    def cdf(self, y: Array, latent: Latent) -> Array:
        counts = np.floor(np.where(y >= 0, y, 0))
        return by_rows(count_cdf, counts, latent.mean, latent.variance) * (y >= 0) + 0 * y

    def quantile(self, share: float, latent: Latent) -> Array:
        """By a search that strides out from a guess, then halves what is left."""
        mean, variance, z = latent.mean, latent.variance, t_quantile(share, math.inf)
        rate = np.exp(mean.clip(-50, 50))
        guess = np.exp((mean + z * np.sqrt(variance + 1 / (rate + 1))).clip(-50, 700))
        tried, stride = np.floor(guess), 1
        # Between these is the least count whose cdf reaches the share. A guess too large to
        # count from is as good as exact.
        low = np.where(tried < LARGEST_COUNT, -1, tried)
        high = np.maximum(tried, LARGEST_COUNT)
        while len(rows := np.flatnonzero(high - low > 1)):
            at = tried[rows]
            enough = by_rows(count_cdf, at, mean[rows], variance[rows]) >= share
            high[rows[enough]], low[rows[~enough]] = at[enough], at[~enough]
            move = np.minimum(stride, (high[rows] - low[rows]) // 2)
            tried[rows], stride = np.where(enough, at - move, at + move), min(2 * stride, 2**53)
        return high

    def given(self, y: Array, f: Array, noise: Array) -> tuple[Array, Array, Array]:
        # Measured from its peak, so that large counts keep their digits.
        peak = np.log(np.maximum(y, 1))
        rate = np.exp(f)
        return y * (f - peak) - (rate - y), y - rate, np.zeros(len(y))

    def draw(self, f: Array, noise: Array, rng: np.random.Generator) -> Array:
        rate = np.exp(np.minimum(f, 700))
        return np.where(rate < LARGEST_COUNT, rng.poisson(np.minimum(rate, LARGEST_COUNT)), rate)


def _is_count(y: Array) -> Array:
    return (y >= 0) & (y == np.floor(y))


class ProbitLink(Link):
    name = "probability"

    def inverse(self, z: Array) -> Array:
        return special.ndtr(z)

    def moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        z = mean / np.sqrt(1 + variance)
        chance = special.ndtr(z)
        scatter = 2 * special.owens_t(z, 1 / np.sqrt(1 + 2 * variance))  # the mean of p·(1 - p)
        return chance, np.maximum(chance * special.ndtr(-z) - scatter, 0)


@dataclass(frozen=True, repr=False)
class Bernoulli(Likelihood):
    """Two classes: 0 and 1, False and True, or two labels in sorted order.

    A prediction's mean is the probability of the second, which is the normal cdf of the GP.
    """

    link: ClassVar[Link] = ProbitLink()

    def check(self, data: Data) -> None:
        _refuse_known_noise(self, data)
        levels = data.target.levels
        if data.target.kind != "label":
            advice = "is neither 0 nor 1. Bernoulli takes those, True and False, or two labels"
            _refuse(data, (data.y != 0) & (data.y != 1), advice)
        elif len(levels) > 2:
            codes, firsts, counts = np.unique(data.y, return_index=True, return_counts=True)
            usual = np.sort(codes[np.lexsort((firsts, -counts))[:2]])
            beside = " and ".join(map(repr, data.target.decode(usual)))
            advice = f"is a third class, beside {beside}. Bernoulli takes two"
            _refuse(data, ~np.isin(data.y, usual), advice)
        if len(levels) == 1:
            raise InputError(
                f"Every result in {data.target.name!r} is {listing(levels)}. Bernoulli needs rows "
                "of both classes."
            )

    def unbounded(self, y: Array) -> bool:
        return bool((y == y[0]).all())

    def first_sites(self, y: Array) -> Sites:
        return self.sites(y, Latent(np.zeros(len(y)), np.ones(len(y)), np.zeros(len(y))))

    def sites(self, y: Array, cavity: Latent) -> Sites:
        # Rasmussen and Williams, equation 3.58.
        sign, total = 2 * y - 1, 1 + cavity.variance
        z = sign * cavity.mean / np.sqrt(total)
        ratio = _inverse_mills(z)
        pull, bend = sign * ratio / np.sqrt(total), (ratio * (z + ratio)).clip(0, 1)
        precision = bend / (1 + cavity.variance * (1 - bend))
        return _stand_ins(cavity.mean + cavity.variance * pull, pull, precision)

    def scatter(self, mean: Array, variance: Array) -> Array:
        return np.maximum(mean * (1 - mean) - variance, 0)

    def log_density(self, y: Array, latent: Latent) -> Array:
        logs = special.log_ndtr((2 * y - 1) * latent.mean / np.sqrt(1 + latent.variance))
        return np.where((y == 0) | (y == 1), logs, 0 * y - np.inf)

    def cdf(self, y: Array, latent: Latent) -> Array:
        first = special.ndtr(-latent.mean / np.sqrt(1 + latent.variance))
        return np.where(y >= 1, 1.0, first * (y >= 0)) + 0 * y

    def quantile(self, share: float, latent: Latent) -> Array:
        return (self.cdf(np.zeros(1), latent) < share).astype(float)

    def given(self, y: Array, f: Array, noise: Array) -> tuple[Array, Array, Array]:
        sign = 2 * y - 1
        return special.log_ndtr(sign * f), sign * _inverse_mills(sign * f), np.zeros(len(y))

    def draw(self, f: Array, noise: Array, rng: np.random.Generator) -> Array:
        return (f > rng.standard_normal(f.shape)).astype(float)


def _inverse_mills(z: Array) -> Array:
    """φ(z) / Φ(z), the slope of log Φ."""
    return math.sqrt(2 / math.pi) / special.erfcx(-z / math.sqrt(2))


def _stand_ins(mean: Array, pull: Array, precision: Array) -> Sites:
    """Sites of this precision whose log density has the slope `pull` at `mean`."""
    variance = 1 / np.maximum(precision, LEAST_PRECISION * np.maximum(np.abs(pull), 1))
    return Sites(mean + pull * variance, variance=variance)


def _refuse(data: Data, bad: Array, advice: str) -> None:
    if bad.any():
        row = bad.argmax()
        (cell,) = data.target.decode(data.y[row : row + 1]).tolist()
        raise InputError(
            f"In row {data.rows[row]} of {data.target.name!r}, counting from 0, {cell!r} {advice}."
        )


def _refuse_known_noise(likelihood: Likelihood, data: Data) -> None:
    if data.known.any():
        raise InputError(f"{likelihood} brings its own scatter. Leave out noise=.")
