"""A sound sensor's motion, brought to the rate, axis and response of a damaged channel beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lightning_app.analysis.drawing import Drawing
from lightning_app.analysis.processing.steps import WATER_LEVEL_ABOVE
from lightning_app.records import Floats, InputError, Mask, Progress, Record, Recording
from lightning_app.records.record import SLOWEST_ACCELEROGRAM_DT_S

AROUND_S = 120.0  # of the record before and after its damage, in which two sensors are compared
MOST_SAMPLES = 2_000_000  # of a channel; a stand-in holds several copies of it
GAIN_SPREAD = 0.01  # of one sensor against the other in a gap, whose motion may be stronger than any that both saw
SATURATED_GAIN_SPREAD = 0.04  # a seismometer is no longer linear in the strong motion that the two are compared in
WELL_BEYOND = 1.2  # of a clipping level
CONTEXT = 2000  # samples round the damage, from which the spectrum of two sensors' difference is inferred
KNOWN_RANGE = 100.0  # of a stand-in's peak: a clipping level that is never met tells the network that it is unclipped
_DERIVATIVES = {"velocity": 0, "acceleration": 1}


class StandIn(NamedTuple):
    """What another instrument says of one channel.

    Attributes:
        values: (time,) on the channel's own grid, and NaN where the instrument says nothing.
        sources: (channel, time) that instrument's channels, of which the values are a sum.
        unexplained: The share of the channel's acceleration, by power, that it does not show.
        gain_spread: The relative error that the comparison leaves in its gain.
        dt_s: That instrument's time step.
    """

    values: Floats
    sources: Floats
    instrument: str
    low_hz: float
    high_hz: float
    unexplained: float
    gain_spread: float
    dt_s: float

    @property
    def seen(self) -> Mask:
        return ~np.isnan(self.values)

    def padded(self, before: int, after: int) -> "StandIn":
        rows = np.pad(np.r_[[self.values], self.sources], ((0, 0), (before, after)), constant_values=np.nan)
        return self._replace(values=rows[0], sources=rows[1:])


@dataclass(frozen=True, eq=False, kw_only=True)
class _Difference(Record):
    """A channel less its stand-in, whose clipping levels therefore move from sample to sample."""

    levels: tuple[Floats, Floats]

    @property
    def rails(self) -> tuple[Floats, Floats]:
        return self.levels


def is_saturated(record: Record) -> bool:
    """A seismometer that met its limit is wrong between its plateaus too."""
    return record.quantity == "velocity" and bool(record.clipped.any() or record.sensor.transient_below_hz)


def is_sensor(record: Record) -> bool:
    return record.quantity in _DERIVATIVES and bool(record.start_time) and not record.lost.all()


def sound_channels(recording: Recording) -> list[Record]:
    return [record for record in recording if is_sensor(record) and not (record.faults or is_saturated(record))]


def stand_ins(record: Record, neighbours: Sequence[Recording]) -> list[StandIn]:
    """From the neighbour that is most like the channel, and from the next for the lost samples that it lacks too."""
    if record.values.size > MOST_SAMPLES:
        return []
    quick = (each for each in neighbours if max(each.dt_s, record.dt_s) <= SLOWEST_ACCELEROGRAM_DT_S)
    found = filter(None, (_stand_in(record, neighbour) for neighbour in quick))
    chosen, wanted = [], record.lost
    for each in sorted(found, key=lambda each: each.unexplained):
        if (wanted & each.seen).any():
            chosen.append(each)
            wanted = wanted & ~each.seen
    return chosen


def drawn_from(record: Record, found: Sequence[StandIn], drawing: Drawing, progress: Progress) -> Floats:
    """The fills (draw, lost) that stand-ins give, and NaN where none does.

    Each is the stand-in plus a draw of the difference between the two, which is a record with gaps like any other. Its
    spectrum holds the neighbour's noise and all that lies outside its band. The sources are drawn beside it, so that it
    follows the course of the shaking, and links take out what is left of the sensors' unlike axes and responses.
    """
    from lightning_app.numerics.ground_motion.side_by_side import drifting

    fills = np.full((drawing.draws, record.lost.sum()), np.nan)
    spread = SATURATED_GAIN_SPREAD if is_saturated(record) else GAIN_SPREAD
    gain_errors = record.rng(drawing.seed).standard_normal((drawing.draws, 1))
    record = _released(record, found[0])
    for each in found:
        seen, wanted = np.flatnonzero(each.seen), np.flatnonzero(each.seen & record.lost)
        first, last = max(seen[0], wanted[0] - CONTEXT), min(seen[-1], wanted[-1] + CONTEXT)
        part = slice(first, last + 1)
        low, high = ((rail - np.nan_to_num(each.values))[part] for rail in record.rails)
        difference = _Difference((record.values - each.values)[part], record.dt_s, levels=(low, high))
        level = KNOWN_RANGE * float(np.nanmax(np.abs(each.sources)))
        sources = (Record(values[part], record.dt_s, (-level, level)) for values in each.sources)
        drawn, *_ = drawing.fills(Recording((difference, *sources)), lambda share: progress(share / len(found)))
        if not isinstance(drawn, InputError):
            columns = np.flatnonzero(each.seen[record.lost] & np.isnan(fills[0]))
            places = np.flatnonzero(record.lost)[columns]
            fills[:, columns] = (
                each.values[places] + drawn[:, np.flatnonzero(difference.lost).searchsorted(places - first)]
            )
            drift = np.hypot(spread, each.gain_spread) * drifting(each.values, record.lost, record.dt_s)[places]
            fills[:, columns] += gain_errors * drift + _unseen(record, each, drawing)[:, columns]
    values, low, high = (each[record.lost] for each in (record.values, *record.rails))
    # Rounding can cross a clipping level.
    return fills.clip(np.where(values >= high, high, -np.inf), np.where(values <= low, low, np.inf))


def _observed(record: Record) -> Floats:
    """NaN where clipped, too."""
    return np.where(record.lost, np.nan, record.values)


def _released(record: Record, stand_in: StandIn) -> Record:
    """A saturated seismometer lingers at its limit, so only where the ground went well beyond it is it a bound."""
    if not is_saturated(record):
        return record
    (low, high), guess = record.rails, stand_in.values
    lingering = record.clipped & (guess > WELL_BEYOND * low) & (guess < WELL_BEYOND * high)
    return replace(record, values=np.where(lingering, np.nan, record.values))


def _unseen(record: Record, stand_in: StandIn, drawing: Drawing) -> Floats:
    """(draw, lost) what a stand-in is too slow for, and the edges of the gaps do not show."""
    from lightning_app.numerics.ground_motion.side_by_side import unseen_motion

    if stand_in.dt_s <= record.dt_s:
        return np.zeros((1, record.lost.sum()))
    white = record.rng(drawing.seed, 0).standard_normal((drawing.draws, 1 + record.lost.sum()))
    own, is_velocity = _observed(record), record.quantity == "velocity"
    return unseen_motion(own, stand_in.values, record.dt_s, stand_in.dt_s, is_velocity, white)


def _stand_in(record: Record, neighbour: Recording) -> StandIn | None:
    from lightning_app.numerics.ground_motion.side_by_side import above, baseline, matched  # SciPy is slow to import

    around = round(AROUND_S / record.dt_s)
    first, last = np.flatnonzero(record.lost)[[0, -1]].tolist()
    compared = slice(max(0, first - around), last + 1 + around)
    part = record.part(compared.start, compared.stop)
    others = [_as_seen_by(part, other) for other in sound_channels(neighbour)]
    others = [values for values in others if not np.isnan(values[part.lost]).all()]
    # Velocities are compared by their increments, since an accelerometer's integral drifts.
    is_velocity, own = record.quantity == "velocity", _observed(part)
    steps = np.diff(own, prepend=np.nan) if is_velocity else own
    if not others or not (match := matched(steps, np.array(others), record.dt_s)):
        return None
    # The channel's own samples bridge the neighbour's gaps, which would otherwise leave long transients.
    bridged = np.where(np.isnan(match.values), steps, match.values)
    found, *sources = (above(each, match.low_hz / 2, record.dt_s, is_velocity) for each in (bridged, *others))
    found[np.isnan(match.values)] = np.nan
    if np.isnan(own - found).all():
        return None
    # The step of a sensor's baseline would pass for a burst of motion in the gap that hides it.
    found += baseline(own - found, record.dt_s) if record.sensor.transient_below_hz else np.nanmean(own - found)
    # What differs beside a saturated sensor's gaps is its own fault.
    if not is_saturated(record) and _differs_beside_a_gap(own, found, record.dt_s, neighbour.dt_s):
        return None
    rows = np.full((1 + len(sources), record.values.size), np.nan)
    rows[:, compared] = found, *sources
    instrument = neighbour.instrument or neighbour.name
    high_hz = min(match.high_hz, 0.5 / neighbour.dt_s)
    return StandIn(
        rows[0], rows[1:], instrument, match.low_hz, high_hz, match.unexplained, match.gain_spread, neighbour.dt_s
    )


def _differs_beside_a_gap(own: Floats, values: Floats, dt_s: float, its_dt_s: float) -> bool:
    from lightning_app.numerics.gaussian.failures import fails_beside_a_gap
    from lightning_app.numerics.ground_motion.side_by_side import gain_changes, in_band

    return fails_beside_a_gap(own, in_band(own - values, dt_s, its_dt_s)) or gain_changes(own, values, dt_s)


def _as_seen_by(record: Record, other: Record) -> Floats:
    """The other's motion at the record's times and through its response: as acceleration, or increments of velocity."""
    from lightning_app.numerics.gaussian.failures import failed_samples
    from lightning_app.numerics.ground_motion.side_by_side import FEWEST_SAMPLES, resampled

    assert record.start_time and other.start_time
    time_s = (record.start_time - other.start_time).total_seconds() + record.time_s
    start, stop = (np.round((time_s[[0, -1]] + [-AROUND_S, AROUND_S]) / other.dt_s).astype(int).clip(0)).tolist()
    values = _observed(other)[start:stop]
    time_s -= start * other.dt_s
    # Resampling would smear a jump or a flat top.
    if np.count_nonzero(~np.isnan(np.diff(values))) >= FEWEST_SAMPLES:
        gaps = np.interp(np.arange(values.size) * other.dt_s, time_s, record.lost, 0, 0) > 0
        values[failed_samples(values, gaps)] = np.nan
    if np.isnan(values).all():
        return np.full(time_s.size, np.nan)

    def gain_at(frequency_hz: Floats) -> np.ndarray:
        s = 2j * np.pi * frequency_hz.clip(1e-9)
        gain = s ** (1 - _DERIVATIVES[other.quantity])
        if record.quantity == "velocity":
            gain *= (1 - np.exp(-s * record.dt_s)) / s
        own, theirs = (each.response.at(frequency_hz) if each.response else np.ones(1) for each in (record, other))
        return gain * own * theirs.conj() / np.abs(theirs).clip(WATER_LEVEL_ABOVE) ** 2

    return resampled(values, other.dt_s, time_s, gain_at)
