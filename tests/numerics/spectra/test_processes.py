import numpy as np
import pytest
from scipy import signal

from lightning_app import psd
from lightning_app.numerics.spectra.stationary import Spectrum
from lightning_app.numerics.spectra.steady import modal_frequencies, turbulence_intensity
from lightning_app.numerics.spectra.waves import wave_measures


def pierson_moskowitz(frequency_hz, hs_m=1.5, tp_s=8):
    cycles = np.maximum(frequency_hz * tp_s, 0.01)
    return 5 / 16 * hs_m**2 * tp_s * cycles**-5 * np.exp(-1.25 * cycles**-4)


def test_the_pierson_moskowitz_spectrum_has_its_closed_forms():
    frequency_hz = np.arange(0, 20, 0.007)
    found = wave_measures(Spectrum(frequency_hz, pierson_moskowitz(frequency_hz)), (0.001, 20))
    assert [found["hm0"], found["tp"]] == pytest.approx([1.5, 8], rel=0.005)
    assert [found["tz"], found["m0"] / found["m1"]] == pytest.approx([8 * (1.25 * np.pi) ** -0.25, 8 * 0.7718], 0.001)


def test_each_regular_wave_has_its_height_and_period():
    periods_s = np.array([[6.3], [9.1]])
    found = wave_measures(psd(np.sin(2 * np.pi * np.arange(8000) * 0.25 / periods_s), 0.25, 256), (0.03, 0.5))
    assert found["hm0"] == pytest.approx([4 * np.sqrt(0.5)] * 2, rel=0.001)
    np.testing.assert_allclose([found["tp"], found["tz"]], [periods_s[:, 0]] * 2, rtol=0.005)


def test_turbulence_intensity_is_the_spread_over_the_mean():
    speed = np.tile(10 + 2 * np.sin(np.arange(1000) * np.pi / 50), (3, 1))
    speed[1, 300:400], speed[2] = 4, 0
    found = turbulence_intensity(speed)
    assert found[:2] == pytest.approx([np.sqrt(2) / 10, speed[1].std() / speed[1].mean()])
    assert np.isnan(turbulence_intensity(speed[2]))


def test_a_shear_building_has_the_frequencies_of_its_eigenvalues():
    stiffness = 400 * np.array([[2, -1, 0], [-1, 2, -1], [0, -1, 1]])
    natural_rad_s = np.sqrt(np.linalg.eigvalsh(stiffness))
    forces = np.random.default_rng(0).normal(size=(4, 2, 60_000))
    poles = np.exp(natural_rad_s * 0.02 * (-0.015 + 1j))
    roof = sum(
        signal.lfilter([1, -2, 1], np.poly([p, p.conj()]), force) for p, force in zip(poles, forces, strict=False)
    )
    found = modal_frequencies(roof + forces[3], 0.02)
    np.testing.assert_allclose(found, [natural_rad_s / (2 * np.pi)] * 2, rtol=0.005)


def test_noise_and_a_dead_channel_have_no_modes():
    assert modal_frequencies(np.random.default_rng(0).normal(size=60_000), 0.02).shape == (0,)
    assert modal_frequencies(np.zeros((2, 600)), 0.02).shape == (2, 0)


@pytest.mark.parametrize("samples", [300, 600, 1200, 3000])
def test_short_white_noise_seldom_has_a_mode(samples):
    records = np.random.default_rng(0).normal(size=(40, samples))
    assert np.mean([modal_frequencies(values, 0.01).size for values in records]) <= 0.1
