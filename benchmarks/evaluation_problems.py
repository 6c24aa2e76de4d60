"""Problems that played no part in designing the search strategy. All are minimised."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import kriglet as kg


@dataclass(frozen=True)
class Problem:
    kind: str
    name: str
    space: dict
    budget: int
    make: Callable  # from a seed to the noise-free function of a dict of parameters
    noise: float = 0.0


def six_hump_camel(x):
    a, b = x
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2


def beale(x):
    return ((np.array([1.5, 2.25, 2.625]) - x[0] + x[0] * x[1] ** np.arange(1, 4)) ** 2).sum()


def michalewicz(x):
    return -(np.sin(x) * np.sin(np.arange(1, len(x) + 1) * x**2 / np.pi) ** 20).sum()


def styblinski_tang(x):
    return (x**4 - 16 * x**2 + 5 * x).sum() / 2


def zakharov(x):
    slope = np.arange(1, len(x) + 1) @ x / 2
    return x @ x + slope**2 + slope**4


def dixon_price(x):
    return (x[0] - 1) ** 2 + np.arange(2, len(x) + 1) @ (2 * x[1:] ** 2 - x[:-1]) ** 2


def random_field(active, lengthscale):
    """A draw from a GP by random Fourier features. Its optimum is anywhere, often on a bound."""

    def make(seed):
        rng = np.random.default_rng([seed, active])
        waves = rng.standard_normal((300, active)) / np.sqrt(rng.chisquare(5, (300, 1)) / 5)
        phases = rng.uniform(0, 2 * np.pi, 300)

        def f(params):
            x = np.array(list(params.values()))[:active]
            return float(np.cos(waves @ x / lengthscale + phases).sum() / np.sqrt(150))

        return f

    return make


def shifted(f, active, low, high):
    """`f` on a box that each seed slides and mirrors, so that the centre is nowhere special."""

    def make(seed):
        rng = np.random.default_rng([seed, active])
        slide, mirror = rng.uniform(-0.15, 0.15, active), rng.random(active) < 0.5

        def value(params):
            u = np.array(list(params.values()))[:active]
            return float(f(low + (high - low) * (np.where(mirror, 1 - u, u) + slide)))

        return value

    return make


def cube(d):
    return {f"x{i}": kg.Real(0, 1) for i in range(d)}


def functions():
    camel, tang = shifted(six_hump_camel, 2, -2, 2), shifted(styblinski_tang, 4, -5, 5)
    return [
        Problem("smooth", "six-hump camel 2", cube(2), 40, camel),
        Problem("smooth", "Beale 2", cube(2), 40, shifted(beale, 2, -4.5, 4.5)),
        Problem("smooth", "Zakharov 6", cube(6), 70, shifted(zakharov, 6, -5, 10)),
        Problem("smooth", "Dixon-Price 8", cube(8), 80, shifted(dixon_price, 8, -4, 8)),
        Problem("many peaks", "Michalewicz 3", cube(3), 50, shifted(michalewicz, 3, 0, np.pi)),
        Problem("many peaks", "Styblinski-Tang 4", cube(4), 60, tang),
        Problem("many peaks", "random field 3", cube(3), 50, random_field(3, 0.25)),
        Problem("many peaks", "random field 7", cube(7), 80, random_field(7, 0.6)),
        Problem("noisy", "six-hump camel 2", cube(2), 40, camel, noise=0.3),
        Problem("noisy", "random field 4", cube(4), 60, random_field(4, 0.5), noise=0.2),
        Problem("wide", "Styblinski-Tang 4 in 25", cube(25), 80, tang),
    ]


def models():
    from sklearn import datasets, linear_model, model_selection, neighbors, preprocessing

    def loss(model, load, scoring):
        x, y = load(return_X_y=True)
        x, folds = preprocessing.scale(x), model_selection.KFold(3, shuffle=True, random_state=0)
        score = model_selection.cross_val_score
        return lambda seed: lambda p: -score(model(**p), x, y, cv=folds, scoring=scoring).mean()

    def descent(**params):
        return linear_model.SGDClassifier(loss="log_loss", tol=None, random_state=0, **params)

    nearest = {
        "n_neighbors": kg.Integer(1, 100),
        "weights": kg.Choice(["uniform", "distance"]),
        "metric": kg.Choice(["manhattan", "euclidean", "chebyshev", "cosine"]),
        "leaf_size": kg.Integer(5, 60),
    }
    steps = {
        "alpha": kg.Real(1e-7, 1, log=True),
        "eta0": kg.Real(1e-5, 1, log=True),
        "learning_rate": kg.Choice(["constant", "invscaling"]),
        "penalty": kg.Choice(["l1", "l2"]),
        "max_iter": kg.Integer(2, 30),
    }
    by_nearest = loss(neighbors.KNeighborsRegressor, datasets.load_diabetes, "r2")
    by_descent = loss(descent, datasets.load_breast_cancer, "neg_brier_score")
    return [
        Problem("tuning", "nearest neighbours", nearest, 30, by_nearest),
        Problem("tuning", "gradient descent", steps, 40, by_descent),
    ]


def tables(data: Path):
    import pandas as pd

    def lookup(name, factors, target, sign, budget):
        table = pd.read_csv(data / "pools" / f"{name}.csv", keep_default_na=False)
        columns = list(table.columns[:factors])
        costs = (sign * table.set_index(columns)[target]).to_dict()
        worst = max(costs.values())  # for the few combinations that were never measured
        space = {
            c: (kg.Levels if table[c].dtype.kind in "if" else kg.Choice)(sorted(set(table[c])))
            for c in columns
        }

        def cost(params):
            return costs.get(tuple(params[c] for c in columns), worst)

        return Problem("tables", name, space, budget, lambda seed: cost)

    return [
        lookup("aryl_amination", 4, "yield", -1, 50),
        lookup("suzuki_two_objective", 3, "objective_conversion", -1, 40),
        lookup("hpo_logreg", 4, "validation_error", 1, 40),
    ]
