"""The model that `kg.fit` chooses when it is given none.

From a Matérn-5/2, each step of `recipe.STEPS` is taken if it gains enough evidence on a subset of
the rows. The winner is finished on all rows, and its error bars are set by leave-one-out.
"""

import os
from dataclasses import replace

from ..arrays import Array
from .calibration import best_tails, calibrated
from .data import Data
from .evidence import Evidence
from .insights import errors, wild
from .learning import Learned, finish, from_scratch, resumed, stages
from .likelihoods import Bernoulli, StudentT
from .model import Model
from .observation import GAUSSIAN, Latent, Likelihood
from .posterior import Posterior
from .recipe import STEPS, Position, Recipe

# Models are compared on the largest stage of the fit that has at most this many rows.
JUDGED_ROWS = 750
# Nats that a step must gain, and that each further parameter costs.
CLEAR_GAIN = 2.0
PARAMETER_COST = 1.0
# Wild values that hold this share of the squared errors have bent the choice of the model.
DOMINANT = 0.4
MOST_REFITS = 3
# Errors with this many degrees of freedom pass for normal.
NEARLY_NORMAL = 20
# Close to normal for ordinary rows, while one that is 10 sds out pulls less than they do.
ROBUST = StudentT(df=7)


def select(data: Data, likelihood: Likelihood | None, solver: str | None) -> Posterior:
    if likelihood is None and len(data.target.levels) == 2:
        likelihood = Bernoulli()
    model, learned = _chosen(data, likelihood, solver)
    if likelihood is None:
        model, learned = _resistant(model, learned, solver)
    if model.gp.likelihood and not model.gp.likelihood.link:
        return calibrated(model, learned, ~wild(errors(model)))
    return calibrated(model, learned)


def _resistant(model: Posterior, learned: int, solver: str | None) -> tuple[Posterior, int]:
    """If a few wild values spoil the model, one chosen without them, and deaf to them."""
    data = model.data
    for _ in range(MOST_REFITS):
        z = errors(model)
        far = wild(z)
        if os.environ.get("KG"):
            print("   wild", far.sum(), (z[far] ** 2).sum() / (z**2).sum(), _normal(z[~far]))
        if (z[far] ** 2).sum() <= DOMINANT * (z**2).sum():
            break
        model, learned = _chosen(model.data.take(~far), None, solver)
    # Where all errors have heavy tails the far ones are only the worst of them, and not wild.
    if model.data is data and not (far.any() and _normal(z[~far])):
        return model, learned
    return Posterior.of(replace(model.gp, likelihood=ROBUST, tails=None), data, solver), learned


def _normal(z: Array) -> bool:
    return best_tails(GAUSSIAN, z / z.std(), Latent(0 * z, 0 * z, 0 * z + 1)).df >= NEARLY_NORMAL


def _chosen(data: Data, likelihood: Likelihood | None, solver: str | None) -> tuple[Posterior, int]:
    """The best model of the family, and how many hyperparameters it has."""
    recipe = Recipe(likelihood)
    model = Model(recipe.gp(), data)
    first, *later = stages(model, solver)
    learned = from_scratch(Evidence(model, first, solver))
    while later and len(later[0]) <= JUDGED_ROWS:
        learned = resumed(learned, Evidence(model, later.pop(0), solver))
    learned = _improved(Position(recipe, learned, solver))
    learned = finish(learned, later or [learned.evidence.rows], solver)
    gp = learned.written()
    if gp.kernel and len(gp.kernel.leaves()) == 1:
        gp = replace(gp, kernel=gp.kernel.map(lambda leaf: replace(leaf, name=None)))
    return Posterior.of(gp, data, solver), len(learned.summit.u)


def _improved(at: Position) -> Learned:
    tried = {at.recipe}
    for step in STEPS:
        while (option := next(step(at), None)) and option[0] not in tried:
            recipe, hints = option
            tried.add(recipe)
            evidence = Evidence(Model(recipe.gp(), at.data), at.learned.evidence.rows, at.solver)
            learned = resumed(at.learned, evidence, hints=hints)
            more = len(learned.summit.u) - len(at.learned.summit.u)
            gain = learned.summit.value - at.learned.summit.value - PARAMETER_COST * more
            if os.environ.get("KG"):
                print("   ", step.__name__, round(gain, 1))
            if gain > CLEAR_GAIN * (more >= 0):
                at = replace(at, recipe=recipe, learned=learned)
    return at.learned
