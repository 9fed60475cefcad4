import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_app.numerics.simulators import represent
from lightning_app.numerics.spectra.evolutionary import EvolutionarySpectrum
from lightning_app.records import InputError


def rngs(count, first=0):
    return [np.random.default_rng(seed) for seed in range(first, first + count)]


def test_it_equals_the_sum_of_cosines():
    def density(f, t):
        return np.exp(-(((f - 3 - t) / 1.5) ** 2)) * (1 + t)

    frequency_hz, time_s = np.linspace(0, 25, 800), np.linspace(0, 5.1, 400)
    spectrum = EvolutionarySpectrum(frequency_hz, time_s, density(frequency_hz[:, None], time_s))
    step_hz = 1 / (512 * 0.02)
    f, t = np.arange(1, 256)[:, None] * step_hz, np.arange(256) * 0.02
    phases = 2 * np.pi * rngs(1)[0].random(256)[1:, None]
    direct = (np.sqrt(2 * density(f, t) * step_hz) * np.cos(2 * np.pi * f * t + phases)).sum(axis=0)
    assert represent(spectrum, 256, 0.02, rngs(1))[0] == pytest.approx(direct, abs=2e-3 * direct.std())


@pytest.mark.slow
@given(st.integers(2, 90), st.integers(2, 90), st.integers(0, 1000))
def test_a_rough_spectrum_on_any_grid_keeps_its_energy(frequencies, times, seed):
    rng = np.random.default_rng(seed)
    frequency_hz = np.r_[1, np.sort(rng.uniform(1, 24, frequencies - 2)), 24]
    time_s = np.r_[0, np.sort(rng.uniform(0, 40, times - 2)), 40]
    density = rng.exponential(size=(frequencies, times))
    records = represent(EvolutionarySpectrum(frequency_hz, time_s, density), 2001, 0.02, rngs(12))
    expected = np.trapezoid(np.trapezoid(density, time_s), frequency_hz)
    assert (records**2).sum(axis=1).mean() * 0.02 == pytest.approx(expected, rel=0.04)


def test_power_above_nyquist_is_left_out_and_one_time_means_stationary():
    spectrum = EvolutionarySpectrum(np.array([0.0, 100]), np.zeros(1), np.ones((2, 1)))
    assert represent(spectrum, 20_000, 0.02, rngs(2)).var() == pytest.approx(25, rel=0.03)


def test_a_record_depends_only_on_its_own_generator():
    spectrum = EvolutionarySpectrum(np.array([1.0, 5]), np.array([0.0, 2]), np.array([[1.0, 0], [0, 1]]))
    assert represent(spectrum, 100, 0.02, rngs(3))[2] == pytest.approx(represent(spectrum, 100, 0.02, rngs(1, 2))[0])


def test_silence_gives_zeros_and_a_negative_density_is_refused():
    axes = np.array([1.0, 5]), np.array([0.0, 2])
    assert not represent(EvolutionarySpectrum(*axes, np.zeros((2, 2))), 50, 0.02, rngs(1)).any()
    with pytest.raises(InputError, match="not negative"):
        represent(EvolutionarySpectrum(*axes, -np.ones((2, 2))), 50, 0.02, rngs(1))
