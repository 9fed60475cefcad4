"""Laying the ObsPy traces of one channel on one time grid."""

import math
from dataclasses import replace
from datetime import UTC

import numpy as np
from obspy import Trace, UTCDateTime

from lightning_app.reading import uneven
from lightning_app.reading.channel import Block, Channel
from lightning_app.reading.formats.clocks import MOST_RATE_ERROR, STAMP_RESOLUTION_S, Clock, true_clock
from lightning_app.reading.formats.npy import samples
from lightning_app.reading.options import Options
from lightning_app.records import Finding, Flag, InputError


def joined(parts: list[Trace], component: str, origin: UTCDateTime, options: Options) -> Channel:
    """Its positions count from the grid's point nearest to `origin`."""
    parts = sorted(parts, key=lambda part: part.stats.starttime.ns)
    dt_s = min((_unrounded_s(part.stats.delta) for part in parts), key=lambda step: len(f"{1 / step:.9g}"))
    for part in parts:
        if not math.isclose(part.stats.delta, dt_s, rel_tol=max(0.1 / len(part), MOST_RATE_ERROR)):
            raise InputError(
                f"{component} mixes rates, {1 / dt_s:.9g} Hz and {part.stats.sampling_rate:.9g} Hz; "
                "resample its segments to one rate, or save them as separate files"
            )
    agree = all(math.isclose(part.stats.delta, dt_s, rel_tol=max(0.1 / len(part), 2e-7)) for part in parts)
    listed = [part.stats.get("blocks") or [Block(part.stats.starttime.ns, len(part))] for part in parts]
    blocks = [block for its_own in listed for block in its_own]
    starts_s = np.array([(block.start_ns - origin.ns) / 1e9 for block in blocks])
    steps_s = np.repeat([dt_s if agree else part.stats.delta for part in parts], list(map(len, listed)))
    flags = []
    if clock := true_clock(starts_s, np.array([block.samples for block in blocks]), steps_s, agree):
        details = {"rate_hz": 1 / clock.dt_s, "stated_hz": 1 / dt_s, "shift_s": clock.shift_s}
        flags.append(Flag(Finding.CLOCK_CORRECTED, details))
    else:
        clock = _stated_clock(parts, starts_s, dt_s, origin)
        if clock.shift_s > min(1.01 * STAMP_RESOLUTION_S, 0.05 * dt_s):
            flags.append(Flag(Finding.OFF_GRID, {"shift_s": clock.shift_s, "steps": clock.shift_s / dt_s}))
    zero = min(round(-clock.start_s / clock.dt_s), int(clock.places.min()))
    covered = _covered(parts)
    channel = Channel(
        values=np.concatenate([samples(part.data) for part in parts])[covered],
        dt_s=clock.dt_s,
        component=component,
        positions=clock.places[covered] - zero,  # type: ignore[arg-type]
        start_time=(origin + clock.start_s + zero * clock.dt_s).datetime.replace(tzinfo=UTC),
        flags=tuple(flags),
        flagged_blocks=tuple(block for block in blocks if block.bits),
    )
    return _resampled(channel, options) if clock.places.dtype.kind == "f" else channel


def _stated_clock(parts: list[Trace], starts_s: np.ndarray, dt_s: float, origin: UTCDateTime) -> Clock:
    """The grid of the longest trace, with the others at its nearest points."""
    start_ns = max(parts, key=len).stats.starttime.ns
    start_s = (start_ns - origin.ns) / 1e9
    of_blocks = (starts_s - start_s) / dt_s
    places = [round((part.stats.starttime.ns - start_ns) / 1e9 / dt_s) + np.arange(len(part)) for part in parts]
    return Clock(dt_s, start_s, np.concatenate(places), float(np.abs(of_blocks - of_blocks.round()).max() * dt_s))


def _resampled(channel: Channel, options: Options) -> Channel:
    """From positions between the grid's points. Counts stay whole numbers, by which they are known."""
    places, stored = np.asarray(channel.positions, float), channel.values
    points = uneven.covered(places)
    values = uneven.resampled(places, uneven.undamaged(stored, options), points)
    values = values if (stored[np.isfinite(stored)] % 1).any() else values.round()
    flag = Flag(Finding.RESAMPLED, {"count": stored.size, "dt_s": channel.dt_s})
    return replace(channel, values=values, positions=points, flags=(flag,), resampled=True)


def _covered(parts: list[Trace]) -> np.ndarray:
    """A merged trace masks what no segment covered. Its two ends stay, so that it keeps its length."""
    covered = ~np.concatenate([np.ma.getmaskarray(part.data) for part in parts])
    covered[[0, -1]] = True
    return covered


def _unrounded_s(dt_s: float) -> float:
    """The step that was meant, where a header holds it or the rate in single precision."""
    meant = (1 / float(f"{1 / dt_s:.5g}"), float(f"{dt_s:.5g}"))
    return next((step for step in meant if math.isclose(step, dt_s, rel_tol=2e-7)), dt_s)
