from dataclasses import replace

import eqsig
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from lightning_app import InputError, response_spectrum
from lightning_app.numerics.draws import as_draws
from lightning_app.numerics.ground_motion.response_spectra import rotd, rotd_peak


def shaking(seed, samples=2000, cutoff=0.15):
    noise = np.random.default_rng(seed).normal(size=samples)
    return signal.sosfilt(signal.butter(6, cutoff, output="sos"), noise) * np.hanning(samples)


def test_short_periods_at_a_low_rate_are_band_limited():
    time_s = np.arange(1000) * 0.02
    values = np.sin(2 * np.pi * 10 * time_s) * np.sin(np.pi * time_s / 20) ** 2
    found = response_spectrum(values, dt_s=0.02, periods_s=[0.1, 0.01, 1e-5, 0])
    assert found == pytest.approx([9.97, 1.01, 1.0, 0.951], rel=0.003)


def test_resonance_gives_the_closed_form_acceleration_velocity_and_displacement():
    (psa,) = response_spectrum(0.980665 * np.sin(np.pi * np.arange(6000) * 0.01), dt_s=0.01, periods_s=[2])
    assert [psa, psa / np.pi, psa / np.pi**2] == pytest.approx([9.805, 3.121, 0.993], rel=0.001)


def test_the_peak_may_come_after_the_record_ends():
    assert response_spectrum(np.sin(np.pi * np.arange(101) * 0.01), 0.01, 10) == pytest.approx([0.367], rel=0.002)


@pytest.mark.parametrize("damping", [0, 0.05, 0.3, 0.9])
def test_a_step_overshoots_by_the_closed_form(damping):
    values = np.r_[np.ones(2000), np.cos(np.linspace(0, np.pi / 2, 8000)) ** 2]
    overshoot = np.exp(-np.pi * damping / np.sqrt(1 - damping**2))
    assert response_spectrum(values, 0.005, [0.5, 1], damping) == pytest.approx(1 + overshoot, rel=0.003)


@pytest.mark.parametrize("damping", [0.02, 0.05, 0.2])
def test_eqsig_agrees_where_its_straight_lines_are_fine_enough(damping):
    values, periods_s = shaking(0), np.geomspace(0.15, 5, 15)
    _, _, expected = eqsig.sdof.pseudo_response_spectra(np.pad(values, (0, 1000)), 0.005, periods_s, damping)
    np.testing.assert_allclose(response_spectrum(values, 0.005, periods_s, damping), expected, rtol=0.01)


@given(st.integers(0, 1000))
def test_a_coarse_record_has_the_spectrum_of_its_finely_sampled_self(seed):
    values, periods_s = shaking(seed, 500, cutoff=0.8), np.geomspace(0.01, 10, 25)
    fine = signal.resample(np.pad(values, 50), 600 * 32)
    np.testing.assert_allclose(
        response_spectrum(values, 0.02, periods_s), response_spectrum(fine, 0.02 / 32, periods_s), rtol=0.01
    )


def test_an_ensemble_of_any_shape_gives_each_records_own_spectrum():
    values = np.array([shaking(seed, 200) for seed in range(70)]).reshape(2, 35, 200)
    found = response_spectrum(values, 0.01, [1, 0.03])
    assert found.shape == (2, 35, 2)
    np.testing.assert_allclose(found[1, 33], response_spectrum(values[1, 33], 0.01, [1, 0.03]), rtol=1e-10)


@pytest.mark.parametrize("mix", [0, 0.3, 1])
def test_rotd_is_the_median_and_maximum_of_the_rotated_records_spectra(mix):
    x, periods_s = shaking(1, 300, 0.6)[:200], [0, 0.02, 0.1, 0.5, 2, 10]
    y = 0.5 * x + mix * shaking(2, 300, 0.6)[:200]
    turns = np.radians(np.arange(180))[:, None]
    rotated = response_spectrum(np.cos(turns) * x + np.sin(turns) * y, 0.01, periods_s)
    np.testing.assert_allclose(rotd(x, y, 0.01, periods_s), [np.median(rotated, 0), rotated.max(0)], rtol=1e-6)


@pytest.mark.parametrize(
    ("periods_s", "damping", "cause"), [([-1], 0.05, "periods"), ([], 0.05, "periods"), ([1], 5, "0.05 for 5%")]
)
def test_impossible_oscillators_are_refused(periods_s, damping, cause):
    with pytest.raises(InputError, match=cause):
        response_spectrum([0, 1, 0], 0.01, periods_s, damping)


def test_a_dead_channel_has_no_response():
    assert not np.any(rotd(np.zeros((2, 100)), np.zeros((2, 100)), 0.01, [0, 0.001, 0.1, 10]))


@pytest.mark.slow
@given(st.integers(0, 10**6), st.sampled_from([0, 0.02, 0.05, 0.5]), st.booleans(), st.sampled_from([0.01, 1, 10]))
def test_draws_that_share_most_of_a_record_have_their_own_spectra(seed, damping, filtered, loudness):
    rng, periods_s = np.random.default_rng(seed), [3, 0, 0.004, 0.03, 0.1, 0.4, 1, 20]
    pair = np.tile([shaking(seed, 3000, 0.5), shaking(seed + 1, 3000, 0.1)], (4, 1, 1))
    for start in rng.choice([0, 2970, *rng.integers(0, 2970, 4)], 2):
        pair[:, rng.integers(2), start : start + 30] = loudness * rng.normal(size=(4, 30))
    if filtered:
        pair = signal.sosfiltfilt(signal.butter(2, 0.004, "highpass", output="sos"), pair)
    x, y = pair[:, 0], pair[:, 1]
    alone = [rotd(*draw, 0.01, periods_s, damping) for draw in pair]
    np.testing.assert_allclose(np.stack(rotd(x, y, 0.01, periods_s, damping), axis=1), alone, rtol=1e-4)
    alone = [response_spectrum(draw, 0.01, periods_s, damping) for draw in x]
    np.testing.assert_allclose(response_spectrum(x, 0.01, periods_s, damping), alone, rtol=1e-4)


def test_a_long_record_is_stepped_only_near_the_gaps_that_matter():
    rng, periods_s, asked = np.random.default_rng(0), [0.05, 0.3, 1], []
    values = np.tile(rng.normal(size=400_000), (3, 1))
    values[:, 100_000:140_000] = 2 * rng.normal(size=(3, 40_000))  # longer than a tile
    values[:, 300_000:300_100] = 5 * rng.normal(size=(3, 100))
    draws = as_draws(values, 0.01)

    def window(rows, start, stop):
        asked.append(stop - start)
        return values[rows, start:stop]

    found = response_spectrum(replace(draws, window=window), 0.01, periods_s)
    np.testing.assert_allclose(found, [response_spectrum(draw, 0.01, periods_s) for draw in values], rtol=1e-6)
    assert sum(asked) < 100_000


def test_rotd_of_a_peak_follows_an_ellipse():
    phase = np.linspace(0, 2 * np.pi, 3601)
    median, largest = rotd_peak(3 * np.cos(phase), 4 * np.sin(phase))
    assert [median, largest] == pytest.approx([np.sqrt((9 + 16) / 2), 4], rel=1e-6)
