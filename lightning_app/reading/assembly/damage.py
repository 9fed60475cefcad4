"""A channel's damage: what the user marks, what detection finds, and how the findings tell of it."""

from dataclasses import replace

import numpy as np

from lightning_app.numerics.damage import Damage, Source, find_damage
from lightning_app.numerics.damage.resting import floor_of
from lightning_app.reading.assembly.grid import Grid
from lightning_app.reading.channel import Channel
from lightning_app.reading.options import Options, sample_at
from lightning_app.records import InputError, Mask, Quantity, Record, option, spans
from lightning_app.records.units import COUNTS

SPANS_LISTED = 4


def damage_in(channel: Channel, quantity: Quantity, grid: Grid, dt_s: float, options: Options) -> Damage:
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
            f"mark lost samples as NaN, or give {option('fill_value', float(values[infinite][0]))}"
        )
    rails = None if options.clip is None else (float(options.clip[0]), float(options.clip[1]))
    raw = channel.digitiser_counts or channel.unit == COUNTS or channel.metadata.get("baseline") == "uncorrected"
    corrected = channel.corrected
    source = Source(dt_s, quantity, raw and not corrected, corrected, channel.resampled, channel.traced)
    found = find_damage(values, rails, source) if options.detect else Damage(values, rails)
    return replace(found, causes=causes | found.causes)


def damage_findings(damage: Damage, grid: Grid, dt_s: float) -> list[str]:
    """A sentence for each kind of damage, with where it lies."""
    marks = {
        "in gaps that nothing covers": grid.uncovered,
        "lost where overlapping segments conflict": grid.conflicting,
        "stored twice alike, and merged": grid.repeated,
        "without a value": np.isnan(grid.values) & ~grid.uncovered & ~grid.conflicting,
        **damage.causes,
    }
    for rail, beyond in zip(damage.rails or (), damage.beyond, strict=False):
        last = rail + damage.slope * (damage.values.size - 1)
        level = f"a rail that slopes from {rail:.7g} to {last:.7g}" if damage.slope else f"the stored value {rail:.7g}"
        marks[f"clipped at {level}"] = beyond
    findings = [finding(cause, mask, dt_s, grid.first) for cause, mask in marks.items() if mask.any()]
    if (transient := damage.transient) and not damage.faults:
        findings.append(
            f"After clipping, the sensor's baseline stepped by {transient.share:.0%} of the peak and swung slowly "
            f"back, which spoils periods over {1 / transient.below_hz:.2g} s."
        )
    if damage.level_crests and not damage.faults:
        findings.append(
            "Its largest waves all end at about one height, as if it was clipped and then filtered. "
            f"If so, every measure is too low; give the rails with {option('clip')}."
        )
    return findings


def with_limits(record: Record, damage: Damage, offset: float, scale: float) -> Record:
    """The record with its rails, its floor and its sensor's faults. Its values are (stored - offset) * scale."""
    if damage.rails:
        # The rails take the same arithmetic as the samples, so that a sample at a rail stays at it.
        low, high = sorted(float((rail - offset) * scale) for rail in damage.rails)
        record = replace(record, clip=(low, high), clip_slope_per_s=damage.slope * scale / record.dt_s)
    if damage.transient:
        record = replace(record, metadata={**record.metadata, "transient_below_hz": damage.transient.below_hz})
    open_below = record.clip is None or record.clip[0] == -np.inf
    if record.quantity == "unknown" and record.units != COUNTS.label and open_below:
        record = replace(record, floor=floor_of(record.values[~record.missing]))
    return replace(record, faults=(*record.faults, *damage.faults))


def finding(cause: str, mask: Mask, dt_s: float, first: int | None) -> str:
    """How many samples a cause took, and when, if it is known where the mask's `first` sample lies in the file."""
    runs, count = spans(mask), int(mask.sum())
    what = f"1 sample {cause}" if count == 1 else f"{count:,} samples {cause}"
    if first is None:
        return f"{what}."
    times_s = (runs + first) * dt_s
    if len(runs) > SPANS_LISTED:
        where = f"{len(runs):,} spans from {times_s[0, 0]:.10g} to {times_s[-1, 1]:.10g}"
    else:
        where = ", ".join(f"{start:.10g}:{stop:.10g}" for start, stop in times_s)
    return f"{what} ({where} s)."
