"""The numbers behind the report's plots, packed to keep the page under 8 MB. plots.js draws them."""

from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lightning_app.glue.results.digest import EXAMPLES, ChannelDigest, RecordDigest
from lightning_app.glue.results.estimates import Estimate, EvolutionaryEstimate
from lightning_app.numerics.record import Floats, spans

# Shared among the channels. Base64 adds a third, and Plotly takes 4.7 MB.
WAVEFORM_BYTES = 1_650_000
EPSD_BYTES = 300_000
SPECTRUM_POINTS = 4_000
EPSD_COLUMNS = 300
EPSD_RANGE_DB = 50
STRIP_BINS = 400
MOST_VIEWS = 4
FILLED_BYTES = 4 * (2 + EXAMPLES)  # the band's edges and the draws, at each filled sample


def plot_data(digest: RecordDigest) -> dict[str, Any]:
    share = 1 / len(digest.channels)
    return {
        "channels": [
            {
                "record": _waveform(channel, int(share * WAVEFORM_BYTES)),
                "epsd": _evolutionary(channel.epsd, int(share * EPSD_BYTES)),
                "psd": _by_frequency(channel.psd, int(share * SPECTRUM_POINTS)),
                "fourier": _by_frequency(channel.fourier, int(share * SPECTRUM_POINTS)),
                "response": channel.response and _by_period(channel.response),
            }
            for channel in digest.channels
        ],
        "rotd": {name: _by_period(estimate) for name, estimate in digest.rotd.items()},
    }


def _packed(values: ArrayLike, dtype: str = "f4") -> dict[str, str]:
    return {"dtype": dtype, "bytes": b64encode(np.asarray(values).astype(f"<{dtype}").tobytes()).decode()}


def _curves(estimate: Estimate, x: Floats, index: Any) -> dict[str, Any]:
    curves = {**estimate.band._asdict(), "zero_fill": estimate.zero_fill}
    return {"x": _packed(x), **{name: _packed(curve[index]) for name, curve in curves.items()}}


def _by_frequency(estimate: Estimate, points: int) -> dict[str, Any]:
    frequency_hz = estimate.axes["frequency_hz"]
    kept = np.flatnonzero(frequency_hz > 0)
    if kept.size > points:
        kept = kept[np.unique(np.geomspace(1, kept.size, points).round().astype(int)) - 1]
    return _curves(estimate, frequency_hz[kept], kept)


def _by_period(estimate: Estimate) -> list[dict[str, Any]]:
    periods_s = estimate.axes["period_s"]
    shown = periods_s > 0  # the axis is logarithmic
    return [_curves(estimate, periods_s[shown], (row, shown)) for row in range(estimate.axes["damping"].size)]


