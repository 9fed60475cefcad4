"""Channels that complete each other: through a resonance, beside copies, and beside one that has failed."""

from functools import cache

import numpy as np
import pytest
from scipy import signal

from lightning_app.networks.checkpoints import load_imputer
from lightning_app.numerics.scoring.scores import covered
from lightning_app.records import Record, Recording
from tests.made_up import small_earthquake

DT_S = 0.01
TRUTH = small_earthquake(3)[500:2000]
PEAK = int(np.abs(TRUTH).argmax())
TIME = np.arange(TRUTH.size)
GAP = np.abs(TIME - PEAK + 0.5) < 50
NOISE = 0.002 * TRUTH.std() * np.random.default_rng(0).standard_normal(TRUTH.size)


@cache
def shipped():
    return load_imputer("default")


def fills(channels, dt_s=DT_S, count=64):
    return shipped().fill(Recording(tuple(Record(values, dt_s) for values in channels)), range(count), 0)


def beside(*neighbours):
    """The draws of a second that is lost on the peak."""
    return fills([np.where(GAP, np.nan, TRUTH), *neighbours])[0]


def clipped_and_filtered(corner_hz):
    return signal.sosfiltfilt(signal.butter(4, corner_hz, fs=1 / DT_S, output="sos"), TRUTH.clip(-0.6, 0.6))


FAILED = {
    "dropout": TRUTH * ~GAP,
    "dead from then on": TRUTH * (TIME < PEAK - 30),
    "clipped and filtered": clipped_and_filtered(12),
    "clipped and hardly filtered": clipped_and_filtered(40),
    "gain halved in the gap": TRUTH * np.where(GAP, 0.5, 1),
    "gain halved from then on": TRUTH * np.where(TIME > PEAK - 30, 0.5, 1),
    "saturated softly": 0.4 * np.tanh(TRUTH / 0.4),
}


@pytest.mark.slow
@pytest.mark.parametrize("failure", FAILED)
def test_a_neighbour_that_failed_unnoticed_is_not_copied(failure):
    """Field case 52, and its kin."""
    drawn = beside(FAILED[failure] + NOISE)
    for measure in (lambda x: np.abs(x).max(-1), lambda x: np.square(x).sum(-1)):
        assert covered(measure(drawn)[:, None], measure(TRUTH[GAP])[None]).all()
    assert covered(drawn, TRUTH[GAP]).mean() > 0.85


@pytest.mark.slow
def test_a_sound_neighbour_fills_the_gap_even_beside_one_that_failed():
    drawn = beside(FAILED["dropout"] + NOISE, TRUTH + NOISE[::-1])
    assert np.std(drawn - TRUTH[GAP]) < 0.02 * TRUTH.std()


@pytest.mark.slow
def test_two_copies_are_as_good_as_one():
    """Field case 53."""
    one, two = (np.std(beside(*[TRUTH] * count) - TRUTH[GAP]) / TRUTH.std() for count in (1, 2))
    assert two < max(2 * one, 0.002) and one < 0.002


@pytest.mark.slow
def test_a_neighbour_whose_noise_hides_the_quiet_start_still_gives_the_shaking():
    truth = TRUTH * np.where(TIME < 300, 1e-3, 1)
    drawn = fills([np.where(GAP, np.nan, truth), truth + 10 * NOISE])[0]
    assert np.std(drawn - truth[GAP]) < 0.05 * truth.std()
    assert covered(drawn, truth[GAP]).mean() > 0.85


@pytest.mark.slow
def test_a_soil_columns_resonance_is_carried_through_gaps():
    # A layer on rigid rock: a wave takes 0.24 s to cross it, and comes back with 0.8 of its size.
    rng, time = np.random.default_rng(0), np.arange(3000)
    base = signal.sosfilt(signal.butter(2, 0.3, output="sos"), rng.standard_normal(3000)) * np.hanning(3000)
    surface = signal.lfilter(np.r_[np.zeros(12), 2], np.r_[1, np.zeros(23), 0.8], base)
    truth = np.stack([base, surface])
    truth += 0.03 * truth.std(1, keepdims=True) * rng.standard_normal(truth.shape)
    lost = (time + np.array([[0], [250]])) % 500 // 100 == 2
    draws = np.tile(truth, (32, 1, 1))
    draws[:, lost] = np.hstack(fills(np.where(lost, np.nan, truth), 0.02, 32))

    def gain_at_resonance(pair):
        _, cross = signal.csd(pair[..., 0, :], pair[..., 1, :], nperseg=480)
        return np.abs(cross / signal.welch(pair[..., 0, :], nperseg=480)[1])[..., 10]

    assert np.median(gain_at_resonance(draws)) == pytest.approx(gain_at_resonance(truth), rel=0.05)
    assert np.std(draws[:, 1, lost[1]] - surface[lost[1]]) < 0.25 * surface.std()
    assert covered(draws[:, lost], truth[lost]).mean() > 0.9
