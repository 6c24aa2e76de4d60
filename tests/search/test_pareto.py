import moocore
import numpy as np
import pytest

from kriglet.search.acquisitions import log_expected_improvement
from kriglet.search.pareto import front_gain, nondominated


@pytest.mark.parametrize("goals", [1, 2, 3, 4])
def test_the_front_agrees_with_moocore_ties_included(goals):
    costs = np.random.default_rng(goals).integers(0, 6, (80, goals)).astype(float)
    beaten = [((costs <= row).all(axis=1) & (costs < row).any(axis=1)).any() for row in costs]
    assert nondominated(costs).tolist() == [not lost for lost in beaten]
    if goals > 1:
        assert (nondominated(costs) == moocore.is_nondominated(costs, keep_weakly=True)).all()


@pytest.mark.parametrize("goals", [2, 3, 4])
def test_the_gain_is_the_expected_growth_of_the_hypervolume(goals):
    rng = np.random.default_rng(goals)
    front, reference = rng.dirichlet(np.ones(goals), 12), np.full(goals, 1.1)
    gain = front_gain([log_expected_improvement] * goals, front, reference)
    volume = moocore.Hypervolume(ref=reference)

    def growth(points):
        return [volume(np.vstack([front, point])) - volume(front) for point in points]

    certain = rng.random((20, goals)) * 0.6
    found = np.exp(gain(certain.T, np.full((goals, 20), 1e-10)))
    assert found == pytest.approx(growth(certain), abs=1e-8)

    mean, std = np.full((goals, 1), 0.3), np.linspace(0.1, 0.2, goals)[:, None]
    sampled = growth(rng.normal(mean, std, (goals, 1500)).T)
    assert np.exp(gain(mean, std)) == pytest.approx(np.mean(sampled), rel=0.12)
