"""A channel's damage: what the user marks, what detection finds, and the flags that tell of it."""

from dataclasses import replace

import numpy as np

from lightning_app.numerics.damage import Damage, Origin, find_damage
from lightning_app.numerics.damage.resting import floor_of
from lightning_app.reading.assembly.grid import Grid
from lightning_app.reading.channel import Channel
from lightning_app.reading.options import Options, sample_at
from lightning_app.records import COUNTS, Code, Finding, Flag, InputError, Loss, Mask, Quantity, Record, option


def damage_in(channel: Channel, units: str, quantity: Quantity, grid: Grid, dt_s: float, options: Options) -> Damage:
    """What the user marks as lost, and then what detection finds in the rest."""
    by_hand = np.zeros(grid.values.size, bool)
    for from_s, to_s in options.missing:
        start, stop = (max(0, sample_at(time_s, dt_s) - grid.first) for time_s in (from_s, to_s))
        if not by_hand[start:stop].size and options.start is None and options.end is None:
            raise InputError(
                f"{option('missing')} {from_s:g}:{to_s:g} holds no sample; count from the first one, at 0 s, "
                f"to the last, at {(by_hand.size - 1) * dt_s:g} s"
            )
        by_hand[start:stop] = True
    causes = {Loss.MARKED_MISSING: by_hand & ~np.isnan(grid.values)}
    if options.fill_value is not None:
        # The file may hold the value in single precision, whose integers are exact up to 2²⁴.
        marker = options.fill_value
        single = float(np.float32(marker)) if abs(marker) < 3e38 else marker
        causes[Loss.FILL_VALUE] = np.isin(grid.values, [marker, single])
    values = np.where(np.any(list(causes.values()), axis=0), np.nan, grid.values)
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"sample {grid.first + infinite.argmax()} is infinite; "
            f"mark lost samples as NaN, or give {option('fill_value', float(values[infinite][0]))}"
        )
    rails = None if options.clip is None else (float(options.clip[0]), float(options.clip[1]))
    raw = channel.digitiser_counts or channel.unit == COUNTS or channel.source.raw
    corrected = channel.source.corrected
    origin = Origin(
        dt_s, quantity, raw and not corrected, corrected, channel.resampled, channel.traced, units, channel.component
    )
    found = find_damage(values, rails, origin) if options.detect else Damage(values, rails)
    return replace(found, causes=causes | found.causes)


def damage_flags(damage: Damage, grid: Grid, dt_s: float, fill_value: float | None) -> list[Flag]:
    """One for each kind of damage, with where it lies."""
    markers = " or ".join(f"{marker:.10g}" for marker in damage.markers[:3]) + " and others" * (len(damage.markers) > 3)
    details: dict[Loss, dict] = {Loss.FILL_VALUE: {"value": fill_value}, Loss.GAP_MARKER: {"markers": markers}}
    marks: list[tuple[Code, Mask, dict]] = [
        (Loss.GAP, grid.uncovered, {}),
        (Loss.CONFLICTING_OVERLAP, grid.conflicting, {}),
        (Finding.MERGED_OVERLAP, grid.repeated, {}),
        (Loss.EMPTY, np.isnan(grid.values) & ~grid.uncovered & ~grid.conflicting, {}),
        *((cause, mask, details.get(cause, {})) for cause, mask in damage.causes.items()),
    ]
    for rail, beyond in zip(damage.rails or (), damage.beyond, strict=False):
        levels = {"level": rail, "last": rail + damage.slope * (damage.values.size - 1)}
        marks.append((Loss.CLIPPED_ON_A_SLOPE if damage.slope else Loss.CLIPPED, beyond, levels))
    flags = [Flag.of_samples(code, mask, dt_s, grid.first, **quoted) for code, mask, quoted in marks if mask.any()]
    if (transient := damage.transient) and not damage.fault:
        flags.append(Flag(Finding.SLOW_TRANSIENT, {"share": transient.share, "period_s": 1 / transient.below_hz}))
    return flags


def with_limits(record: Record, damage: Damage, offset: float, scale: float) -> Record:
    """The record with its rails, its floor and its sensor's faults. Its values are (stored - offset) * scale."""
    if damage.rails:
        # The rails take the same arithmetic as the samples, so that a sample at a rail stays at it.
        low, high = sorted(float((rail - offset) * scale) for rail in damage.rails)
        record = replace(record, clip=(low, high), clip_slope_per_s=damage.slope * scale / record.dt_s)
    if damage.transient:
        record = replace(record, sensor=replace(record.sensor, transient_below_hz=damage.transient.below_hz))
    open_below = record.clip is None or record.clip[0] == -np.inf
    if record.quantity == "unknown" and record.units != COUNTS.label and open_below and not record.circle:
        record = replace(record, floor=floor_of(record.values[~record.missing]))
    return record.flagged(damage.fault) if damage.fault else record
