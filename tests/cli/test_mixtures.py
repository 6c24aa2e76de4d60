import numpy as np
import pytest

from kriglet.cli.mixtures import mixtures
from kriglet.tables.table import Values

A = np.array([10, 30, 50, 20, 5, 42.0])
SMALL = np.array([0.1, 0.5, 0.9, 0.2, 0.7, 0.3])


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ([A, 100 - A - SMALL, SMALL], {"abc": 100}),
        ([SMALL / 100, A, 1234.5 - A], {"bc": 1234.5}),
        ([A, 100 - A, SMALL, 1 - SMALL], {"ab": 100, "cd": 1}),
        ([A, 100 - A + [0, 0, -1, 0, 1, 0]], {"ab": 100}),
        ([1000 + A / 50, SMALL], {}),
        ([A > 25, A < 25], {}),
        ([A[:4], 100 - A[:4]], {}),
    ],
)
def test_parts_of_a_whole_are_told_from_chance(columns, expected):
    inputs = {n: Values("number", c.astype(float)) for n, c in zip("abcd", columns, strict=False)}
    assert {"".join(parts): total for parts, total in mixtures(inputs).items()} == expected
