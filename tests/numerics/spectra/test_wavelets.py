import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st

from lightning_app import InputError, epsd
from lightning_app.numerics.spectra.mother_wavelets import OMEGA_0

NAMES = ["cmor", "cmor0.5-1", "cmor30-1", "cgau1", "cgau8", "shan", "shan2-1", "fbsp", "fbsp2-1-1.5"]


@pytest.mark.parametrize("rate_hz", [50, 200])
def test_a_sine_has_the_same_ridge_and_level_at_any_rate(rate_hz):
    spectrum = epsd(np.sin(2 * np.pi * 2 * np.arange(20 * rate_hz) / rate_hz), 1 / rate_hz)
    middle = spectrum.density[:, np.searchsorted(spectrum.time_s, 10)]
    assert spectrum.frequency_hz[middle.argmax()] == pytest.approx(2, rel=0.05)
    assert np.trapezoid(middle, spectrum.frequency_hz) == pytest.approx(0.5, rel=0.005)


@pytest.mark.parametrize("wavelets", [[None], NAMES], ids=["default", "named"])
@given(st.integers(2, 3000), st.sampled_from(["noise", "walk", "first", "nyquist"]), st.integers(-30, 30))
def test_any_record_keeps_its_energy(wavelets, samples, kind, exponent):
    noise, index = np.random.default_rng(samples).normal(size=samples), np.arange(samples)
    values = 10.0**exponent * {"noise": noise, "walk": noise.cumsum(), "first": index == 0, "nyquist": index % 2}[kind]
    spectrum = epsd(values, 0.01, wavelet=wavelets[samples % len(wavelets)])
    energy = np.trapezoid(np.trapezoid(spectrum.density, spectrum.time_s), spectrum.frequency_hz)
    assert energy / (values.var() * samples * 0.01) == pytest.approx(1, rel=1e-4)


def test_white_noise_is_flat_up_to_the_nyquist_frequency_and_to_both_ends():
    density = epsd(np.random.default_rng(0).normal(size=(400, 1000)), 0.02).density.mean(axis=0) / (2 * 0.02)
    np.testing.assert_allclose(density[8:].mean(axis=1), 1, rtol=0.12)
    np.testing.assert_allclose(density[-24:].mean(axis=0), 1, rtol=0.12)


def test_a_chirp_agrees_with_pywavelets():
    time_s = np.arange(4000) * 0.005
    chirp = np.sin(2 * np.pi * (2 * time_s + 0.15 * time_s**2)) * np.sin(np.pi * time_s / 20) ** 2
    spectrum = epsd(chirp, 0.005)
    rows = (spectrum.frequency_hz > 2) & (spectrum.frequency_hz < 10)
    bandwidth = 2 * (OMEGA_0 / (2 * np.pi)) ** 2
    scales = 1 / (spectrum.frequency_hz[rows] * 0.005)
    coefficients, _ = pywt.cwt(chirp, scales, f"cmor{bandwidth:.6f}-1.0", method="fft", precision=16)
    density = 2 * 0.005 * np.sqrt(2 * np.pi * bandwidth) * np.abs(coefficients) ** 2
    expected = [np.interp(spectrum.time_s, time_s, row) for row in density]
    np.testing.assert_allclose(spectrum.density[rows], expected, atol=0.04 * density.max())


@pytest.mark.parametrize("name", NAMES)
def test_white_noise_has_its_level_under_any_wavelet(name):
    spectrum = epsd(np.eye(400), 0.02, time_steps=4, wavelet=name)  # white noise is a sum of these impulses
    level = spectrum.density[:, spectrum.frequency_hz > 2].sum(axis=0).mean(axis=1) / (2 * 0.02)
    np.testing.assert_allclose(level, 1, rtol=0.15 if name == "shan2-1" else 0.1)  # its band is five octaves wide


