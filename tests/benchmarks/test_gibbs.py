import numpy as np
import pytest
from scipy import linalg, signal

from harness import gibbs

pytestmark = pytest.mark.slow


def test_lost_samples_of_a_known_autoregression_get_its_exact_posterior():
    rng, weight = np.random.default_rng(0), 0.9
    truth = signal.lfilter([1], [1, -weight], rng.normal(size=1200))
    lost = rng.random(truth.size) < 0.2
    lost[:30], lost[600:606] = False, True
    whitening = linalg.convolution_matrix([1, -weight], truth.size)[: truth.size]
    precision = whitening.T @ whitening
    covariance = np.linalg.inv(precision[lost][:, lost])
    mean, sd = -covariance @ precision[lost][:, ~lost] @ truth[~lost], np.sqrt(covariance.diagonal())

    draws = gibbs.sample(np.where(lost, np.nan, truth)[None], 200, rng)[:, 0]

    assert (draws[:, ~lost] == truth[~lost]).all()
    assert np.std((draws[:, lost].mean(axis=0) - mean) / sd) < 0.25
    assert np.mean(draws[:, lost].std(axis=0) / sd) == pytest.approx(1, abs=0.08)


def test_a_channel_that_echoes_another_is_known_to_within_its_own_noise():
    rng = np.random.default_rng(1)
    source = rng.normal(size=2403)
    truth = np.array([source[3:], 2 * source[:-3] + 0.1 * rng.normal(size=2400)])
    values, lost = truth.copy(), np.arange(2400) % 100 >= 90  # short gaps, in which the variance cannot wander
    values[1, lost] = np.nan

    draws = gibbs.sample(values, 30, rng)[:, 1, lost]

    assert np.std(draws.mean(axis=0) - 2 * source[:-3][lost]) < 0.05
    assert draws.std(axis=0).mean() == pytest.approx(0.1, rel=0.1)
