import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from lightning_app import InputError, epsd, psd, response_spectrum
from lightning_app.numerics.spectra import fourier_amplitude
from lightning_app.numerics.spectra.fourier import effective_amplitude
from lightning_app.numerics.spectra.stationary import segment_for


def test_psd_of_a_unit_sine_with_an_offset_integrates_to_one_half():
    frequency_hz, density = psd(7 + np.sin(2 * np.pi * 5 * np.arange(4000) * 0.01), dt_s=0.01)
    assert np.trapezoid(density, frequency_hz) == pytest.approx(0.5, rel=0.01)
    assert frequency_hz[density.argmax()] == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize(
    ("dt_s", "samples", "segment"), [(0.02, 1250, 256), (0.005, 5000, 1024), (1, 999, 256), (1, 80, 80)]
)
def test_the_default_segment_suits_the_rate_and_white_noise_has_its_level(dt_s, samples, segment):
    frequency_hz, density = psd(np.random.default_rng(0).normal(size=(100, samples)), dt_s)
    assert frequency_hz[1] == pytest.approx(1 / (segment * dt_s))
    assert density[:, 2:-1].mean() == pytest.approx(2 * dt_s, rel=0.03)


def test_fourier_amplitude_of_a_gaussian_pulse_is_a_gaussian():
    pulse = np.exp(-0.5 * ((np.arange(4000) * 0.005 - 10) / 0.05) ** 2)
    for bands_per_octave in (None, 12):
        frequency_hz, amplitude = fourier_amplitude(pulse, 0.005, bands_per_octave)
        exact = 0.05 * np.sqrt(2 * np.pi) * np.exp(-0.5 * (2 * np.pi * frequency_hz * 0.05) ** 2)
        np.testing.assert_allclose(amplitude[frequency_hz < 6], exact[frequency_hz < 6], rtol=0.01)


@pytest.mark.parametrize("function", [psd, epsd, response_spectrum, fourier_amplitude])
@pytest.mark.parametrize(
    ("values", "dt_s", "cause"),
    [
        ([1, np.nan, 2], 0.01, "missing"),
        (np.ma.masked_equal([1, 5, 2], 5), 0.01, "missing"),
        ([1], 0.01, "at least 2"),
        ([1, 2], 0, "time step"),
    ],
)
def test_bad_input_names_its_cause(function, values, dt_s, cause):
    with pytest.raises(InputError, match=cause):
        function(values, dt_s)


@pytest.mark.slow
def test_spectra_and_complete_records_need_no_torch():
    script = (
        "import sys, lightning_app as g; x = [0., 1, -1, 0.5]; g.psd(x, 1); g.epsd(x, 1); g.response_spectrum(x, 1);"
        "g.reconstruct(x, dt_s=1).psd; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@given(st.integers(2, 700), st.integers(0, 599), st.integers(0, 600))
def test_draws_that_share_most_samples_have_scipys_psd(segment, start, lost):
    rng = np.random.default_rng(segment)
    draws = np.tile(rng.normal(3, 1, 600), (2, 3, 1))
    draws[..., start : start + lost] = rng.normal(size=draws[..., start : start + lost].shape)
    expected = signal.welch(draws, 50, nperseg=min(segment, 600))
    for found, wanted in zip(psd(draws, 0.02, segment * 0.02), expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-9, atol=1e-15)


@pytest.mark.parametrize("seed", range(5))
def test_the_psd_of_waves_at_a_high_rate_holds_their_variance_and_their_peak(seed):
    frequency_hz = np.fft.rfftfreq(80_000, 0.01)[1:]
    amplitude = np.sqrt(frequency_hz**-5 * np.exp(-1.25 * (8 * frequency_hz) ** -4))
    sea = np.fft.irfft(np.r_[0, amplitude * np.exp(2j * np.pi * np.random.default_rng(seed).random(amplitude.size))])
    frequency_hz, density = psd(sea, 0.01)
    assert np.trapezoid(density, frequency_hz) == pytest.approx(sea.var(), rel=0.05)
    assert 1 / frequency_hz[density.argmax()] == pytest.approx(8, rel=0.1)


def test_the_psd_finds_a_slow_and_lightly_damped_mode():
    rng, pole = np.random.default_rng(0), np.exp(2 * np.pi * 0.3 * 0.01 * (-0.01 + 1j))
    sway = signal.lfilter([1], np.poly([pole, pole.conjugate()]), rng.normal(size=180_000))
    frequency_hz, density = psd(sway + 0.05 * sway.std() * rng.normal(size=sway.size), 0.01)
    assert frequency_hz[density.argmax()] == pytest.approx(0.3, abs=0.005)


def test_an_accelerogram_and_a_dead_channel_keep_the_usual_segment():
    noise = np.random.default_rng(0).normal(size=24_000)
    shaking = signal.sosfilt(signal.butter(2, [0.5, 8], "bandpass", fs=200, output="sos"), noise) * np.hanning(24_000)
    assert segment_for(shaking, 0.005) == segment_for(np.full(24_000, 0.1), 0.005) == pytest.approx(5.12)


def test_the_effective_amplitude_is_that_of_obspys_smoothing_however_the_sensor_is_turned():
    from obspy.signal.konnoohmachismoothing import konno_ohmachi_smoothing_window

    east, north = np.random.default_rng(0).standard_normal((2, 3000)) * np.hanning(3000)
    frequency_hz, amplitude = effective_amplitude(0.6 * east + 0.8 * north, 0.6 * north - 0.8 * east, 0.02)
    fine = np.sqrt((np.abs(np.fft.rfft([east, north], 2**18)) ** 2).mean(axis=0)) * 0.02
    windows = (konno_ohmachi_smoothing_window(np.fft.rfftfreq(2**18, 0.02), hz, 188.5, True) for hz in frequency_hz)
    assert frequency_hz[-1] == 20 and amplitude == pytest.approx([fine @ window for window in windows], rel=0.03)