@pytest.mark.parametrize("name", NAMES)
def test_a_sine_keeps_its_mean_period_under_any_wavelet(name):
    spectrum = epsd(np.cos(2 * np.pi * 2 * 0.01 * (np.arange(4000) + 0.5)), 0.01, time_steps=2, wavelet=name)
    density, frequency_hz = spectrum.density[:, 1], spectrum.frequency_hz
    period_s = np.trapezoid(density / frequency_hz, frequency_hz) / np.trapezoid(density, frequency_hz)
    assert period_s == pytest.approx(0.5, rel=0.03)


@pytest.mark.parametrize("bandwidth", [1, 4, 16])
def test_a_morlet_wavelet_trades_time_against_frequency_as_its_formula_says(bandwidth):
    """The power of cmorB-1 has standard deviations of √B/2 periods in time, and 1/(2π√B) of its frequency."""

    def spread(axis, weights):
        return np.sqrt(np.cov(axis, aweights=weights * np.abs(np.gradient(axis)), ddof=0))

    name, index = f"cmor{bandwidth}-1", np.arange(2000)
    sine = epsd(np.cos(2 * np.pi * 5 * 0.01 * (index + 0.5)), 0.01, wavelet=name)  # its mirror image has no kink
    expected = 1 / (2 * np.pi * np.sqrt(bandwidth))
    assert spread(5 / sine.frequency_hz, sine.density[:, 128] * sine.frequency_hz**2) == pytest.approx(expected, 0.07)
    impulse = epsd(index == 1000, 0.01, time_steps=2000, wavelet=name)
    row = np.searchsorted(impulse.frequency_hz, 5)
    assert spread(impulse.time_s, impulse.density[row]) * impulse.frequency_hz[row] == pytest.approx(
        np.sqrt(bandwidth) / 2, rel=0.05
    )


@pytest.mark.parametrize("name", ["cmor1-1", "cmor6-1", "cgau8", "shan0.5-1", "fbsp2-1-1.5"])
def test_a_named_wavelet_agrees_with_pywavelets_own_transform(name):
    time_s = np.arange(4000) * 0.005
    chirp = np.sin(2 * np.pi * (2 * time_s + 0.15 * time_s**2)) * np.sin(np.pi * time_s / 20) ** 2
    spectrum = epsd(chirp, 0.005, wavelet=name)
    values, time = pywt.ContinuousWavelet(name).wavefun(length=2**12)
    step, power = time[1] - time[0], np.abs(np.fft.fft(values, 2**16)[1:]) ** 2
    centre = power.sum() / (power / np.abs(np.fft.fftfreq(2**16, step)[1:])).sum()  # the harmonic mean
    rows = (spectrum.frequency_hz > 2) & (spectrum.frequency_hz < 10)
    coefficients, _ = pywt.cwt(chirp, centre / (spectrum.frequency_hz[rows] * 0.005), name, method="fft", precision=16)
    density = 2 * 0.005 * np.abs(coefficients) ** 2 / (step * np.sum(np.abs(values) ** 2))
    expected = [np.interp(spectrum.time_s, time_s, row) for row in density]
    # Bands with sharp edges overlap unevenly, which a tight frame makes up for and the plain transform does not.
    np.testing.assert_allclose(
        spectrum.density[rows], expected, atol=(0.06 if "shan" in name else 0.04) * density.max()
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("db4", "no wavelet"),
        ("cmor1", "no wavelet"),
        ("mexh", "is real"),
        ("cmor0-1", "positive"),
        ("cmor99-1", "narrow"),
        ("cmor.5-1", "no wavelet"),
        ("cmor-1-1", "no wavelet"),
        ("cmor1-0.1", "zero frequency"),
        ("shan5-1", "zero frequency"),
        ("shan500-500", "too large"),
        ("cmor1-" + "9" * 50, "too large"),
    ],
)
def test_a_wavelet_that_cannot_serve_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        epsd(np.arange(100.0), 0.01, wavelet=name)


def test_a_late_burst_does_not_wrap_round_to_the_start():
    values = np.zeros(2000)
    values[-100:] = np.sin(2 * np.pi * np.arange(100) / 20)
    spectrum = epsd(values, 0.01)
    power = np.trapezoid(spectrum.density, spectrum.frequency_hz, axis=0)
    assert power[:20].max() < 1e-3 * power[-5]
