"""Completing a station's recordings with each other's help.

Instruments of one kind, such as a borehole's, are drawn as one recording, so that the transfer function between them
is carried through their gaps. One of another kind or rate gives each damaged channel a stand-in.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from lightning_app.analysis.drawing import Drawing
from lightning_app.analysis.quality.screening import screened
from lightning_app.analysis.quality.window import with_window
from lightning_app.analysis.settings import Measuring
from lightning_app.analysis.station.cut_ends import missed_s
from lightning_app.analysis.station.stand_ins import (
    StandIn,
    drawn_from,
    is_saturated,
    is_sensor,
    sound_channels,
    stand_ins,
)
from lightning_app.numerics.draws import widened
from lightning_app.records import (
    Caution,
    Fault,
    Flag,
    Floats,
    InputError,
    Label,
    Limit,
    Loss,
    Progress,
    Record,
    Recording,
    Station,
    listed,
    silent,
)

MOST_TOGETHER = 4  # instruments that are drawn as one; those of a larger array go by depth, so many at a time
ALIKE = 0.1  # the most of a channel's power that a stand-in leaves unexplained, if nothing can hide from it
SMEARED_S = 0.1  # a seismometer is no longer linear near its limit, and its recorder's filter spreads the error
_CUTS = {Fault.ENDS_BEFORE_PEAK, Fault.STARTS_AFTER_PEAK}


class Mending:
    """A station that is ready to be drawn.

    Attributes:
        station: The given channels in their order, screened, and flagged with what their fills will come from.
    """

    def __init__(self, given: Station, measuring: Measuring, drawing: Drawing) -> None:
        self.measuring, self.drawing, self.station = measuring, drawing, screened(given, measuring)
        self._groups = [[index] for index in range(len(given.recordings))]
        self._stand_ins: dict[Record, list[StandIn]] = {}
        self._fills: dict[int, list[Floats | InputError]] = {}
        if len(given.recordings) > 1 and not drawing.apart:
            self._join(given)

    def fills(self, index: int, progress: Progress = silent) -> list[Floats | InputError]:
        """`Drawing.fills` of one recording. Draw k of those that are drawn as one belongs together."""
        if index in self._fills:
            progress(1.0)
            return self._fills[index]
        group = next(group for group in self._groups if index in group)
        members = [self.station.recordings[each] for each in group]
        records = [record for member in members for record in member]
        mended = [record for record in records if record in self._stand_ins]

        def step(share: float) -> None:
            progress(share / (len(mended) + 1))

        firsts = {record: drawn_from(record, self._stand_ins[record], self.drawing, step) for record in mended}
        # What no stand-in saw is drawn next, given the mean of the rest.
        rest = tuple(_with_mean(record, firsts[record]) if record in firsts else record for record in records)
        seconds = self.drawing.fills(replace(members[0], channels=rest), step)
        found = (_merged(firsts.get(record), second) for record, second in zip(records, seconds, strict=True))
        self._fills |= {each: list(islice(found, len(member))) for each, member in zip(group, members, strict=True)}
        return self._fills[index]

    def _join(self, given: Station) -> None:
        alone, groups = self.station.recordings, _groups(self.station)
        sound = [index for index, recording in enumerate(alone) if sound_channels(recording)]
        recordings = list(alone)
        found: dict[Record, list[StandIn]] = {}
        for group in groups:
            neighbours = [alone[index] for index in sound if index not in group]
            for index in group:
                recording, by_place = _mended(given.recordings[index], alone[index], neighbours, self.measuring.process)
                others = [
                    alone[each].instrument or alone[each].name for each in group if each != index and each in sound
                ]
                recordings[index] = _drawn_with(recording, others)
                found |= {recordings[index].channels[place]: each for place, each in by_place.items()}
        station = Station(tuple(recordings))
        # The network is loaded only if there is something to draw.
        if any(map(_needs_fills, station.channels)) and self.drawing.network.joins_channels:
            self.station, self._groups, self._stand_ins = station, groups, found


def _groups(station: Station) -> list[list[int]]:
    """The indices of the recordings that are drawn as one."""
    kinds: dict[Hashable, list[tuple[float, str, int]]] = defaultdict(list)
    for index, recording in enumerate(station):
        first = recording.channels[0]
        label, is_apt = Label.of(first), is_sensor(first) and not any(map(is_saturated, recording))
        kind = (label.dt_s, first.quantity, label.sensor if label.has_seed_id else "") if is_apt else index
        kinds[kind].append((first.sensor.depth_m or 0, recording.instrument, index))
    groups = []
    for members in kinds.values():
        indices = [index for *_, index in sorted(members)]
        groups += [indices[start : start + MOST_TOGETHER] for start in range(0, len(indices), MOST_TOGETHER)]
    return groups


def _needs_fills(record: Record) -> bool:
    return not record.faults and bool(record.lost.any())


def _drawn_with(recording: Recording, instruments: list[str]) -> Recording:
    if not instruments:
        return recording
    flag = Flag(Caution.DRAWN_TOGETHER, {"instruments": listed(instruments)})
    return replace(recording, channels=tuple(each.flagged(flag) if _needs_fills(each) else each for each in recording))


def _mended(
    given: Recording, alone: Recording, neighbours: Sequence[Recording], is_windowed: bool
) -> tuple[Recording, dict[int, list[StandIn]]]:
    """A recording as its neighbours let it be screened, and its channels' stand-ins by their places.

    Args:
        given: Before screening.
        alone: After it, which cannot know that what a record missed was seen beside it.
    """
    before_s, after_s = missed_s(given, neighbours) if is_windowed else (0.0, 0.0)
    records, found = list(alone), {}
    for place, (record, screened_alone) in enumerate(zip(given, alone, strict=True)):
        faults = {flag.code for flag in screened_alone.flags if isinstance(flag.code, Fault)}
        if not (neighbours and is_sensor(record)) or faults - _CUTS:
            continue
        longer = record if record.source.as_chosen else _continued(record, given, place, before_s, after_s)
        if longer.lost.any() and (its_own := stand_ins(longer, neighbours)):
            longer = _without_smear(longer, its_own[0])
            records[place], found[place] = longer.flagged(*(_flag(longer, each) for each in its_own)), its_own
    if found and is_windowed:
        guessed = [
            _guessed(records[place], found[place]) if place in found else each for place, each in enumerate(given)
        ]
        for place, windowed in enumerate(with_window(replace(given, channels=tuple(guessed)))):
            if place in found:
                # The window may have added missing samples.
                more = _added(windowed, records[place])
                found[place] = [each.padded(*more) for each in found[place]]
                records[place] = replace(windowed, values=records[place].padded(*more).values)
    return replace(alone, channels=tuple(records)), {
        place: found[place] for place in found if not records[place].faults
    }


def _continued(record: Record, recording: Recording, place: int, before_s: float, after_s: float) -> Record:
    """With missing samples for the shaking that it missed, which counts from the time that all channels cover."""
    shared = recording.overlap[place]
    before = max(0, round(before_s / record.dt_s) - shared.start)
    after = max(0, round(after_s / record.dt_s) - (record.values.size - shared.stop))
    if not before + after:
        return record
    return record.padded(before, after).flagged(Flag(Limit.CONTINUED, {"added_s": (before + after) * record.dt_s}))


def _without_smear(record: Record, stand_in: StandIn) -> Record:
    """Round a seismometer's clipped samples, the stand-in is nearer to the truth than the record is."""
    if not is_saturated(record):
        return record
    smeared = widened(record.clipped, round(SMEARED_S / record.dt_s)) & stand_in.seen & ~record.lost
    if not smeared.any():
        return record
    flag = Flag.of_samples(Loss.BESIDE_CLIPPING, smeared, record.dt_s, first=None)
    return replace(record, values=np.where(smeared, np.nan, record.values)).flagged(flag)


