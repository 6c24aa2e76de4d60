"""Whether the posteriors are right: posteriordb, calibration, EP against NUTS, and classes.

python benchmarks/posteriors.py DATA [--only posteriordb calibration approximation classes]

DATA/posteriordb holds gp_pois_regr.data.json and a summary of each reference posterior:
gp_pois_regr-{gp_regr,gp_pois_regr}.summary.json, with the mean, sd and mcse_mean of each parameter.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
from harness import print_table, verdict
from scipy import stats

import kriglet as kg
from kriglet.regression.sampling import extra

# Ranks are taken among this many draws, each THINNING apart, and counted in BINS bins.
RANKED, THINNING, BINS = 19, 4, 5


class HalfNormalVariance(kg.Prior):
    """The reference puts its half-normal on the noise variance, and kriglet's noise is an sd."""

    def log_density(self, value):
        return np.log(value) - value**4 / 2, 1 / value - 2 * value**3


def posteriordb(folder):
    def read(name):
        return json.loads((folder / "posteriordb" / name).read_text(encoding="utf-8"))

    data = read("gp_pois_regr.data.json")
    kernel = kg.RBF(lengthscale=kg.Gamma(25, 4), amplitude=kg.HalfNormal(2))
    for name, y, rest in (
        ("gp_regr", data["y"], {"noise": HalfNormalVariance()}),
        ("gp_pois_regr", data["k"], {"likelihood": kg.Poisson()}),
    ):
        draws = kg.mcmc(data["x"], y, gp=kg.GP(kernel, mean=0, **rest), seed=0)
        ours = {"rho": draws["lengthscale"], "alpha": draws["amplitude"]}
        ours |= {"sigma": draws["noise"] ** 2} if "noise" in draws else {}
        ours |= {f"f[{i + 1}]": column for i, column in enumerate(draws["f"].T)}
        errors, ratios = [], []
        for key, reference in read(f"gp_pois_regr-{name}.summary.json")["parameters"].items():
            mcse = np.hypot(
                extra.load("arviz").mcse(ours[key].reshape(4, -1)), reference["mcse_mean"]
            )
            errors.append(abs(ours[key].mean() - reference["mean"]) / mcse.item())
            ratios.append(abs(ours[key].std(ddof=1) / reference["sd"] - 1))
        met = max(errors) <= 4 and max(ratios) <= 0.1
        yield name, len(errors), max(errors), f"{max(ratios):.1%}", "4, 10%", verdict(met)


def calibration(runs):
    """Draw a truth from the prior and data from it: the truth's rank among the draws is uniform."""
    x = np.linspace(0, 4, 6)
    kernel = kg.RBF(lengthscale=kg.LogNormal(0, 0.5), amplitude=kg.LogNormal(0, 0.4))
    noisy = {"noise": kg.LogNormal(-1, 0.4)}
    for title, rest in (
        ("normal noise", noisy),
        ("StudentT", noisy | {"likelihood": kg.StudentT()}),
        ("Poisson", {"likelihood": kg.Poisson()}),
        ("Bernoulli", {"likelihood": kg.Bernoulli()}),
    ):
        rng, ranks = np.random.default_rng(0), []
        for _ in range(runs):
            length, amplitude, noise = np.exp(rng.normal([0, 0, -1], [0.5, 0.4, 0.4]))
            K = amplitude**2 * np.exp(-((x[:, None] - x) ** 2) / (2 * length**2))
            f = rng.multivariate_normal(np.full(6, 0.5), K, check_valid="ignore")
            y = {
                "normal noise": rng.normal(f, noise),
                "StudentT": f + noise * rng.standard_t(4, 6),
                "Poisson": rng.poisson(np.exp(f)),
                "Bernoulli": 1 * (rng.normal(f) > 0),
            }[title]
            size = {"chains": 1, "draws": RANKED * THINNING, "warmup": 50}
            draws = kg.mcmc(x, y, gp=kg.GP(kernel, mean=0.5, **rest), seed=rng, **size)
            truth = {"lengthscale": length, "amplitude": amplitude, "noise": noise, "f": f[[0, 3]]}
            kept = {name: draws[name][::THINNING] for name in truth if name in draws}
            kept["f"] = kept["f"][:, [0, 3]]
            ranks.append(np.hstack([(kept[name] < truth[name]).sum(axis=0) for name in kept]))
        bins = np.array(ranks).T * BINS // (RANKED + 1)
        least = min(stats.chisquare(np.bincount(row, minlength=BINS)).pvalue for row in bins)
        limit = 0.01 / len(bins)
        yield title, runs, len(bins), least, f"above {limit:.2g}", verdict(least > limit)


