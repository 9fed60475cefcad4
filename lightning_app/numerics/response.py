"""Response spectra of damped linear oscillators: of one channel, and of two horizontals over all orientations."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy import fft, linalg

from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Floats
from lightning_app.numerics.spectra import chunks, complete_samples

# Round values, so that the periods which codes and ground-motion models name are among them.
PERIODS_S = (
    *(0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.075, 0.09),
    *(0.1, 0.11, 0.12, 0.135, 0.15, 0.17, 0.185, 0.2, 0.225, 0.25, 0.275, 0.3),
    *(0.33, 0.36, 0.4, 0.45, 0.5, 0.55, 0.6, 0.67, 0.75, 0.82, 0.9),
    *(1.0, 1.1, 1.2, 1.35, 1.5, 1.7, 1.85, 2.0, 2.25, 2.5, 2.75, 3.0),
    *(3.3, 3.6, 4.0, 4.5, 5.0, 6.0, 7.5, 10.0),
)
SAMPLES_PER_CYCLE = 8
MAX_UPSAMPLING = 32  # a stiffer oscillator only follows the ground, which is smooth at this rate
LEAD_SAMPLES = 32  # of rest on each side, for the ringing of a band-limited record that starts or stops abruptly
LANES = 32  # records stepped side by side, which lets the compiler use vector instructions
LANE_SAMPLES = 2_000_000  # fewer lanes for long records, whose upsampled copies are large
ORIENTATIONS = 180


def response_spectrum(
    values: ArrayLike, dt_s: float, periods_s: ArrayLike = PERIODS_S, damping: float = 0.05
) -> Floats:
    """Pseudo-acceleration ω²·max|u| under (..., time) ground acceleration, in its units, as (..., period).

    The ground motion is the band-limited signal through the samples, and the peak may come between samples or
    in free vibration after the last one. Period 0 gives the largest sample. Multiply by T/2π for
    pseudo-velocity and by (T/2π)² for displacement.
    """
    ground = complete_samples(values, dt_s)
    periods = checked_oscillators(periods_s, damping)
    parts = []
    for chunk in _lanes(ground):
        peaks = np.empty((len(chunk), len(periods)))
        peaks[:, periods == 0] = np.abs(chunk).max(axis=-1, keepdims=True)
        for rows, fine, oscillators in _upsampled(chunk, dt_s, periods):
            across = np.ascontiguousarray(fine.T)
            for column, angle in oscillators:
                peaks[rows, column] = _peaks(across, _step(angle, damping), angle, damping)
        parts.append(peaks)
    return np.concatenate(parts).reshape(*ground.shape[:-1], len(periods))


def rotd(
    first: ArrayLike, second: ArrayLike, dt_s: float, periods_s: ArrayLike = PERIODS_S, damping: float = 0.05
) -> tuple[Floats, Floats]:
    """RotD50 and RotD100 of two orthogonal horizontal accelerations, each as (..., period).

    They are the median and the largest pseudo-acceleration over 180 orientations, one degree apart.
    """
    one, other = complete_samples(first, dt_s), complete_samples(second, dt_s)
    if one.shape != other.shape:
        raise InputError(f"RotD needs two channels of one shape, not {one.shape} and {other.shape}")
    periods = checked_oscillators(periods_s, damping)
    parts = []
    for xs, ys in zip(_lanes(one), _lanes(other), strict=True):
        peaks = np.empty((len(xs), len(periods), ORIENTATIONS))
        if (periods == 0).any():
            for row, (x, y) in enumerate(zip(xs, ys, strict=True)):
                peaks[row, periods == 0] = _rotated_peaks(np.column_stack([x, 0 * x, y, 0 * y]), x**2 + y**2, 0.0)
        for rows, fine, oscillators in _upsampled(np.stack([xs, ys], axis=1), dt_s, periods):
            for column, angle in oscillators:
                peaks[rows, column] = _paired_peaks(fine, _step(angle, damping), angle, damping)
        parts.append(np.stack([np.median(peaks, axis=-1), peaks.max(axis=-1)]))
    median, largest = np.concatenate(parts, axis=1).reshape(2, *one.shape[:-1], len(periods))
    return median, largest


def checked_oscillators(periods_s: ArrayLike, damping: float) -> Floats:
    """The periods as an array, or an InputError if they or the damping describe no oscillator."""
    periods = np.atleast_1d(np.asarray(periods_s, dtype=float))
    if periods.ndim != 1 or not periods.size or not (np.isfinite(periods) & (periods >= 0)).all():
        raise InputError("periods must be a list of seconds, each finite and not negative")
    if not 0 <= damping < 1:
        raise InputError(f"damping is a share of critical, from 0 to below 1 (0.05 for 5%), not {damping}")
    return periods


def _lanes(ground: Floats) -> Iterator[Floats]:
    length = ground.shape[-1]
    return chunks(ground.reshape(-1, length), min(LANES * length, LANE_SAMPLES))


def _upsampled(
    ground: Floats, dt_s: float, periods_s: Floats
) -> Iterator[tuple[slice, Floats, list[tuple[int, float]]]]:
    """Rows of the ground motion at each rate that a period needs, with those periods' columns and angles per step."""
    columns = np.flatnonzero(periods_s)
    cycles = dt_s / periods_s[columns]
    # Motion near the Nyquist frequency still shows in the response of an oscillator ten times slower.
    needed = np.clip(SAMPLES_PER_CYCLE * cycles, np.where(cycles > 0.05, 2, 1), MAX_UPSAMPLING)
    factors = 2 ** np.ceil(np.log2(needed) - 1e-9).astype(int)
    length = 2 * fft.next_fast_len(ground.shape[-1] // 2 + LEAD_SAMPLES + 1, real=True)
    frequency = fft.rfftfreq(length)
    spectrum = fft.rfft(ground, length) * np.exp(-2j * np.pi * frequency * LEAD_SAMPLES)
    for factor in np.unique(factors):
        # A step takes the ground as straight between samples, which damps each frequency by sinc². Undo that.
        gain = factor / np.sinc(frequency / factor) ** 2
        gain[-1] /= 2  # the Nyquist term stands for a positive and a negative frequency
        angles = [(column, 2 * np.pi * dt_s / factor / periods_s[column]) for column in columns[factors == factor]]
        step = max(1, 2 * LANE_SAMPLES // (ground[0].size * factor))
        for rows in (slice(start, start + step) for start in range(0, len(ground), step)):
            yield rows, fft.irfft(spectrum[rows] * gain, length * factor), angles


@lru_cache(maxsize=4096)
def _step(angle: float, damping: float) -> Floats:
    """(2, 4): the next (u, v) from (u, v, this sample, the next sample), exact for ground that is straight between.

    The state is scaled to the units of the ground motion: u is ω² times displacement, and v is ω times velocity.
    """
    rates = [[0, angle, 0, 0], [-angle, -2 * damping * angle, -angle, 0], [0, 0, 0, 1], [0, 0, 0, 0]]
    step = linalg.expm(np.array(rates))[:2].copy()
    step[:, 2] -= step[:, 3]
    return step


_compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_compiled
def _crest(u0: float, v0: float, u1: float, v1: float, angle: float) -> float:
    """The largest |u| over a step: at its end, or on the parabola where the velocity changes sign."""
    share = v0 / (v0 - v1) if v0 * v1 < 0 else 0.0
    # Past a radian per step the oscillator is following the ground, and its velocity is no guide between samples.
    reach = 0.5 * angle if angle < 1 else 0.0
    return max(abs(u1), abs(u0 + reach * v0 * share))


@_compiled
def _free_crest(u: float, v: float, damping: float) -> float:
    """|u| at the first turning point of free vibration; later ones are lower."""
    root = np.sqrt(1 - damping**2)
    phase = np.arctan2(v * root, u + damping * v) % np.pi
    return abs(np.exp(-damping * phase / root) * (u * np.cos(phase) + (v + damping * u) / root * np.sin(phase)))


@_compiled
def _peaks(ground: Floats, step: Floats, angle: float, damping: float) -> Floats:
    """One oscillator's peak under each of (time, lane) ground motions."""
    (uu, uv, ua, ub), (vu, vv, va, vb) = step[0], step[1]
    lanes = ground.shape[1]
    u, v, peak = np.zeros(lanes), np.zeros(lanes), np.zeros(lanes)
    for time in range(len(ground) - 1):
        before, after = ground[time], ground[time + 1]
        for lane in range(lanes):
            u0, v0 = u[lane], v[lane]
            u1 = uu * u0 + uv * v0 + ua * before[lane] + ub * after[lane]
            v1 = vu * u0 + vv * v0 + va * before[lane] + vb * after[lane]
            peak[lane] = max(peak[lane], _crest(u0, v0, u1, v1, angle))
            u[lane], v[lane] = u1, v1
    for lane in range(lanes):
        peak[lane] = max(peak[lane], _free_crest(u[lane], v[lane], damping))
    return peak


@_compiled
def _paired_peaks(ground: Floats, step: Floats, angle: float, damping: float) -> Floats:
    """(row, orientation): one oscillator's peaks under (row, 2, time) ground motions."""
    (uu, uv, ua, ub), (vu, vv, va, vb) = step[0], step[1]
    peaks = np.empty((len(ground), ORIENTATIONS))
    states, squares = np.zeros((ground.shape[2], 4)), np.zeros(ground.shape[2])
    for row in range(len(ground)):
        x, y = ground[row, 0], ground[row, 1]
        ux = vx = uy = vy = 0.0
        for time in range(1, len(x)):
            a, b, c, d = x[time - 1], x[time], y[time - 1], y[time]
            ux, vx = ua * a + ub * b + uu * ux + uv * vx, va * a + vb * b + vu * ux + vv * vx
            uy, vy = ua * c + ub * d + uu * uy + uv * vy, va * c + vb * d + vu * uy + vv * vy
            states[time, 0], states[time, 1], states[time, 2], states[time, 3] = ux, vx, uy, vy
            squares[time] = ux**2 + uy**2
        peaks[row] = _rotated_peaks(states, squares, angle)
        # u² + v² cannot grow in free vibration, so a record that has died down needs no more.
        if ux**2 + vx**2 + uy**2 + vy**2 > 0.4 * peaks[row].max() ** 2:
            for turn in range(ORIENTATIONS):
                cos, sin = _COS[turn], _SIN[turn]
                free = _free_crest(cos * ux + sin * uy, cos * vx + sin * vy, damping)
                peaks[row, turn] = max(peaks[row, turn], free)
    return peaks


_COS, _SIN = (function(np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS) for function in (np.cos, np.sin))


@_compiled
def _rotated_peaks(states: Floats, squares: Floats, angle: float) -> Floats:
    """The peak along each orientation of (time, 4) states (ux, vx, uy, vy); exact from the median upward.

    `squares` holds ux² + uy². Half of all orientations lie within 45° of the farthest point, so the median is at
    least 0.7 of its radius. Steps that stay inside 0.63 of it, nearly all of them, cannot matter and are skipped.
    """
    near = 0.4 * squares.max()
    peaks = np.zeros(ORIENTATIONS)
    for time in range(len(states)):
        last = max(time - 1, 0)
        if squares[time] > near or squares[last] > near:
            ux0, vx0, uy0, vy0 = states[last, 0], states[last, 1], states[last, 2], states[last, 3]
            ux1, vx1, uy1, vy1 = states[time, 0], states[time, 1], states[time, 2], states[time, 3]
            for turn in range(ORIENTATIONS):
                cos, sin = _COS[turn], _SIN[turn]
                u0, v0 = cos * ux0 + sin * uy0, cos * vx0 + sin * vy0
                peaks[turn] = max(peaks[turn], _crest(u0, v0, cos * ux1 + sin * uy1, cos * vx1 + sin * vy1, angle))
    return peaks
