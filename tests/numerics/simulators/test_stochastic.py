from dataclasses import replace

import numpy as np
import pytest

from lightning_app.numerics.simulators import FiniteFault, PointSource
from lightning_app.numerics.simulators.stochastic import fourier_amplitude

FREQUENCY_HZ = np.array([0.1, 0.5, 1, 5, 10])
FAULT = FiniteFault(stress_bar=100, top_km=2, hypocentre_along=0.5, hypocentre_down=0.5, dt_s=0.005)


def point(magnitude, stress_bar, distance_km):
    return PointSource(magnitude=magnitude, stress_bar=stress_bar, repi_km=0, depth_km=distance_km, dt_s=0.005)


# Computed from the method's equations by another implementation: Fourier amplitudes in cm/s, median PGA in cm/s².
REFERENCE = [
    (point(6.5, 100, 20), [5.1374, 18.65, 21.879, 18.871, 13.016], 126),
    (point(5, 30, 10), [0.094524, 1.5184, 3.2274, 4.1284, 3.0243], 44.6),
    (point(6, 60, 150), [0.089349, 0.46088, 0.51107, 0.21913, 0.081919], 1.16),
    (FAULT, [4.498, 16.4, 19.22, 16.41, 11.22], 92.4),
]


def sources_of(simulator):
    rng = np.random.default_rng(0)
    drawn = simulator.parameters(rng)
    return simulator.sources(drawn, rng), drawn


def rms_amplitude(simulator, frequency_hz):
    return np.linalg.norm(fourier_amplitude(frequency_hz, *sources_of(simulator)), axis=0)


@pytest.mark.slow
@pytest.mark.parametrize(("simulator", "amplitude_cm_s", "pga_cm_s2"), REFERENCE)
def test_the_spectrum_and_the_peak_match_the_reference(simulator, amplitude_cm_s, pga_cm_s2):
    assert 100 * rms_amplitude(simulator, FREQUENCY_HZ) == pytest.approx(amplitude_cm_s, rel=1e-3)
    peaks = [np.abs(simulator.simulate(np.random.default_rng(seed)).values).max() for seed in range(100)]
    assert 100 * np.median(peaks) == pytest.approx(pga_cm_s2, rel=0.1)


def test_corner_frequencies_match_the_reference():
    corners_hz = [sources_of(simulator)[0].corner_hz[0] for simulator, _, _ in REFERENCE[:3]]
    assert corners_hz == pytest.approx([0.18282, 0.68821, 0.2742], rel=1e-3)
    cells, _ = sources_of(FAULT)
    assert cells.moment.size == 15 * 9
    dynamic_hz = 1 / cells.rise_s[0]
    scaling = (cells.corner_hz[0] / dynamic_hz) ** 2 * np.sqrt(135)
    assert [dynamic_hz, scaling, cells.distance_km[0]] == pytest.approx([0.2481, 6.363, 21.81], rel=1e-3)


@pytest.mark.parametrize("simulator", [FAULT, PointSource(window="saragoni-hart")])
def test_records_at_50_hz_have_the_model_spectrum_up_to_nyquist(simulator):
    simulator = replace(simulator, dt_s=0.02)
    records = [simulator.simulate(np.random.default_rng(seed)).values for seed in range(60)]
    frequency_hz = np.fft.rfftfreq(2048, 0.02)
    power = np.mean([np.abs(np.fft.rfft(values, 2048) * 0.02) ** 2 for values in records], axis=0)
    bands = np.searchsorted(frequency_hz, [0.5, 3, 10, 20])
    expected = np.add.reduceat(rms_amplitude(simulator, frequency_hz) ** 2, bands)
    assert np.add.reduceat(power, bands) == pytest.approx(expected, rel=0.1)


def test_a_fault_of_one_cell_radiates_as_a_point():
    fault = FiniteFault(magnitude=3, top_km=9.2, dip_deg=90)
    cells, _ = sources_of(fault)
    same = PointSource(magnitude=3, repi_km=0, depth_km=cells.distance_km.item())
    assert rms_amplitude(fault, FREQUENCY_HZ) == pytest.approx(rms_amplitude(same, FREQUENCY_HZ))
