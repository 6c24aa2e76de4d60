"""Optimisers at their default settings, as `run(objective, space, budget, seed)`."""

import time
from functools import partial

import numpy as np
import optuna

import kriglet as kg


def kriglet(objective, space, budget, seed):
    kg.minimize(lambda **p: objective(p), space, budget=budget, seed=seed, progress=False)


def with_optuna(sampler, objective, space, budget, seed):
    def suggest(trial, name, p):
        match p:
            case kg.Real():
                return trial.suggest_float(name, p.low, p.high, log=p.log)
            case kg.Integer():
                return trial.suggest_int(name, p.low, p.high)
            case kg.Levels():
                return p.values[trial.suggest_int(name, 0, len(p.values) - 1)]
        return trial.suggest_categorical(name, p.values)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=sampler(seed=seed))
    study.optimize(lambda t: objective({n: suggest(t, n, p) for n, p in space.items()}), budget)


gp_sampler = partial(with_optuna, optuna.samplers.GPSampler)
tpe_sampler = partial(with_optuna, optuna.samplers.TPESampler)


def trace(optimiser, problem, seed):
    """The best true value after each evaluation, and the optimiser's own CPU seconds."""
    f, rng, values, inside = problem.make(seed), np.random.default_rng(seed), [], []

    def objective(params):
        start = time.process_time()
        values.append(f(params))
        inside.append(time.process_time() - start)
        return values[-1] + problem.noise * rng.standard_normal()

    start = time.process_time()
    optimiser(objective, problem.space, problem.budget, seed)
    return np.minimum.accumulate(values), time.process_time() - start - sum(inside)
