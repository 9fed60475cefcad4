"""From what a source says to a record: the grid, the damage and the units."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from lightning_app.numerics.damage import Damage
from lightning_app.reading.assembly.damage import damage_flags, damage_in, with_limits
from lightning_app.reading.assembly.grid import Grid, lay_out
from lightning_app.reading.assembly.plausibility import size_fault
from lightning_app.reading.assembly.providers import with_providers_flags
from lightning_app.reading.channel import Channel, left_out
from lightning_app.reading.companions.events import with_event
from lightning_app.reading.options import Options, nothing_inside
from lightning_app.records import Finding, Flag, Floats, InputError, Quantity, Record, Sensor, option
from lightning_app.records.units import COUNTS, UNKNOWN, Unit, parse_unit


class NoChannel(InputError):
    """A source has none of the chosen channels, which is no failure where another source has them."""


def assemble(channels: Sequence[Channel], name: str, options: Options) -> list[Record]:
    """A record for each channel that the options choose."""
    channels = _named_apart(channels)
    several_stations = len({channel.site.station for channel in channels}) > 1
    several_events = len({channel.event.name for channel in channels if channel.segments}) > 1  # as ASDF may hold
    records, outside = [], []
    for channel in (channel for channel in channels if options.wants(channel.component)):
        dt_s = _time_step_s(channel, options)
        if grid := lay_out(channel, dt_s, options):
            record_name = f"{name}.{channel.site.station}" if several_stations else name
            record_name += f".{channel.event.name}" if several_events and channel.event.name else ""
            records.append(with_event(_record(channel, grid, dt_s, record_name, options), options))
        else:
            outside.append(
                left_out(channel.component, f"it has no samples between {option('start')} and {option('end')}")
            )
    if not records:
        check_choice((channel.component for channel in channels), options)
        window = options.start is not None or options.end is not None
        raise nothing_inside() if window else InputError("there are no samples")
    return [record.flagged(*outside) for record in records]


def check_choice(components: Iterable[str], options: Options) -> None:
    components = list(components)
    if components and not any(map(options.wants, components)):
        raise NoChannel(f"no channel matches {option('channels')}; choose from {', '.join(components)}")


def _named_apart(channels: Sequence[Channel]) -> list[Channel]:
    """Number the channels that share a name, as a building's many vertical sensors do."""
    names = [(channel.component.lower(), channel.segments and channel.event.name) for channel in channels]
    uses = Counter(names)
    return [
        replace(channel, component=f"{channel.component} #{number}") if uses[name] > 1 else channel
        for number, (channel, name) in enumerate(zip(channels, names, strict=True), 1)
    ]


def _time_step_s(channel: Channel, options: Options) -> float:
    if channel.dt_s is None:
        if options.dt_s is None:
            raise InputError(f"there is no time column or time step; give the step in seconds with {option('dt_s')}")
        return float(options.dt_s)
    if not 1e-9 < channel.dt_s < 1e9:
        raise InputError(f"the stated time step is {channel.dt_s:g} s; correct the header")
    if options.dt_s is not None and not math.isclose(options.dt_s, channel.dt_s, rel_tol=1e-3):
        raise InputError(f"its own time step is {channel.dt_s:g} s, not {options.dt_s:g} s; leave out {option('dt_s')}")
    return channel.dt_s


