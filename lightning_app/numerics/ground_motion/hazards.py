"""What a record's intervals cannot allow for: a gap on a peak or an onset, a cut end, and a second event."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lightning_app.records import Floats, Mask, Spans, spans

NEAR_CYCLES = 4  # of the record's own, within which a gap's neighbours tell how strong the motion was
ROOM_CYCLES, ROOM_S = 0.25, 0.05  # a peak needs the shorter of these; in less it would show on either side
STRONG = 0.5  # of the largest observed value
RISE = 4.0  # of the RMS across a gap, that marks an onset
LOUD, AUDIBLE = 0.1, 0.01  # of the largest RMS
EVENT_SHARE = 0.03  # of the energy; less barely moves the 5-95% duration
PAUSE, PAUSE_S = 0.12, 5.0  # of the weaker event's largest RMS, and for how long


def cycle(values: Floats) -> float:
    """The samples in a typical cycle of a zero-mean record, from its energy and that of its differences."""
    ratio = np.sum(np.diff(values) ** 2) / (np.sum(values**2) + 1e-300)
    return float(np.pi / np.arcsin(np.sqrt(np.clip(ratio, 1e-8, 4)) / 2))


def on_peaks(values: Floats, lost: Mask, dt_s: float) -> Spans:
    """The gaps that lie in the strongest motion, with room for a larger peak. `values` is a complete draw."""
    samples, size = cycle(values), np.where(lost, 0, np.abs(values))
    gaps = spans(lost)
    gaps = gaps[gaps[:, 1] - gaps[:, 0] >= max(2, min(ROOM_CYCLES * samples, ROOM_S / dt_s))]
    nearby = ndimage.maximum_filter1d(np.abs(values), 2 * round(NEAR_CYCLES * samples) + 1)
    return gaps[_reduced(np.maximum, nearby, gaps) >= STRONG * size.max()]


def on_onsets(values: Floats, missing: Mask) -> Spans:
    """The gaps after which the motion is far stronger than before, so that it began unseen."""
    samples, gaps = cycle(values), spans(missing)
    gaps = gaps[(gaps[:, 1] - gaps[:, 0] >= max(4, samples)) & (gaps[:, 1] < values.size)]
    width, seen = max(8, round(NEAR_CYCLES * samples)), np.flatnonzero(~missing)
    energy = np.append(0, np.cumsum(values[seen] ** 2))

    def rms(first: NDArray[np.intp]) -> Floats:
        start, stop = first.clip(0, seen.size), (first + width).clip(0, seen.size)
        return np.sqrt((energy[stop] - energy[start]) / np.maximum(stop - start, 1))

    resumed = np.searchsorted(seen, gaps[:, 1])
    before, after, later = rms(resumed - width), rms(resumed), rms(resumed + width)
    top = rms(np.arange(0, seen.size, width // 2)).max()
    # What is already dying away may have been of any size.
    matters = (after > LOUD * top) | ((after > AUDIBLE * top) & (after > 1.5 * later))
    return gaps[(after > RISE * before) & matters]


def cut_short(values: Floats) -> Mask:
    """Whether the motion is strong at the record's start, and at its end."""
    size, near = np.abs(values), round(NEAR_CYCLES * cycle(values))
    return np.array([size[:near].max(), size[-near:].max()]) > STRONG * size.max()


def pauses(values: Floats, dt_s: float) -> Spans:
    """The quiet stretches that part a record into events, each with a share of its energy."""
    block = max(8, round(1 / dt_s))
    power = (values[: values.size // block * block].reshape(-1, block) ** 2).mean(axis=1)
    if not power.any():
        return np.empty((0, 2), np.intp)
    share = np.cumsum(power) / power.sum()
    weaker = np.minimum(np.maximum.accumulate(power), np.maximum.accumulate(power[::-1])[::-1])
    quiet = spans((power < PAUSE**2 * weaker) & (share > EVENT_SHARE) & (share < 1 - EVENT_SHARE)) * block
    return quiet[(quiet[:, 1] - quiet[:, 0]) * dt_s >= PAUSE_S]


def summed(values: Floats, runs: Spans) -> Floats:
    """The sum over each run."""
    return _reduced(np.add, values, runs)


def _reduced(function: np.ufunc, values: Floats, runs: Spans) -> Floats:
    return function.reduceat(np.append(values, 0), runs.ravel())[::2] if len(runs) else np.empty(0)
