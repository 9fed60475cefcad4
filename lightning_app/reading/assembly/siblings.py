"""One channel's damage as evidence about the others of its station."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lightning_app.numerics.damage.levels import Indices, quantum
from lightning_app.numerics.damage.saturation import shoulders
from lightning_app.reading.companions.calibration import SHORT_PERIOD_BANDS
from lightning_app.reading.options import Options
from lightning_app.records import Fault, Flag, Floats, Loss, Mask, Record, Recording, Station, spans
from lightning_app.records.grouping import Label

SHORTEST_SHARED_FILL, FLANK = 5, 32  # samples
GAINS_DIFFER = 0.02  # between the components of one sensor, and so do their rails once they are calibrated
FILTERED_PEAKS_DIFFER = 0.07  # between channels that were clipped alike and then filtered
# The least that a component moves, as a share of both others. Buildings sway far more than they bob.
LEAST_HORIZONTAL, LEAST_VERTICAL = 1 / 20, 1 / 200


def checked(station: Station, options: Options) -> Station:
    """Each channel with what the others of its instrument and its sensor show about it."""
    if len(station.channels) < 2 or not options.detect:
        return station
    first = 0 if options.start is None else None
    amended: list[Record] = []
    for recording in station:
        records = _with_shared_fills(recording, first)
        if options.clip is None:
            limits = [limit for record in records for limit in _limits(record)]
            records = [_with_shared_rails(record, limits, first) for record in records]
        records = [_with_shared_saturation(record, records) for record in records]
        amended += _with_weak_component(Recording(tuple(records)))
    return station.with_channels(_with_decimated_copies(amended))


def is_saturated(record: Record) -> bool:
    return record.clip is not None or record.sensor.transient_below_hz is not None


def is_decimated_copy(slow: Label, fast: Label) -> bool:
    """Whether by their SEED codes two channels are of one sensor at one time, and the first has the lower rate."""
    if not (slow.has_seed_id and fast.has_seed_id and slow.sensor and fast.sensor and slow.span_s and fast.span_s):
        return False

    def sensor(label: Label) -> tuple[object, ...]:
        # EH and BH are two seismometers, but EN and BN one accelerometer.
        short_period = label.sensor[0] in SHORT_PERIOD_BANDS and label.sensor[1] == "H"
        return label.network, label.station, label.location, label.component[-2:], short_period

    overlap = slow.span_s[0] < fast.span_s[1] and fast.span_s[0] < slow.span_s[1]
    return slow.dt_s > fast.dt_s and overlap and sensor(slow) == sensor(fast)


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
    rounding = 1.01 * quantum(values[~np.isnan(values)], values[gaps[:, 0] + 2])
    begins_straight = np.abs(np.diff(values[gaps[:, :1] + np.arange(4)], 2)).max(axis=1) <= 2 * rounding
    for (start, stop), tolerance in zip(gaps[begins_straight], rounding[begins_straight], strict=True):
        inside = values[start:stop]
        flanks = [values[max(0, start - FLANK) : start][::-1], values[stop : stop + FLANK]]
        flanks = [known for flank in flanks if (known := flank[~np.isnan(flank)]).size >= 4]
        if not flanks:
            continue
        if np.ptp(inside) == 0:
            repeat = max(1 / FLANK, *(np.mean(np.diff(flank) == 0) for flank in flanks))
            ends_with_the_gap = all((flank[:4] != inside[0]).any() for flank in flanks)
            filled[start:stop] |= ends_with_the_gap and len(gaps) * repeat ** (inside.size - 1) < 1e-4
        elif inside.size >= FLANK / 2 and _bow(inside) <= tolerance:
            filled[start:stop] |= all(_bow(flank[: inside.size]) > 3 * tolerance for flank in flanks)
    return filled


def _bow(values: Floats) -> float:
    """How far values stray from the line between their ends."""
    return float(np.abs(values - np.linspace(values[0], values[-1], values.size)).max())


def _as_recorded(record: Record) -> Floats:
    """The values from the digitiser's own zero, about which its rails are even."""
    return record.values + (record.sensor.offset_removed or 0.0)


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
        if (heights := np.abs(_as_recorded(record)[beyond])).size:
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
        heights = side * _as_recorded(record)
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


def _with_shared_saturation(record: Record, siblings: Sequence[Record]) -> Record:
    """Where filtering has left no plateau, a saturated channel's peak still shows where the sensor's range ends."""
    if record.clip or record.faults or record.missing.all():
        return record
    for other in siblings:
        if other.faults and other.sensor.transient_below_hz and _range_of(other) == _range_of(record):
            peak, limit = (np.nanmax(np.abs(_as_recorded(channel))) for channel in (record, other))
            if abs(peak / limit - 1) < FILTERED_PEAKS_DIFFER:
                return record.flagged(Flag(Fault.SATURATED_LIKE_SIBLING, {"channel": other.component}))
    return record


def _with_weak_component(recording: Recording) -> list[Record]:
    """The ground never moves along one axis far less than along both others, so such a channel has failed."""
    records = list(recording)
    is_triad = len(records) == 3 and len(set(map(_range_of, records))) == 1 and records[0].quantity != "unknown"
    if not is_triad or not Label.of(records[0]).sensor or any(record.faults for record in records):
        return records
    steps = np.diff([record.values[part] for record, part in zip(records, recording.overlap, strict=True)])
    shared: Mask = ~np.isnan(steps).any(axis=0)
    if shared.sum() < 100:
        return records
    motion = np.array([row[shared].std() for row in steps])
    weakest, middle, _ = motion.argsort()
    record, dip_deg = records[weakest], records[weakest].sensor.dip_deg
    horizontal = record.component[-1] in "NE" if dip_deg is None else abs(dip_deg) < 45
    if motion[weakest] < motion[middle] * (LEAST_HORIZONTAL if horizontal else LEAST_VERTICAL):
        records[weakest] = record.flagged(Flag(Fault.WEAK_COMPONENT, {"share": motion[weakest] / motion[middle]}))
    return records


def _with_decimated_copies(records: list[Record]) -> list[Record]:
    """Filtering spreads a plateau over its neighbours and rounds it off, so the copy's losses cannot be marked."""
    saturated, checked = list(filter(is_saturated, records)), []
    for record in records:
        for other in saturated:
            if is_decimated_copy(label := Label.of(record), Label.of(other)) and _saturates_during(other, label):
                record = record.flagged(Flag(Fault.DECIMATED_COPY, {"channel": other.component}))
        checked.append(record)
    return checked


def _saturates_during(record: Record, other: Label) -> bool:
    if not record.clipped.any():
        return bool(record.faults)
    own_span_s, span_s = Label.of(record).span_s, other.span_s
    assert own_span_s and span_s
    times_s = own_span_s[0] + record.time_s[record.clipped]
    return bool(((times_s >= span_s[0]) & (times_s < span_s[1])).any())
