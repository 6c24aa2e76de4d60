import numpy as np
import pytest
from scipy import stats

import kriglet as kg
from kriglet.regression.sampling.mixture import Mixture

MEANS = np.array([[0.0, 1.0], [2.0, 1.2], [0.5, -1.0]])
SDS = np.array([[0.3, 0.5], [0.6, 0.2], [0.2, 0.4]])


def mixture(**rest):
    return Mixture.of([kg.Prediction(m, s**2, **rest) for m, s in zip(MEANS, SDS, strict=True)])


@pytest.mark.parametrize("df", [np.inf, 6])
def test_moments_densities_and_quantiles_are_those_of_the_mixture(df):
    prediction, y = mixture(noise_variance=0.04, df=df), np.array([1.0, 0.0])
    function, measured = (stats.t(df, MEANS, np.hypot(SDS, noise)) for noise in (0, 0.2))
    assert prediction.mean == pytest.approx(MEANS.mean(axis=0))
    assert prediction.std**2 == pytest.approx(function.var().mean(axis=0) + MEANS.var(axis=0))
    total = measured.var().mean(axis=0) + MEANS.var(axis=0)
    assert prediction.std_observed**2 == pytest.approx(total)
    assert prediction.log_density(y) == pytest.approx(np.log(measured.pdf(y).mean(axis=0)))
    assert prediction.cdf(y) == pytest.approx(measured.cdf(y).mean(axis=0))
    for parts, observed in ((function, False), (measured, True)):
        shares = [parts.cdf(end).mean(axis=0) for end in prediction.interval(0.9, observed)]
        assert np.allclose(shares, [[0.05], [0.95]], atol=0.004)


def test_each_part_keeps_its_own_warp():
    parts = [
        kg.Prediction(MEANS[0], SDS[0] ** 2),
        kg.Prediction(MEANS[1], SDS[1] ** 2, warp=kg.Log()),
    ]
    prediction = Mixture.of(parts)
    truths = stats.norm(MEANS[0], SDS[0]), stats.lognorm(SDS[1], scale=np.exp(MEANS[1]))
    assert prediction.mean == pytest.approx(np.mean([part.mean() for part in truths], axis=0))
    shares = np.mean([part.cdf(prediction.quantile(0.8)) for part in truths], axis=0)
    assert shares == pytest.approx(0.8, abs=1e-3)


@pytest.mark.parametrize("likelihood", [kg.Poisson(), kg.Bernoulli()], ids=str)
def test_observed_intervals_of_counts_and_classes_are_whole(likelihood):
    prediction = mixture(likelihood=likelihood)
    high = prediction.quantile(0.9, observed=True)
    assert (high == high.round()).all()
    assert (prediction.cdf(high) > 0.895).all()
    assert (prediction.cdf(high - 1) < 0.905).all()


def test_the_wrong_number_of_results_is_refused():
    with pytest.raises(kg.KrigletError, match="2 predictions but 3 results"):
        mixture().log_density([1, 2, 3])