def approximation():
    """The same hyperparameters on both sides, so that only the approximation differs."""
    rng = np.random.default_rng(0)
    x, grid = rng.uniform(0, 10, 40), np.linspace(0, 10, 21)
    f, kernel = np.sin(x), kg.Matern52(lengthscale=2, amplitude=1)
    wild = f + 0.2 * rng.standard_normal(40) + np.append([4, -3, 20], np.zeros(37))
    for y, gp in (
        (wild, kg.GP(kernel, noise=0.2, mean=0, likelihood=kg.StudentT())),
        (rng.poisson(np.exp(1 + f)), kg.GP(kernel, mean=1, likelihood=kg.Poisson())),
        (rng.normal(1.5 * f) > 0, kg.GP(kernel, mean=0, likelihood=kg.Bernoulli())),
    ):
        draws = kg.mcmc(x, y, gp=gp, at=grid, draws=2500, seed=0)
        exact, fitted = draws[draws.function_name], kg.fit(x, y, gp=gp).predict(grid)
        gap = np.abs((fitted.mean - exact.mean(axis=0)) / exact.std(axis=0)).max()
        ratios = fitted.std / exact.std(axis=0)
        met = gap < 0.2 and np.abs(ratios - 1).max() < 0.2
        sds = f"{ratios.min():.2f} to {ratios.max():.2f}"
        yield gp.likelihood, gap, sds, "0.2; 0.8 to 1.2", verdict(met)


def classes(folds):
    from sklearn import datasets
    from sklearn.gaussian_process import GaussianProcessClassifier, kernels
    from sklearn.metrics import log_loss
    from sklearn.model_selection import StratifiedKFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    for title, load, kept, positive in (
        ("iris, versicolor or not", datasets.load_iris, range(3), 1),
        ("iris, virginica or not", datasets.load_iris, range(3), 2),
        ("wine, second cultivar or not", datasets.load_wine, range(3), 1),
        ("breast cancer", datasets.load_breast_cancer, range(2), 1),
        ("digits, 3 or 8", datasets.load_digits, (3, 8), 8),
    ):
        x, label = load(return_X_y=True)
        x, y = x[np.isin(label, kept)], label[np.isin(label, kept)] == positive
        ours, theirs = np.empty((2, len(y)))
        for train, test in StratifiedKFold(folds, shuffle=True, random_state=0).split(x, y):
            peer = GaussianProcessClassifier(1.0 * kernels.RBF(np.sqrt(x.shape[1])))
            peer = make_pipeline(StandardScaler(), peer).fit(x[train], y[train])
            theirs[test] = peer.predict_proba(x[test])[:, 1]
            model = kg.fit(x[train], y[train], likelihood=kg.Bernoulli())
            ours[test] = model.predict(x[test]).mean
        losses = log_loss(y, theirs), log_loss(y, ours)
        yield title, *losses, "no higher", verdict(losses[1] <= losses[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["posteriordb", "calibration", "approximation", "classes"]
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--runs", type=int, default=100, help="simulations for each likelihood")
    parser.add_argument("--folds", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore", kg.KrigletWarning)  # calibration uses many short chains
    tables = {
        "posteriordb": (
            ["reference", "parameters", "worst mean, in Monte Carlo errors", "worst sd"],
            posteriordb(options.data),
        ),
        "calibration": (
            ["calibration", "simulations", "quantities", "least p of uniform ranks"],
            calibration(options.runs),
        ),
        "approximation": (
            ["kg.fit against NUTS", "worst mean, in sds", "ratio of the sds"],
            approximation(),
        ),
        "classes": (["held-out log loss", "scikit-learn", "kriglet"], classes(options.folds)),
    }
    for part in options.only:
        header, rows = tables[part]
        print_table([*header, "target", "verdict"], rows)


if __name__ == "__main__":
    main()
