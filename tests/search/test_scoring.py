import numpy as np
import pytest

from kriglet.search.history import History, Run, penalties
from kriglet.search.limits import parse_limits
from kriglet.search.models import Models
from kriglet.search.region import Region
from kriglet.search.turn import Turn


@pytest.mark.parametrize("goals", [["y"], ["y", "z"]])
def test_the_gradient_of_a_score_with_every_term_agrees_with_differences(goals):
    region, rng = Region.of({"a": (0, 1), "b": (0, 1)}), np.random.default_rng(0)
    runs = [
        Run({"a": a, "b": b}, "failed" if a > 0.8 else "done", {"y": y + a, "z": z - a, "w": w + b})
        for a, b, y, z, w in rng.random((16, 5))
    ]
    limits = parse_limits("0.5 <= w <= 1.4", region.space)
    history = History.of(region.space, runs, minimize=goals, limits=limits)
    score = Turn(region, Models(region.space, history), rng.random((2, 2)), seed=0).score()
    assert len(score.terms) == 3
    x = rng.random((6, 2)) * 0.7
    values, gradient = score.with_gradient(x)
    assert values == pytest.approx(score(x), rel=1e-6)
    differences = [(score(x + step) - score(x - step)) / 2e-6 for step in 1e-6 * np.eye(2)]
    assert gradient == pytest.approx(np.transpose(differences), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(
    ("costs", "flagged"),
    [
        ([3, 1e10, 1, 2, 1e10], [1, 4]),
        ([3, 1e10 + 7, 1, np.nan, 2, 1e10 + 2], [1, 5]),
        ([3, 1e10, 1, 2, 1e30], [1, 4]),
        (10.0 ** np.arange(12), []),
        ([1, 1 + 1e-9, 1 + 2e-9, 40, 75], []),
        ([0, 0, 0, 1], []),
        ([], []),
    ],
)
def test_penalties_are_told_from_steep_or_converged_results(costs, flagged):
    assert np.flatnonzero(penalties(np.array(costs, float))).tolist() == flagged