def _evolutionary(epsd: EvolutionaryEstimate, budget: int) -> dict[str, Any]:
    """Each panel as one byte per cell, over EPSD_RANGE_DB below the highest level."""
    panels = {"mean": epsd.mean, "zero_fill": epsd.zero_fill, "low": epsd.low, "high": epsd.high}
    columns = np.clip(budget // (len(panels) * epsd.frequency_hz.size), 8, EPSD_COLUMNS)
    starts = np.arange(0, epsd.time_s.size, -(-epsd.time_s.size // columns))

    def averaged(values: Floats) -> Floats:
        return np.add.reduceat(values, starts, axis=-1) / np.diff(starts, append=epsd.time_s.size)

    level_db = {name: 10 * np.log10(np.maximum(averaged(panel), 1e-300)) for name, panel in panels.items()}
    floor_db = float(np.ceil(level_db["high"].max())) - EPSD_RANGE_DB
    step_db = EPSD_RANGE_DB / 255
    return {
        "time_s": _packed(averaged(epsd.time_s)),
        "frequency_hz": _packed(epsd.frequency_hz),
        "floor_db": floor_db,
        "step_db": step_db,
        **{name: _packed(np.clip((db - floor_db) / step_db, 0, 255).round(), "u1") for name, db in level_db.items()},
    }


def _waveform(channel: ChannelDigest, budget: int) -> dict[str, Any]:
    record, (low, _, high) = channel.record, channel.waveform
    windows = damage_windows(channel)
    kept = kept_samples(channel, windows, budget)
    filled = kept[record.lost[kept]]
    # About the record's level, since single precision would lose a small motion on a large offset.
    offset = float(np.median(record.values[~record.lost]))
    starts = np.unique(np.linspace(0, record.values.size, STRIP_BINS, endpoint=False).astype(int))
    sizes = np.diff(starts, append=record.values.size)
    return {
        "dt_s": record.dt_s,
        "samples": record.values.size,
        "offset": offset,
        "index": None if kept.size == record.values.size else _packed(kept, "u4"),
        "observed": _packed(np.where(record.lost, np.nan, record.values - offset)[kept]),
        "low": _packed(low[filled] - offset),
        "high": _packed(high[filled] - offset),
        "draws": [_packed(draw[filled] - offset) for draw in channel.examples],
        "rails": [float(rail) for rail in record.clip or () if np.isfinite(rail)],
        "strong_phase_s": channel.verdict.strong_phase_s,
        "strip": {
            "start": _packed(starts, "u4"),
            "missing": _packed(np.add.reduceat(record.missing, starts) / sizes),
            "clipped": _packed(np.add.reduceat(record.clipped, starts) / sizes),
        },
        "views": _views(channel, windows),
    }


def damage_windows(channel: ChannelDigest) -> NDArray[np.intp]:
    """(run, 4): the start and stop of a window round each run of filled samples, then of the run itself.

    The runs that leave most undetermined come first.
    """
    size, runs = channel.record.values.size, spans(channel.record.lost)
    doubt = np.append(0, np.cumsum((channel.waveform.high - channel.waveform.low) ** 2))
    runs = runs[np.argsort(doubt[runs[:, 0]] - doubt[runs[:, 1]], kind="stable")]
    margin = np.maximum(np.diff(runs) // 2, 80)
    return np.hstack([np.clip(runs + margin * [-1, 1], 0, size), runs])


def _views(channel: ChannelDigest, windows: NDArray[np.intp]) -> list[dict[str, Any]]:
    """The stretches that get a button."""
    record = channel.record
    chosen: list[list[int]] = []
    while len(windows) and len(chosen) < MOST_VIEWS:
        chosen.append(windows[0].tolist())
        windows = windows[(windows[:, 2] >= windows[0, 1]) | (windows[:, 3] <= windows[0, 0])]
    return [
        {
            "kind": "Gap" if record.missing[first] else "Clip",
            "at_s": first * record.dt_s,
            "range_s": [start * record.dt_s, (stop - 1) * record.dt_s],
        }
        for start, stop, first, _ in chosen
    ]


def kept_samples(channel: ChannelDigest, windows: NDArray[np.intp], budget: int) -> NDArray[np.intp]:
    """All samples if they fit in `budget` bytes; else each stretch's extremes, and as many whole windows as fit."""
    lost, (low, _, high) = channel.record.lost, channel.waveform
    cost = 4 + FILLED_BYTES * lost
    if cost.sum() <= budget:
        return np.arange(lost.size)
    cost += 4  # for the index
    # The band's extremes, and those of the observed samples alone, on at most a quarter of the budget.
    width = -(-4 * 4 * int(cost.max()) * lost.size // budget)
    kept = np.zeros(lost.size, bool)
    for curve in (high, -low, np.where(lost, -np.inf, high), np.where(lost, -np.inf, -low)):
        rows = np.append(curve, np.full(-lost.size % width, -np.inf)).reshape(-1, width)
        kept[rows.argmax(axis=1) + width * np.arange(len(rows))] = True
    left = budget - cost[kept].sum()
    for start, stop, _, _ in windows:
        extra = cost[start:stop][~kept[start:stop]].sum()
        if extra <= left:
            kept[start:stop], left = True, left - extra
    return np.flatnonzero(kept)
