"""What `kg.mcmc` returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from kriglet.arrays import Array
from kriglet.columns.schema import Schema
from kriglet.errors import InputError, listing, unknown
from kriglet.kernels.settings import with_paths
from kriglet.progress import progress_bar
from kriglet.regression.data import Data, known_noise
from kriglet.regression.gp import checked_count, generator
from kriglet.regression.posterior import Posterior, encoded
from kriglet.regression.prediction import Prediction
from kriglet.regression.sampling import diagnostics, extra
from kriglet.regression.sampling.mixture import Mixture
from kriglet.regression.sampling.route import Functions, Route
from kriglet.solvers.linalg import require_memory
from kriglet.solvers.threads import blas_threads_for

if TYPE_CHECKING:
    import pandas as pd

# A prediction averages over this many of the draws, which leaves an error of 3% of its sd at most.
PARTS = 1000
# Arrays of (parts, rows) that are alive while a mixture is made.
COPIES = 12


@dataclass(frozen=True, eq=False, repr=False)
class Draws:
    """Draws by name, one chain after another: `draws["lengthscale"]`, `draws["f"]`.

    The function is drawn when it is first asked for, and is the same from then on.
    """

    route: Route
    states: Array  # (chains, draws, the route's dimension)
    stats: dict[str, Array]  # the sampler's, each (chains, draws); none for independent draws
    places: Array | None
    seed: int

    # What was sampled.

    @property
    def data(self) -> Data:
        return self.route.model.table

    @property
    def divergences(self) -> int:
        return int(np.sum(self.stats.get("diverging", 0)))

    @property
    def _latent(self) -> bool:
        return self.route.dimension > self.route.count

    @property
    def _flat(self) -> Array:
        chains, draws, dimension = self.states.shape
        return self.states.reshape(chains * draws, dimension)

    # The draws.

    @cached_property
    def _hyperparameters(self) -> dict[str, Array]:
        parameters = with_paths(self.route.model.parameters)
        values, found = np.exp(self.route.thetas(self.states)), {}
        for name in dict.fromkeys(p.name for p in parameters if not p.fixed):
            own = [i for i, p in enumerate(parameters) if p.name == name]
            found[name] = values[..., own if len(own) > 1 else own[0]]
        return found

    @cached_property
    def _terms(self) -> dict[str, Array]:
        """For each coefficient of the mean, its value at zero and its slopes in the model's own."""
        design, level = self.route.model.design, self.route.model.level
        if design is None:
            return {}
        units = np.eye(design.mix.shape[1])
        each = [design.coefficients(0 * units[0], level)]
        each += [design.coefficients(unit, 0.0) for unit in units]
        return {f"mean.{term}": np.array([one[term] for one in each]) for term in each[0]}

    @cached_property
    def _derived(self) -> dict[str, Array]:
        drawn = self._functions(self._flat, self.places, np.random.default_rng(self.seed))
        found = {name: c[0] + drawn.coefficients @ c[1:] for name, c in self._terms.items()}
        f = self.data.for_copies_too(drawn.f) if self.places is None else drawn.f
        found |= {"f": f, "eta": drawn.eta}
        if link := self.route.model.likelihood.link:
            found[link.name] = link.inverse(f)
        return {k: v.reshape(*self.states.shape[:2], *v.shape[1:]) for k, v in found.items()}

    def _functions(self, states: Array, at: Array | None, rng: np.random.Generator) -> Functions:
        size = 8.0 * len(states) * len(self.data.x if at is None else at)
        require_memory(2 * size, "Drawing the function", "Ask for fewer rows, with at=.")
        drawn = [self.route.functions(*run, at, rng) for run in self._runs(states, "Drawing")]
        return Functions(*map(np.concatenate, zip(*drawn, strict=True)))

    def _runs(self, states: Array, title: str) -> Iterator[tuple[Array, Array]]:
        with progress_bar(title, len(states)) as report, blas_threads_for(len(self.data.y)):
            done = 0
            for theta, values in self.route.runs(states):
                yield theta, values
                report(done := done + len(values), "")

    @property
    def names(self) -> list[str]:
        functions = dict.fromkeys(["f", self.function_name, *["eta"] * self._latent])
        return [*self._hyperparameters, *self._terms, *functions]

    @property
    def function_name(self) -> str:
        """Of the draws that are on a prediction's scale: "f", "rate" or "probability"."""
        link = self.route.model.likelihood.link
        return link.name if link else "f"

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def _by_chain(self, name: str) -> Array:
        if name in self.names:
            return (self._hyperparameters if name in self._hyperparameters else self._derived)[name]
        if name == "eta":
            raise InputError("The function was integrated out. To sample eta, pass latent=True.")
        if any(p.name == name for p in with_paths(self.route.model.parameters)):
            raise InputError(f"The {name} is fixed. There are draws of {listing(self.names)}.")
        raise unknown("variable", name, self.names)

    def __getitem__(self, name: str) -> Array:
        values = self._by_chain(name)
        return values.reshape(-1, *values.shape[2:]).copy()

    @property
    def sampled(self) -> dict[str, Array]:
        """What NUTS itself moved, with chains and draws as the first two axes."""
        values = self.states[..., self.route.count :]
        return self._hyperparameters | ({"latent f": values} if self._latent else {})

    def summary(self, *names: str) -> "pd.DataFrame":
        """A row for each number, of the variables named or of all."""
        return diagnostics.summary({name: self._by_chain(name) for name in names or self.names})

    def to_arviz(self) -> Any:
        """The posterior, the sampler's statistics and the results, for ArviZ's plots."""
        import xarray as xr

        def group(variables: dict[str, Array]) -> Any:
            shaped = {
                name: (("chain", "draw", f"{name}_dim_0")[: values.ndim], values.copy())
                for name, values in variables.items()
            }
            chain, draw = map(np.arange, self.states.shape[:2])
            return xr.Dataset(shaped, {"chain": chain, "draw": draw})

        groups = {
            "posterior": group({name: self._by_chain(name) for name in self.names}),
            "sample_stats": group(self.stats),
            "observed_data": xr.Dataset({"y": ("row", self.data.y.copy())}),
        }
        # ArviZ 1 works on the tree itself, but needs a later Python than kriglet does.
        tree, arviz = xr.DataTree.from_dict(groups), extra.load("arviz")
        return arviz.from_datatree(tree) if arviz.__version__.startswith("0.") else tree

    # Predictions.

    @cached_property
    def posterior(self) -> Posterior:
        """An ordinary model at the median hyperparameters, for `loo`, `components` or `save`."""
        theta = self.route.thetas(np.median(self._flat, axis=0))
        return Posterior.of(self.route.model.written(theta), self.data, self.route.solver)

    def predict(self, x: Any, *, noise: Any = None, parts: int = PARTS) -> Prediction:
        """At new rows, averaged over `parts` evenly spaced draws. `noise` is as for a Posterior."""
        return self.predict_encoded(encoded(self.data.schema, x), known_noise(x, noise), parts)

    def predict_encoded(
        self, x: Array, known: Array | None = None, parts: int = PARTS
    ) -> Prediction:
        most = min(checked_count(parts), len(self._flat) if self.route.dimension and len(x) else 1)
        require_memory(8.0 * COPIES * most * len(x), "This prediction", "Ask for fewer parts=.")
        predictions = [
            posterior.predict_encoded(x, known)
            for run in self._runs(self._spaced(most), "Predicting")
            for posterior in self.route.posteriors(*run)
        ]
        return Mixture.of(predictions) if most > 1 else predictions[0]

    def _spaced(self, count: int) -> Array:
        return self._flat[np.arange(count) * len(self._flat) // count]

    def sample(self, x: Any, count: int = 1, *, seed: Any = None) -> Array:
        """(count, m) joint draws of the function at new rows, from draws picked at random."""
        rows, rng = complete_rows(self.data.schema, x), generator(seed)
        picks = rng.choice(len(self._flat), checked_count(count), replace=count > len(self._flat))
        f, link = self._functions(self._flat[picks], rows, rng).f, self.route.model.likelihood.link
        return link.inverse(f) if link else f

    def __repr__(self) -> str:
        chains, draws, dimension = self.states.shape
        how = f"by NUTS, {self.divergences:,} divergent" if dimension else "independent and exact"
        title = f"Draws of {', '.join(self.names)}: {chains} × {draws:,}, {how}"
        if not self._hyperparameters:
            return title
        table = self.summary(*self._hyperparameters)
        return f"{title}\n{table.to_string(float_format='{:.4g}'.format, index_names=False)}"


def complete_rows(schema: Schema, x: Any) -> Array:
    rows = encoded(schema, x)
    if not len(rows) or np.isnan(rows).any():
        raise InputError("Draws need at least one row, and no empty cells. predict takes those.")
    return rows
