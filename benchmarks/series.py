"""`kg.fit` on two public series, from their dates alone.

    python benchmarks/series.py DATA

DATA holds mauna_loa_co2_monthly.csv and us_births_1969_1988.csv.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from harness import print_table, timed, verdict
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ExpSineSquared, RationalQuadratic, WhiteKernel

import kriglet as kg

HELD_OUT = 60


def hand_built(train, test):
    """Rasmussen and Williams (2006), section 5.4.3, started from their estimates."""
    kernel = (
        66.0**2 * RBF(67.0)
        + 2.4**2 * RBF(90.0) * ExpSineSquared(1.3, 1.0, periodicity_bounds="fixed")
        + 0.66**2 * RationalQuadratic(1.2, 0.78)
        + 0.18**2 * RBF(0.134)
        + WhiteKernel(0.19**2)
    )
    level = train.co2_ppm.mean()
    with warnings.catch_warnings(action="ignore"):
        model = GaussianProcessRegressor(kernel).fit(train[["decimal_year"]], train.co2_ppm - level)
    mean, sd = model.predict(test[["decimal_year"]], return_std=True)
    return mean + level, stats.norm(mean + level, sd).logpdf(test.co2_ppm)


def default(train, test):
    p = kg.fit(train, target="co2_ppm", inputs=["month"]).predict(test)
    return p.mean, p.log_density(test.co2_ppm)


def mauna_loa(frame, end):
    train, test = frame[: end - HELD_OUT], frame[end - HELD_OUT : end]
    row = [f"{test.month.iloc[0]} to {test.month.iloc[-1]}"]
    for fit in (default, hand_built):
        seconds, (mean, log_density) = timed(lambda fit=fit: fit(train, test))
        row += [seconds, np.sqrt(np.mean((mean - test.co2_ppm) ** 2)), -np.mean(log_density)]
    return [*row, row[4] / row[1]]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    co2 = pd.read_csv(folder / "mauna_loa_co2_monthly.csv")
    default(co2[:30], co2[:30])
    scores = ["seconds", "RMSE", "−log density"]
    print_table(
        ["Mauna Loa, held out", *scores, *(f"hand-built {s}" for s in scores), "times faster"],
        (mauna_loa(co2, len(co2) - HELD_OUT * back) for back in range(5)),
    )
    births = pd.read_csv(folder / "us_births_1969_1988.csv")
    seconds, model = timed(lambda: kg.fit(births, target="births", inputs=["date"]))
    found = list(model.components(births[:1]))
    print(f"\nUS births, {seconds:.1f} s: {found}, {verdict({'weekly', 'yearly'} <= set(found))}")
