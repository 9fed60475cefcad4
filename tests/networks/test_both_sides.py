import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from lightning_app.networks.checkpoints import load_imputer
from lightning_app.networks.papers import both_sides, record_spectrum
from lightning_app.networks.papers.autoregression import BlockConditional
from lightning_app.networks.papers.predictor import Scaled
from lightning_app.networks.papers.windowed import WindowImputer
from lightning_app.numerics.scoring.scores import covered
from lightning_app.records import Record, silent

AR, NOISE = [1, -1.2, 0.6], 0.5


class Linear(WindowImputer):
    """The autoregression itself."""

    def build(self, layers):
        self.log_noise.data.fill_(np.log(NOISE))
        return 1

    def forward(self, context, masks, target):
        return context @ torch.tensor([[-AR[2]], [-AR[1]]])


@given(st.integers(1, 100), st.integers(1, 40), st.integers(0, 99))
def test_the_conditional_has_the_mean_and_covariance_of_dense_algebra(samples, order, seed):
    rng = np.random.default_rng(seed)
    taps = np.c_[rng.normal(size=(samples, order)) / order, 1 + rng.random(samples)]
    unknown, precision, pull = rng.random(samples) < 0.6, rng.random(samples), rng.normal(size=samples)
    known = np.where(unknown, 0, rng.normal(size=samples))
    matrix = np.zeros((samples, order + samples))
    for time, row in enumerate(taps):
        matrix[time, time : time + order + 1] = row
    matrix = matrix[:, order:]
    covariance = np.linalg.inv((matrix.T @ matrix + np.diag(precision))[np.ix_(unknown, unknown)])

    conditional = BlockConditional(*map(torch.tensor, (taps[None], known, unknown, precision, pull)))
    mean, *others = conditional.draws(torch.tensor(np.r_[np.zeros((1, samples)), np.eye(samples)])[None])[0].numpy()
    np.testing.assert_allclose(mean[unknown], covariance @ (pull - matrix.T @ matrix @ known)[unknown], atol=1e-8)
    assert (mean[~unknown] == known[~unknown]).all()
    root = (np.array(others) - mean)[:, unknown]
    np.testing.assert_allclose(root.T @ root, covariance, atol=1e-8)


def test_a_network_that_is_an_autoregression_gives_its_exact_posterior(monkeypatch):
    for spread in ("NOISE_SPREAD", "SCALE_SPREAD"):
        monkeypatch.setattr(both_sides, spread, 0)
    monkeypatch.setattr(record_spectrum, "corrected", lambda network, taps, *_: taps)
    truth = signal.lfilter([NOISE], AR, np.random.default_rng(0).normal(size=600))
    lost = np.isin(np.arange(600), [20, 22, 23, *range(400, 420), 598, 599])  # far apart, so that parts are cut out
    matrix = signal.lfilter(AR, [NOISE], np.eye(600), axis=0)
    covariance = np.linalg.inv(matrix[:, lost].T @ matrix[:, lost])
    mean, sd = -covariance @ matrix[:, lost].T @ matrix[:, ~lost] @ truth[~lost], np.sqrt(np.diag(covariance))

    unbounded = np.full(600, np.inf)
    record = Scaled(np.where(lost, np.nan, truth), -unbounded, unbounded, np.random.default_rng)
    with torch.no_grad():
        fills = both_sides.draw(Linear(2, 1, hidden=1), record, range(2000), silent).numpy()
    assert np.abs((fills.mean(axis=0) - mean) / sd).max() < 0.1
    assert np.abs((np.cov(fills.T) - covariance) / np.outer(sd, sd)).max() < 0.12


def test_the_correction_turns_a_wrong_autoregression_into_the_records_own():
    """The network takes the record for white noise. The coefficients' posterior has a known spread."""
    true = [1, -0.15, 0.1]
    series = torch.tensor(signal.lfilter([1], true, np.random.default_rng(0).normal(size=(1, 20_000))))
    arguments = torch.ones(1, 20_000, 1).double(), series, torch.ones(20_000, dtype=torch.bool), 0
    rngs = np.random.default_rng(1).spawn(12)
    drawn = np.array([record_spectrum.corrected(Linear(2, 1), *arguments, [rng])[0, -1].numpy() for rng in rngs])
    coefficients = drawn[:, ::-1] / drawn[:, -1:]
    np.testing.assert_allclose(coefficients.mean(axis=0), np.pad(true, (0, drawn.shape[1] - 3)), atol=0.025)
    assert coefficients[:, 1:6].std(axis=0, ddof=1).mean() == pytest.approx(20_000**-0.5, rel=0.3)


@given(st.integers(1, 30), st.integers(1, 6), st.integers(1, 6))
def test_two_filters_in_a_row_act_as_their_combined_taps(samples, lags, steady_lags):
    rng = np.random.default_rng(samples)
    shapes = (1, samples, lags), (1, steady_lags), (1, samples)
    taps, steady, series = (torch.tensor(rng.normal(size=shape)) for shape in shapes)

    def output(each):
        return (each * record_spectrum._lagged(series, each.shape[-1])).sum(-1)[0].numpy()

    expected = signal.lfilter(steady[0].numpy()[::-1], 1, output(taps))
    np.testing.assert_allclose(output(record_spectrum._followed_by(taps, steady)), expected, atol=1e-12)


@pytest.mark.slow
def test_with_most_samples_lost_the_psd_band_holds_the_truth_of_high_passed_records():
    network, held = load_imputer("dense"), []
    for rng in np.random.default_rng(0).spawn(4):
        truth = signal.sosfilt(signal.butter(2, [0.06, 0.3], "bandpass", output="sos"), rng.normal(size=700))
        draws = network.impute(Record(np.where(rng.random(700) < 0.7, np.nan, truth), 0.02), range(100), 0)
        true, *drawn = signal.welch(np.vstack([truth, draws]), nperseg=128)[1][:, :52]
        held.append(covered(np.array(drawn), true).mean())
    assert np.mean(held) > 0.85


def test_a_record_shorter_than_the_window_is_completed():
    assert np.isfinite(load_imputer("dense").impute(Record(np.array([1, np.nan, -1, 2]), 0.02), range(3), 0)).all()


@pytest.mark.parametrize("lost", [np.s_[100:], np.s_[:1400], np.s_[2:]], ids=["end", "start", "all but two"])
def test_draws_stay_at_the_records_level_far_from_any_observed_sample(lost):
    values = np.sin(np.arange(1500) / 4 + 1)
    values[lost] = np.nan
    ensemble = load_imputer("dense").impute(Record(values, 0.02), range(10), 0)
    assert np.abs(ensemble).max() < 15


def test_draws_of_a_heavily_clipped_record_reach_its_true_peaks():
    truth = signal.lfilter([1], [1, -1.6, 0.8], np.random.default_rng(0).normal(size=600))
    rail = 0.6 * truth.std()
    record = Record(truth.clip(-rail, rail), 0.02, clip=(-rail, rail))
    fills = load_imputer("dense").impute(record, range(10), 0)[:, record.lost]
    assert fills.std() == pytest.approx(truth[record.lost].std(), rel=0.2)
