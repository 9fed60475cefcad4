"""Sensors side by side record one motion. Where their waveforms match and their sizes do not, a gain is wrong."""

from itertools import combinations

import numpy as np

from lightning_app.analysis.processing.steps import Correction, Processing
from lightning_app.records import Fault, Flag, Floats, Label, Record, Recording, Station
from lightning_app.records.facts import SAME_DEPTH_M
from lightning_app.records.orientation import horizontals, vertical

BAND_HZ = (0.5, 3.0)  # which every seismometer and accelerometer at 10 Hz or more shows
AROUND_S = 30.0  # on either side of the peak
SHORTEST_S = 10.0
ALIKE = 0.8  # of one's variance that the other explains; less, and they don't stand together or one shows only noise
AGREEING = 1.4  # times; sound neighbours differ by a tenth at most, and the commonest mistake is a factor of 2
NEAR_SATURATION_M_S = 0.003  # seismometers saturate at about three times this


def with_disagreements(station: Station) -> Station:
    """With a fault on each channel that its neighbour contradicts, or on both where nothing says which is right."""
    flags: dict[Record, Flag] = {}
    for one, other in combinations(station, 2):
        if _stand_together(one, other):
            flags |= _disagreements(one, other)
    return station.with_channels(each.flagged(flags[each]) if each in flags else each for each in station.channels)


def _stand_together(one: Recording, other: Recording) -> bool:
    """A building's accelerometers share a station's name and little else, so they must differ in kind."""
    first, second = one.channels[0], other.channels[0]
    level = abs((first.sensor.depth_m or 0) - (second.sensor.depth_m or 0)) < SAME_DEPTH_M
    labels = Label.of(first), Label.of(second)
    at_one_place = first.quantity != second.quantity or labels[0].location == labels[1].location
    return level and at_one_place and all(label.has_seed_id for label in labels) and one.instrument != other.instrument


def _disagreements(one: Recording, other: Recording) -> dict[Record, Flag]:
    ratios: dict[tuple[tuple[Record, ...], tuple[Record, ...]], Floats] = {}
    for ours, theirs in zip(_groups(one), _groups(other), strict=True):
        if ours and theirs and (motions := _on_one_grid([*ours, *theirs])) is not None:
            mine, yours = motions[: len(ours)], motions[len(ours) :]
            if (gains := _gains(mine, yours)) is not None and (back := _gains(yours, mine)) is not None:
                ratios[ours, theirs], ratios[theirs, ours] = gains, back
    off = {pair: np.abs(np.log(gains)) > np.log(AGREEING) for pair, gains in ratios.items()}
    flags = {}
    for (ours, theirs), gains in ratios.items():
        # A seismometer that reads low in strong motion has saturated, which is no fault of the accelerometer's.
        if ours[0].quantity == "acceleration" and gains.max() > 1 and _may_have_saturated(theirs):
            continue
        for record, gain, is_off in zip(ours, gains, off[ours, theirs], strict=True):
            if is_off and not _is_the_balanced_one(ours, theirs, off[ours, theirs], off[theirs, ours]):
                flags[record] = Flag(Fault.DISAGREES, {"ratio": float(gain), "channel": theirs[0].component[:-1]})
    return flags


def _groups(recording: Recording) -> list[tuple[Record, ...]]:
    """The vertical, and the two horizontals; each only if it can be compared."""
    records, upright = recording.channels, vertical(recording.channels)
    groups = [() if upright is None else (records[upright],), tuple(records[i] for i in horizontals(records) or ())]
    return [group if all(map(_is_comparable, group)) else () for group in groups]


def _is_comparable(record: Record) -> bool:
    plain = not (
        record.clip or record.sensor.flat_above_hz or record.sensor.transient_below_hz or record.source.as_chosen
    )
    return record.seismic and plain and BAND_HZ[1] * record.dt_s <= 0.3 and not record.missing.all()


def _on_one_grid(records: list[Record]) -> Floats | None:
    """(channel, time) band-passed acceleration round the first one's peak, where all are observed."""
    first = records[0]
    starts_s = [(record.start_time - first.start_time).total_seconds() for record in records]  # type: ignore[operator]
    peak_s = float(np.nanargmax(np.abs(first.values - np.nanmean(first.values)))) * first.dt_s
    grid_s = np.arange(peak_s - AROUND_S, peak_s + AROUND_S, 0.1 / BAND_HZ[1])
    rows = []
    for record, start_s in zip(records, starts_s, strict=True):
        low, high = np.round((grid_s[[0, -1]] - start_s) / record.dt_s).astype(int).clip(0, record.values.size)
        if high - low < SHORTEST_S / record.dt_s or (part := record.part(low, high)).missing.all():
            return None
        time_s, seen = start_s + (low * record.dt_s + part.time_s), ~part.missing
        motion = Processing(part, Correction("given", *BAND_HZ)).motion(
            np.interp(time_s, time_s[seen], part.values[seen])
        )
        rows.append(np.interp(grid_s, time_s, np.where(seen, motion.acceleration, np.nan), np.nan, np.nan))
    motions = np.array(rows)[:, ~np.isnan(rows).any(axis=0)]
    return motions if motions.shape[1] >= SHORTEST_S / (grid_s[1] - grid_s[0]) else None


def _gains(ours: Floats, theirs: Floats) -> Floats | None:
    """The size of each of our channels over that of theirs in the same direction; None unless the waveforms match."""
    weights = np.linalg.lstsq(theirs.T, ours.T)[0]
    unexplained = (ours - weights.T @ theirs).var(axis=1)
    return np.linalg.norm(weights, axis=0) if (unexplained < (1 - ALIKE) * ours.var(axis=1)).all() else None


def _may_have_saturated(records: tuple[Record, ...]) -> bool:
    return any(each.quantity == "velocity" and np.nanmax(np.abs(each.values)) > NEAR_SATURATION_M_S for each in records)


def _is_the_balanced_one(ours: tuple[Record, ...], theirs: tuple[Record, ...], *off: np.ndarray) -> bool:
    """Where a single horizontal is off, the sensor whose two are far more alike in size is the sound one."""

    def imbalance(pair: tuple[Record, ...]) -> float:
        first, second = (np.nanstd(np.diff(record.values)) for record in pair)
        return abs(float(np.log(first / second)))

    single = len(ours) == 2 and not all(each.all() for each in off)
    return single and imbalance(ours) + np.log(2) < imbalance(theirs)
