"""The search for a model.

From a Matérn-5/2, each step of `recipe.STEPS` is taken if it gains enough evidence on a subset of
the rows. The winner is finished on all rows, and its error bars are set by leave-one-out.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kriglet.arrays import Array
from kriglet.regression.data import Data
from kriglet.regression.default.calibration import calibrated
from kriglet.regression.default.recipe import (
    STEPS,
    Position,
    Recipe,
    Steps,
    rougher,
    rougher_series,
)
from kriglet.regression.default.screening import spoilers, worth
from kriglet.regression.evidence import Evidence
from kriglet.regression.learning import Learned, finish, from_scratch, resumed, stages
from kriglet.regression.likelihoods import Bernoulli, StudentT
from kriglet.regression.model import Model
from kriglet.regression.observation import Likelihood
from kriglet.regression.posterior import Posterior
from kriglet.solvers.choice import MOST_DENSE

# Models are compared on the largest stage of the fit that has at most this many rows.
JUDGED_ROWS = 750
# Nats that a step must gain, and that each further parameter costs.
CLEAR_GAIN = 2.0
PARAMETER_COST = 1.0
# On pure noise, a lengthscale gains about 0.4.
LENGTHSCALE_COST = 0.6
# Taken for smooth, a random walk is forecast too boldly. So over dates, that must earn this much.
SMOOTHNESS_COST = 1.0
# Gross values hide lesser ones, so the search for them is repeated.
MOST_SCREENINGS = 3
# Close to normal for ordinary rows, while one that is 10 sds out pulls no more than they do.
ROBUST = StudentT(df=10)


def select(data: Data, likelihood: Likelihood | None, solver: str | None) -> Posterior:
    if likelihood is None and len(data.target.levels) == 2:
        likelihood = Bernoulli()
    start = _plain(data, likelihood, solver)
    if likelihood:
        return calibrated(*_best(start))
    # A flexible model can explain wild values away, so the plain one is asked as well; on large
    # data, about the judged rows only.
    kept = np.ones(len(data.y), bool)
    rows = start.at.learned.evidence.rows if len(kept) > MOST_DENSE else slice(None)
    kept[rows] = ~spoilers(start.conditioned(rows))
    model = _best(start)
    kept &= ~spoilers(model.posterior)
    if kept.all():
        return calibrated(*model)
    for _ in range(MOST_SCREENINGS):
        start = _plain(data.take(np.flatnonzero(kept)), None, solver)
        if not (more := spoilers(start.conditioned())).any():
            break
        kept[np.flatnonzero(kept)[more]] = False
    clean = _best(start)
    if worth(calibrated(*clean), data) < worth(whole := calibrated(*model), data) + CLEAR_GAIN:
        return whole
    robust = Posterior.of(replace(clean.posterior.gp, likelihood=ROBUST, tails=None), data, solver)
    return calibrated(robust, clean.learned, kept)


class Choice(NamedTuple):
    posterior: Posterior
    learned: int  # how many hyperparameters


class Start(NamedTuple):
    at: Position
    later: list[Array]  # the stages of the fit that are still to come

    def conditioned(self, rows: Array | slice = slice(None)) -> Posterior:
        return Posterior.of(self.at.learned.written(), self.at.data.take(rows), self.at.solver)


def _plain(data: Data, likelihood: Likelihood | None, solver: str | None) -> Start:
    recipe = Recipe(likelihood)
    model = Model(recipe.gp(), data)
    first, *later = stages(model, solver)
    learned = from_scratch(Evidence(model, first, solver))
    while later and len(later[0]) <= JUDGED_ROWS:
        learned = resumed(learned, Evidence(model, later.pop(0), solver))
    return Start(Position.first(recipe, learned, solver), later)


def _best(start: Start) -> Choice:
    at, solver = _improved(start.at, STEPS), start.at.solver
    learned = finish(at.learned, start.later or [at.learned.evidence.rows], solver)
    if len(learned.evidence.y) > MOST_DENSE and not at.needs_states:
        # Roughness shows only between close rows, of which the first stages had few.
        learned = _improved(replace(at, learned=learned), [rougher]).learned
    gp = learned.written()
    if gp.kernel and len(gp.kernel.leaves()) == 1:
        gp = replace(gp, kernel=gp.kernel.map(lambda leaf: replace(leaf, name=None)))
    return Choice(Posterior.of(gp, start.at.data, solver), len(learned.summit.u))


def _cost(learned: Learned) -> float:
    """Occam's factor, in nats. A trend's slopes get the prior that they may explain everything."""
    n, slopes = len(learned.model.data.y), max(learned.evidence.H.shape[1] - 1, 0)
    trend = slopes / 2 * (1 + math.log(n / max(slopes, 1)))
    # A period was the best of about as many as there are rows.
    costs = {"lengthscale": LENGTHSCALE_COST, "period": PARAMETER_COST + math.log(n)}
    return trend + sum(costs.get(p.name, PARAMETER_COST) for p in learned.coordinates.learned)


def _improved(at: Position, steps: Sequence[Callable[[Position], Steps]]) -> Position:
    tried = {at.recipe}
    for step in steps:
        while option := next((o for o in step(at) if o[0] not in tried), None):
            recipe, hints = option
            tried.add(recipe)
            evidence = Evidence(Model(recipe.gp(), at.data), at.learned.evidence.rows, at.solver)
            learned = resumed(at.learned, evidence, hints=hints)
            more = _cost(learned) - _cost(at.learned)
            gain = learned.summit.value - at.learned.summit.value - more
            bar = CLEAR_GAIN * (more >= 0)
            if step is rougher_series and at.data.schema.columns[0].kind == "date":
                bar = -SMOOTHNESS_COST
            if gain > bar:
                at = replace(at, recipe=recipe, learned=learned)
    return at
