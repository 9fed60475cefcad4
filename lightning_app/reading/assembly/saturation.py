"""Saturation that a channel's own samples don't show, but its siblings, its range or an accelerometer do."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lightning_app.numerics.damage.filtered_clipping import filtered_clipping_level
from lightning_app.reading.companions.calibration import SHORT_PERIOD_BANDS
from lightning_app.records import Fault, Flag, Floats, Label, Record, Recording, Station
from lightning_app.records.orientation import SPANNED, unit_vector

# The faults that show where a sensor's range ends, and those that follow from other evidence.
AT_THE_LIMIT = {Fault.PINNED, Fault.OVERDRIVEN, Fault.SATURATED, Fault.LONG_AT_LIMIT, Fault.FILTERED_CLIPPING}
INFERRED = {Fault.SATURATED_LIKE_SIBLING, Fault.SHORT_OF_ACCELEROMETER, Fault.AT_FULL_SCALE, Fault.FLAGGED_SATURATED}
SATURATED = AT_THE_LIMIT | INFERRED
NEAR_A_LIMIT = 0.9, 1.6  # of it: a filter rounds a brief plateau off, and overshoots a long one
FULL_SCALES = 2.0**23, 2.0**25  # counts: a broadband sensor's range is matched to a digitiser of 24 or 26 bits
BROADBAND_LIMITS_M_S = 0.008, 0.04  # such sensors give out at 10 to 27 mm/s
# An accelerometer's peak over the seismometer's: they agree; they don't; and too much is hidden to draw.
AGREEING, FALLING_SHORT, FAR_SHORT = 1.05, 1.2, 4.0
COMPARED_S = 120  # on each side of the seismometer's peak
SAME_DEPTH_M = 10  # further apart, the soil between two sensors may give in strong motion


def with_saturation(station: Station) -> Station:
    """With a fault on each channel that is saturated, by the best evidence that there is."""
    judged = []
    for recording in station:
        for record in recording:
            sound = not record.faults and not record.missing.all()
            fault = sound and (_like_a_sibling(record, recording) or _by_range_or_accelerometer(record, station))
            judged.append(record.flagged(fault) if fault else record)
    return station.with_channels(_with_decimated_copies(judged))


def as_recorded(record: Record) -> Floats:
    """The values from the digitiser's own zero, about which its clipping levels are even."""
    return record.values + (record.sensor.offset_removed or 0.0)


def _peak(record: Record) -> float:
    return float(np.nanmax(np.abs(as_recorded(record))))


def _near(peak: float, limit: float) -> bool:
    return NEAR_A_LIMIT[0] * limit <= peak <= NEAR_A_LIMIT[1] * limit


def _has(record: Record, faults: set[Fault]) -> bool:
    return any(flag.code in faults for flag in record.flags)


def _like_a_sibling(record: Record, recording: Recording) -> Flag | None:
    """An instrument's channels share their range in counts, though their gains differ."""
    for other in recording:
        if record.clip or not _has(other, AT_THE_LIMIT):
            continue
        limit = filtered_clipping_level(other.values, other.clipped) or _peak(other)
        if record.sensor.count_size and other.sensor.count_size:
            limit *= record.sensor.count_size / other.sensor.count_size
        if (other.quantity, other.units) == (record.quantity, record.units) and _near(_peak(record), limit):
            return Flag(Fault.SATURATED_LIKE_SIBLING, {"channel": other.component})
    return None


def _by_range_or_accelerometer(record: Record, station: Station) -> Flag | None:
    if not record.seismic or record.quantity != "velocity":
        return None
    for accelerometer, factor in _overdrives(record, station):
        if factor > (FAR_SHORT if record.clip else FALLING_SHORT):
            return Flag(Fault.SHORT_OF_ACCELEROMETER, {"instrument": accelerometer.instrument, "factor": factor})
        if factor < AGREEING:
            return None
    peak_m_s, count_m_s = _peak(record), record.sensor.count_size
    at_full_scale = count_m_s and any(_near(peak_m_s, counts * count_m_s) for counts in FULL_SCALES)
    if at_full_scale and not record.clip and BROADBAND_LIMITS_M_S[0] < peak_m_s < BROADBAND_LIMITS_M_S[1]:
        return Flag(Fault.AT_FULL_SCALE, {"peak_mm_s": 1000 * peak_m_s})
    return None


