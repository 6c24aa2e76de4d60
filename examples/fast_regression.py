"""GP regression on ten noisy points of a quintic: the mean, the covariances and joint draws.

    python examples/fast_regression.py [FOLDER]

The figures go in FOLDER, by default ./figures.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import pdist

import kriglet as kg

NOISE = 0.5
GRID = np.linspace(-5, 5, 500)
GP = kg.GP(kg.RBF(lengthscale=1, amplitude=1), noise=NOISE, mean=0)
TWO_SDS = 0.9545


def hidden(x):
    return (x + 5) * (x + 2) * x * (x - 4) * (x - 3) / 10 + 2


def measurements():
    rng = np.random.default_rng(0)
    x = rng.uniform(-5, 5, 10)
    return x, hidden(x) + rng.normal(0, NOISE, 10)


def regression(x, y):
    model = GP.condition(x, y)
    prediction = model.predict(GRID)
    print("      x     mean       sd  sd of a new measurement")
    columns = GRID, prediction.mean, prediction.std, prediction.std_observed
    for row in np.column_stack(columns)[::100]:
        print("{:7.3f} {:8.4f} {:8.4f} {:8.4f}".format(*row))

    covariance = model.covariance(GRID)
    added = model.covariance(GRID, observed=True) - covariance
    print(f"\nA new measurement adds a variance of {added.diagonal().mean():.4f}.")
    # A plain Cholesky factor of this matrix does not exist. Drawing from it works all the same.
    print(f"The covariance at {len(GRID)} points has rank {np.linalg.matrix_rank(covariance)}.")
    spread = model.sample(GRID, 2000, seed=0).std(axis=0) / prediction.std
    print(f"2,000 joint draws have {spread.min():.2f} to {spread.max():.2f} times the exact sd.")
    return model


def better_settings(x, y):
    """An amplitude of 1 is far too small here. Learn it, with a rule of thumb's lengthscale."""
    median = np.median(pdist(x[:, None]))
    model = kg.fit(x, y, gp=kg.GP(kg.RBF(lengthscale=median), noise=NOISE))
    print(f"\nThe median distance between inputs is {median:.3f}.")
    for name, each in (("as above", GP.condition(x, y)), ("with that lengthscale", model)):
        error = np.sqrt(np.mean((each.predict(GRID).mean - hidden(GRID)) ** 2))
        print(f"RMSE {name}: {error:.2f}")
    return model


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    x, y = measurements()
    models = {"posterior": regression(x, y), "learned": better_settings(x, y)}
    kg.plot.prior(GP, GRID, draws=5, level=TWO_SDS).savefig(folder / "regression-prior.png")
    for name, model in models.items():
        figure = kg.plot.posterior(
            model, GRID, draws=5, level=TWO_SDS, observed=False, truth=hidden
        )
        figure.savefig(folder / f"regression-{name}.png")
    plt.close("all")
    print(f"\nThe figures are in {folder}.")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "figures"))
