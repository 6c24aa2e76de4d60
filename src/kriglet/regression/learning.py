"""The most probable values of a model's parameters: several starts on few rows, then all rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..progress import progress_bar
from ..solvers.choice import ladder
from ..solvers.linalg import blas_threads_for
from .climbing import Summit, climb
from .coordinates import Coordinates
from .cycles import likely_periods
from .evidence import Evidence
from .gp import GP, Tails
from .model import Model
from .observation import GAUSSIAN

# A guess at the curvature that each row gives a coordinate, for a first step.
CURVATURE_PER_ROW = 0.03
# Starts are compared when they are within about this many nats of their summits.
ROUGH = 0.3
# For likelihoods other than the Gaussian, sites and parameters take turns.
MOST_TURNS = 12
SWEEPS_PER_TURN = 3
# Rows with empty cells are left out of learning while this share of all rows remains.
ENOUGH_COMPLETE = 0.3


@dataclass(frozen=True)
class Learned:
    """A model at its summit on some of its rows."""

    evidence: Evidence
    coordinates: Coordinates
    summit: Summit

    @property
    def model(self) -> Model:
        return self.evidence.model

    @property
    def theta(self) -> Array:
        return self.coordinates.theta(self.summit.u)

    def written(self) -> GP:
        model, constant = self.model, 0.0
        if model.gp.mean is None:
            constant = float(self.evidence.conditioned(self.theta).coefficients[0])
        gp = model.written(self.theta, constant)
        if model.design and model.gp.noise is None and not (gp.tails or gp.likelihood):
            df = len(model.data.y) - model.design.mix.shape[1]
            if df < 1 and not gp.kernel:
                raise InputError(
                    f"{gp.mean} fits these rows exactly. Give more rows, or the noise."
                )
            return replace(gp, tails=Tails(float(max(df, 1))))
        return gp


def stages(model: Model, solver: str | None) -> list[Array]:
    """The growing sets of rows to learn from."""
    data = model.data
    usable = np.flatnonzero(~data.gaps)
    if len(usable) < ENOUGH_COMPLETE * len(data.y):
        usable = np.arange(len(data.y))
    return [usable[rows] for rows in ladder(model.kernel, data.filled[usable], solver)]


def learn(model: Model, solver: str | None) -> Learned:
    first, *later = stages(model, solver)
    return finish(from_scratch(Evidence(model, first, solver), last=not later), later, solver)


def finish(learned: Learned, later: Sequence[Array], solver: str | None) -> Learned:
    with progress_bar("Fitting", sum(map(len, later))) as report:
        for i, rows in enumerate(later):
            report(sum(map(len, later[:i])), f"{len(rows):,} rows")
            last = rows is later[-1]
            learned = resumed(learned, Evidence(learned.model, rows, solver), last=last)
    return learned


def from_scratch(evidence: Evidence, last: bool = False) -> Learned:
    coordinates = Coordinates(evidence.model.parameters)
    covariance = _first_covariance(coordinates, len(evidence.y))
    starts = _starts(evidence, coordinates)
    tries = [_ascend(evidence, coordinates, u, covariance, ROUGH) for u in starts]
    best = max(tries, key=lambda learned: learned.summit.value)
    if best.summit.value == -np.inf:
        raise InputError(f"{evidence.model.gp} cannot describe these data. Allow it some noise.")
    return resumed(best, best.evidence, last=True) if last else best


def resumed(old: Learned, evidence: Evidence, last: bool = False) -> Learned:
    """Climb on other rows, or with a like model, from where `old` ended."""
    coordinates, n = Coordinates(evidence.model.parameters), len(evidence.y)
    u, covariance = np.zeros(len(coordinates.free)), _first_covariance(coordinates, n)
    before = {key: i for i, key in enumerate(old.coordinates.keys)}
    shared = [(i, before[key]) for i, key in enumerate(coordinates.keys) if key in before]
    if shared:
        here, there = map(list, zip(*shared, strict=True))
        u[here] = old.summit.u[there]
        # The data's share of the curvature grows with the rows.
        prior = np.diag(coordinates.precision[here])
        curvature = np.linalg.inv(old.summit.covariance)[np.ix_(there, there)]
        values, vectors = np.linalg.eigh(curvature - prior)
        values = np.maximum(values, 0.01) * n / len(old.evidence.y)
        covariance[np.ix_(here, here)] = np.linalg.inv((vectors * values) @ vectors.T + prior)
    return _ascend(evidence, coordinates, u, covariance, _tolerance(evidence) if last else ROUGH)


def _tolerance(evidence: Evidence) -> float:
    """Nats that may be left ungained: next to none where steps are cheap."""
    return min(ROUGH, 2e-7 * len(evidence.y) ** 2) if evidence.model.gp.kernel else 1e-14


def _first_covariance(coordinates: Coordinates, rows: int) -> Array:
    return np.diag(1 / (coordinates.precision + CURVATURE_PER_ROW * rows + 0.5))


def _ascend(
    evidence: Evidence, coordinates: Coordinates, u: Array, covariance: Array, tolerance: float
) -> Learned:
    def objective(u: Array) -> tuple[float, Array]:
        return coordinates.posterior(u, *evidence(coordinates.theta(u)))

    with blas_threads_for(len(evidence.y)):
        if evidence.model.likelihood == GAUSSIAN:
            return Learned(evidence, coordinates, climb(objective, u, covariance, tolerance))
        value = -np.inf
        for _ in range(MOST_TURNS):
            theta = coordinates.theta(u)
            evidence, given = evidence.settled(theta, SWEEPS_PER_TURN)
            # Fixed sites give the right gradient, but only this compares one summit with another.
            height = evidence.log_marginal_likelihood(theta, given)
            height += given.log_evidence - given.log_likelihood
            before, value = value, coordinates.posterior(u, height, theta)[0]
            if abs(value - before) < max(tolerance, 0.01):
                break
            u, _, covariance = climb(objective, u, covariance, tolerance)
        return Learned(evidence, coordinates, Summit(u, value, covariance))


def _starts(evidence: Evidence, coordinates: Coordinates) -> Iterator[Array]:
    """Likely values, then shorter lengthscales, down to about the gap between neighbouring rows."""
    learned, model = coordinates.learned, evidence.model
    periodic = {p.owner for p in model.parameters if p.name == "period"}
    lengths = np.array([p.name == "lengthscale" and p.owner not in periodic for p in learned], bool)
    unknown = np.array([p.given is None for p in learned], bool)
    # Like terms of a sum must start apart, or they stay alike.
    owners = list(dict.fromkeys(p.owner for p in learned))
    apart = -1.0 * lengths * unknown * [owners.index(p.owner) for p in learned]
    gap = np.log(len(model.data.y)) / len(model.scales.labels)
    depths = [0.0, max(1.0, gap / 2), *([gap - 1] if gap > 3 else [])] if lengths.any() else [0.0]
    for periods in likely_periods(evidence, coordinates):
        for depth in depths:
            yield periods + apart - depth * lengths