def _overdrives(record: Record, station: Station) -> Iterator[tuple[Recording, float]]:
    """Each accelerometer that this seismometer can be compared with, and the `overdrive` that it shows."""
    if record.sensor.flat_above_hz:  # its response is not known
        return
    for recording in station:
        beside = _along(record, recording)
        if beside is None or not (beside.start_time and record.start_time):
            continue
        from lightning_app.numerics.damage.overdrive import overdrive  # few records need SciPy's slow import

        lead_s = (record.start_time - beside.start_time).total_seconds()
        peak_s = np.nanargmax(np.abs(record.values)) * record.dt_s
        start_s, stop_s = max(0, -lead_s, peak_s - COMPARED_S), peak_s + COMPARED_S
        velocity = record.values[round(start_s / record.dt_s) : round(stop_s / record.dt_s)]
        first, stop = (max(0, round((time_s + lead_s) / beside.dt_s)) for time_s in (start_s, stop_s))
        if factor := overdrive(velocity, record.dt_s, record.response, beside.values[first:stop], beside.dt_s):
            yield recording, factor


def _along(record: Record, recording: Recording) -> Record | None:
    """The motion along this channel's axis, if the recording is of a sound accelerometer beside it."""
    axis, depth_m = unit_vector(record), record.sensor.depth_m
    parts = [
        (cosine, other.part(shared.start, shared.stop))
        for other, shared in zip(recording, recording.overlap, strict=True)
        if other.seismic and other.quantity == "acceleration" and shared.stop > shared.start
        if abs(cosine := unit_vector(other) @ axis) > 1 - SPANNED[0]
    ]
    if not SPANNED[0] < sum(cosine**2 for cosine, _ in parts) < SPANNED[1]:
        return None
    first = parts[0][1]
    if depth_m is not None and first.sensor.depth_m is not None and abs(first.sensor.depth_m - depth_m) > SAME_DEPTH_M:
        return None
    values = np.sum([cosine * np.where(part.clipped, np.nan, part.values) for cosine, part in parts], axis=0)
    return replace(first, values=values)


def _with_decimated_copies(records: list[Record]) -> list[Record]:
    """Filtering spreads a plateau over its neighbours and rounds it off, so the copy's losses cannot be marked."""
    saturated, checked = [record for record in records if record.clip or _has(record, SATURATED)], []
    for record in records:
        for other in saturated:
            if _is_decimated_copy(label := Label.of(record), Label.of(other)) and _saturates_during(other, label):
                record = record.flagged(Flag(Fault.DECIMATED_COPY, {"channel": other.component}))
        checked.append(record)
    return checked


def _is_decimated_copy(slow: Label, fast: Label) -> bool:
    """Whether by their SEED codes two channels are of one sensor at one time, and the first has the lower rate."""
    if not (slow.has_seed_id and fast.has_seed_id and slow.sensor and fast.sensor and slow.span_s and fast.span_s):
        return False

    def sensor(label: Label) -> tuple[object, ...]:
        # EH and BH are two seismometers, but EN and BN one accelerometer.
        short_period = label.sensor[0] in SHORT_PERIOD_BANDS and label.sensor[1] == "H"
        return label.network, label.station, label.location, label.component[-2:], short_period

    overlap = slow.span_s[0] < fast.span_s[1] and fast.span_s[0] < slow.span_s[1]
    return slow.dt_s > fast.dt_s and overlap and sensor(slow) == sensor(fast)


def _saturates_during(record: Record, other: Label) -> bool:
    if not record.clipped.any():
        return _has(record, SATURATED)
    own_span_s, span_s = Label.of(record).span_s, other.span_s
    assert own_span_s and span_s
    times_s = own_span_s[0] + record.time_s[record.clipped]
    return bool(((times_s >= span_s[0]) & (times_s < span_s[1])).any())
