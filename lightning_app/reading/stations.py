"""What a station's channels show about each other, once all its files are read."""

from collections.abc import Sequence
from dataclasses import replace

from lightning_app.reading.assembly.siblings import checked
from lightning_app.reading.companions.events import of_one_event
from lightning_app.reading.options import Options
from lightning_app.records import Record, Station, recordings, stations
from lightning_app.records.grouping import KIKNET_SENSORS, Label


def cross_checked(records: Sequence[Record], options: Options) -> list[Record]:
    """The records, in their order, each as it is in its `settled` station."""
    found = stations(recordings(records))
    amended = [record for station in found for record in settled(station, options).channels]
    by_record = dict(zip((record for station in found for record in station.channels), amended, strict=True))
    return [by_record[record] for record in records]


def settled(station: Station, options: Options) -> Station:
    channels = [channel for recording in station for channel in of_one_event(recording.channels)]
    return checked(station.with_channels(_with_borehole_depth(channels)), options)


def _with_borehole_depth(channels: Sequence[Record]) -> list[Record]:
    """KiK-net's headers give each sensor's height above the sea, so the surface sensor's tells the other's depth."""
    sensors = [Label.of(channel).sensor for channel in channels]
    heights_m = {sensor: channel.site.elevation_m for sensor, channel in zip(sensors, channels, strict=True)}
    borehole, surface = KIKNET_SENSORS.values()
    below_m, above_m = heights_m.get(borehole), heights_m.get(surface)
    if below_m is None or above_m is None or above_m <= below_m:
        return list(channels)
    depth_m = round(above_m - below_m, 2)
    return [
        replace(channel, sensor=replace(channel.sensor, depth_m=depth_m)) if sensor == borehole else channel
        for sensor, channel in zip(sensors, channels, strict=True)
    ]
