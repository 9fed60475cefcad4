"""From what a source says to a record: the grid, the damage and the units."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from lightning_app.numerics.damage import Damage
from lightning_app.reading.assembly.damage import damage_findings, damage_in, with_limits
from lightning_app.reading.assembly.grid import Grid, lay_out
from lightning_app.reading.assembly.plausibility import size_faults
from lightning_app.reading.channel import Channel
from lightning_app.reading.companions.events import with_event
from lightning_app.reading.options import Options, nothing_inside
from lightning_app.records import Floats, InputError, Quantity, Record, option
from lightning_app.records.units import COUNTS, UNKNOWN, Unit, parse_unit


class NoChannel(InputError):
    """A source has none of the chosen channels, which is no failure where another source has them."""


def assemble(channels: Sequence[Channel], name: str, options: Options) -> list[Record]:
    """A record for each channel that the options choose."""
    channels = _named_apart(channels)
    several_stations = len({channel.metadata.get("station") for channel in channels}) > 1
    records, outside = [], []
    for channel in (channel for channel in channels if options.wants(channel.component)):
        dt_s = _time_step_s(channel, options)
        if grid := lay_out(channel, dt_s, options):
            record_name = f"{name}.{channel.metadata.get('station')}" if several_stations else name
            records.append(with_event(_record(channel, grid, dt_s, record_name, options), options))
        else:
            outside.append(
                f"{channel.component} was left out: it has no samples between {option('start')} and {option('end')}."
            )
    if not records:
        check_choice((channel.component for channel in channels), options)
        window = options.start is not None or options.end is not None
        raise nothing_inside() if window else InputError("there are no samples")
    return [replace(record, findings=(*record.findings, *outside)) for record in records]


def check_choice(components: Iterable[str], options: Options) -> None:
    components = list(components)
    if components and not any(map(options.wants, components)):
        raise NoChannel(f"no channel matches {option('channels')}; choose from {', '.join(components)}")


def _named_apart(channels: Sequence[Channel]) -> list[Channel]:
    """Number the channels that share a name, as a building's many vertical sensors do."""
    uses = Counter(channel.component.lower() for channel in channels)
    return [
        replace(channel, component=f"{channel.component} #{number}") if uses[channel.component.lower()] > 1 else channel
        for number, channel in enumerate(channels, 1)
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
    damage = damage_in(channel, quantity, grid, dt_s, options)
    findings = damage_findings(damage, grid, dt_s)
    if channel.gain_changes:
        damage = _at_one_gain(damage, grid, channel.gain_changes, demeaned=quantity != "unknown")
    known = damage.values[~np.isnan(damage.values)]
    # A seismic sensor's offset is an artefact, but the mean of wind or pressure is data.
    offset = float(known.mean()) if channel.digitiser_counts and quantity != "unknown" and known.size else 0.0
    if channel.stated_peak and options.detect and not findings and known.size == channel.values.size:
        findings += _peak_findings(known - offset, abs(channel.stated_peak))
    if channel.unit not in (UNKNOWN, unit) and channel.unit.dimension == "unknown":
        findings.append(f"The values seem to be in {channel.unit.label}, but were read as {options.units}, as given.")
    metadata = {key: value for key, value in channel.metadata.items() if value is not None and value != ""}
    metadata["uncovered_samples"] = int(grid.uncovered.sum())
    if offset:
        metadata["offset_removed"] = offset * unit.scale
    record = Record(
        values=(damage.values - offset) * unit.scale,
        dt_s=dt_s,
        units=unit.label,
        quantity=quantity,
        name=name,
        component=channel.component,
        start_time=channel.start_time and channel.start_time + timedelta(seconds=grid.first * dt_s),
        metadata=metadata,
        findings=(*findings, *channel.findings),
        azimuth_deg=channel.azimuth_deg,
        dip_deg=channel.dip_deg,
        depth_m=channel.depth_m,
        response=channel.response,
        corrected=channel.corrected,
        faults=channel.faults,
    )
    record = replace(
        record, faults=(*record.faults, *size_faults(record, unit.scale if channel.digitiser_counts else None))
    )
    return with_limits(record, damage, offset, unit.scale)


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


def _peak_findings(values: Floats, stated: float) -> list[str]:
    """Compare an undamaged record with its header. Rounding and processing explain a small difference."""
    peak = float(np.abs(values).max())
    disagreement = f"the header gives a peak of {stated:.6g}, but the data's is {peak:.6g}"
    if not 0.2 < peak / stated < 5:
        raise InputError(
            f"{disagreement}; check the units in the header, or read it as it is with {option('detect', False)}"
        )
    return [] if math.isclose(peak, stated, rel_tol=0.05) else [f"{disagreement.capitalize()}."]
