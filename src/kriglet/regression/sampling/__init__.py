"""`kg.mcmc`: draws from the whole posterior, by the cheapest exact route."""

import os
from collections.abc import Hashable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from kriglet.errors import InputError, warn
from kriglet.regression.copies import with_copies_marked
from kriglet.regression.data import Data
from kriglet.regression.gp import GP, checked_count, checked_gp, generator
from kriglet.regression.model import Model
from kriglet.regression.observation import GAUSSIAN, Likelihood
from kriglet.regression.sampling import extra
from kriglet.regression.sampling.chains import TARGET_ACCEPTS, Settings, Team
from kriglet.regression.sampling.diagnostics import trouble
from kriglet.regression.sampling.draws import Draws, complete_rows
from kriglet.regression.sampling.latent import LatentRoute
from kriglet.regression.sampling.marginal import MarginalRoute
from kriglet.regression.trend import Trend
from kriglet.solvers.linalg import require_memory

__all__ = ["Draws", "mcmc"]

# With fewer draws in a chain, R-hat and the effective sample size cannot be estimated.
LEAST_DRAWS = 10
# The draws of f, those of eta, and temporary arrays of their size.
COPIES = 4


def mcmc(
    data: Any,
    y: Any = None,
    *,
    target: Hashable = None,
    inputs: Any = None,
    labels: Any = None,
    logs: Any = None,
    gp: GP | None = None,
    noise: Any = None,
    likelihood: Likelihood | None = None,
    solver: str | None = None,
    at: Any = None,
    latent: bool = False,
    chains: int = 4,
    draws: int = 1000,
    warmup: int = 250,
    target_accept: float | None = None,
    seed: Any = None,
    cores: int | None = None,
    progress: bool | None = None,
) -> Draws:
    """Draw hyperparameters and functions from the posterior. Data are given as for `kg.fit`.

    Parameters
    ----------
    gp
        The model; by default a Matérn-5/2. Whatever is not a number is sampled. A mean that is
        left out is a constant with a flat prior.
    at
        Where to report the function `f`. By default, at the rows of the data.
    latent
        Sample the function by NUTS, as f = L·eta, even where it could be integrated out.
    chains, draws, warmup
        Each chain keeps `draws` draws, after `warmup` more in which NUTS tunes itself.
    target_accept
        Nearer to 1, NUTS takes smaller steps and diverges less. By default it is 0.8, and is
        raised for any chain that diverges.
    seed
        Repeats the draws, on any number of cores.
    cores
        How many chains run at once. By default, as many as there are processors.
    progress
        Whether to show a bar. By default only a terminal or a notebook sees one.
    """
    extra.require()
    accepts = TARGET_ACCEPTS if target_accept is None else (target_accept,)
    if not (isinstance(accepts[0], Real) and 0 < accepts[0] < 1):
        raise InputError(f"target_accept lies between 0 and 1, like 0.95, not {target_accept!r}.")
    settings = Settings(
        checked_count(draws, "draws", LEAST_DRAWS),
        checked_count(warmup, "warmup", LEAST_DRAWS),
        [float(accept) for accept in accepts],
    )
    chains = checked_count(chains, "chains")
    cores = checked_count((os.cpu_count() or 1) if cores is None else cores, "cores")
    *seeds, later = generator(seed).integers(2**62, size=chains + 1).tolist()
    rows = Data.read(data, y, target=target, inputs=inputs, labels=labels, logs=logs, noise=noise)
    model = _model(checked_gp(gp, likelihood) or GP(likelihood=likelihood), rows)
    places = None if at is None else complete_rows(rows.schema, at)
    latent = latent or model.likelihood != GAUSSIAN
    width = (0 if places is None else len(places)) + len(rows.y) * latent + len(model.theta)
    require_memory(8.0 * COPIES * chains * draws * width, "Keeping the draws", "Ask for fewer.")

    route = LatentRoute(model, solver) if latent else MarginalRoute(model, solver)
    if not route.dimension:
        return Draws(route, np.zeros((chains, draws, 0)), {}, places, later)
    with Team(min(cores, chains)) as team:
        states, stats = team.run(route, settings, seeds, progress)
    result = Draws(route, states, stats, places, later)
    if message := trouble(result.sampled, result.divergences, settings):
        warn(message)
    return result


def _model(gp: GP, data: Data) -> Model:
    mean = Trend(degree=0) if gp.mean is None else gp.mean
    model = Model(replace(gp, mean=mean), with_copies_marked(data, gp))
    if model.integrated and model.likelihood.unbounded(data.y):
        raise InputError(
            f"Every result is {data.y[0]:g}, which sets no bound on the mean. Give the GP's mean "
            "as a number; a kg.Constant() term in the kernel can stand for its uncertainty."
        )
    return model
