"""The most probable values of a model's parameters: several starts on few rows, then all rows."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from kriglet.arrays import Array
from kriglet.errors import InputError
from kriglet.progress import progress_bar
from kriglet.regression.climbing import Summit, climb
from kriglet.regression.coordinates import Coordinates, Hints
from kriglet.regression.cycles import find_cycles
from kriglet.regression.evidence import Evidence
from kriglet.regression.gp import GP, Tails
from kriglet.regression.model import Model
from kriglet.regression.observation import GAUSSIAN
from kriglet.solvers.choice import MOST_DENSE, ladder
from kriglet.solvers.threads import blas_threads_for

# A guess at the curvature that each row gives a coordinate, for a first step.
CURVATURE_PER_ROW = 0.03
# Starts are compared when they are within about this many nats of their summits.
ROUGH = 0.3
# Many rows may leave this many nats for each, and in all: no prediction would show them.
NEGLIGIBLE_PER_ROW, NEGLIGIBLE = 2e-4, 3.0
# A stage takes at most this many steps divided by its rows, within these bounds. Large stages
# start close to their summit, and then only creep along ridges.
ROW_STEPS, STEPS = 60_000, (20, 200)
# Stages of up to this many rows try again any input whose log lengthscale is this far above most.
REOPENED_ROWS = 750
SHUT_OUT = 2.0
# The logarithm of the most by which a peak may tower over the bulk of the results.
HIGHEST_START = 9.0
# Sites that have not quite settled blur the evidence by about this many nats.
SITE_ERROR = 0.01
# Rows with empty cells are left out of learning while this share of all rows remains.
ENOUGH_COMPLETE = 0.3
# Noise this far below its likely value, in its logarithm, is too faint for a climb to raise.
FAINT = -4.0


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

    @property
    def values(self) -> Hints:
        values: dict[tuple[str, str], Array] = {}
        for p, value in zip(self.model.parameters, np.exp(self.theta), strict=True):
            values[p.owner, p.name] = np.append(values.get((p.owner, p.name), []), value)
        return values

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
    tries = [
        _ascend(evidence, coordinates, u, _first_covariance(evidence, coordinates, u), ROUGH)
        for u in _starts(evidence, coordinates)
    ]
    best = max(tries, key=lambda learned: learned.summit.value)
    if best.summit.value == -np.inf:
        raise InputError(f"{evidence.model.gp} cannot describe these data. Allow it some noise.")
    return resumed(best, best.evidence, last=True) if last else best


def resumed(
    old: Learned, evidence: Evidence, last: bool = False, hints: Hints | None = None
) -> Learned:
    """Climb on other rows, or with a like model, from where `old` ended or `hints` say."""
    coordinates, n = Coordinates(evidence.model.parameters), len(evidence.y)
    u = coordinates.hinted(np.zeros(len(coordinates.free)), hints or {})
    covariance = _first_covariance(evidence, coordinates, u)
    before = {key: i for i, key in enumerate(old.coordinates.keys)}
    shared = [(i, before[k]) for i, k in enumerate(coordinates.keys) if k in before and not u[i]]
    if shared:
        here, there = map(list, zip(*shared, strict=True))
        u[here] = old.summit.u[there]
        # The data's share of the curvature grows with the rows.
        prior = np.diag(coordinates.precision[here])
        curvature = np.linalg.inv(old.summit.covariance)[np.ix_(there, there)]
        values, vectors = np.linalg.eigh(curvature - prior)
        values = np.maximum(values, 0.01) * n / len(old.evidence.y)
        covariance[np.ix_(here, here)] = np.linalg.inv((vectors * values) @ vectors.T + prior)
    if len(old.evidence.y) < n <= REOPENED_ROWS:
        _reopen(coordinates, u)
    elif n > max(len(old.evidence.y), MOST_DENSE) and (noisy := _noisier(evidence, coordinates, u)):
        u, covariance = noisy
    return _ascend(evidence, coordinates, u, covariance, _tolerance(evidence, last))


def _reopen(coordinates: Coordinates, u: Array) -> None:
    """Few rows take weak inputs for noise, and an input that is shut out never gets back in."""
    lengths = np.array([p.name == "lengthscale" and not p.given for p in coordinates.learned], bool)
    if lengths.any() and u[lengths].max() > (middle := np.median(u[lengths])) + SHUT_OUT:
        u[lengths] = np.minimum(u[lengths], middle)
        u -= [p.name == "noise" for p in coordinates.learned]


def _noisier(evidence: Evidence, coordinates: Coordinates, u: Array) -> tuple[Array, Array] | None:
    """A fresh start, where few rows showed next to no noise and these many plainly do."""
    faint = np.array([p.name == "noise" for p in coordinates.learned], bool) & (u < FAINT)
    if not faint.any():
        return None
    fresh = np.where(faint, 0.0, u)
    try:
        before, after = (evidence(coordinates.theta(v))[0] for v in (u, fresh))
    except np.linalg.LinAlgError:
        before, after = -np.inf, 0.0
    return (fresh, _first_covariance(evidence, coordinates, fresh)) if after > before else None


def _tolerance(evidence: Evidence, last: bool) -> float:
    """Nats that may be left ungained: next to none where steps are cheap."""
    n = len(evidence.y)
    if not evidence.model.gp.kernel:  # least squares, which should come out exact
        return 1e-14
    near = min(ROUGH, 2e-7 * n**2) if last else ROUGH
    return max(near, min(NEGLIGIBLE_PER_ROW * n, NEGLIGIBLE))


def _first_covariance(evidence: Evidence, coordinates: Coordinates, u: Array) -> Array:
    curvature = np.full(len(u), CURVATURE_PER_ROW * len(evidence.y))
    values = np.exp(coordinates.theta(u)[coordinates.free])
    for i, p in enumerate(coordinates.learned):
        if p.name == "period":  # a small change in it turns distant rows by a large angle
            curvature[i] *= 1 + (2 * np.pi * p.typical / values[i]) ** 2
    return np.diag(1 / (coordinates.precision + curvature + 0.5))


def _ascend(
    evidence: Evidence, coordinates: Coordinates, u: Array, covariance: Array, tolerance: float
) -> Learned:
    if evidence.model.likelihood != GAUSSIAN:  # each climb moves sites of its own
        evidence, tolerance = copy(evidence), max(tolerance, SITE_ERROR)

    def objective(u: Array) -> tuple[float, Array]:
        return coordinates.posterior(u, *evidence(coordinates.theta(u)))

    steps = int(np.clip(ROW_STEPS / len(evidence.y), *STEPS))
    with blas_threads_for(len(evidence.y)) if len(evidence.y) <= MOST_DENSE else nullcontext():
        return Learned(evidence, coordinates, climb(objective, u, covariance, tolerance, steps))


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
    for hints in _periods(model, coordinates):
        for depth in depths:
            yield coordinates.hinted(apart - depth * lengths, hints)
    # Results that a robust likelihood suspects may be a real peak: start once at their scale.
    if lift := min(np.log(np.max(evidence.sites.weight)) / 2, HIGHEST_START):
        sizes = np.array([p.name in ("amplitude", "noise") for p in learned], bool)
        yield apart - depths[-1] * lengths + lift * sizes * unknown


def _periods(model: Model, coordinates: Coordinates) -> Iterator[Hints]:
    """Guesses at the unknown periods: what the periodogram shows, in each rotation; and none."""
    unknown = [p for p in coordinates.learned if p.name == "period" and p.column is not None]
    if len({p.column for p in unknown}) == 1:
        time = model.scales.x[:, unknown[0].column]
        found = find_cycles(time, model.likely_latent(), dated=False)
        for i in range(len(found)):
            turned = zip(unknown, found[i:] + found[:i], strict=False)
            yield {(p.owner, p.name): cycle.period for p, cycle in turned}
    yield {}
