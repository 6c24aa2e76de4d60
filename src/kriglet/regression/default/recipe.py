"""The family of models among which `kg.fit` chooses, and the steps from one to another."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Self, TypeAlias

import numpy as np

from kriglet.kernels.algebra import Kernel
from kriglet.kernels.catalogue import RBF, Matern12, Matern32, Matern52, Periodic, Stationary, White
from kriglet.kernels.logscale import LogScale
from kriglet.kernels.priors import Uniform
from kriglet.kernels.settings import numbered
from kriglet.regression.coordinates import Hints
from kriglet.regression.cycles import CALENDAR, Cycle, find_cycles
from kriglet.regression.data import Data
from kriglet.regression.gp import GP
from kriglet.regression.learning import Learned
from kriglet.regression.likelihoods import Poisson
from kriglet.regression.noise import LEAST_NOISE, Varying
from kriglet.regression.observation import Likelihood
from kriglet.regression.trend import Trend
from kriglet.regression.warps import LIKELY_OFFSET, SoftLog
from kriglet.solvers.choice import MOST_DENSE
from kriglet.solvers.merged import replicates

SMOOTHNESS = Matern12, Matern32, Matern52, RBF
# A cycle shows nothing finer than a fortieth of its period, which bounds its cost in state space.
CYCLE_LENGTHSCALE = Uniform(0.15, 10)
# An input is offered a log scale if its mean lies in this lower share of its range.
LOPSIDED = 0.4
# In a series, the log scale runs on for this many times the range so far, for growth to come.
GROWTH = 2.0
# With this many inputs, and no more than so many rows for each, lengthscales can fit pure noise.
MANY_INPUTS, FEW_ROWS_EACH = 4, 15
# No choice is offered that would leave fewer rows than this for each of its parameters.
ROWS_PER_PARAMETER = 4


@dataclass(frozen=True)
class Recipe:
    likelihood: Likelihood | None = None
    shape: type[Stationary] = Matern52
    lengthscale: tuple[float, ...] | None = None
    logs: tuple[Hashable, ...] = ()
    time: Hashable = None
    cycles: tuple[Cycle, ...] = ()
    drifting: bool = True  # whether the cycles change shape
    detail: type[Stationary] | None = None  # a second term, for what varies quickly
    nugget: bool = False
    degree: int = 0
    warp: SoftLog | None = None
    varying: bool = False

    @property
    def main(self) -> str:
        return "trend" if self.cycles else "smooth"

    @property
    def titles(self) -> list[str]:
        """A name for each cycle. Its two factors own parameters as `name` and `name_2`."""
        return [title.replace("_", " ") for title in numbered(c.name for c in self.cycles)]

    def gp(self) -> GP:
        terms: list[Kernel] = [self.shape(self.lengthscale, name=self.main)]
        terms += [self.detail(name="detail")] if self.detail else []
        if self.logs:
            terms = [LogScale(reduce(add, terms), self.logs)]
        for name, cycle in zip(self.titles, self.cycles, strict=True):
            period = cycle.period if cycle.name in CALENDAR else None
            term: Kernel = Periodic(
                CYCLE_LENGTHSCALE, period=period, centred=True, columns=[self.time], name=name
            )
            drift = Matern12(columns=[self.time], name=name)
            terms.append(term * drift if self.drifting else term)
        terms += [White(name="nugget")] if self.nugget else []
        noise = Varying() if self.varying else None
        # A flat prior on the level is improper for counts that are all zero, or a single class.
        mean = None if self.likelihood and self.likelihood.link else Trend(self.degree)
        return GP(reduce(add, terms), noise, mean, self.warp, self.likelihood)


@dataclass(frozen=True)
class Position:
    """Where the search for a model stands."""

    recipe: Recipe
    learned: Learned
    solver: str | None
    cycles: list[Cycle]  # what the periodogram shows

    @classmethod
    def first(cls, recipe: Recipe, learned: Learned, solver: str | None) -> Self:
        data, found = learned.model.data, []
        kinds = [column.kind for column in data.schema.columns]
        if "date" in kinds or kinds == ["number"]:
            z = learned.model.likely_latent()
            found = find_cycles(data.filled[:, data.schema.time], z, "date" in kinds)
        return cls(recipe, learned, solver, found)

    @property
    def data(self) -> Data:
        return self.learned.model.data

    @property
    def needs_states(self) -> bool:
        """Whether this is a series that only the state-space solver can solve exactly."""
        long = self.data.x.shape[1] == 1 and len(self.data.y) > MOST_DENSE
        return self.solver == "state_space" or long

    @property
    def gaussian(self) -> bool:
        """Whether the model has noise, rather than the scatter of counts or classes."""
        return not self.learned.model.likelihood.link

    def affords(self, parameters: int) -> bool:
        return len(self.data.y) >= ROWS_PER_PARAMETER * (len(self.learned.summit.u) + parameters)


Steps: TypeAlias = Iterator[tuple[Recipe, Hints]]


def likely_lengthscales(at: Position) -> Steps:
    n, d = at.data.x.shape
    if d >= MANY_INPUTS and n <= FEW_ROWS_EACH * d:
        likely = [p.typical for p in at.learned.model.parameters if p.name == "lengthscale"]
        yield replace(at.recipe, lengthscale=tuple(likely)), {}


def cycles(at: Position) -> Steps:
    """One more cycle. With the first, the smooth term splits into a trend and short-term detail."""
    time, found, taken = at.data.schema.time, at.cycles, at.recipe.cycles
    for cycle in found[found.index(taken[-1]) + 1 if taken else 0 :] if at.affords(2) else ():
        name = at.data.schema.names[time]
        recipe = replace(at.recipe, time=name, cycles=(*taken, cycle), detail=Matern32)
        recipe = replace(recipe, shape=Matern52)
        title, span = recipe.titles[-1], np.ptp(at.data.filled[:, time])
        hints = {(title, "amplitude"): 1.5 * cycle.size, (title, "period"): cycle.period}
        hints |= {(title, "lengthscale"): 1.0, (f"{title}_2", "lengthscale"): 10 * span}
        if not taken:
            hints |= {("detail", "amplitude"): cycle.size / 2, ("", "noise"): cycle.size / 4}
        if at.data.x.shape[1] == 1 and cycle.period == max(c.period for c in recipe.cycles):
            hints["detail", "lengthscale"], hints["trend", "lengthscale"] = cycle.period / 4, span
        yield recipe, hints
        if not (taken and at.recipe.drifting):  # a short series cannot pay for drift and detail
            yield replace(recipe, drifting=False, detail=at.recipe.detail), hints


def fewer_cycles(at: Position) -> Steps:
    """The first cycle may owe its gain to the detail that came with it."""
    if len(at.recipe.cycles) == 1:
        values = at.learned.values
        hints = {("smooth", name): values["trend", name] for name in ("amplitude", "lengthscale")}
        yield replace(at.recipe, cycles=()), hints


def steady_cycles(at: Position) -> Steps:
    if at.recipe.cycles and at.recipe.drifting:
        yield replace(at.recipe, drifting=False), {}


def warps(at: Position) -> Steps:
    """A skewed result is bent at the end where it is bunched up."""
    y = at.data.y[at.learned.evidence.rows]
    # A known noise would be warped by the slope at its own noisy result, which flatters any warp.
    if (
        at.gaussian
        and at.affords(1)
        and len(np.unique(y)) >= 10
        and not (at.data.known.any() or at.data.tied)
    ):
        low, high = float(at.data.y.min()), float(at.data.y.max())
        start, end = (
            (low, high) if (((y - y.mean()) / (high - low)) ** 3).mean() > 0 else (high, low)
        )
        if at.data.x.shape[1] == 1 or at.recipe.cycles:
            end += GROWTH * (end - start)
        hints = {("transform", "offset"): LIKELY_OFFSET * (high - low)}
        yield replace(at.recipe, warp=SoftLog(start, end)), hints


def log_inputs(at: Position) -> Steps:
    data = at.data
    x = data.filled[at.learned.evidence.rows]
    logs = tuple(
        column.name
        for column, values in zip(data.schema.columns, x.T, strict=True)
        if column.kind == "number"
        and len(np.unique(values)) > 3
        and values.mean() - values.min() < LOPSIDED * np.ptp(values)
    )
    series = at.recipe.cycles or at.needs_states
    if logs and not series and at.affords(len(logs)):
        yield replace(at.recipe, logs=logs), {}


def rougher(at: Position) -> Steps:
    if (i := SMOOTHNESS.index(at.recipe.shape)) in (1, 2):
        yield replace(at.recipe, shape=SMOOTHNESS[i - 1]), {}


def rougher_series(at: Position) -> Steps:
    """Two smooth terms can mimic a random walk, but would forecast it too boldly."""
    if at.data.x.shape[1] == 1:
        yield from rougher(at)


def smoother(at: Position) -> Steps:
    if at.recipe.shape is Matern52 and not at.needs_states:
        yield replace(at.recipe, shape=RBF), {}


def detail(at: Position) -> Steps:
    if at.recipe.detail:
        yield replace(at.recipe, detail=None), {}
    elif at.affords(1 + at.data.x.shape[1]):
        values, main = at.learned.values, at.recipe.main
        hints = {
            ("detail", "amplitude"): max(values["", "noise"], values[main, "amplitude"] / 30),
            ("detail", "lengthscale"): values[main, "lengthscale"] / 5,
        }
        yield replace(at.recipe, detail=Matern32), hints


def nugget(at: Position) -> Steps:
    """Replicates may agree far better than rows that are merely close. Counts may scatter more."""
    evidence = at.learned.evidence
    repeated = len(replicates(evidence.x)[0]) < len(evidence.x)
    if (repeated if at.gaussian else at.recipe.likelihood == Poisson()) and at.affords(1):
        size = max(at.learned.values["", "noise"], evidence.model.spread / 10)
        yield replace(at.recipe, nugget=True), {("nugget", "amplitude"): size}


def trend(at: Position) -> Steps:
    """A plane; or in a series a line, which leaves the kernel far less to explain."""
    d = int(np.sum(~at.data.schema.labels))
    if at.gaussian and d and at.affords(d):
        scale = {(at.recipe.main, "amplitude"): at.learned.model.spread / 4}
        yield replace(at.recipe, degree=1), scale if d == 1 and not at.recipe.cycles else {}


def varying_noise(at: Position) -> Steps:
    noisy = at.learned.values["", "noise"] > 100 * LEAST_NOISE * at.learned.model.spread
    if (
        at.gaussian
        and noisy
        and not (at.recipe.nugget or at.data.tied)
        and at.affords(max(6, 2 * at.data.x.shape[1]))
    ):
        yield replace(at.recipe, varying=True), {}


# Each is tried in turn, and again for as long as it gains.
STEPS: list[Callable[[Position], Steps]] = [
    likely_lengthscales,
    rougher_series,
    cycles,
    fewer_cycles,
    nugget,
    warps,
    log_inputs,
    steady_cycles,
    trend,
    detail,
    varying_noise,
    rougher,
    smoother,
]
