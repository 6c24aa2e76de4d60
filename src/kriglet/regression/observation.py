"""How a measurement arises from the latent function. This base is the Gaussian case."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from kriglet.arrays import Array
from kriglet.errors import InputError, listing
from kriglet.kernels.settings import Written
from kriglet.regression.data import Data
from kriglet.regression.warps import Warp


class Latent(NamedTuple):
    """What is believed of each row on the scale of the model: a normal, or a Student's t."""

    mean: Array
    variance: Array  # of the function; for a t, the square of its scale
    noise: Array  # what a measurement adds to that
    df: float = math.inf


class Sites(NamedTuple):
    """Gaussian stand-ins for the rows, each with the variance `weight` · noise + `variance`."""

    y: Array | None = None  # None stands for the results themselves
    weight: Array | float = 1.0
    variance: Array | float = 0.0


def inflation(df: float) -> float:
    """A t's variance over its squared scale; 1 where it has none, so that the scale stands in."""
    return df / (df - 2) if 2 < df < math.inf else 1.0


def t_log_density(z: Array, df: float) -> Array:
    if df == math.inf:
        return -(z**2 + math.log(2 * math.pi)) / 2
    return -(df + 1) / 2 * np.log1p(z**2 / df) - special.betaln(df / 2, 0.5) - math.log(df) / 2


def t_cdf(z: Array, df: float) -> Array:
    return special.ndtr(z) if df == math.inf else special.stdtr(df, z)


def t_quantile(share: float, df: float) -> float:
    return float(special.ndtri(share) if df == math.inf else special.stdtrit(df, share))


def standardised(y: Array, mean: Array, variance: Array) -> tuple[Array, Array]:
    """z-scores and the sds behind them, which stay above zero where the variance is none."""
    sd = np.maximum(np.sqrt(variance), 1e-15 * np.abs(mean) + 1e-120)
    return (y - mean) / sd, sd


class Link(Warp):
    """Its `inverse` takes the latent function to the one that users see: a rate, a probability."""

    name: ClassVar[str] = "function"

    def moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        """The mean and variance of that function, where the latent one is normal."""
        return mean, variance


@dataclass(frozen=True, repr=False)
class Likelihood(Written):
    """A measurement is the latent function plus normal noise. `y` is always after any warp."""

    # A likelihood with a link brings its own scatter, so its GP has neither noise nor a transform.
    link: ClassVar[Link | None] = None

    def check(self, data: Data) -> None:
        """Refuse, by row, results that cannot arise."""
        if data.target.kind == "label":
            raise InputError(
                f"The result {data.target.name!r} holds labels ({listing(data.target.levels, 4)}). "
                "It must hold numbers or, with likelihood=kg.Bernoulli(), two classes."
            )

    def unbounded(self, y: Array) -> bool:
        """Whether these results grow ever likelier as the whole function runs off to one side."""
        return False

    def likely(self, y: Array) -> Array:
        """A guess at the latent function, by which the default priors are scaled."""
        guess = self.first_sites(y).y
        return y if guess is None else guess

    def first_sites(self, y: Array) -> Sites:
        """A guess made with no model."""
        return Sites()

    def sites(self, y: Array, cavity: Latent) -> Sites:
        """The stand-ins that suit what all the other rows say of each one."""
        return Sites()

    def refined_sites(self, y: Array, cavity: Latent) -> Sites:
        """The same for a finished model, where `sites` gives up some accuracy to learn safely."""
        return self.sites(y, cavity)

    def noise_variance(self, noise: Array) -> Array:
        """What a measurement adds to the variance of the latent function."""
        return noise

    def scatter(self, mean: Array, variance: Array) -> Array | float:
        """What it adds after the link, given the mean and variance of the function there."""
        return 0.0

    def log_density(self, y: Array, latent: Latent) -> Array:
        z, sd = standardised(y, latent.mean, latent.variance + latent.noise)
        return t_log_density(z, latent.df) - np.log(sd)

    def cdf(self, y: Array, latent: Latent) -> Array:
        return t_cdf(standardised(y, latent.mean, latent.variance + latent.noise)[0], latent.df)

    def quantile(self, share: float, latent: Latent) -> Array:
        return latent.mean + t_quantile(share, latent.df) * np.sqrt(latent.variance + latent.noise)

    def given(self, y: Array, f: Array, noise: Array) -> tuple[Array, Array, Array]:
        """Each log p(y | f), up to a constant, with its slopes in f and in the log of `noise`."""
        z, sd = standardised(y, f, noise)
        return -(z**2) / 2 - np.log(sd), z / sd, (z**2 - 1) / 2

    def draw(self, f: Array, noise: Array, rng: np.random.Generator) -> Array:
        """A measurement for each value of the latent function."""
        return f + np.sqrt(noise) * rng.standard_normal(f.shape)


GAUSSIAN = Likelihood()
