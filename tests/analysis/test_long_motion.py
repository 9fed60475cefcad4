"""A long record's measures, found from its gaps alone, are those of its whole draws."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from lightning_app import Record, Result, rotd
from lightning_app.analysis.processing import steps

SAMPLES = 100_003
GAPS = {
    "few": [slice(0, 150), slice(30_000, 30_400), slice(31_500, 31_510), slice(70_000, 70_200), slice(-90, None)],
    "throughout": [slice(20_000 + 500 * gap, 20_150 + 500 * gap) for gap in range(140)],
}
# All draws lose one trend, and not each its own. Long periods feel that in the gaps at the two ends.
TOLERANCES = {"psa": 0.01, "fourier": 0.03}


def damaged(gaps, seed=0, **about):
    """Red noise on an offset. The fills are louder than the rest, so that they decide the peaks."""
    noise = np.random.default_rng(seed).normal(size=(4, SAMPLES))
    draws = signal.sosfilt(signal.butter(2, [0.002, 0.2], "bandpass", output="sos"), noise)
    lost = np.zeros(SAMPLES, bool)
    for gap in gaps:
        lost[gap] = True
    draws = 1 + np.where(lost, 3 * draws[1:], draws[0])
    return Result(Record(np.where(lost, np.nan, draws[0]), 0.01, **about), draws, highpass_hz=0.2)


def both_ways(monkeypatch, measured, *results):
    whole = measured(*results)
    monkeypatch.setattr(steps, "LONG_SAMPLES", 0)
    assert all(result.steps.is_long for result in results)
    return whole, measured(*map(replace, results))


@pytest.mark.slow
@pytest.mark.parametrize(("gaps", "quantity"), [("few", "velocity"), ("throughout", "acceleration")])
def test_measures_and_spectra(monkeypatch, gaps, quantity):
    result = damaged(GAPS[gaps], quantity=quantity, units={"velocity": "m/s", "acceleration": "m/s2"}[quantity])
    whole, local = both_ways(monkeypatch, lambda result: result.estimates, result)
    for name, expected in whole.items():
        kept = expected.usable if name == "fourier" else ...
        found, wanted = (np.array([*each.draws, each.zero_fill])[:, kept] for each in (local[name], expected))
        np.testing.assert_allclose(found, wanted, rtol=TOLERANCES.get(name, 0.002), err_msg=name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gaps", "wavelet"), [("few", None), ("throughout", None), ("few", "cmor30-1"), ("few", "cgau1"), ("few", "shan")]
)
def test_the_fourier_amplitude_and_evolutionary_psd_of_any_process(monkeypatch, gaps, wavelet):
    result = replace(damaged(GAPS[gaps], units="Pa"), wavelet=wavelet)
    whole, local = both_ways(monkeypatch, lambda one: (one.fourier, one.epsd), result)
    slow = whole[0].axes["frequency_hz"] < 0.3
    np.testing.assert_allclose(local[0].draws[:, slow], whole[0].draws[:, slow], rtol=1e-4)
    np.testing.assert_allclose(local[0].draws, whole[0].draws, rtol=0.05)
    for grid in ("mean", "low", "high", "zero_fill"):
        found, wanted = getattr(local[1], grid), getattr(whole[1], grid)
        near_gaps = whole[1].high > 1.2 * whole[1].low
        error = np.abs(found - wanted) / whole[1].high
        assert np.quantile(error[near_gaps], 0.9) < 0.05, grid
        assert error.mean() < 0.01, grid


def test_rotd_with_one_complete_channel(monkeypatch):
    about = {"units": "m/s2", "quantity": "acceleration"}
    pair = damaged(GAPS["few"], component="HNE", **about), damaged([], 1, component="HNN", **about)
    whole, local = both_ways(monkeypatch, rotd, *pair)
    for name, expected in whole.items():
        np.testing.assert_allclose(local[name].draws, expected.draws, rtol=TOLERANCES["psa"], err_msg=name)
