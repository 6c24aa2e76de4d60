"""Each optimiser of `campaigns.py`, as `run(problem, seed)`, giving the results in order."""

import itertools
import warnings
from collections.abc import Callable

import numpy as np
from campaign_problems import Problem

import kriglet as kg

# BoTorch has no default start: this is Optuna's. A campaign in batches starts with one batch.
BOTORCH_STARTS = 10


def kriglet(problem: Problem, seed: int) -> list[dict]:
    limits = [f"{name} <= 0" for name in problem.limits]
    study = kg.Study(problem.space, minimize=list(problem.goals), limits=limits, seed=seed)
    results: list[dict] = []
    while len(results) < problem.budget:
        for trial in study.ask_batch(problem.batch):
            results.append(problem.evaluate(**trial.params))
            study.tell(trial, {name: results[-1][name] for name in problem.goals + problem.limits})
    return results


def optuna(problem: Problem, seed: int) -> list[dict]:
    """GPSampler, which allows for running trials, constraints and several goals by itself."""
    import optuna

    def suggest(trial: optuna.Trial, name: str, parameter: object) -> object:
        match parameter:
            case kg.Real(low, high):
                return trial.suggest_float(name, low, high)
            case kg.Levels(values):
                return values[trial.suggest_int(name, 0, len(values) - 1)]
        return trial.suggest_categorical(name, parameter.values)

    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    starts = problem.batch if problem.batch > 1 else 10
    sampler = optuna.samplers.GPSampler(seed=seed, n_startup_trials=starts)
    study = optuna.create_study(sampler=sampler, directions=["minimize"] * len(problem.goals))
    results: list[dict] = []
    while len(results) < problem.budget:
        running = []
        for _ in range(problem.batch):
            trial = study.ask()
            running.append((trial, {n: suggest(trial, n, p) for n, p in problem.space.items()}))
        for trial, params in running:
            results.append(problem.evaluate(**params))
            for name in problem.limits:
                trial.set_constraint(name, results[-1][name])
            study.tell(trial, [results[-1][goal] for goal in problem.goals])
    return results


def botorch(problem: Problem, seed: int) -> list[dict]:
    """SingleTaskGP with qLogNEI, or qLogNEHVI told the true reference point. Labels are one-hot."""
    import torch
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf, optimize_acqf_discrete
    from gpytorch.mlls import ExactMarginalLogLikelihood

    warnings.simplefilter("ignore")
    torch.manual_seed(seed)
    names, d = list(problem.space), len(problem.space)
    starts = problem.batch if problem.batch > 1 else BOTORCH_STARTS
    table = None if isinstance(problem.space[names[0]], kg.Real) else _one_hot(problem.space)
    if table is None:
        x = torch.quasirandom.SobolEngine(d, scramble=True, seed=seed).draw(starts).double()
    else:
        choices = torch.tensor(list(table), dtype=torch.float64)
        x = choices[torch.randperm(len(choices))[:starts]]

    results: list[dict] = []
    while True:
        for row in x[len(results) :].tolist():
            values = row if table is None else table[tuple(row)]
            results.append(problem.evaluate(**dict(zip(names, values, strict=True))))
        if len(results) >= problem.budget:
            return results
        y = x.new_tensor(
            [[-row[name] for name in problem.goals + problem.limits] for row in results]
        )
        model = SingleTaskGP(x, y)
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        acquisition = _botorch_acquisition(problem, model, x)
        if table is None:
            bounds = x.new_tensor([[0.0] * d, [1.0] * d])
            new, _ = optimize_acqf(
                acquisition,
                bounds,
                problem.batch,
                num_restarts=10,
                raw_samples=512,
                sequential=True,
            )
        else:
            new, _ = optimize_acqf_discrete(acquisition, problem.batch, choices, X_avoid=x)
        x = torch.cat([x, new])


def baybe_batch(numbers: dict, labels: dict, rows: list[dict]) -> Callable[[], object]:
    """The call that asks BayBE for 8. The limit on a result is written as a desirability."""
    import botorch.optim  # noqa: F401 (its import is not its running time)
    import pandas as pd
    from baybe import Campaign
    from baybe.constraints import ContinuousLinearConstraint
    from baybe.objectives import DesirabilityObjective
    from baybe.parameters import CategoricalParameter, NumericalContinuousParameter
    from baybe.recommenders import BotorchRecommender
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget

    space = SearchSpace.from_product(
        [NumericalContinuousParameter(name, bounds) for name, bounds in numbers.items()]
        + [CategoricalParameter(name, values) for name, values in labels.items()],
        [ContinuousLinearConstraint(parameters=["a", "b"], operator="<=", rhs=70)],
    )
    targets = [
        NumericalTarget.normalized_ramp("yield", cutoffs=(0, 100)),
        NumericalTarget.normalized_ramp("impurity", cutoffs=(0.55, 0.65), descending=True),
    ]
    # By default it climbs once for every combination of labels, which takes minutes.
    recommender = BotorchRecommender(hybrid_sampler="FPS", sampling_percentage=0.05)
    campaign = Campaign(space, DesirabilityObjective(targets), recommender)
    campaign.add_measurements(pd.DataFrame(rows))
    return lambda: campaign.recommend(8)


def _botorch_acquisition(problem: Problem, model: object, x: object) -> object:
    from botorch.acquisition import GenericMCObjective, qLogNoisyExpectedImprovement
    from botorch.acquisition.multi_objective import qLogNoisyExpectedHypervolumeImprovement

    if problem.reference:
        reference = [-value for value in problem.reference]
        return qLogNoisyExpectedHypervolumeImprovement(model, reference, x, prune_baseline=True)
    limits = [lambda y, k=k: -y[..., k + 1] for k in range(len(problem.limits))]
    first = GenericMCObjective(lambda y, X=None: y[..., 0])
    return qLogNoisyExpectedImprovement(model, x, objective=first, constraints=limits or None)


def _one_hot(space: dict) -> dict[tuple, tuple]:
    """Every combination of a finite space, by its features."""

    def features(parameter: object, value: object) -> list[float]:
        if isinstance(parameter, kg.Choice):
            return [float(value == label) for label in parameter.values]
        return [float(np.interp(value, [parameter.low, parameter.high], [0, 1]))]

    return {
        tuple(itertools.chain(*map(features, space.values(), values))): values
        for values in itertools.product(*(parameter.values for parameter in space.values()))
    }
