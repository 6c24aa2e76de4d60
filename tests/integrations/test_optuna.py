import math
import pickle

import optuna
import pytest
from optuna.testing import pytest_samplers

import kriglet as kg
from kriglet.integrations.optuna import KrigletSampler

optuna.logging.set_verbosity(optuna.logging.ERROR)


class TestWhatOptunaAsksOfASampler(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return lambda: KrigletSampler(seed=0)


def optimise(objective, trials, directions=("minimize",), **settings):
    study = optuna.create_study(directions=directions, sampler=KrigletSampler(seed=0))
    study.optimize(objective, trials, **settings)
    return study


def bowl(a, b):
    return (a - 1) ** 2 + math.log10(b) ** 2


def bowl_objective(trial):
    return bowl(trial.suggest_float("a", -3, 3), trial.suggest_float("b", 1e-3, 10, log=True))


def test_it_tries_what_a_kriglet_study_would():
    own = kg.maximize(
        lambda a, b: -bowl(a, b), {"a": (-3, 3), "b": kg.Real(1e-3, 10, True)}, budget=10, seed=0
    )
    study = optimise(lambda trial: -bowl_objective(trial), 10, ["maximize"])
    assert [t.params for t in study.trials] == [pytest.approx(t.params) for t in own.trials]


def test_conditional_parameters_are_learned():
    def objective(trial):
        if trial.suggest_categorical("model", ["tree", "line"]) == "tree":
            return 1 + trial.suggest_float("depth", 0, 1)
        return (trial.suggest_float("slope", 0, 1) - 0.3) ** 2

    assert optimise(objective, 20).best_params["slope"] == pytest.approx(0.3, abs=0.005)


@pytest.mark.parametrize("trouble", [ValueError, optuna.TrialPruned])
def test_it_keeps_away_from_failed_and_pruned_trials(trouble):
    def objective(trial):
        if (x := trial.suggest_float("x", 0, 1)) > 0.6:
            raise trouble
        return (x - 0.4) ** 2

    study = optimise(objective, 20, catch=ValueError)
    assert sum(trial.value is None for trial in study.trials[10:]) <= 3
    assert study.best_params["x"] == pytest.approx(0.4, abs=0.01)


def test_a_pruned_trial_is_not_taken_for_a_good_one():
    def objective(trial):
        if (x := trial.suggest_float("x", 0, 1)) > 0.6:
            trial.report(-1, step=0)
            raise optuna.TrialPruned
        return (x - 0.3) ** 2

    assert optimise(objective, 15).best_params["x"] == pytest.approx(0.3, abs=0.02)


def test_constraints_are_learned():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        trial.set_constraint("too far", x - 0.7)
        return -x

    assert 0.69 < optimise(objective, 12).best_params["x"] <= 0.7


def test_several_objectives_fill_the_front():
    def objective(trial):
        x = trial.suggest_float("x", -10, 10)
        return x**2, -((x - 2) ** 2)

    assert len(optimise(objective, 16, ["minimize", "maximize"]).best_trials) >= 7


def test_parallel_jobs_try_different_points():
    study = optimise(bowl_objective, 16, n_jobs=4)
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 16


def test_an_enqueued_value_is_taken_as_given():
    study = pickle.loads(pickle.dumps(optimise(bowl_objective, 8)))
    study.enqueue_trial({"a": 2.5})
    study.optimize(bowl_objective, 1)
    assert study.trials[-1].params["a"] == 2.5
