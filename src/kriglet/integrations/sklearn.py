"""kriglet as a scikit-learn regressor, and as a search for an estimator's settings."""

from collections.abc import Callable, Iterator, Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.model_selection import RandomizedSearchCV, check_cv
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from kriglet.arrays import Array
from kriglet.errors import InputError, warn
from kriglet.regression.fitting import fit
from kriglet.regression.gp import GP
from kriglet.search import space
from kriglet.study.study import Study

# An unbounded distribution is searched between these quantiles.
QUANTILES = 1e-3, 1 - 1e-3


class GPRegressor(RegressorMixin, BaseEstimator):
    """`kg.fit` on a matrix of numbers. The fitted `Posterior` is `model_`.

    `return_std` and `return_cov` describe a new measurement, as scikit-learn's do with a
    `WhiteKernel`; with `observed=False`, the underlying function.
    """

    def __init__(self, gp: GP | None = None, *, observed: bool = True, solver: str | None = None):
        self.gp, self.observed, self.solver = gp, observed, solver

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, ensure_all_finite="allow-nan", y_numeric=True)
        self.model_ = fit(self._named(X), y.astype(float), gp=self.gp, solver=self.solver)
        return self

    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Any:
        if return_std and return_cov:
            raise InputError("Ask for return_std or return_cov, not both.")
        X = self._checked(X)
        prediction = self.model_.predict(X)
        if return_cov:
            return prediction.mean, self.model_.covariance(X, observed=self.observed)
        if return_std:
            return prediction.mean, prediction.std_observed if self.observed else prediction.std
        return prediction.mean

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = 0) -> Array:
        """(rows, n_samples) joint draws of the function."""
        X = self._checked(X)
        return self.model_.sample(X, n_samples, seed=_seed(random_state)).T

    def _checked(self, X: Any) -> dict[Any, Array]:
        check_is_fitted(self)
        return self._named(validate_data(self, X, ensure_all_finite="allow-nan", reset=False))

    def _named(self, X: Array) -> dict[Any, Array]:
        return dict(zip(getattr(self, "feature_names_in_", range(X.shape[1])), X.T, strict=True))


class BayesSearchCV(RandomizedSearchCV):
    """`RandomizedSearchCV`, with each candidate chosen in the light of those before.

    `param_distributions` takes lists and SciPy distributions as that class does, and kriglet's
    `Real`, `Integer`, `Levels` and `Choice`. `n_jobs` spreads each candidate's folds.
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        self._folds = _SameFolds(check_cv(self.cv, y, classifier=is_classifier(self.estimator)))
        try:
            return super().fit(X, y, **params)
        finally:
            del self._folds

    def _run_search(self, evaluate_candidates: Callable[..., Mapping[str, Any]]) -> None:
        grids = self.param_distributions
        grids = [grids] if isinstance(grids, Mapping) else grids
        axes = {(i, name): _axis(values) for i, g in enumerate(grids) for name, values in g.items()}
        parameters = {f"{i} {name}": axis[0] for (i, name), axis in axes.items()}
        parameters["grid"] = space.Choice(range(len(grids)))
        study = Study(parameters, maximize="score", seed=_seed(self.random_state))
        scores, errors = dict[str, float](), []
        # Settings of the grids that are not chosen change nothing, so such repeats cost no fit.
        while (
            len(scores) < self.n_iter and len(study.trials) < 10 * self.n_iter and study.preview()
        ):
            trial = study.ask()
            own = {
                key: trial.params[f"{key[0]} {key[1]}"]
                for key in axes
                if key[0] == trial.params["grid"]
            }
            candidate = {key[1]: axes[key][1](value) for key, value in own.items()}
            if (key := repr((trial.params["grid"], candidate))) not in scores:
                try:
                    scores[key] = self._score(evaluate_candidates([candidate], cv=self._folds))
                except ValueError as error:
                    if self.error_score == "raise" or "fits failed" not in str(error):
                        raise
                    scores[key] = np.nan
                    errors.append(error)
            study.tell(trial, scores[key])
        if len(errors) == len(scores):
            raise errors[0]
        if errors:
            warn(f"{len(errors)} candidates could not be fitted, and are left out.{errors[0]}")

    def _score(self, results: Mapping[str, Any]) -> float:
        for name in ("mean_test_score", f"mean_test_{self.refit}"):
            if name in results:
                return float(results[name][-1])
        raise InputError("With several scores, refit= must name the one to search for.")


class _SameFolds:
    """Candidates come one at a time, and must not each get a new shuffle."""

    def __init__(self, cv: Any) -> None:
        self.cv, self.folds = cv, list[Any]()

    def split(self, *data: Any, **groups: Any) -> Iterator[Any]:
        self.folds = self.folds or list(self.cv.split(*data, **groups))
        return iter(self.folds)


def _axis(values: Any) -> tuple[Any, Callable[[Any], Any]]:
    """A parameter for kriglet, and the map from its values to the estimator's."""
    if isinstance(values, space.Real | space.Integer | space.Levels | space.Choice):
        return values, lambda value: value
    if hasattr(values, "ppf"):
        kind = int if hasattr(values, "pmf") else float
        closed = kind is float and np.isfinite(values.support()).all()
        return space.Real(*((0, 1) if closed else QUANTILES)), lambda share: kind(values.ppf(share))
    if isinstance(values, str) or not hasattr(values, "__len__"):
        raise InputError(f"{values!r} is not a list, a SciPy distribution or a kriglet parameter.")
    ordered = all(isinstance(value, Real) for value in values)
    options = sorted(values) if ordered else list(values)
    return (space.Levels if ordered else space.Choice)(range(len(options))), options.__getitem__


def _seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))
