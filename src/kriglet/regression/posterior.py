"""A GP given data."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from os import PathLike
from typing import Any, Self

import numpy as np

from kriglet.arrays import Array
from kriglet.columns.schema import Schema, Table
from kriglet.errors import InputError, listing, warn
from kriglet.kernels.algebra import require_numbers
from kriglet.kernels.settings import numbered, numbers, with_paths
from kriglet.regression import insights
from kriglet.regression.conditioning import Conditioned
from kriglet.regression.data import Data, for_each_row, known_noise
from kriglet.regression.evidence import Evidence
from kriglet.regression.gp import GP, Tails, checked_count, generator, mean_parameter
from kriglet.regression.model import Model, Parts
from kriglet.regression.observation import GAUSSIAN, t_quantile
from kriglet.regression.prediction import UNWARPED, Component, Prediction
from kriglet.regression.scores import Scores, row_scores
from kriglet.regression.summary import summary

# Rows are predicted this many at a time, so that temporary arrays stay small.
CHUNK = 2**17
# Beyond this many new rows, `update` chooses its solver afresh.
MOST_APPENDED = 1000
# Two labels would give one degree of freedom, but the prior on their spread counts too.
LEAST_DF = 1.5


class SolverName(str):
    """ "dense", "state_space" or "vecchia"; `exact` says whether it approximates nothing."""

    exact: bool

    @property
    def name(self) -> str:
        return str(self)


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """What `kg.fit` and `GP.condition` return. It never changes, and its `repr` is a summary."""

    evidence: Evidence
    conditioned: Conditioned
    asked_solver: str | None

    @classmethod
    def of(cls, gp: GP, data: Data, solver: str | None = None) -> Self:
        model = Model(gp, data)
        require_numbers([*model.parameters, mean_parameter(gp.mean)])
        try:
            evidence, given = Evidence(model, solver=solver).settled(model.theta)
            given.alpha  # noqa: B018  (a model that cannot be solved fails here, not on first use)
        except np.linalg.LinAlgError:
            raise InputError(f"{gp} cannot describe these data. Allow it some noise.") from None
        return cls(evidence, given, solver)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).of, (self.gp, self.data, self.asked_solver)

    # What was fitted.

    @property
    def _model(self) -> Model:
        return self.evidence.model

    @cached_property
    def _parts(self) -> Parts:
        return self._model.split(self._model.theta)

    @property
    def gp(self) -> GP:
        """The model, every setting a number. Conditioning it on the data gives this again."""
        return self._model.gp

    @property
    def data(self) -> Data:
        return self._model.table

    @property
    def schema(self) -> Schema:
        return self.data.schema

    @property
    def target(self) -> Hashable:
        return self.data.target.name

    @property
    def x(self) -> Array:
        """The inputs as numbers; `schema.decode` turns them back."""
        return self.data.x

    @property
    def y(self) -> Array:
        return self.data.y

    @property
    def parameters(self) -> dict[str, Any]:
        """Each hyperparameter by name: a number, or an array with one for each column."""
        values = numbers(with_paths(self._model.parameters), self._model.theta)
        if self._model.likelihood.link:
            del values["noise"]
        return {k: np.array(v) if isinstance(v, tuple) else v for k, v in values.items()}

    @property
    def coefficients(self) -> dict[str, float]:
        """The mean's, by term."""
        design, level = self._model.design, self._model.level
        weights = self.conditioned.coefficients
        return design.coefficients(weights, level) if design else {"intercept": level}

    @cached_property
    def log_marginal_likelihood(self) -> float:
        """Of the results in their own units, with a trend at its best coefficients."""
        return self.evidence.log_marginal_likelihood(self._model.theta, self.conditioned)

    @property
    def solver(self) -> SolverName:
        name = SolverName(self.conditioned.solver.name)
        name.exact = self.conditioned.solver.exact
        return name

    @property
    def jitter(self) -> float:
        """The variance that had to be added to each row's noise to keep the algebra sound."""
        return self.conditioned.solver.jitter

    # Predictions.

    def predict(self, x: Any, *, noise: Any = None) -> Prediction:
        """At new rows. `noise` is each one's known sd, as an array or a column's name.

        By default it is the root mean square of the data's own.
        """
        return self.predict_encoded(self.encode(x), known_noise(x, noise))

    def predict_encoded(self, x: Array, known: Array | None = None) -> Prediction:
        mean, variance = self._latent(x)
        variance *= self._doubt(x, variance) ** 2
        return self._prediction(mean, variance, self._noise(x, mean, known))

    def covariance(self, x: Any, *, observed: bool = False, noise: Any = None) -> Array:
        """(m, m), of the function or, if `observed`, of new measurements with the known `noise`."""
        rows, known = self.encode(x), known_noise(x, noise)
        filled = self._filled(rows)
        covariance = self.conditioned.solver.covariance(filled)
        if self._model.integrated:
            R = self.conditioned.predict(filled, self._model.terms(filled))[2]
            covariance += R @ R.T
        if self.gp.tails or self.gp.transform or self.gp.likelihood or filled is not rows:
            mean, variance = self._latent(rows)
            doubt = self._doubt(rows, variance)
            prediction = self._prediction(mean, variance * doubt**2, self._noise(rows, mean, known))
            doubt *= (self.gp.tails or Tails()).scale
            covariance *= doubt
            covariance *= doubt[:, None]
            return prediction.covariance(covariance, observed)
        if observed:
            covariance[np.diag_indices(len(rows))] += self._noise(rows, np.zeros(len(rows)), known)
        return covariance

    def sample(self, x: Any, count: int = 1, *, seed: Any = None) -> Array:
        """(count, m) joint draws of the function."""
        return self.joint_draws(self.encode(x), checked_count(count), generator(seed))[0]

    def joint_draws(self, rows: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Of the function at encoded rows, and of the mean's coefficients."""
        filled, tails = self._filled(rows), self.gp.tails or Tails()
        mean, variance, R = self.conditioned.predict(filled, self._model.terms(filled))
        draws = self.conditioned.solver.sample(filled, count, rng)
        draws += (deviates := rng.standard_normal((count, R.shape[1]))) @ R.T
        mean += self._model.level
        if filled is not rows:
            sharp, (mean, variance) = variance, self._latent(rows)
            draws += rng.standard_normal(draws.shape) * np.sqrt(np.maximum(variance - sharp, 0))
        scale = np.full((count, 1), tails.scale)
        if tails.df < math.inf:
            scale /= np.sqrt(rng.chisquare(tails.df, (count, 1)) / tails.df)
        like = self._prediction(mean, variance, self._noise(rows, mean))
        function = like.link.function(
            mean + scale * self._doubt(rows, variance) * draws, like.latent.noise
        )
        return function, self.conditioned.coefficients_at(scale * deviates)

    def components(self, x: Any) -> dict[str, Prediction]:
        """Each term of the kernel's sum, by name. The first carries the GP's mean as well."""
        rows, tails = self.encode(x), self.gp.tails or Tails()
        titles = [term.title for term in self.gp.kernel.terms] if self.gp.kernel else ["trend"]
        parts: dict[str, Prediction] = {}
        for term, name in enumerate(numbered(titles)):
            mean, variance = self._latent(rows, term)
            parts[name] = Component(mean, variance * tails.scale**2, df=tails.df)
        return parts

    def loo(self) -> Prediction:
        """For each row that has a result, the prediction from all the others but its copies."""
        cavity = self.evidence.cavity(self._model.theta, self.conditioned)
        mean, variance, noise = map(self.data.for_copies_too, cavity[:3])
        return self._prediction(mean, variance * self._doubt(self.x, variance) ** 2, noise)

    def ahead(self, count: int) -> Table:
        """The next `count` inputs of a series, at its usual step, to pass to `predict`."""
        (column, *others), times = self.schema.columns, np.unique(self.x[~self.data.gaps])
        if others or column.kind == "label" or len(times) < 2:
            raise InputError("Looking ahead needs a series: one input, of dates or numbers.")
        return {column.name: column.decode(column.following(times, checked_count(count)))}

    def encode(self, x: Any) -> Array:
        """New rows as numbers. A label that the data lack gets a code of its own."""
        return encoded(self.schema, x)

    def _filled(self, x: Array) -> Array:
        return self.data.imputer.fill(x) if np.isnan(x).any() else x

    def _latent(self, x: Array, term: int | None = None) -> tuple[Array, Array]:
        """The latent mean and variance; for a row with empty cells, over all it may hold."""
        mean, variance = np.empty(len(x)), np.empty(len(x))
        carries_mean = not term
        for start in range(0, len(x), CHUNK):
            rows = slice(start, start + CHUNK)
            filled = self._filled(x[rows])
            H = self._model.terms(filled) * carries_mean
            mean[rows], variance[rows], _ = self.conditioned.predict(filled, H, term)
        mean += self._model.level * carries_mean
        if np.isnan(x).any():
            gaps = np.isnan(x).any(axis=1)
            each = np.array([self._latent(f, term) for f in self.data.imputer.completions(x[gaps])])
            mean[gaps], variance[gaps] = each.mean(axis=0) + [[0], [1]] * each[:, 0].var(axis=0)
        return mean, variance

    def _doubt(self, x: Array, variance: Array) -> Array:
        """A factor for each row's sd, where calibrated error bars have little to go on."""
        if not self.gp.tails:
            return np.ones(len(x))
        doubt = self.gp.tails.widening(variance)
        for j in np.flatnonzero(self.schema.labels):  # few labels say little about a new one
            seen = np.unique(self.x[:, j])
            wider = t_quantile(0.975, max(len(seen) - 1, LEAST_DF)) / t_quantile(0.975, math.inf)
            np.maximum(doubt, wider, out=doubt, where=~np.isin(x[:, j], seen))
        return doubt

    def _noise(self, x: Array, mean: Array, known: Array | None = None) -> Array:
        variance = self._model.noise.variance(self._filled(x), self._parts.noise)
        known = self.data.usual_known if known is None else known
        if known.any():
            warp = self._parts.warp
            with np.errstate(over="ignore", divide="ignore"):
                variance += (for_each_row(known, len(x)) * warp.slope(warp.inverse(mean))) ** 2
        return variance

    def _prediction(self, mean: Array, variance: Array, noise: Array) -> Prediction:
        tails, warp = self.gp.tails or Tails(), self._parts.warp if self.gp.transform else UNWARPED
        variance, noise = variance * tails.scale**2, noise * tails.scale**2
        likelihood, target = self._model.likelihood, self.data.target
        return Prediction(mean, variance, noise, tails.df, warp, likelihood, target)

    # New models.

    def update(self, x: Any, y: Any = None, *, noise: Any = None) -> Self:
        """With more rows and the same hyperparameters."""
        data, old = self.data.extended(x, y, noise), self.conditioned.solver
        simple = self._model.likelihood == GAUSSIAN and old.name == "dense" and old.noise.all()
        if not simple or data.gaps.any() or not 0 < len(data.y) - len(self.y) <= MOST_APPENDED:
            return self.of(self.gp, data, self.asked_solver)
        model, n = Model(self.gp, data), len(old.x)
        evidence = Evidence(model, solver=self.asked_solver)
        z, variances = evidence.posed(model.split(model.theta))
        solver = old.extend(evidence.x[n:], variances[n:])
        given = Conditioned(solver, z, evidence.H, model.integrated)
        return type(self)(evidence, given, self.asked_solver)

    def with_tails(self, tails: Tails | None) -> Self:
        """The same model with other error bars."""
        return self._relabelled(replace(self.gp, tails=tails), self.data)

    def with_copies(self, table: Data) -> Self:
        """The same model, for a table whose counted rows are its data."""
        return self._relabelled(self.gp, table)

    def _relabelled(self, gp: GP, table: Data) -> Self:
        evidence = self.evidence.at(self._model.theta)
        evidence.model.gp, evidence.model.table = gp, table
        return replace(self, evidence=evidence)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file that `kg.load` reads."""
        from kriglet.regression.files import save

        save(self, path)

    # What the model says of itself.

    @cached_property
    def scores(self) -> Scores:
        """Of the leave-one-out predictions, without any wild values that the model discounts."""
        kept = ~np.isin(self.data.rows, self.outliers if self.gp.likelihood else [])
        kept &= np.isin(self.data.rows, self._model.data.rows)
        y, rows = self.y[kept], row_scores(self.loo(), self.y)[:, kept]
        others = y.mean() + (y.mean() - y) / max(len(y) - 1, 1)
        return Scores.of("leave-one-out", y, rows, others, self.x.shape[1])

    @cached_property
    def importance(self) -> dict[Hashable, float]:
        """Each input's share of the variation in the predictions, the largest first."""
        return insights.importance(self)

    @cached_property
    def outliers(self) -> list[int]:
        """The positions of rows whose results are far from what the other rows say."""
        return insights.outliers(self)

    def __repr__(self) -> str:
        return summary(self)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def encoded(known: Schema, x: Any) -> Array:
    """New rows as numbers, with a warning for labels that are not `known`."""
    table = known.select(x)
    schema = known.widened(table)
    unseen = [
        f"{listing(new.levels[len(old.levels) :])} in {old.name!r}"
        for old, new in zip(known.columns, schema.columns, strict=True)
        if new != old
    ]
    if unseen:
        warn(f"The model has never seen {'; '.join(unseen)}, so it is less sure there.")
    return schema.encode(table)
