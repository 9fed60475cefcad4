"""One channel's damage as evidence about the others of its station."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lightning_app.numerics.damage.levels import ABRUPT, NEAREST, Indices, quantum
from lightning_app.numerics.damage.saturation import shoulders
from lightning_app.reading.assembly.saturation import as_recorded, with_saturation
from lightning_app.reading.options import Options
from lightning_app.records import Fault, Flag, Floats, Loss, Mask, Record, Recording, Station, spans
from lightning_app.records.grouping import Label
from lightning_app.records.orientation import horizontals

SHORTEST_SHARED_FILL, FLANK = 5, 32  # samples: fewer repeat by chance; and those that show how often they do
SHARED_FILL_CHANCE = 1e-4  # that a sound channel stays still in any one of another's gaps
ONE_STEP = 1.01  # of the resolution, with room for arithmetic
GAINS_DIFFER = 0.02  # between the components of one sensor, and so do their rails once they are calibrated
# The least that a component moves, as a share of both others. Buildings sway far more than they bob.
LEAST_HORIZONTAL, LEAST_VERTICAL = 1 / 20, 1 / 200
BESIDE_ONE = 0.4  # of those shares, where only one other component is there or moves: one may resonate, but hardly two
FEWEST_SHARED = 100  # samples in which to compare the components


def checked(station: Station, options: Options) -> Station:
    """Each channel with what the others of its instrument and its sensor show about it."""
    if not options.detect:
        return station
    if len(station.channels) == 1:
        return with_saturation(station)
    first = 0 if options.start is None else None
    amended: list[Record] = []
    for recording in station:
        records = _with_shared_fills(recording, first)
        if options.clip is None:
            limits = [limit for record in records for limit in _limits(record)]
            records = [_with_shared_rails(record, limits, first) for record in records]
        amended += _with_dead_components(Recording(tuple(records)))
    return with_saturation(station.with_channels(amended))


def _with_shared_fills(recording: Recording, first: int | None) -> list[Record]:
    """A logger that loses one channel loses all. A fill that is too quiet to tell alone lies where another's does."""
    found = [spans(record.missing) + place.start for record, place in zip(recording, recording.places, strict=True)]
    gaps = np.unique(np.concatenate(found), axis=0)
    gaps = gaps[gaps[:, 1] - gaps[:, 0] >= SHORTEST_SHARED_FILL]
    checked = []
    for record, place in zip(recording, recording.places, strict=True):
        filled = _filled(record.values, gaps - place.start) & ~record.clipped
        checked.append(_without(record, filled, Loss.SHARED_FILL, first))
    return checked


def _filled(values: Floats, gaps: Indices) -> Mask:
    """The samples in those of the spans that are constant or straight, where the signal beside them is seldom so."""
    filled = np.zeros(values.size, bool)
    gaps = gaps[(gaps[:, 0] >= 0) & (gaps[:, 1] <= values.size)]
    gaps = gaps[~np.isnan(values[gaps[:, 0] + 2])]
    if not gaps.size or not np.nanmax(values) > np.nanmin(values):
        return filled
    rounding = ONE_STEP * quantum(values[~np.isnan(values)], values[gaps[:, 0] + 2])
    begins_straight = np.abs(np.diff(values[gaps[:, :1] + np.arange(NEAREST)], 2)).max(axis=1) <= 2 * rounding
    for (start, stop), tolerance in zip(gaps[begins_straight], rounding[begins_straight], strict=True):
        inside = values[start:stop]
        flanks = [values[max(0, start - FLANK) : start][::-1], values[stop : stop + FLANK]]
        flanks = [known for flank in flanks if (known := flank[~np.isnan(flank)]).size >= NEAREST]
        if not flanks:
            continue
        if np.ptp(inside) == 0:
            repeat = max(1 / FLANK, *(np.mean(np.diff(flank) == 0) for flank in flanks))
            ends_with_the_gap = all((flank[:NEAREST] != inside[0]).any() for flank in flanks)
            filled[start:stop] |= ends_with_the_gap and len(gaps) * repeat ** (inside.size - 1) < SHARED_FILL_CHANCE
        elif inside.size >= FLANK / 2 and _bow(inside) <= tolerance:
            filled[start:stop] |= all(_bow(flank[: inside.size]) > ABRUPT * tolerance for flank in flanks)
    return filled