def _flag(record: Record, stand_in: StandIn) -> Flag:
    share = float(stand_in.seen[record.lost].mean())
    details = {"instrument": stand_in.instrument, "low_hz": stand_in.low_hz, "high_hz": stand_in.high_hz}
    sees_all = share == 1 and stand_in.unexplained < ALIKE
    return Flag(Caution.FILLED_FROM_NEIGHBOUR, {**details, "share": share, "sees_all": sees_all})


def _guessed(record: Record, found: Sequence[StandIn]) -> Record:
    values = record.values
    for each in found:
        values = np.where(np.isnan(values), each.values, values)
    return replace(record, values=values)


def _added(longer: Record, record: Record) -> tuple[int, int]:
    """How many samples one has before the other's start and after its end."""
    assert record.start_time and longer.start_time
    before = round((record.start_time - longer.start_time).total_seconds() / record.dt_s)
    return before, longer.values.size - before - record.values.size


def _with_mean(record: Record, fills: Floats) -> Record:
    """With the mean of the fills (draw, lost) as if it was observed. Where they are NaN, it is missing."""
    values = record.values.copy()
    values[record.lost] = fills.mean(0)
    return replace(record, values=values, clip=None)


def _merged(first: Floats | None, second: Floats | InputError) -> Floats | InputError:
    if first is None or isinstance(second, InputError):
        return second
    first[:, np.isnan(first[0])] = second
    return first
