"""The large tables, and the peers that `large_data.py` sets beside kriglet on them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

TABLES = ("power_plant", "elevators", "kin40k", "protein")
# The variational GP's size and schedule: about 60 passes over the largest table.
INDUCING, BATCH, STEPS = 512, 1024, 2400


class Split(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray


def load(folder: Path, name: str) -> Split:
    """A table's first standard split, or the split of Heaton's competition."""

    def read(file: str) -> np.ndarray:
        return np.loadtxt(folder / "regression" / f"{file}.csv", delimiter=",", skiprows=1)

    if name == "heaton":
        train, test = read("heaton_satellite_train"), read("heaton_satellite_test")
    else:
        rows, splits = read(name), read(f"splits/{name}").astype(int)
        held = splits[splits[:, 0] == splits[0, 0], 1]
        train, test = np.delete(rows, held, axis=0), rows[held]
    columns = train[:, :-1], train[:, -1], test[:, :-1], test[:, -1]
    return Split(*map(np.ascontiguousarray, columns))  # GPBoost misreads a strided result


def standardised(peer):
    """The peer, given inputs and results of mean 0 and sd 1, and answering in the data's units."""

    def run(split: Split):
        centre, spread = split.x.mean(axis=0), split.x.std(axis=0)
        spread[spread == 0] = 1
        level, size = split.y.mean(), split.y.std()
        x, new = (split.x - centre) / spread, (split.x_test - centre) / spread
        mean, variance = peer(x, (split.y - level) / size, new)
        return level + size * mean, size * np.sqrt(variance)

    return run


def _gpboost(x, y, new, terms, **kernel):
    import gpboost

    model = gpboost.GPModel(gp_coords=x, gp_approx="vecchia", num_neighbors=20, **kernel)
    model.fit(y=y, X=terms(x))
    found = model.predict(gp_coords_pred=new, X_pred=terms(new), predict_var=True)
    return found["mu"], found["var"]


def gpboost_map(split: Split):
    """The usual model for Heaton's data: an exponential kernel and a plane."""

    def plane(x):
        return np.column_stack([np.ones(len(x)), x - split.x.mean(axis=0)])

    mean, variance = _gpboost(*split[:3], plane, cov_function="matern", cov_fct_shape=0.5)
    return mean, np.sqrt(variance)


@standardised
def gpboost_table(x, y, new):
    def level(rows):
        return np.ones((len(rows), 1))

    return _gpboost(x, y, new, level, cov_function="matern_ard", cov_fct_shape=1.5)


@standardised
def svgp(x, y, new):
    import gpytorch
    import torch

    torch.manual_seed(0)
    x, y, new = (torch.tensor(array, dtype=torch.float32) for array in (x, y, new))

    class Model(gpytorch.models.ApproximateGP):
        def __init__(self):
            points = x[torch.randperm(len(x))[:INDUCING]]
            belief = gpytorch.variational.CholeskyVariationalDistribution(INDUCING)
            super().__init__(gpytorch.variational.VariationalStrategy(self, points, belief))
            self.mean = gpytorch.means.ConstantMean()
            matern = gpytorch.kernels.MaternKernel(2.5, ard_num_dims=x.shape[1])
            matern.lengthscale = x.shape[1] ** 0.5
            self.kernel = gpytorch.kernels.ScaleKernel(matern)

        def forward(self, rows):
            return gpytorch.distributions.MultivariateNormal(self.mean(rows), self.kernel(rows))

    model, likelihood = Model(), gpytorch.likelihoods.GaussianLikelihood()
    bound = gpytorch.mlls.VariationalELBO(likelihood, model, len(y))
    optimiser = torch.optim.Adam([*model.parameters(), *likelihood.parameters()], lr=0.03)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        rows = torch.randint(len(x), (BATCH,))
        optimiser.zero_grad()
        (-bound(model(x[rows]), y[rows])).backward()
        optimiser.step()
        schedule.step()
    model.eval()
    with torch.no_grad():
        found = likelihood(model(new))
        return found.mean.double().numpy(), found.variance.double().numpy()
