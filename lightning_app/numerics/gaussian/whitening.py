"""From an evolutionary spectrum to the banded matrix A for which A·x is unit white noise."""

import numpy as np
from scipy import fft

from lightning_app.numerics.compiling import compiled
from lightning_app.numerics.gaussian import kernels
from lightning_app.numerics.gaussian.grid import HOP, KNOTS, RANGE, bounded, spline_to
from lightning_app.numerics.gaussian.kernels import Indices
from lightning_app.records import Floats, Mask

ORDER, MAX_ORDER = 128, 320  # samples that a filter remembers
IDENTITY = np.ones(1)

_FINE = (np.arange(512) + 0.5) / 1024
_TO_FINE = spline_to(_FINE).astype(np.float32)
_PHASE = 2 * np.pi * np.outer(np.arange(MAX_ORDER + 1), KNOTS)
_COSINE, _SINE = np.cos(_PHASE), np.sin(_PHASE)
_BLOCK = 256  # frames whose fine spectra fit in the cache


class Whitener:
    """A time-varying autoregression: each frame's prediction-error filter, blended from frame to frame.

    Args:
        log_spectrum: (frame, knot).
        samples: The record's length.
        order: How many samples the filters remember.
        needed: (time,) the rows of A to build; the others are zero. All, if None.
    """

    def __init__(self, log_spectrum: Floats, samples: int, order: int = ORDER, needed: Mask | None = None) -> None:
        self.order = order
        needed = np.ones(samples, bool) if needed is None else needed
        used = _frames_used(needed, len(log_spectrum))
        log_spectrum = bounded(log_spectrum[used])
        blocks = range(0, len(log_spectrum), _BLOCK)
        covariance = np.concatenate([_autocovariance(log_spectrum[start : start + _BLOCK], order) for start in blocks])
        self._log_power = np.log(covariance[:, 0])
        early, self._rows, self._weights = _blend(needed, used, self._log_power, order)
        self._taps = kernels.levinson(covariance / covariance[:, :1], early)

    def __call__(self, values: Floats) -> Floats:
        """A·values, for values of shape (..., time)."""
        rows = values.reshape(-1, values.shape[-1])
        padded = np.concatenate([np.zeros((len(rows), self.order)), rows], axis=1)
        return kernels.filtered(self._taps, self._rows, self._weights, padded).reshape(values.shape)

    def noise_weights(self, weights: Floats) -> Floats:
        """A⁻ᵀ·weights: what sums of the record with these weights (sum, time) are in terms of its white noise."""
        padded = np.pad(weights.T.copy(), ((self.order, 0), (0, 0)))
        kernels.unfiltered(self._taps, self._rows, self._weights, padded)
        return padded[self.order :].T

    def columns(self, places: Indices, through: Floats = IDENTITY) -> Floats:
        """The columns of A·H at these samples, each from its first row that can differ from zero.

        H is the convolution with `through`, whose middle element is lag zero.
        """
        taps = self._taps if through is IDENTITY else kernels.convolved(self._taps, through[::-1].copy())
        columns = np.zeros((places.size, taps.shape[1]))
        return kernels.columns_at(taps, self._rows, self._weights, places - through.size // 2, columns)

    def log_spectrum(self) -> Floats:
        """The ln S that the filters achieve, which is smoother than the one asked for at the lowest frequencies."""
        taps, lags = self._taps[-self._log_power.size :], slice(self.order + 1)
        return self._log_power[:, None] - np.log((taps @ _COSINE[lags]) ** 2 + (taps @ _SINE[lags]) ** 2)


@compiled
def _frames_used(needed: Mask, frames: int) -> Mask:
    used = np.zeros(frames, np.bool_)
    for time in np.flatnonzero(needed):
        used[time // HOP] = used[time // HOP + 1] = True
    return used


@compiled
def _blend(needed: Mask, used: Mask, log_power: Floats, order: int) -> tuple[Indices, Indices, Floats]:
    """Each row of A is a weighted sum of two neighbouring rows of taps.

    A sample near the start has few before it, and gets a row of taps of that lower order from its nearest frame.

    Returns:
        That frame for each early sample, or -1; each sample's first row of taps; and the two weights (time, 2).
    """
    times, number = np.flatnonzero(needed), np.cumsum(used) - 1
    count = np.searchsorted(times, order)
    early = np.full(times[count - 1] + 1 if count else 0, -1)
    rows, weights = np.zeros(needed.size, np.intp), np.zeros((needed.size, 2))
    for time in times:
        frame, later = number[time // HOP], time % HOP / HOP
        gain = np.exp(-((1 - later) * log_power[frame] + later * log_power[frame + 1]) / 2)
        if time < order:
            early[time], rows[time], weights[time, 0] = frame + (later >= 0.5), time, gain
        else:
            rows[time], weights[time, 0], weights[time, 1] = early.size + frame, (1 - later) * gain, later * gain
    return early, rows, weights


def _autocovariance(log_spectrum: Floats, order: int) -> Floats:
    peak = log_spectrum.max(1, keepdims=True)
    # Float32 rounds each density by a harmless factor. Their sum must be float64, to keep the weakest.
    fine = (log_spectrum - peak).astype(np.float32) @ _TO_FINE
    np.exp(np.maximum(fine, -RANGE, out=fine), out=fine)
    return fft.dct(fine.astype(float), overwrite_x=True)[:, : order + 1] * (np.exp(peak) / (2 * _FINE.size))
