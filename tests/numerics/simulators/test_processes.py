from dataclasses import dataclass

import numpy as np
import pytest

from lightning_app.numerics.simulators import CloughPenzien, Jonswap, Kaimal, KanaiTajimi, NonSeparable, SpectralProcess


def variance(simulator):
    spectrum = simulator.simulate(np.random.default_rng(0)).spectrum
    return spectrum.time_s, np.trapezoid(spectrum.density, spectrum.frequency_hz, axis=0)


def kaimal_above(frequency_hz):
    return 4 * (1 + 6 * frequency_hz * 340.2 / 12) ** (-2 / 3)


@pytest.mark.parametrize(
    ("simulator", "expected"),
    [
        (KanaiTajimi(envelope="none", dt_s=0.0002, duration_s=60), 1.1148),
        (Jonswap(dt_s=0.1), 1.002 * 3**2 / 16),
        (Kaimal(), kaimal_above(0.25 / 600) - kaimal_above(2)),
    ],
)
def test_stationary_spectra_have_their_known_variance(simulator, expected):
    assert variance(simulator)[1] == pytest.approx(expected, rel=4e-3)


def test_the_non_separable_benchmark_has_its_known_variance_in_time():
    time_s, ours = variance(NonSeparable())
    assert ours == pytest.approx(12.5 * np.pi**2.5 * np.sqrt(time_s) * np.exp(-0.15 * time_s), rel=2e-3)


@pytest.mark.parametrize(
    ("envelope", "time_s", "expected"), [("exponential", np.log(2) / 0.8, 1), ("jennings", 17, np.exp(-2))]
)
def test_envelopes_scale_the_variance(envelope, time_s, expected):
    steady = variance(KanaiTajimi(envelope="none"))[1][0]
    shaped = np.interp(time_s, *variance(KanaiTajimi(envelope=envelope, times=1000)))
    assert shaped / steady == pytest.approx(expected, rel=5e-3)


def test_clough_penzien_removes_the_long_periods_and_keeps_the_short():
    plain, filtered = (
        kind(envelope="none").simulate(np.random.default_rng(0)) for kind in (KanaiTajimi, CloughPenzien)
    )
    frequency_hz = plain.spectrum.frequency_hz
    gain = (filtered.spectrum.density / plain.spectrum.density)[:, 0]
    assert gain[0] == pytest.approx((frequency_hz[0] / 0.25) ** 4, rel=0.01)
    assert gain[-1] == pytest.approx(1, rel=0.01)


def test_simulated_seas_have_their_wave_height():
    records = [Jonswap().simulate(np.random.default_rng(seed)).values for seed in range(30)]
    assert 4 * np.std(records) == pytest.approx(3, rel=0.02)


def test_a_subclass_needs_only_its_density():
    @dataclass(frozen=True, kw_only=True)
    class White(SpectralProcess):
        def density(self, frequency_hz, time_s, drawn):
            return np.full_like(frequency_hz, 2.0)

    assert White(duration_s=400).simulate(np.random.default_rng(0)).values.var() == pytest.approx(2 * 25, rel=0.03)
