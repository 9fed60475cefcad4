import numpy as np
import pytest

from lightning_app.analysis.validation.trials import Trial
from lightning_app.glue.training.metrics import mean_scores
from lightning_app.numerics.scoring.hiding import clip_lower, without
from lightning_app.records import Record

TRUTH = Record(40 * np.random.default_rng(0).normal(size=1000), 0.02)


def off_by(errors, every):
    lost = np.arange(1000) % every == 0
    return Trial(TRUTH, without(TRUTH, lost), TRUTH.values[lost] + TRUTH.values.std() * np.c_[errors])


def test_lost_samples_are_scored_in_units_of_the_records_spread():
    scores = mean_scores([off_by([1, 3], every=4)])
    assert (scores["e_lost"], scores["e"], scores["crps"], scores["p95_time"]) == pytest.approx((2, 0.5, 1, 0))


def test_trials_count_by_their_values():
    assert mean_scores([off_by([1], every=4), off_by([7], every=20)])["e_lost"] == pytest.approx(2)


def test_a_perfect_fill_has_the_true_spectra():
    trial = off_by([0, 0], every=3)
    for draws, truth in (trial.psd_db, trial.psa_db):
        np.testing.assert_allclose(draws, [truth, truth], atol=1e-6)
    assert trial.psd.frequency_hz[-1] == pytest.approx(20, abs=0.2)


def test_a_clipped_truth_is_compared_only_up_to_its_own_rails():
    truth = Record(np.array([0, 1, 2, 4, -1, np.nan, -2]), 1.0, clip=(-np.inf, 4))
    damaged = clip_lower(truth, 0.25)
    draws, true = Trial(truth, damaged, np.array([[3.0, 9.0, 0.0]])).samples
    assert (draws.tolist(), true.tolist()) == ([[3, 4]], [2, 4])
