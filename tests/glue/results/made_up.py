"""Results whose truth is known, made without a model."""

import numpy as np
from scipy import signal

from lightning_app import Record, Result


def made_up(samples=600, dt_s=0.02, draws=12, gap=slice(250, 300), seed=0, **about):
    """(result, truth): a burst of filtered noise, with its gap filled by other bursts."""
    noise = np.random.default_rng(seed).normal(size=(draws + 1, samples))
    truth, *others = signal.sosfilt(signal.butter(2, [0.05, 0.4], "bandpass", output="sos"), noise) * np.hanning(
        samples
    )
    values, ensemble = truth.copy(), np.tile(truth, (draws, 1))
    values[gap], ensemble[:, gap] = np.nan, np.array(others)[:, gap]
    return Result(Record(values, dt_s, **{"units": "m/s2", "quantity": "acceleration", **about}), ensemble), truth