def _record(channel: Channel, grid: Grid, dt_s: float, name: str, options: Options) -> Record:
    unit, quantity = _unit(channel, options)
    damage = damage_in(channel, unit.label, quantity, grid, dt_s, options)
    flags = damage_flags(damage, grid, dt_s, options.fill_value)
    if channel.gain_changes:
        damage = _at_one_gain(damage, grid, channel.gain_changes, demeaned=quantity != "unknown")
    known = damage.values[~np.isnan(damage.values)]
    # A seismic sensor's offset is an artefact, but the mean of wind or pressure is data.
    demeaned = channel.digitiser_counts and quantity != "unknown" and known.size
    offset = float(known.mean()) if demeaned else channel.zero_counts
    if channel.stated_peak and options.detect and not flags and known.size == channel.values.size:
        flags += _compared_with_header(known - offset, abs(channel.stated_peak))
    if channel.unit not in (UNKNOWN, unit) and channel.unit.dimension == "unknown":
        flags.append(Flag(Finding.UNITS_OVERRULED, {"stated": channel.unit.label, "given": options.units}))
    count_size = abs(unit.scale) if channel.digitiser_counts else None
    sensor = channel.sensor | Sensor(offset_removed=offset * unit.scale or None, count_size=count_size)
    as_chosen = options.start is not None or options.end is not None or (channel.source.raw and not options.detect)
    source = replace(channel.source, uncovered_samples=int(grid.uncovered.sum()), as_chosen=as_chosen)
    source = replace(source, event_in_header=channel.event.origin_time is not None)
    record = Record(
        values=(damage.values - offset) * unit.scale,
        dt_s=dt_s,
        units=unit.label,
        quantity=quantity,
        name=name,
        component=channel.component,
        start_time=channel.start_time and channel.start_time + timedelta(seconds=grid.first * dt_s),
        **replace(channel, sensor=sensor, source=source, flags=tuple(flags)).description,
    )
    record = with_limits(record.flagged(*channel.flags, *size_fault(record)), damage, offset, unit.scale)
    return with_providers_flags(record, channel.flagged_blocks, grid.first, options.detect)


def _at_one_gain(damage: Damage, grid: Grid, changes: Sequence[tuple[int, float]], demeaned: bool) -> Damage:
    """As the first epoch would have stored it. One pair of rails cannot serve them all, so what was clipped is lost."""
    values = np.where(damage.clipped, np.nan, damage.values)
    places, factors = zip(*changes, strict=True)
    for epoch, factor in zip(np.split(values, (np.array(places) - grid.first).clip(0)), (1.0, *factors), strict=True):
        if demeaned and not np.isnan(epoch).all():
            epoch -= np.nanmean(epoch)  # a digitiser's offset need not follow its gain
        epoch *= factor
    return replace(damage, values=values, rails=None)


def _unit(channel: Channel, options: Options) -> tuple[Unit, Quantity]:
    unit, given = channel.unit, parse_unit(options.units or "")
    if given != UNKNOWN and not (given == COUNTS and channel.digitiser_counts):
        if channel.digitiser_counts:
            raise InputError(
                f"{channel.component} is calibrated by its header or inventory; leave out {option('units')}"
            )
        if unit.dimension != "unknown" and (given.label != unit.label or not math.isclose(given.scale, unit.scale)):
            raise InputError(
                f"{channel.component} states its own units, which are not {options.units}; drop {option('units')}"
            )
        unit = given
    quantity = options.quantity or channel.quantity
    if unit.dimension == "unknown" or quantity == unit.dimension:
        return unit, quantity
    if quantity == "unknown":
        # Only acceleration is taken for ground motion unasked: m/s and m are as likely wind and waves.
        return unit, "acceleration" if unit.dimension == "acceleration" else "unknown"
    raise InputError(
        f"{channel.component} holds {quantity}, but its units would make it {unit.dimension}; "
        f"correct {option('units')}, or give {option('quantity', unit.dimension)} if it was converted"
    )


def _compared_with_header(values: Floats, stated: float) -> list[Flag]:
    """For an undamaged record. Rounding and processing explain a small difference."""
    peak = float(np.abs(values).max())
    if not 0.2 < peak / stated < 5:
        raise InputError(
            f"the header gives a peak of {stated:.6g}, but the data's is {peak:.6g}; "
            f"check the units in the header, or read it as it is with {option('detect', False)}"
        )
    agree = math.isclose(peak, stated, rel_tol=0.05)
    return [] if agree else [Flag(Finding.OTHER_PEAK, {"stated": stated, "found": peak})]
