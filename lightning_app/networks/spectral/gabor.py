"""The power of signals on the grid of frames and knots, in a narrow and a wide bank of Gabor filters."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from lightning_app.numerics.compiling import compiled
from lightning_app.numerics.gaussian.grid import HOP, KNOTS, SPACING, frame_count
from lightning_app.numerics.gaussian.kernels import Indices
from lightning_app.records import Floats

Singles = NDArray[np.float32]
_WIDTHS = np.stack([0.6 * SPACING, (2.5 * SPACING).clip(0.005, 0.025)])  # in cycles per sample
_MARGIN = 24  # frames between the record's end and its start, round the circle of the transform


def circle(samples: int) -> int:
    """The length of the Fourier transform for a record of this length."""
    return HOP * fft.next_fast_len(frame_count(samples) + _MARGIN)


def band_power(signals: Floats, samples: int) -> Singles:
    """(bank, frame, knot): the mean power of (signal, time), which is 1 for unit white noise."""
    length = circle(samples)
    bands = np.empty((len(signals), len(_WIDTHS), KNOTS.size, length // HOP), np.complex64)
    spectra = fft.fft(signals.astype(np.float32), length)
    _fold(spectra.view(np.float32), *_banks(length), bands.view(np.float32))
    return _mean_power(fft.ifft(bands, overwrite_x=True).view(np.float32), frame_count(samples))


@lru_cache(maxsize=8)
def _banks(length: int) -> tuple[Indices, Singles]:
    """Each knot's nearest Fourier bin, and the weights (bank, knot, bin) round it, once for each part of a bin."""
    frames, centres = length // HOP, np.rint(KNOTS * length).astype(np.intp)
    bins = centres[:, None] + np.arange(-frames, frames)
    windows = np.exp(-(((bins / length - KNOTS[:, None]) / _WIDTHS[..., None]) ** 2).clip(None, 60) / 2)
    windows /= HOP * np.sqrt((windows**2).sum(-1, keepdims=True) / length)
    return centres, windows.astype(np.float32).repeat(2, axis=-1)


# The loops take complex numbers as pairs of real ones, which compile to vector instructions.


@compiled
def _fold(spectra: Singles, centres: Indices, windows: Singles, bands: Singles) -> None:
    """Fold each band onto the frames' own rate, which is the same as sampling its output once a frame."""
    half = bands.shape[-1]
    for signal, spectrum in enumerate(spectra):
        wrapped = np.concatenate((spectrum[-half:], spectrum))
        for bank in range(len(windows)):
            for knot, centre in enumerate(centres):
                below, above = wrapped[2 * centre :], wrapped[2 * centre + half :]
                rising, falling, band = windows[bank, knot], windows[bank, knot, half:], bands[signal, bank, knot]
                for i in range(half):
                    band[i] = below[i] * rising[i] + above[i] * falling[i]


@compiled
def _mean_power(outputs: Singles, frames: int) -> Singles:
    signals, banks, knots, _ = outputs.shape
    power, total = np.empty((banks, frames, knots), np.float32), np.empty(2 * frames, np.float32)
    for bank in range(banks):
        for knot in range(knots):
            total[:] = 0
            for signal in range(signals):
                output = outputs[signal, bank, knot]
                for i in range(total.size):
                    total[i] += output[i] * output[i]
            for frame in range(frames):
                power[bank, frame, knot] = (total[2 * frame] + total[2 * frame + 1]) / np.float32(signals)
    return power
