"""A Gaussian process as a user writes it."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from kriglet.arrays import Array
from kriglet.columns.schema import Schema, table_of
from kriglet.errors import InputError
from kriglet.kernels.algebra import Kernel, require_numbers
from kriglet.kernels.catalogue import Matern52
from kriglet.kernels.covariance import Nothing
from kriglet.kernels.settings import MOST_SETTING, Parameter, Scales, Setting, Written, checked
from kriglet.regression.data import Data
from kriglet.regression.noise import Varying
from kriglet.regression.observation import GAUSSIAN, Likelihood
from kriglet.regression.prediction import UNWARPED, Prediction
from kriglet.regression.trend import Trend
from kriglet.regression.warps import Warp
from kriglet.solvers.linalg import conditional_covariance, gaussian_draws

if TYPE_CHECKING:
    from kriglet.regression.posterior import Posterior

# The t that best fits a standard normal has a scale of about 1 - this / df.
T_OVER_NORMAL = 0.68


@dataclass(frozen=True, repr=False)
class Tails(Written):
    """Predictions are Student's t with `df` degrees of freedom, their sds times `scale`.

    A scale that narrows them is trusted only up to a latent sd of `reach`. Further from the data,
    they tend to the t that is closest to the GP's own normal.
    """

    df: float = math.inf
    scale: float = 1.0
    reach: float = math.inf

    def __post_init__(self) -> None:
        if not (self.df > 0 and 0 < self.scale < math.inf and self.reach >= 0):
            raise InputError(f"{self} needs a positive df, scale and reach.")

    def widening(self, variance: Array) -> Array:
        """The factor, beyond `scale`, for the sds of rows with these latent variances."""
        far = max((1 - T_OVER_NORMAL / self.df) / self.scale, 1)
        beyond = np.maximum(variance - self.reach**2, 0) / np.maximum(variance, 1e-300)
        return np.sqrt(1 + (far**2 - 1) * beyond)


@dataclass(frozen=True, repr=False)
class GP(Written):
    """In every part a number is fixed, a prior is learned, and what is left out is learned too.

    `noise` is an sd. It, the `mean` and the kernel's amplitude describe the result after any
    `transform`.
    """

    kernel: Kernel | None = field(default_factory=Matern52)
    noise: Setting | Varying = None
    mean: float | Trend | None = None
    transform: Warp | None = None
    likelihood: Likelihood | None = None
    tails: Tails | None = None

    def __post_init__(self) -> None:
        for name, kind, example in (
            ("kernel", Kernel, "kg.Matern52()"),
            ("mean", Real | Trend, "a number or kg.Trend()"),
            ("transform", Warp, "kg.Log()"),
            ("likelihood", Likelihood, "kg.StudentT()"),
            ("tails", Tails, "kg.Tails(df=5)"),
        ):
            if not isinstance(value := getattr(self, name), kind | None):
                raise InputError(f"A GP's {name} must be like {example}, not {value!r}.")
        if not isinstance(self.noise, Varying):
            self.__dict__["noise"] = checked("noise", self.noise, zero=True)
        if not isinstance(self.mean, Trend | None):
            if not abs(self.mean) < MOST_SETTING:
                raise InputError(f"A GP's mean must be finite, and under {MOST_SETTING:g} in size.")
            self.__dict__["mean"] = float(self.mean)
        if self.likelihood and self.likelihood.link and (self.noise or self.transform):
            raise InputError(f"{self.likelihood} takes neither noise nor a transform.")
        if self.likelihood and self.tails and self.tails.df < math.inf:
            raise InputError(f"{self.likelihood} has tails of its own. Give Tails only a scale.")

    def condition(
        self,
        data: Any,
        y: Any = None,
        *,
        target: Hashable = None,
        inputs: Any = None,
        labels: Any = None,
        noise: Any = None,
        solver: str | None = None,
    ) -> "Posterior":
        """The posterior given these rows, with nothing learned. Arguments are as for `kg.fit`."""
        from kriglet.regression.posterior import Posterior

        rows = Data.read(data, y, target=target, inputs=inputs, labels=labels, noise=noise)
        return Posterior.of(self, rows, solver)

    def predict(self, x: Any) -> Prediction:
        """What this GP says before any data."""
        kernel, rows, mean = self._prior(x)
        noise = self.noise**2 if isinstance(self.noise, float) else 0.0
        shape = {"warp": self.transform or UNWARPED, "likelihood": self.likelihood or GAUSSIAN}
        return Prediction(np.full(len(rows), mean), kernel.diagonal(rows), noise, **shape)  # type: ignore[arg-type]

    def sample(self, x: Any, count: int = 1, *, seed: Any = None) -> Array:
        """(count, m) draws of the function from the prior."""
        kernel, rows, mean = self._prior(x)
        covariance = conditional_covariance(kernel, rows, np.zeros((len(rows), 0)))
        draws = gaussian_draws(covariance, checked_count(count), generator(seed))
        return ((self.likelihood or GAUSSIAN).link or self.transform or UNWARPED).inverse(
            mean + draws
        )

    def _prior(self, x: Any) -> tuple[Any, Array, float]:
        table = table_of(x)
        schema = Schema.infer(table)
        rows = schema.encode(table)
        if not len(rows) or np.isnan(rows).any():
            raise InputError("The prior needs at least one row, and no empty cells.")
        scales = Scales(rows, schema.labels, schema.names)
        kernel = self.kernel.bind(scales) if self.kernel else Nothing()
        mean = self.mean if isinstance(self.mean, float) else None
        warp = self.transform.bind(np.arange(2.0))[1] if self.transform else []
        require_numbers([*kernel.parameters, *warp, mean_parameter(mean)])
        return kernel, rows, mean or 0.0


def checked_gp(gp: Any, likelihood: Any) -> GP | None:
    """The `gp=` of a call, if it has one, with the call's `likelihood=` in it."""
    if gp is None:
        GP(likelihood=likelihood)  # checks it
        return None
    if not isinstance(gp, GP):
        raise InputError(f"gp= takes a kg.GP, such as kg.GP(kg.Matern52()), not {gp!r}.")
    return replace(gp, likelihood=likelihood or gp.likelihood)


def mean_parameter(mean: float | Trend | None) -> Parameter:
    """Stands for the mean in a check that nothing is left to learn."""
    return Parameter("mean", None if mean is None else 1.0, 1.0)


def generator(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.") from None


def checked_count(count: Any, name: str = "The count", least: int = 1) -> int:
    if not isinstance(count, int | np.integer) or count < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {count!r}.")
    return int(count)
