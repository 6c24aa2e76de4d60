import numpy as np
import pytest
from scipy import integrate

import kriglet as kg
from kriglet.search.acquisitions import log_expected_improvement


def test_the_scores_of_a_known_prediction():
    prediction = kg.Prediction(np.array([5.0]), np.array([9.0]))
    assert kg.ExpectedImprovement()(prediction, 5, minimize=True) == pytest.approx(1.1968, abs=1e-4)
    assert kg.ProbabilityOfImprovement()(prediction, 5, minimize=True) == pytest.approx(0.5)
    assert kg.ConfidenceBound()(prediction, 5, minimize=True) == pytest.approx(1)
    assert kg.ConfidenceBound()(prediction, 5) == pytest.approx(11)


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize(
    "acquisition",
    [kg.ExpectedImprovement(0.3), kg.ProbabilityOfImprovement(0.3), kg.ConfidenceBound(1.5)],
)
def test_the_closed_form_agrees_with_draws(acquisition, minimize):
    mean, std = np.array([0.0, 1.0, 2.5]), np.array([1.0, 0.5, 2.0])
    draws = np.random.default_rng(0).normal(mean, std, (100_000, 3))
    exact = acquisition(kg.Prediction(mean, std**2), 1.2, minimize=minimize)
    assert acquisition(draws, 1.2, minimize=minimize) == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("gap", [1e-3, 0.999, 1.001, 5, 40, 999, 1001, 1e6])
def test_log_expected_improvement_is_exact_far_into_the_tail(gap):
    # With t = u / gap, EI = φ(gap) / gap² · ∫ u exp(−u − u² / 2 gap²) du, which never underflows.
    top = min(60, 12 * gap)
    integral, _ = integrate.quad(lambda u: u * np.exp(-u - u * u / (2 * gap**2)), 0, top)
    expected = np.log(integral / gap**2 / np.sqrt(2 * np.pi)) - gap**2 / 2
    found = log_expected_improvement(np.array([gap]), np.array([1.0]), 0.0)
    assert found == pytest.approx(expected, rel=1e-14, abs=1e-8)


def test_a_certain_prediction_scores_its_plain_gain():
    certain = kg.Prediction(np.array([1.0, 2.0, 5.0]), np.zeros(3))
    assert kg.ExpectedImprovement()(certain, 2) == pytest.approx([0, 0, 3])
    assert kg.ProbabilityOfImprovement()(certain, 2).tolist() == [0, 0, 1]


def test_a_setting_may_follow_the_trial_number():
    bound = kg.ConfidenceBound(kappa=lambda trial: 10 - trial)
    assert bound(kg.Prediction(np.zeros(1), np.ones(1)), trial=7) == pytest.approx(3)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: kg.ConfidenceBound("2"),
        lambda: kg.ExpectedImprovement(np.nan),
        lambda: kg.ExpectedImprovement()("draws", 0),
        lambda: kg.ExpectedImprovement()(np.ones((3, 2)), None),
        lambda: kg.ExpectedImprovement(lambda trial: None)(np.ones((3, 2)), 0),
    ],
)
def test_bad_settings_and_arguments_are_refused(mistake):
    with pytest.raises(kg.KrigletError):
        mistake()