def _bow(values: Floats) -> float:
    """How far values stray from the line between their ends."""
    return float(np.abs(values - np.linspace(values[0], values[-1], values.size)).max())


def _range_of(record: Record) -> tuple[str, str]:
    """What channels have in common if they may share a range."""
    return record.quantity, record.units


@dataclass(frozen=True)
class _Limit:
    """A rail's inner and outer edge, as distances from zero, and the share by which a sibling's may differ."""

    range: tuple[str, str]
    inner: float
    outer: float
    slack: float


def _limits(record: Record) -> Iterator[_Limit]:
    if record.clip is None or record.clip_slope_per_s:
        return
    for beyond in (record.values <= record.clip[0], record.values >= record.clip[1]):
        if (heights := np.abs(as_recorded(record)[beyond])).size:
            exact = not np.ptp(heights) and not record.sensor.offset_removed
            # Columns of a table may hold anything, so only a rail's very value is evidence there.
            slack = 1e-9 if exact or record.quantity == "unknown" else GAINS_DIFFER
            yield _Limit(_range_of(record), heights.min(), heights.max(), slack)


def _with_shared_rails(record: Record, limits: Sequence[_Limit], first: int | None) -> Record:
    """A peak that ends just where another channel is clipped is clipped too, though it is too brief to show it."""
    limits = [limit for limit in limits if limit.range == _range_of(record)]
    if not limits or record.clip_slope_per_s or record.missing.all():
        return record
    rails = list(record.clip or (-np.inf, np.inf))
    for end, side in enumerate((-1, 1)):
        heights = side * as_recorded(record)
        peak = np.nanmax(heights)
        for limit in limits:
            if np.isinf(rails[end]) and limit.inner * (1 - limit.slack) <= peak <= limit.outer * (1 + limit.slack):
                edge = min(limit.inner, peak) if limit.outer > limit.inner else peak
                rails[end] = float(side * np.min(side * record.values[heights >= edge]))
    if tuple(rails) == (record.clip or (-np.inf, np.inf)) or rails[0] >= rails[1]:
        return record
    amended = replace(record, clip=(rails[0], rails[1]))
    more = amended.clipped & ~record.clipped
    amended = amended.flagged(Flag.of_samples(Loss.CLIPPED_LIKE_SIBLING, more, record.dt_s, first))
    soft = record.quantity == "velocity" and any(limit.outer > limit.inner for limit in limits)
    return (
        _without(amended, shoulders(record.values, amended.clipped), Loss.BESIDE_CLIPPING, first) if soft else amended
    )


def _without(record: Record, lost: Mask, cause: Loss, first: int | None) -> Record:
    if not lost.any():
        return record
    flag = Flag.of_samples(cause, lost, record.dt_s, first)
    return replace(record, values=np.where(lost, np.nan, record.values)).flagged(flag)


def _with_dead_components(recording: Recording) -> list[Record]:
    """The ground never moves far less along one axis than along the others, so such a channel has failed."""
    records = list(recording)
    working = [record for record in records if not record.faults]
    is_one_sensor = Label.of(records[0]).sensor or (records[0].site.station and horizontals(records))
    is_motion = len(set(map(_range_of, records))) == 1 and records[0].quantity != "unknown"
    if not (is_one_sensor and is_motion and 2 <= len(working) <= len(records) <= 3):
        return records
    overlap = Recording(tuple(working)).overlap
    steps = np.diff([record.values[part] for record, part in zip(working, overlap, strict=True)])
    shared: Mask = ~np.isnan(steps).any(axis=0)
    if shared.sum() < FEWEST_SHARED:
        return records
    motion = steps[:, shared].std(axis=1)
    for index, record in enumerate(working):
        others, dip_deg = np.delete(motion, index), record.sensor.dip_deg
        horizontal = record.component[-1] in "NE" if dip_deg is None else abs(dip_deg) < 45
        usual = max(others.min() if others.size > 1 else 0, BESIDE_ONE * others.max())
        if motion[index] < usual * (LEAST_HORIZONTAL if horizontal else LEAST_VERTICAL):
            fault = Flag(Fault.WEAK_COMPONENT, {"share": motion[index] / others.max()})
            records[records.index(record)] = record.flagged(fault)
    return records
