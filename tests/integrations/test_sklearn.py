import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import kriglet as kg
from kriglet.integrations.sklearn import BayesSearchCV, GPRegressor


@pytest.fixture
def data(rng):
    X = rng.uniform(0, 3, (60, 2))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.1, 60)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_own_checks():
    results = check_estimator(GPRegressor())
    assert sum(result["status"] == "passed" for result in results) > 40


def test_a_pipeline_agrees_with_scikit_learns_gp(data):
    X, y = data
    ours = GPRegressor(kg.GP(kg.RBF(0.7, amplitude=1), noise=0.1, mean=0))
    theirs = GaussianProcessRegressor(RBF(0.7) + WhiteKernel(0.01), alpha=0, optimizer=None)
    ours, theirs = (make_pipeline(StandardScaler(), gp).fit(X, y) for gp in (ours, theirs))
    for extra in ("return_std", "return_cov"):
        found, expected = (gp.predict(X[:5] + 0.1, **{extra: True}) for gp in (ours, theirs))
        assert_allclose(np.vstack(found), np.vstack(expected), atol=1e-8)


def test_a_named_column_with_no_values_changes_nothing(data):
    X, y = pd.DataFrame(data[0], columns=["a", "b"]), data[1]
    wider = X.assign(empty=np.nan)
    assert_allclose(GPRegressor().fit(wider, y).predict(wider), GPRegressor().fit(X, y).predict(X))


def test_draws_and_column_names(data):
    X = pd.DataFrame(data[0], columns=["a", "b"])
    gp = kg.GP(kg.RBF(columns="a") + kg.Linear(columns="b"))
    regressor = GPRegressor(gp, observed=False).fit(X, data[1])
    draws, (mean, sd) = regressor.sample_y(X[:3], 3000), regressor.predict(X[:3], return_std=True)
    assert_allclose([draws.mean(axis=1), draws.std(axis=1)], [mean, sd], rtol=0.1)


def test_the_search_matches_a_far_larger_grid(data):
    ranges = {"alpha": stats.loguniform(1e-6, 1e2), "gamma": kg.Real(1e-3, 1e2, log=True)}
    grid = {"alpha": np.logspace(-6, 2, 9), "gamma": np.logspace(-3, 2, 9)}
    search = BayesSearchCV(KernelRidge(kernel="rbf"), ranges, n_iter=20, cv=3, random_state=0)
    full = GridSearchCV(KernelRidge(kernel="rbf"), grid, cv=3).fit(*data)
    assert search.fit(*data).best_score_ > full.best_score_ - 0.003
    assert len(search.cv_results_["params"]) == 20
    assert search.best_estimator_.alpha == search.best_params_["alpha"]


def test_several_grids_are_used_up_on_the_same_folds(data):
    pipeline = make_pipeline(Ridge())
    grids = [{"ridge__alpha": [1, 1e-9], "ridge__copy_X": [True]}, {"ridge": [DummyRegressor()]}]
    grids[0]["ridge__solver"] = ["svd", "cholesky"]
    search = BayesSearchCV(pipeline, grids, n_iter=9, cv=KFold(3, shuffle=True), random_state=0)
    scores = search.fit(*data).cv_results_["mean_test_score"]
    assert (len(scores), len(set(scores.round(9)))) == (5, 3)


def test_candidates_that_cannot_be_fitted(data):
    search = BayesSearchCV(Ridge(), {"alpha": stats.uniform(-1, 3)}, n_iter=8, random_state=0)
    with pytest.warns(UserWarning, match="could not be fitted"):
        assert search.fit(*data).best_params_["alpha"] >= 0
    with pytest.raises(ValueError, match="fits failed"):
        BayesSearchCV(Ridge(), {"alpha": [-1, -2]}).fit(*data)
