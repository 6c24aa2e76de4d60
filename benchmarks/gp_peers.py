"""Other libraries' exact GPs: Matérn-5/2, a lengthscale for each input, scaled data, learned noise.

Each takes training inputs, results and test inputs, and gives the mean and sd of new measurements.
"""

import warnings

import numpy as np


def scaled(fit):
    def run(x, y, x_test):
        centre, spread = x.mean(axis=0), x.std(axis=0)
        with warnings.catch_warnings(action="ignore"):
            mean, variance = fit(
                (x - centre) / spread, (y - y.mean()) / y.std(), (x_test - centre) / spread
            )
        return y.mean() + y.std() * np.ravel(mean), y.std() * np.sqrt(np.ravel(variance))

    return run


@scaled
def scikit_learn(x, y, x_test):
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    kernel = ConstantKernel() * Matern(np.ones(x.shape[1]), nu=2.5) + WhiteKernel(0.1)
    mean, sd = GaussianProcessRegressor(kernel).fit(x, y).predict(x_test, return_std=True)
    return mean, sd**2


@scaled
def gpy(x, y, x_test):
    import GPy

    model = GPy.models.GPRegression(x, y[:, None], GPy.kern.Matern52(x.shape[1], ARD=True))
    model.optimize()
    return model.predict(x_test)


@scaled
def botorch(x, y, x_test):
    import torch
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.models.transforms import Normalize
    from botorch.models.utils.gpytorch_modules import get_covar_module_with_dim_scaled_prior
    from gpytorch.kernels import ScaleKernel
    from gpytorch.mlls import ExactMarginalLogLikelihood

    d = x.shape[1]
    kernel = ScaleKernel(get_covar_module_with_dim_scaled_prior(d, use_rbf_kernel=False))
    model = SingleTaskGP(
        torch.tensor(x), torch.tensor(y[:, None]), covar_module=kernel, input_transform=Normalize(d)
    )
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    with torch.no_grad():
        posterior = model.posterior(torch.tensor(x_test), observation_noise=True)
        return posterior.mean.numpy(), posterior.variance.numpy()


PEERS = {"BoTorch": botorch, "GPy": gpy, "scikit-learn": scikit_learn}
