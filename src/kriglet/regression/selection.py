"""The model that `kg.fit` chooses when it is given none."""

from .data import Data
from .gp import GP
from .learning import learn
from .model import Model
from .observation import Likelihood
from .posterior import Posterior
from .trend import Trend


def select(data: Data, likelihood: Likelihood | None, solver: str | None) -> Posterior:
    model = Model(GP(mean=Trend(degree=0), likelihood=likelihood), data)
    return Posterior.of(learn(model, solver).written(), data, solver)
