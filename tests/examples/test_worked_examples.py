"""The two scripts, run whole, and the numbers that they print."""

import contextlib
import io
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import matplotlib as mpl
import numpy as np
import pytest
from scipy import stats

mpl.use("agg")


def run(name, folder):
    script = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "examples" / name)))
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        script.main(folder)

    def numbers(start):
        """Those that follow these words, on the line that begins with them."""
        (line,) = re.findall(rf"^ *{re.escape(start)}(.*)", printed.getvalue(), re.MULTILINE)
        return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", line)]

    return script, numbers


def test_the_expensive_maximum(tmp_path):
    script, numbers = run("expensive_maximum.py", tmp_path)
    x, y, peak = script.X, script.Y, np.pi**2 / 4

    for name, terms in (
        ("sin(√x)", lambda x: np.column_stack([x**0, np.sin(np.sqrt(x))])),
        ("a cubic", lambda x: np.vander(x, 4)),
    ):
        A, a = terms(x), terms(np.array([peak]))[0]
        coefficients, (squares,), *_ = np.linalg.lstsq(A, y)
        df = len(x) - len(a)
        scale = np.sqrt(squares / df * a @ np.linalg.solve(A.T @ A, a))
        expected = stats.t.interval(0.95, df, a @ coefficients, scale)
        assert numbers(f"Least squares on {name}:") == pytest.approx(expected, abs=1e-3)

    table = np.array([numbers(f"eta[{i}]") for i in range(8)])
    mean, sd, rhat = table[:, 0], table[:, 2], table[:, 6]
    assert mean[:5] == pytest.approx([0.13, 0.27, -0.67, -0.94, -0.34], abs=0.025)
    assert sd[:5] == pytest.approx(0.196, abs=0.02)
    assert mean[5:] == pytest.approx(0, abs=0.08)
    assert sd[5:] == pytest.approx(1, abs=0.08)
    assert rhat.max() <= 1.01

    exact, place = numbers("Expected improvement in closed form:")
    assert place == 4.75
    sampled, place = numbers("Expected improvement from the draws:")
    assert sampled == pytest.approx(exact, rel=0.1)
    assert place == pytest.approx(4.75, abs=0.75)

    assert numbers("The peak after")[1] == pytest.approx(peak, abs=0.5)
    assert script.hidden(numbers("Best is trial")[1]) > 0.9
    assert len(list(tmp_path.glob("*.png"))) == 6


def test_the_fast_regression(tmp_path):
    script, numbers = run("fast_regression.py", tmp_path)
    (x, y), at = script.measurements(), np.linspace(-5, 5, 500)[::100]
    K, cross = (np.exp(-0.5 * (x[:, None] - other) ** 2) for other in (x, at))
    weights = np.linalg.inv(K + 0.25 * np.eye(10)) @ cross
    variance = 1 - (cross * weights).sum(axis=0)
    expected = np.column_stack([y @ weights, variance**0.5, (variance + 0.25) ** 0.5])
    np.testing.assert_allclose([numbers(f"{place:.3f}") for place in at], expected, atol=1e-4)

    assert numbers("A new measurement adds") == [0.25]
    assert numbers("The covariance at 500 points")[0] < 100
    assert numbers("2,000 joint draws") == pytest.approx([1, 1], abs=0.06)
    assert numbers("RMSE with that lengthscale") < numbers("RMSE as above")
    assert len(list(tmp_path.glob("*.png"))) == 3
