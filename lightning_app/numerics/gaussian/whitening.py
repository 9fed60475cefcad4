"""From an evolutionary spectrum to the banded matrix A for which A·x is unit white noise."""

import numpy as np

from lightning_app.numerics.gaussian import kernels
from lightning_app.numerics.gaussian.grid import HOP, KNOTS, RANGE, bounded, spline_to
from lightning_app.numerics.record import Floats

ORDER, MAX_ORDER = 128, 320  # samples that a filter remembers

_FINE = (np.arange(512) + 0.5) / 1024
_TO_FINE = spline_to(_FINE).astype(np.float32)
_TO_LAGS = np.cos(2 * np.pi * np.outer(_FINE, np.arange(MAX_ORDER + 1))) / _FINE.size
_PHASE = 2 * np.pi * np.outer(np.arange(MAX_ORDER + 1), KNOTS)
_COSINE, _SINE = np.cos(_PHASE), np.sin(_PHASE)
_BLOCK = 256  # frames whose fine spectra fit in the cache


class Whitener:
    """A time-varying autoregression: each frame's prediction-error filter, blended from frame to frame."""

    def __init__(self, log_spectrum: Floats, samples: int, order: int = ORDER) -> None:
        self.order = order
        log_spectrum = bounded(log_spectrum)
        blocks = range(0, len(log_spectrum), _BLOCK)
        covariance = np.concatenate([_autocovariance(log_spectrum[start : start + _BLOCK], order) for start in blocks])
        self._log_power = np.log(covariance[:, 0])

        # A sample near the start has few before it, and gets a row of taps of that lower order.
        early = np.arange(min(order, samples))
        correlation = covariance / covariance[:, :1]
        self._taps = kernels.levinson(
            np.concatenate([correlation[(early + HOP // 2) // HOP], correlation]),
            np.r_[early, np.full(len(correlation), order)],
        )
        frame, within = np.divmod(np.arange(samples), HOP)
        later = within / HOP
        gain = np.exp(-((1 - later) * self._log_power[frame] + later * self._log_power[frame + 1]) / 2)
        later[early] = 0
        self._rows = np.r_[early, early.size + frame[early.size :]]
        self._weights = np.c_[(1 - later) * gain, later * gain]

    def __call__(self, values: Floats) -> Floats:
        """A·values."""
        return kernels.filtered(self._taps, self._rows, self._weights, np.r_[np.zeros(self.order), values])

    def columns(self, places: kernels.Indices) -> Floats:
        """The columns of A at these samples, each from its diagonal down."""
        return kernels.columns_at(self._taps, self._rows, self._weights, places)

    def log_spectrum(self) -> Floats:
        """The ln S that the filters achieve, which is smoother than the one asked for at the lowest frequencies."""
        taps, lags = self._taps[-self._log_power.size :], slice(self.order + 1)
        return self._log_power[:, None] - np.log((taps @ _COSINE[lags]) ** 2 + (taps @ _SINE[lags]) ** 2)


def _autocovariance(log_spectrum: Floats, order: int) -> Floats:
    peak = log_spectrum.max(1, keepdims=True)
    # Float32 rounds each density by a harmless factor. Their sum must be float64, to keep the weakest.
    fine = np.exp(((log_spectrum - peak).astype(np.float32) @ _TO_FINE).clip(-RANGE, None))
    return (fine.astype(float) @ _TO_LAGS[:, : order + 1]) * np.exp(peak)
