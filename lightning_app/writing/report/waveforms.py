"""The samples behind a report's records, thinned to keep the page small. report.js draws them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lightning_app.analysis import ChannelAnalysis, RecordingAnalysis, Verdict
from lightning_app.records import SI_UNITS, Floats, Mask, Record, spans
from lightning_app.writing.report.pages import packed

Indices = NDArray[np.intp]

# Shared among the channels. Base64 adds a third, and Plotly takes 2 MB.
DAMAGED_BYTES, COMPLETE_BYTES = 1_650_000, 300_000
MOTION_POINTS = 7_200  # of the strong phase; a channel has at most a third of them
STRIP_BINS = 400
MOST_VIEWS = 4
EXAMPLES = 3
FILLED_BYTES = 4 * (2 + EXAMPLES)  # the band's edges and the draws, at each filled sample


def waveforms(analysis: RecordingAnalysis) -> list[dict[str, Any]]:
    """Each channel's record and ground motion. Times count from the recording's first sample."""
    share, first = 1 / len(analysis.channels), analysis.recording.start_time
    found = []
    for channel, verdict in zip(analysis.channels, analysis.verdicts, strict=True):
        record = channel.record
        start_s = (record.start_time - first).total_seconds() if first and record.start_time else 0.0
        strong = _strong_window(record, verdict)
        phase_s = None if verdict.faults else verdict.strong_phase_s
        found.append(
            {
                "start_s": start_s,
                "dt_s": record.dt_s,
                "samples": record.values.size,
                "rails": [[rail[0], rail[-1]] for rail in record.rails if np.isfinite(rail[0])],
                "strong_phase_s": phase_s and [start_s + time_s for time_s in phase_s],
                "strip": _strip(record),
                "motion": _motion(channel, strong, int(MOTION_POINTS * min(share, 1 / 3)))
                if channel.record.seismic
                else None,
                **_samples(channel, strong, share, start_s),
            }
        )
    return found


def _strong_window(record: Record, verdict: Verdict) -> tuple[int, int]:
    """The samples of the strong phase and a margin, or all of them."""
    if not verdict.strong_phase_s:
        return 0, record.values.size
    first, last = (round(time_s / record.dt_s) for time_s in verdict.strong_phase_s)
    margin = (last - first) // 4 + 50
    return max(0, first - margin), min(record.values.size, last + margin)


def _samples(channel: ChannelAnalysis, strong: tuple[int, int], share: float, start_s: float) -> dict[str, Any]:
    record = channel.record
    # An unreliable channel is shown as it was recorded, since its fills mean nothing.
    lost = np.zeros(record.values.size, bool) if record.faults else record.lost
    low, _, high = channel.waveform if lost.any() else [record.values] * 3
    windows = _damage_windows(lost, high - low)
    budget = int(share * (DAMAGED_BYTES if lost.any() else COMPLETE_BYTES))
    kept = _kept_samples(lost, low, high, [*windows[:, :2], strong], budget)
    filled = kept[lost[kept]]
    observed = np.where(lost[kept], np.nan, record.values[kept])
    # About the record's level, since single precision would lose a small motion on a large offset.
    offset = float(np.median(record.values[~(record.missing if record.faults else lost)]))
    examples = range(min(EXAMPLES, len(channel.drawn)) if filled.size else 0)
    return {
        "offset": offset,
        "index": None if kept.size == lost.size else packed(kept, "u4"),
        "observed": packed(observed - offset),
        "low": packed(low[filled] - offset),
        "high": packed(high[filled] - offset),
        "draws": [packed(channel.draw(index)[filled] - offset) for index in examples],
        "views": _views(record, windows, start_s),
    }


def _motion(channel: ChannelAnalysis, strong: tuple[int, int], points: int) -> dict[str, Any]:
    """The first few draws as they are measured; of a long record, only the first."""
    ground = channel.steps.motion(channel.drawn.draws(channel.drawn.chunks(at_most=EXAMPLES)[0]))
    start, stop = strong

    def thinned(curve: Floats) -> dict[str, Any]:
        parts = (0, start, points // 4), (start, stop, points), (stop, curve.size, points // 3)
        kept = np.concatenate([first + _extremes(curve[first:last], most) for first, last, most in parts])
        return {"index": packed(kept, "u4"), "values": packed(curve[kept])}

    return {quantity: [thinned(curve) for curve in getattr(ground, quantity)] for quantity in SI_UNITS}


def _extremes(curve: Floats, most: int) -> Indices:
    """All samples if there are few, or else the least and the greatest of each stretch."""
    if curve.size <= most:
        return np.arange(curve.size)
    width = -(-2 * curve.size // max(most, 2))
    return np.union1d(_greatest(curve, width), _greatest(-curve, width))


def _greatest(curve: Floats, width: int) -> Indices:
    rows = np.append(np.nan_to_num(curve, nan=-np.inf), np.full(-curve.size % width, -np.inf)).reshape(-1, width)
    return rows.argmax(axis=1) + width * np.arange(len(rows))


def _strip(record: Record) -> dict[str, Any]:
    """The share of each kind of loss: run by run if the runs are few, and otherwise in even bins."""
    missing, clipped, size = record.missing, record.clipped, record.values.size
    starts = np.unique(np.r_[0, spans(missing).ravel(), spans(clipped).ravel(), size])[:-1]
    if starts.size > STRIP_BINS:
        starts = np.unique(np.linspace(0, size, STRIP_BINS, endpoint=False).astype(int))
    sizes = np.diff(starts, append=size)
    return {
        "start": packed(starts, "u4"),
        "missing": packed(np.add.reduceat(missing, starts) / sizes),
        "clipped": packed(np.add.reduceat(clipped, starts) / sizes),
    }


def _damage_windows(lost: Mask, width: Floats) -> Indices:
    """(run, 4): the start and stop of a window round each run of filled samples, then of the run itself.

    The runs that leave most undetermined come first.
    """
    runs, variance = spans(lost), np.append(0, np.cumsum(width**2))
    runs = runs[np.argsort(variance[runs[:, 0]] - variance[runs[:, 1]], kind="stable")]
    margin = np.maximum(np.diff(runs) // 2, 80)
    return np.hstack([np.clip(runs + margin * [-1, 1], 0, lost.size), runs])


def _views(record: Record, windows: Indices, start_s: float) -> list[dict[str, Any]]:
    """The stretches that get a button, the worst first."""
    chosen: list[list[int]] = []
    while len(windows) and len(chosen) < MOST_VIEWS:
        chosen.append(windows[0].tolist())
        windows = windows[(windows[:, 2] >= windows[0, 1]) | (windows[:, 3] <= windows[0, 0])]
    return [
        {
            "kind": "Gap" if np.isnan(record.values[first:last]).all() else "Clip",
            "at_s": start_s + first * record.dt_s,
            "range_s": [start_s + start * record.dt_s, start_s + (stop - 1) * record.dt_s],
        }
        for start, stop, first, last in chosen
    ]


def _kept_samples(lost: Mask, low: Floats, high: Floats, windows: list, budget: int) -> Indices:
    """All samples if they fit in `budget` bytes; else each stretch's extremes, and as many whole windows as fit."""
    cost = 4 + FILLED_BYTES * lost.astype(np.uint8)
    if cost.sum() <= budget:
        return np.arange(lost.size)
    cost += 4  # for the index
    curves = [high, -low]
    if lost.any():  # the extremes of the observed samples alone, as well as the band's
        curves += [np.where(lost, -np.inf, curve) for curve in curves]
    width = -(-4 * len(curves) * int(cost.max()) * lost.size // budget)  # on at most a quarter of the budget
    kept = np.zeros(lost.size, bool)
    for curve in curves:
        kept[_greatest(curve, width)] = True
    left = budget - int(cost[kept].sum())
    for start, stop in windows:
        extra = int(cost[start:stop][~kept[start:stop]].sum())
        if extra <= left:
            kept[start:stop], left = True, left - extra
    return np.flatnonzero(kept)
