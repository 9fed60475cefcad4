import numpy as np
import pytest
from scipy import stats

from lightning_app.numerics.scoring import scores


@pytest.mark.parametrize("draws", [2, 50])
def test_crps_of_a_true_normal_forecast_is_its_closed_form_at_any_size(draws):
    values = np.random.default_rng(0).normal(size=(draws + 1, 20_000))
    assert scores.crps(values[1:], values[0]).mean() == pytest.approx(1 / np.sqrt(np.pi), rel=0.02)


def test_crps_of_one_draw_is_the_absolute_error():
    assert scores.crps(np.array([[1.0, -2]]), np.array([0.5, 1])).tolist() == [0.5, 3]


def test_intervals_of_few_draws_hold_the_truth_as_often_as_claimed():
    values = np.random.default_rng(0).normal(size=(40, 20_000))
    assert scores.covered(values[1:], values[0]).mean() == pytest.approx(0.95, abs=0.005)
    assert scores.width(values.reshape(-1, 1), 0.95) == pytest.approx(3.92, rel=0.01)


def test_ranks_are_uniform_even_with_ties():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(11, 5000)).round()
    assert stats.kstest(scores.ranks(values[1:], values[0], rng), "uniform").pvalue > 0.01


def test_wasserstein_matches_scipy_and_a_shift():
    frequency_hz = np.arange(50) * 0.2
    densities = np.random.default_rng(0).exponential(size=(4, 50))
    expected = [stats.wasserstein_distance(frequency_hz, frequency_hz, one, densities[0]) for one in densities]
    assert scores.wasserstein_hz(frequency_hz, densities, densities[0]) == pytest.approx(expected, abs=1e-12)
    bump = np.r_[np.zeros(10), 1, 2, 1, np.zeros(37)]
    assert scores.wasserstein_hz(frequency_hz, 7 * np.roll(bump, 15), bump, order=2) == pytest.approx(3)
