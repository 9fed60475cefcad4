"""Measures of steady processes: wind, directions, and the vibration of structures."""

import numpy as np
from numpy.typing import ArrayLike

from lightning_app.numerics.draws import Draws, as_draws
from lightning_app.numerics.spectra import stationary
from lightning_app.numerics.spectra.stationary import psd, quotient
from lightning_app.records import Floats

MAX_MODES = 6
MODE_SEGMENTS = 16  # laid end to end in the record: enough that noise is not taken for a mode
MODE_PROMINENCE = 4.0  # times the power of the troughs beside it
MODE_CHANCE = 4.5  # in ln power, over the root of the number of segments: a prominence that noise seldom reaches
MODE_FLOOR = 1e-4  # of the strongest mode's power
MODE_WIDTH = 0.1  # of its frequency, on each side


def turbulence_intensity(speed: ArrayLike | Draws) -> Floats:
    """The standard deviation of (..., time) wind speed over the size of its mean; NaN where there is no mean wind."""
    draws = as_draws(speed, dt_s=1.0)
    centre, samples = draws.reference.mean(), draws.reference.size
    offset = draws.total(lambda values: values - centre) / samples
    variance = np.maximum(draws.total(lambda values: (values - centre) ** 2) / samples - offset**2, 0)
    return quotient(np.sqrt(variance), np.abs(centre + offset), otherwise=np.nan)


def direction_and_spread_deg(angles: ArrayLike | Draws, turn: float = 360.0) -> tuple[Floats, Floats]:
    """Of (..., time) angles: where their mean unit vector points, and Yamartino's standard deviation about that."""
    draws = as_draws(angles, dt_s=1.0)
    east = draws.total(lambda values: np.sin(2 * np.pi / turn * values)) / draws.reference.size
    north = draws.total(lambda values: np.cos(2 * np.pi / turn * values)) / draws.reference.size
    lack = np.sqrt(np.maximum(1 - east**2 - north**2, 0))
    spread = np.arcsin(lack) * (1 + (2 / np.sqrt(3) - 1) * lack**3)
    return np.degrees(np.arctan2(east, north)) % 360, np.degrees(spread)


def modal_frequencies(values: ArrayLike | Draws, dt_s: float, example: Floats | None = None) -> Floats:
    """(..., mode) natural frequencies of a structure under broad excitation, in Hz and rising; there may be none.

    The modes are the most prominent peaks of the PSD of one `example`, by default the first record, so that mode k is
    the same one in all. Its frequency is the centroid of the squared PSD about that peak: steadier than the top bin.
    """
    from scipy.signal import find_peaks  # slow to import

    draws = as_draws(values, dt_s)
    samples = draws.reference.size
    finest_s = max(
        min(samples // MODE_SEGMENTS, stationary.MAX_SEGMENT_SAMPLES // 2) * dt_s,
        stationary.usual_segment_s(samples, dt_s),
    )
    finest_s = min(finest_s, stationary.quarter_s(samples, dt_s))
    frequency_hz, density = psd(draws, dt_s, finest_s)
    _, typical = psd(draws.reference if example is None else example, dt_s, finest_s)
    smoothed = np.convolve(typical, [1, 2, 3, 2, 1])[2:-2]
    level = np.log(smoothed + np.finfo(float).tiny)
    prominence = max(np.log(MODE_PROMINENCE), MODE_CHANCE * np.sqrt(finest_s / (samples * dt_s)))
    tops, found = find_peaks(level, height=level.max() + np.log(MODE_FLOOR), prominence=prominence)
    tops = np.sort(tops[np.argsort(-found["prominences"])[:MAX_MODES]])
    bins = np.arange(frequency_hz.size)[:, None]
    half_width = np.maximum(MODE_WIDTH * tops, 2)
    to_neighbour = np.minimum(np.diff(tops, prepend=-np.inf), np.diff(tops, append=np.inf))
    near = np.abs(bins - tops) <= np.minimum(half_width, to_neighbour / 2)
    weights = quotient(density, smoothed.max()) ** 2
    return quotient(weights @ (near * frequency_hz[:, None]), weights @ near, otherwise=np.nan)
