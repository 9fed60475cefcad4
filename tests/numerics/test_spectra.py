import subprocess
import sys

import numpy as np
import pytest

from lightning_app import InputError, epsd, psd, response_spectrum
from lightning_app.numerics.spectra import fourier_amplitude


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


def test_spectra_and_complete_records_need_no_torch():
    script = (
        "import sys, lightning_app as g; x = [0., 1, -1, 0.5]; g.psd(x, 1); g.epsd(x, 1); g.response_spectrum(x, 1);"
        "g.reconstruct(x, dt_s=1).psd; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
