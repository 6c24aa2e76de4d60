import numpy as np
import pytest

import kriglet as kg
from kriglet.cli.settable import rounded, shown, with_steps
from kriglet.search.region import Region
from kriglet.tables.table import Values


def searched(numbers, declared=None):
    columns = {"x": Values("number", np.array(numbers, float))}
    columns["other"] = columns["x"]
    space = {"x": declared or shown(columns["x"]), "other": kg.Real(0, 1, step=0.01)}
    return with_steps(
        space, columns, {"other": space["other"]} | ({"x": declared} if declared else {})
    )["x"]


@pytest.mark.parametrize(
    ("numbers", "declared", "expected"),
    [
        ([1, 2, 4], None, kg.Integer(1, 4)),
        ([2000, 3500, 6000], None, kg.Integer(2000, 6000, step=100)),
        ([0.057, 0.1, 0.153], None, kg.Real(0.057, 0.153, step=0.001)),
        ([1e-4, 1e-3, 1e-2, 1], None, kg.Real(1e-4, 1, log=True)),
        ([1 / 3, 2 / 3], None, kg.Real(1 / 3, 2 / 3)),
        ([], kg.Real(20, 120), kg.Real(20, 120, step=1)),
        ([0, 1], kg.Real(0, 1), kg.Real(0, 1, step=0.01)),
        ([1 / 3], kg.Real(0, 1), kg.Real(0, 1, step=0.001)),
        ([22.5], kg.Real(20, 120, step=5), kg.Real(20, 120, step=5)),
    ],
)
def test_the_step_is_like_the_sheets_precision(numbers, declared, expected):
    assert searched(numbers, declared) == expected


def test_a_grid_that_is_nearly_used_up_gains_a_digit():
    columns = {"x": Values("number", np.arange(1, 10) / 10)}
    assert with_steps({"x": shown(columns["x"])}, columns, {})["x"].step == 0.01


def test_rounding_keeps_to_bounds_and_constraints():
    space = {"a": (1 / 3, 1), "rate": kg.Real(1e-5, 1, log=True)}
    params = {"a": 1 / 3, "rate": 0.00123789}
    assert rounded(params, Region.of(space), {}) == {"a": 0.3334, "rate": 0.00124}
    assert rounded(params, Region.of(space, ["rate <= 0.001238"]), {})["rate"] <= 0.001238
