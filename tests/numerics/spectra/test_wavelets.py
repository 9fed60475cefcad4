import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st

from lightning_app import epsd
from lightning_app.numerics.spectra.wavelets import OMEGA_0


@pytest.mark.parametrize("rate_hz", [50, 200])
def test_a_sine_has_the_same_ridge_and_level_at_any_rate(rate_hz):
    spectrum = epsd(np.sin(2 * np.pi * 2 * np.arange(20 * rate_hz) / rate_hz), 1 / rate_hz)
    middle = spectrum.density[:, np.searchsorted(spectrum.time_s, 10)]
    assert spectrum.frequency_hz[middle.argmax()] == pytest.approx(2, rel=0.05)
    assert np.trapezoid(middle, spectrum.frequency_hz) == pytest.approx(0.5, rel=0.005)


@given(st.integers(2, 3000), st.sampled_from(["noise", "walk", "first", "nyquist"]), st.integers(-30, 30))
def test_any_record_keeps_its_energy(samples, kind, exponent):
    noise, index = np.random.default_rng(samples).normal(size=samples), np.arange(samples)
    values = 10.0**exponent * {"noise": noise, "walk": noise.cumsum(), "first": index == 0, "nyquist": index % 2}[kind]
    spectrum = epsd(values, 0.01)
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


def test_a_late_burst_does_not_wrap_round_to_the_start():
    values = np.zeros(2000)
    values[-100:] = np.sin(2 * np.pi * np.arange(100) / 20)
    spectrum = epsd(values, 0.01)
    power = np.trapezoid(spectrum.density, spectrum.frequency_hz, axis=0)
    assert power[:20].max() < 1e-3 * power[-5]
