import numpy as np
import pytest
from scipy import signal

from lightning_app.numerics.simulators import Sabetta2021
from lightning_app.numerics.simulators.sabetta import distances_km, median_shaking

# Computed from the model's equations by another implementation, in cm and s:
# scenario; Ia, DV, Tp, Ts, Tc, T, Fc at the three, Fb/Fc, Pa(Ts), centroid at Ts; arrival times; median PGA.
REFERENCE = [
    (
        (6.5, 18.6, 11, 800, "normal"),
        [23.009, 4.6949, 1.7881, 5.3643, 10.059, 22.232, 7.5219, 5.881, 5.1085, 0.895, 2663.5, 5.5976],
        [2.8877, 6.112, 13.917],
        142,
    ),
    (
        (5, 11, 10, 400, "strike-slip"),
        [3.1396, 2.9478, 1.1992, 3.5976, 6.5454, 14.257, 8.3996, 6.5673, 5.7433, 0.85931, 558.2, 6.3386],
        [1.9877, 4.0897, 9.5162],
        62.6,
    ),
    (
        (6, 34, 30, 300, "reverse"),
        [3.5434, 7.0863, 2.8687, 8.606, 15.692, 34.218, 4.9728, 3.888, 3.3985, 0.95808, 267.41, 3.7712],
        [4.7097, 9.7094, 21.318],
        45,
    ),
    (
        (7.2, 40, 20, 600, "strike-slip"),
        [61.387, 7.428, 3.2014, 9.6042, 17.032, 36.626, 5.0578, 3.9545, 3.4782, 0.97277, 4339, 3.8009],
        [5.3566, 10.742, 22.908],
        188,
    ),
    (
        (5.5, 82, 80, 1000, "normal"),
        [0.022096, 9.2848, 5.4812, 16.443, 25.728, 51.552, 7.9139, 6.1875, 5.5972, 0.80269, 1.167, 5.9144],
        [10.034, 17.629, 31.151],
        3.23,
    ),
]
NAMES = ("magnitude", "repi_km", "rjb_km", "vs30_m_s", "mechanism")


def many(simulator, count):
    return [simulator.simulate(np.random.default_rng(seed)) for seed in range(count)]


@pytest.mark.parametrize(("scenario", "values", "arrivals_s", "pga_cm_s2"), REFERENCE)
def test_the_spectrum_matches_the_reference(scenario, values, arrivals_s, pga_cm_s2):
    shaking = median_shaking(*scenario)
    phases_s = np.array(shaking.phases_s)
    frequency_hz = np.arange(1, int(50 * shaking.total_s) + 1) / shaking.total_s
    shape = shaking.shape(frequency_hz, phases_s[1:2])[:, 0]
    ours = [100 * shaking.arias_m_s, shaking.duration_s, *phases_s, shaking.total_s, *shaking.central_hz(phases_s)]
    ours += [shaking.bandwidth, 1e4 * shaking.power(phases_s)[1], frequency_hz @ shape / shape.sum()]
    assert ours == pytest.approx(values, rel=1e-3)
    assert shape.sum() / shaking.total_s == pytest.approx(1, rel=1e-3)

    time_s = np.arange(0.005, shaking.total_s, 0.005)
    energy = np.cumsum(shaking.power(time_s))
    assert np.interp([0.05, 0.5, 0.95], energy / energy[-1], time_s) == pytest.approx(arrivals_s, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("scenario", "values", "arrivals_s", "pga_cm_s2"), REFERENCE)
def test_records_have_the_reference_peak_and_arias_intensity(scenario, values, arrivals_s, pga_cm_s2):
    simulator = Sabetta2021(**dict(zip(NAMES, scenario, strict=True)), scatter=False, dt_s=0.005)
    records = np.array([simulation.values for simulation in many(simulator, 300)])
    assert 100 * np.median(np.abs(records).max(axis=1)) == pytest.approx(pga_cm_s2, rel=0.05)
    arias_cm_s = 100 * np.pi / (2 * 9.81) * (records**2).sum(axis=1).mean() * 0.005
    assert arias_cm_s == pytest.approx(values[0], rel=0.03)


@pytest.mark.slow
def test_a_coarse_rate_drops_power_above_nyquist_and_does_not_fold_it():
    def mean_psd(dt_s):
        records = [one.values for one in many(Sabetta2021(magnitude=4.5, scatter=False, dt_s=dt_s), 100)]
        frequency_hz, density = signal.periodogram(records, 1 / dt_s)
        return [density[:, (low < frequency_hz) & (frequency_hz < low + 4)].mean() for low in (2, 12, 20)]

    assert mean_psd(0.02) == pytest.approx(mean_psd(0.005), rel=0.1)


@pytest.mark.slow
def test_the_attached_spectrum_gives_the_mean_square_in_time():
    simulations = many(Sabetta2021(scatter=False), 200)
    spectrum = simulations[0].spectrum
    power = np.mean([one.values**2 for one in simulations], axis=0)
    expected = np.trapezoid(spectrum.density, spectrum.frequency_hz, axis=0)
    expected = np.interp(np.arange(power.size) * 0.02, spectrum.time_s, expected)
    blocks = np.arange(100, power.size, 100)
    assert np.add.reduceat(power, blocks)[:-1] == pytest.approx(np.add.reduceat(expected, blocks)[:-1], rel=0.1)


@pytest.mark.slow
def test_each_quantity_scatters_by_its_sigma():
    drawn = [one.parameters for one in many(Sabetta2021(), 300)]
    sigmas = {"arias_m_s": 0.574, "duration_s": 0.211, "frequency_hz": 0.1, "bandwidth": 0.05}
    assert {name: np.log10([one[name] for one in drawn]).std() for name in sigmas} == pytest.approx(sigmas, rel=0.12)


def test_either_distance_follows_from_the_other():
    assert distances_km(6.5, None, 20) == pytest.approx((27.1, 20))
    assert distances_km(6.5, 27.1, None) == pytest.approx((27.1, 20))
    assert distances_km(6.25, None, 15)[0] == pytest.approx(15 + (4 + 4.2 + 6.5 + 7.1) / 4)
    assert distances_km(7, 3, None) == (3, 0)
