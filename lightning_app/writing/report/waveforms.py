"""The samples behind a report's records, thinned to keep the page small. report.js draws them."""

from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lightning_app.analysis import ChannelAnalysis, Losses, RecordingAnalysis, Verdict, losses
from lightning_app.records import SI_UNITS, Floats, Mask, Record, spans
from lightning_app.writing.report.pages import packed

Indices = NDArray[np.intp]

# Shared among the channels. Base64 adds a third, and Plotly takes 2 MB.
DAMAGED_BYTES, COMPLETE_BYTES = 1_650_000, 300_000
MOTION_VALUES = 170_000  # in all of the ground motion's curves, where they have every sample
ENVELOPE_BINS = 400  # on each side of that
STRIP_BINS = 400
VIEW_NAMES = {"gaps": "Gap", "clipped": "Clipping", "set_aside": "Clipping", "added": "Added stretch"}
MOST_VIEWS = 4
EXAMPLES = 3
FILLED_BYTES = 4 * (2 + EXAMPLES)  # the band's edges and the draws, at each filled sample


def waveforms(analysis: RecordingAnalysis) -> list[dict[str, Any]]:
    """Each channel's record and ground motion. Times count from the recording's first sample."""
    return [
        _waveform(channel, analysis.recording.start_time, 1 / len(analysis.channels)) for channel in analysis.channels
    ]


def _waveform(channel: ChannelAnalysis, first: datetime | None, share: float) -> dict[str, Any]:
    record, verdict, window = channel.record, channel.verdict, channel.steps.record.window
    start_s = (record.start_time - first).total_seconds() if first and record.start_time else 0.0
    origin = record.event.origin_time
    strong, lost = _strong_window(record, verdict), losses(record)
    measured = (window.start, window.stop) if window else (0, record.values.size)
    phase_s = None if verdict.faults else verdict.strong_phase_s
    return {
        "start_s": start_s,
        "dt_s": record.dt_s,
        "samples": record.values.size,
        "clipping_levels": [[level[0], level[-1]] for level in record.rails if np.isfinite(level[0])],
        "origin_s": (origin - first).total_seconds() if origin and first else None,
        "window_s": window and [start_s + sample * record.dt_s for sample in measured],
        "strong_phase_s": phase_s and [start_s + time_s for time_s in phase_s],
        "strip": _strip(lost),
        "motion": _motion(channel, measured, strong[0], share) if record.seismic else None,
        **_samples(channel.unwrapped, lost, [strong, measured], share, start_s),
    }


def _strong_window(record: Record, verdict: Verdict) -> tuple[int, int]:
    """The samples of the strong phase and a margin, or all of them."""
    if not verdict.strong_phase_s:
        return 0, record.values.size
    first, last = (round(time_s / record.dt_s) for time_s in verdict.strong_phase_s)
    margin = (last - first) // 4 + 50
    return max(0, first - margin), min(record.values.size, last + margin)


def _samples(channel: ChannelAnalysis, kinds: Losses, wanted: list, share: float, start_s: float) -> dict[str, Any]:
    """`wanted` are the stretches to keep whole if there is room, after those round the damage."""
    record = channel.record
    # An unreliable channel is shown as it was recorded, since its fills mean nothing.
    lost = np.zeros(record.values.size, bool) if record.faults else record.lost
    low, _, high = channel.waveform if lost.any() else [record.values] * 3
    windows = _damage_windows(lost, high - low)
    budget = int(share * (DAMAGED_BYTES if lost.any() else COMPLETE_BYTES))
    kept = _kept_samples(lost, low, high, [*windows[:, :2], *wanted], budget)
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
        "views": _views(kinds, windows, start_s, record.dt_s),
    }


def _motion(channel: ChannelAnalysis, measured: tuple[int, int], strong_start: int, share: float) -> dict[str, Any]:
    """The first few draws as they are measured; of a long record, only the first.

    They have every sample that is measured or, if those are too many, as many as fit from the strong phase on.
    The rest is an envelope, since a line through a few of its samples would show a motion that never was.
    """
    ground = channel.steps.motion(channel.drawn.draws(channel.drawn.chunks(at_most=EXAMPLES)[0]))
    forms = {quantity: getattr(ground, quantity) for quantity in SI_UNITS}
    draws, size = forms["acceleration"].shape
    most = int(share * MOTION_VALUES) // (draws * len(forms))
    first, last = measured if size > most else (0, size)
    start = max(first, min(strong_start, last - most))
    stop = min(last, start + most)
    return {
        quantity: {
            "start": start,
            "draws": [packed(curve[start:stop]) for curve in curves],
            "envelopes": [_envelope(curves, *part) for part in ((0, start), (stop, size)) if part[0] < part[1]],
        }
        for quantity, curves in forms.items()
    }


def _envelope(curves: Floats, start: int, stop: int) -> dict[str, Any]:
    """The least and the greatest of (draw, time) curves in even bins."""
    edges = np.unique(np.linspace(start, stop, ENVELOPE_BINS + 1).astype(int))
    return {
        "edges": packed(edges, "u4"),
        "low": packed(np.minimum.reduceat(curves[:, :stop].min(axis=0), edges[:-1])),
        "high": packed(np.maximum.reduceat(curves[:, :stop].max(axis=0), edges[:-1])),
    }


def _greatest(curve: Floats, width: int) -> Indices:
    rows = np.append(np.nan_to_num(curve, nan=-np.inf), np.full(-curve.size % width, -np.inf)).reshape(-1, width)
    return rows.argmax(axis=1) + width * np.arange(len(rows))


def _strip(lost: Losses) -> dict[str, Any]:
    """The share of each kind of loss that occurs: run by run if the runs are few, and otherwise in even bins."""
    masks, size = {kind: mask for kind, mask in lost._asdict().items() if mask.any()}, lost.gaps.size
    starts = np.unique(np.concatenate([[0, size], *(spans(mask).ravel() for mask in masks.values())]))[:-1]
    if starts.size > STRIP_BINS:
        starts = np.unique(np.linspace(0, size, STRIP_BINS, endpoint=False).astype(int))
    sizes = np.diff(starts, append=size)
    shares = {kind: packed(np.add.reduceat(mask, starts) / sizes) for kind, mask in masks.items()}
    return {"start": packed(starts, "u4"), "shares": shares}


def _damage_windows(lost: Mask, width: Floats) -> Indices:
    """(run, 4): the start and stop of a window round each run of filled samples, then of the run itself.

    The runs that leave most undetermined come first.
    """
    runs, variance = spans(lost), np.append(0, np.cumsum(width**2))
    runs = runs[np.argsort(variance[runs[:, 0]] - variance[runs[:, 1]], kind="stable")]
    margin = np.maximum(np.diff(runs) // 2, 80)
    return np.hstack([np.clip(runs + margin * [-1, 1], 0, lost.size), runs])


def _views(lost: Losses, windows: Indices, start_s: float, dt_s: float) -> list[dict[str, Any]]:
    """The stretches that get a button, the worst first."""
    chosen: list[list[int]] = []
    while len(windows) and len(chosen) < MOST_VIEWS:
        chosen.append(windows[0].tolist())
        windows = windows[(windows[:, 2] >= windows[0, 1]) | (windows[:, 3] <= windows[0, 0])]
    return [
        {
            "kind": next(name for kind, name in VIEW_NAMES.items() if getattr(lost, kind)[first:last].any()),
            "at_s": start_s + first * dt_s,
            "range_s": [start_s + start * dt_s, start_s + (stop - 1) * dt_s],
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
