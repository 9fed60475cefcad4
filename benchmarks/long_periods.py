"""Slow and sharply tuned motion through long gaps: python benchmarks/long_periods.py QUAKES

QUAKES is a folder with RSN6_IMPVALL_I_I-ELC180.npz, the El Centro record of 1940.
"""

import argparse
from pathlib import Path

import numpy as np
import obspy
from scipy import signal

import lightning_app as gapspec
from lightning_app.numerics.bands import band
from lightning_app.numerics.ground_motion.response_spectra import response_spectrum


def ringing(values: np.ndarray, dt_s: float, frequency_hz: float) -> np.ndarray:
    """The absolute acceleration of an oscillator with 1% damping."""
    omega = 2 * np.pi * frequency_hz
    top, bottom, _ = signal.cont2discrete(([0.02 * omega, omega**2], [1, 0.02 * omega, omega**2]), dt_s, "foh")
    return signal.lfilter(top.ravel(), bottom, values)


def completed(truth: np.ndarray, lost: np.ndarray, dt_s: float, draws: int, method: str) -> np.ndarray:
    """(channel, draw, time), from (channel, time)."""
    records = [gapspec.Record(np.where(lost, np.nan, row), dt_s, component=str(k)) for k, row in enumerate(truth)]
    return np.stack([result.ensemble for result in gapspec.reconstruct(records, draws=draws, method=method)])


def mode(method: str) -> None:
    rng, time_s = np.random.default_rng(0), np.arange(180_000) * 0.01
    truth = ringing(rng.standard_normal(time_s.size), 0.01, 0.3)
    truth += 0.05 * truth.std() * rng.standard_normal(time_s.size)
    (draws,) = completed(truth[None], np.abs(time_s % 100 - 50) < 10, 0.01, 20, method)
    _, density = signal.welch(np.r_[truth[None], draws], 100, nperseg=2**15)
    peak_db = 10 * np.log10(density[1:, density[0].argmax()] / density[0].max())
    print(f"A mode at 0.3 Hz: the draws' peak is {peak_db.min():+.1f} to {peak_db.max():+.1f} dB from the truth")


def pier(method: str) -> None:
    folder = Path(obspy.__file__).parent / "signal/tests/data"
    truth = np.stack([obspy.read(folder / name)[0].data[:240_000] for name in ("ref_STS2", "ref_unknown")]).astype(
        float
    )
    time_s = np.arange(240_000) / 200
    both = np.concatenate([truth[:, None], completed(truth, np.abs(time_s % 100 - 50) < 5, 0.005, 6, method)], axis=1)
    frequency_hz, coherence = signal.coherence(*both, 200, nperseg=2**14)
    off = np.abs(np.median(coherence[1:], axis=0) - coherence[0])[(frequency_hz >= 0.1) & (frequency_hz <= 10)]
    slow = signal.welch(both, 200, nperseg=2**14)[1][..., np.abs(frequency_hz - 0.05).argmin()]
    slow_db = np.median(10 * np.log10(slow[:, 1:] / slow[:, :1]), axis=1).round(1)
    print(f"Two sensors on one pier: coherence within {off.max():.3f}; the PSDs at 0.05 Hz off by {slow_db} dB")


def structure(quakes: Path, method: str) -> None:
    with np.load(quakes / "RSN6_IMPVALL_I_I-ELC180.npz") as stored:
        dt_s = float(stored["dt"])
        truth = ringing(stored["x"].astype(float), dt_s, 1.0)
    held = []
    for start_s in range(2, 22, 2):
        lost = np.abs(np.arange(truth.size) * dt_s - start_s - 1) < 1
        low, _, high = band(response_spectrum(completed(truth[None], lost, dt_s, 100, method)[0], dt_s))
        spectrum = response_spectrum(truth, dt_s)
        held.append(int(((low <= spectrum * 1.001) & (spectrum <= high * 1.001)).sum()))
    print(f"A 1 s oscillator with 2 s lost, from 2, 4, ... 20 s: the band holds the truth at {held} of 51 periods")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quakes", type=Path)
    parser.add_argument("--method", default="default")
    options = parser.parse_args()
    structure(options.quakes, options.method)
    mode(options.method)
    pier(options.method)
