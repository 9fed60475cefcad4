"""The channels of a downhole array that its transfer functions compare: the surface over a depth, along one axis."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lightning_app.analysis.channel import ChannelAnalysis
from lightning_app.analysis.ensemble import Ensemble
from lightning_app.records import Label, Record, Recording
from lightning_app.records.facts import SAME_DEPTH_M
from lightning_app.records.orientation import SPANNED, unit_vector

NEGLIGIBLE_COSINE = 0.05  # 3°, which is as well as a borehole sensor's azimuth is known


def spans_depths(records: Sequence[Record]) -> bool:
    depths_m = [record.sensor.depth_m for record in records if record.sensor.depth_m is not None]
    return bool(depths_m) and max(depths_m) - min(depths_m) >= SAME_DEPTH_M


def over_depth(
    own: Sequence[Record], array: Sequence[ChannelAnalysis]
) -> Iterator[tuple[tuple[int, int], ChannelAnalysis, ChannelAnalysis]]:
    """Pairs of a deep channel and a surface one, after their indices in the array.

    They are those of the depths of the `own` channels or, if these are all at the surface, those of the greatest.
    """
    placed = {index: each.record for index, each in enumerate(array) if not each.record.faults}
    depths_m = {index: record.sensor.depth_m for index, record in placed.items() if record.sensor.depth_m is not None}
    least_m = min(depths_m.values(), default=0.0) + SAME_DEPTH_M
    top, deep = ([index for index in depths_m if (depths_m[index] < least_m) == is_top] for is_top in (True, False))
    sensors: dict[tuple[float, str], list[int]] = {}
    for index in deep:
        sensors.setdefault((depths_m[index], Label.of(placed[index]).instrument), []).append(index)
    chosen = [sensor for sensor in sensors.values() if placed[sensor[0]] in own]
    for sensor in chosen or [sensors[key] for key in sensors if key[0] == max(sensors)[0]]:
        for index in top if chosen else (index for index in top if placed[index] in own):
            cosines = {each: float(unit_vector(placed[each]) @ unit_vector(placed[index])) for each in sensor}
            cosines = {each: cosine for each, cosine in cosines.items() if abs(cosine) > NEGLIGIBLE_COSINE}
            if SPANNED[0] < sum(cosine**2 for cosine in cosines.values()) < SPANNED[1]:
                nearest = max(cosines, key=lambda each: abs(cosines[each]))
                yield (nearest, index), _turned(nearest, cosines, array), array[index]


def _turned(nearest: int, cosines: dict[int, float], array: Sequence[ChannelAnalysis]) -> ChannelAnalysis:
    """The sum of one sensor's channels times their cosines, on the grid of the one that is nearest to it."""
    channel = array[nearest]
    if len(cosines) == 1 and cosines[nearest] > 0:
        return channel
    places = Recording(tuple(array[index].record for index in (nearest, *cosines))).places
    values, draws = np.zeros(channel.record.values.size), np.zeros((len(channel.drawn), channel.record.values.size))
    for (index, cosine), place in zip(cosines.items(), places[1:], strict=True):
        other = array[index]
        # A channel that is a few samples shorter holds its ends.
        own = (np.arange(values.size) + places[0].start - place.start).clip(0, other.record.values.size - 1)
        values += cosine * np.where(other.record.lost, np.nan, other.record.values)[own]
        draws += cosine * other.drawn.draws()[:, own]
    record = replace(channel.record, values=values, clip=None, component=f"{channel.record.component}, turned")
    return channel.changed(record=record, ensemble=Ensemble(Recording((record,)), (draws[:, record.lost],)))
