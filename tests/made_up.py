"""Results whose truth is known, made without a model."""

import numpy as np
from scipy import signal

from lightning_app import Record, Result
from lightning_app.networks.imputer import Imputer
from lightning_app.records import Fault, Flag


class Noise(Imputer):
    """Fills with white noise."""

    def impute(self, record, draws, seed, progress):
        progress(1.0)
        noise = (0.3 * record.rng(seed, k).normal(size=record.values.size) for k in draws)
        return np.array([np.where(record.lost, fill, record.values) for fill in noise])


def made_up(samples=600, dt_s=0.02, draws=12, gap=slice(250, 300), seed=0, **about):
    """(result, truth): a burst of filtered noise, with its gap filled by other bursts."""
    noise = np.random.default_rng(seed).normal(size=(draws + 1, samples))
    truth, *others = signal.sosfilt(signal.butter(2, [0.05, 0.4], "bandpass", output="sos"), noise) * np.hanning(
        samples
    )
    values, ensemble = truth.copy(), np.tile(truth, (draws, 1))
    values[gap], ensemble[:, gap] = np.nan, np.array(others)[:, gap]
    return Result(Record(values, dt_s, **{"units": "m/s2", "quantity": "acceleration", **about}), ensemble), truth


def small_earthquake(seed=0, peak=1.0):
    """30 s at 100 Hz of noise from 0.5 to 10 Hz, which swells at 12 s."""
    bandpass = signal.butter(4, [0.5, 10], "bandpass", fs=100, output="sos")
    values = signal.sosfiltfilt(bandpass, np.random.default_rng(seed).normal(size=3000))
    values *= np.exp(-(((np.arange(3000) * 0.01 - 12) / 4) ** 2)) + 0.01
    return peak * values / np.abs(values).max()


def fault(text="It is pinned to its rail."):
    """The flags of an unreliable record."""
    return (Flag(Fault.STORED_FAULT, {"text": text}),)
