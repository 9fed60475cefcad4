"""From what a source says to a record: the grid, the damage and the units."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from lightning_app.glue.reading.channel import Channel
from lightning_app.glue.reading.grid import Grid, lay_out, sample_at
from lightning_app.glue.reading.options import NOTHING_INSIDE, Options
from lightning_app.numerics.damage import Damage, find_damage
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Floats, Mask, Quantity, Record, spans
from lightning_app.numerics.units import UNKNOWN, Unit, parse_unit

SPANS_LISTED = 4


def assemble(channels: Sequence[Channel], name: str, options: Options) -> list[Record]:
    """A record for each channel that the options choose."""
    channels = _named_apart(channels)
    several_stations = len({channel.metadata.get("station") for channel in channels}) > 1
    records, outside = [], []
    for channel in (channel for channel in channels if options.wants(channel.component)):
        dt_s = _time_step_s(channel, options)
        if grid := lay_out(channel, dt_s, options):
            record_name = f"{name}.{channel.metadata.get('station')}" if several_stations else name
            records.append(_record(channel, grid, dt_s, record_name, options))
        else:
            outside.append(f"{channel.component} was left out: it has no samples between --start and --end.")
    if not records:
        check_choice((channel.component for channel in channels), options)
        window = options.start is not None or options.end is not None
        raise InputError(NOTHING_INSIDE if window else "there are no samples")
    return [replace(record, findings=(*record.findings, *outside)) for record in records]


def check_choice(components: Iterable[str], options: Options) -> None:
    components = list(components)
    if components and not any(map(options.wants, components)):
        raise InputError(f"no channel matches --channel; choose from {', '.join(components)}")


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
            raise InputError("there is no time column or time step; give the step in seconds with --dt (dt_s=)")
        return float(options.dt_s)
    if not 1e-9 < channel.dt_s < 1e9:
        raise InputError(f"the stated time step is {channel.dt_s:g} s; correct the header")
    if options.dt_s is not None and not math.isclose(options.dt_s, channel.dt_s, rel_tol=1e-3):
        raise InputError(f"its own time step is {channel.dt_s:g} s, not {options.dt_s:g} s; leave out --dt")
    return channel.dt_s


def _record(channel: Channel, grid: Grid, dt_s: float, name: str, options: Options) -> Record:
    unit, quantity = _unit(channel, options)
    damage = _damage(grid, dt_s, options)
    low, high = damage.rails or (-np.inf, np.inf)
    marks = {
        "in gaps that nothing covers": grid.uncovered,
        "lost where overlapping segments conflict": grid.conflicting,
        "stored twice alike, and merged": grid.repeated,
        "without a value": np.isnan(grid.values) & ~grid.uncovered & ~grid.conflicting,
        **damage.causes,
        f"clipped at the stored value {low:.7g}": damage.values <= low,
        f"clipped at the stored value {high:.7g}": damage.values >= high,
    }
    findings = [_finding(cause, mask, grid.first, dt_s) for cause, mask in marks.items() if mask.any()]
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
    # The rails take the same arithmetic as the samples, so that a sample at a rail stays at it.
    rails = sorted(float((rail - offset) * unit.scale) for rail in (low, high))
    return Record(
        values=(damage.values - offset) * unit.scale,
        dt_s=dt_s,
        clip=(rails[0], rails[1]) if damage.rails else None,
        units=unit.label,
        quantity=quantity,
        name=name,
        component=channel.component,
        start_time=channel.start_time and channel.start_time + timedelta(seconds=grid.first * dt_s),
        metadata=metadata,
        findings=(*findings, *channel.findings),
    )


def _unit(channel: Channel, options: Options) -> tuple[Unit, Quantity]:
    unit, given = channel.unit, parse_unit(options.units or "")
    if given != UNKNOWN:
        if channel.digitiser_counts:
            raise InputError(f"{channel.component} is calibrated by its header or inventory; leave out --units")
        if unit.dimension != "unknown" and (given.label != unit.label or not math.isclose(given.scale, unit.scale)):
            raise InputError(f"{channel.component} states its own units, which are not {options.units}; drop --units")
        unit = given
    quantity = options.quantity or channel.quantity
    if unit.dimension == "unknown" or quantity == unit.dimension:
        return unit, quantity
    if quantity == "unknown":
        # Only acceleration is taken for ground motion unasked: m/s and m are as likely wind and waves.
        return unit, "acceleration" if unit.dimension == "acceleration" else "unknown"
    raise InputError(
        f"{channel.component} holds {quantity}, but its units would make it {unit.dimension}; "
        f"correct --units, or give --quantity {unit.dimension} if it was converted"
    )


def _damage(grid: Grid, dt_s: float, options: Options) -> Damage:
    """What the user marks as lost, and then what detection finds in the rest."""
    by_hand = np.zeros(grid.values.size, bool)
    for from_s, to_s in options.missing:
        start, stop = (max(0, sample_at(time_s, dt_s) - grid.first) for time_s in (from_s, to_s))
        if not by_hand[start:stop].size and options.start is None and options.end is None:
            raise InputError(
                f"--missing {from_s:g}:{to_s:g} holds no sample; count from the first one, at 0 s, "
                f"to the last, at {(by_hand.size - 1) * dt_s:g} s"
            )
        by_hand[start:stop] = True
    causes = {"marked as missing": by_hand & ~np.isnan(grid.values)}
    if options.fill_value is not None:
        # The file may hold the value in single precision, whose integers are exact up to 2²⁴.
        marker = options.fill_value
        single = float(np.float32(marker)) if abs(marker) < 3e38 else marker
        causes[f"holding the fill value {marker:.10g}"] = np.isin(grid.values, [marker, single])
    values = np.where(np.any(list(causes.values()), axis=0), np.nan, grid.values)
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"sample {grid.first + infinite.argmax()} is infinite; "
            f"mark lost samples as NaN, or give --fill-value {values[infinite][0]}"
        )
    rails = None if options.clip is None else (float(options.clip[0]), float(options.clip[1]))
    found = find_damage(values, rails) if options.detect else Damage(values, rails, {})
    return replace(found, causes=causes | found.causes)


def _finding(cause: str, mask: Mask, first: int, dt_s: float) -> str:
    runs, count = spans(mask), int(mask.sum())
    times_s = (runs + first) * dt_s
    if len(runs) > SPANS_LISTED:
        where = f"{len(runs):,} spans from {times_s[0, 0]:.10g} to {times_s[-1, 1]:.10g}"
    else:
        where = ", ".join(f"{start:.10g}:{stop:.10g}" for start, stop in times_s)
    return f"{count:,} sample{'s' * (count > 1)} {cause} ({where} s)."


def _peak_findings(values: Floats, stated: float) -> list[str]:
    """Compare an undamaged record with its header. Rounding and processing explain a small difference."""
    peak = float(np.abs(values).max())
    disagreement = f"the header gives a peak of {stated:.6g}, but the data's is {peak:.6g}"
    if not 0.2 < peak / stated < 5:
        raise InputError(f"{disagreement}; check the units in the header, or read it as it is with --no-detect")
    return [] if math.isclose(peak, stated, rel_tol=0.05) else [f"{disagreement.capitalize()}."]
