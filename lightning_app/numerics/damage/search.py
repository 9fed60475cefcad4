"""The order in which the detectors run."""

from dataclasses import dataclass, field

import numpy as np

from lightning_app.numerics.damage.clipping import NO_RAIL, Clip, find_rails
from lightning_app.numerics.damage.fills import constant_fills, lulls, padding, straight_fills
from lightning_app.numerics.damage.outliers import bursts, markers
from lightning_app.numerics.damage.overflow import wrapped_round
from lightning_app.numerics.damage.resting import Rest, find_rest, is_direction
from lightning_app.numerics.damage.saturation import (
    FAR_PAST,
    PINNED_S,
    SQUEEZED,
    Transient,
    crests_crowd,
    ends_pinned,
    find_transient,
    longest_pinned_s,
    reaches_full_scale,
    ringing,
    shoulders,
)
from lightning_app.numerics.damage.slopes import sloping_rails
from lightning_app.records import Floats, Mask, Quantity, spans

FEWEST_SAMPLES = 10
SHORTEST_RESAMPLED_FILL = 50  # samples
NO_PLATEAU = "No plateau shows which samples were lost, as in a decimated copy of a clipped channel."


@dataclass(frozen=True)
class Source:
    """What is known of where samples came from.

    Attributes:
        raw: Whether they are as a digitiser gave them, give or take a scale.
        corrected: Whether their provider filtered them.
        resampled: Whether they were interpolated between uneven times, which draws out every chance repeat.
        traced: Whether they were traced from film, in straight lines or in a scanner's stairs, which are no fills.
    """

    dt_s: float = 1.0
    quantity: Quantity = "unknown"
    raw: bool = False
    corrected: bool = False
    resampled: bool = False
    traced: bool = False


@dataclass(eq=False)
class Damage:
    """A channel with its damage taken out.

    Attributes:
        values: NaN where a sample is lost.
        rails: As `Record.clip`.
        causes: The samples that each kind of damage took, by a phrase that can follow "12 samples".
        slope: How much the rails rise with each sample.
        transient: What a seismometer's baseline did after it saturated.
        level_crests: Whether the largest waves end at one height, though no rail accounts for it.
        faults: As `Record.faults`.
    """

    values: Floats
    rails: Clip | None
    causes: dict[str, Mask] = field(default_factory=dict)
    slope: float = 0.0
    transient: Transient | None = None
    level_crests: bool = False
    faults: tuple[str, ...] = ()

    @property
    def observed(self) -> Floats:
        missing = np.isnan(self.values)
        return self.values[~missing] if missing.any() else self.values

    @property
    def beyond(self) -> tuple[Mask, Mask]:
        """The samples at or past the low rail, and those at or past the high one."""
        low, high = self.rails or (-NO_RAIL, NO_RAIL)
        level = self.values - self.slope * np.arange(self.values.size) if self.slope else self.values
        return level <= low, level >= high

    @property
    def clipped(self) -> Mask:
        return np.logical_or(*self.beyond)

    def placed(self, among_observed: Mask) -> Mask:
        """A mask of the observed samples, on the full grid."""
        mask = np.zeros(self.values.size, bool)
        mask[~np.isnan(self.values)] = among_observed
        return mask

    def lose(self, cause: str, mask: Mask) -> None:
        if mask.any():
            self.causes[cause] = self.causes.get(cause, False) | mask
            self.values[mask] = np.nan


def find_damage(values: Floats, rails: Clip | None = None, source: Source | None = None) -> Damage:
    """Search a channel, given as stored and with NaN where it is known to be lost. Given rails are kept."""
    damage, source = Damage(values.copy(), rails), source or Source()
    _lose_markers(damage)
    is_digitised_motion = source.raw and source.quantity != "unknown"
    if is_digitised_motion and damage.observed.size >= FEWEST_SAMPLES and not _varies(damage.observed):
        damage.faults = ("Every sample has the same value: the channel is dead, or held at its limit.",)
    if not _varies(damage.observed) or (source.quantity == "unknown" and is_direction(damage.observed)):
        return damage
    damage.lose("in padding at the ends", damage.placed(padding(damage.observed, source.raw)))
    overflowed = _lose_garbage(damage)
    if not _varies(damage.observed):
        return damage
    _find_rails_and_fills(damage, source)
    if source.quantity != "unknown" and _varies(damage.observed):
        _judge_the_sensor(damage, source, overflowed)
    return damage


def _varies(observed: Floats) -> bool:
    return observed.size >= FEWEST_SAMPLES and bool(np.ptp(observed))


def _lose_markers(damage: Damage) -> None:
    if found := markers(damage.observed):
        named = " or ".join(f"{marker:.10g}" for marker in found[:3])
        if len(found) > 3:
            named += " and others"
        damage.lose(f"holding the gap marker {named}", np.isin(damage.values, found))


def _lose_garbage(damage: Damage) -> bool:
    """Take out bursts and undo an overflow. Returns whether there was one."""
    observed = damage.observed
    garbage = bursts(observed)
    # Garbage often spans the digitiser's whole range, but only in an overflow does the signal itself get there.
    sound = observed[~garbage]
    gets_there = np.abs(sound).max() >= 0.9 * np.abs(observed).max()
    if gets_there and damage.rails is None and (overflow := wrapped_round(observed)):
        damage.values[~np.isnan(damage.values)], garbled, damage.rails = overflow
        damage.lose("garbled where the digitiser overflowed and changed sign", damage.placed(garbled))
        return True
    garbage = damage.placed(garbage)
    lone = garbage & ~np.roll(garbage, 1) & ~np.roll(garbage, -1)
    damage.lose("in lone spikes", lone)
    damage.lose("in bursts of garbage", garbage & ~lone)
    return False


def _find_rails_and_fills(damage: Damage, source: Source) -> None:
    # A fill beyond the signal's range would pass for a rail, and a rail for a fill, but only a fill is leapt to.
    rest = find_rest(damage.observed, ground_motion=source.quantity != "unknown")
    filled, no_plateau = map(damage.placed, constant_fills(damage.observed, rest))
    if damage.rails is None:
        damage.rails, damage.slope = _rails(_without(no_plateau, damage.values), rest, source)
    clipped = damage.clipped
    shortest = SHORTEST_RESAMPLED_FILL if source.resampled or source.traced else 1
    filled = _at_least(shortest, no_plateau | (filled & ~clipped))
    resting = lulls(damage.values, filled, source.dt_s)
    filled &= ~resting
    damage.lose("filled with zeros", filled & (damage.values == 0))
    if source.traced:
        return
    damage.lose("filled with a constant", filled & ~np.isnan(damage.values))
    moving = _without(damage.values == rest.level, damage.values) if rest else damage.values
    damage.lose("filled with a straight line", _at_least(shortest, straight_fills(moving) & ~clipped & ~resting))


def _without(mask: Mask, values: Floats) -> Floats:
    return np.where(mask, np.nan, values) if mask.any() else values


def _at_least(samples: int, mask: Mask) -> Mask:
    """The mask without its shorter runs."""
    runs = spans(mask)
    for start, stop in runs[runs[:, 1] - runs[:, 0] < samples]:
        mask[start:stop] = False
    return mask


def _rails(values: Floats, rest: Rest | None, source: Source) -> tuple[Clip | None, float]:
    """The rails and their slope: level ones, unless sloping ones hold clearly more samples."""
    level = Damage(values, None)
    if not _varies(observed := level.observed):
        return None, 0.0
    level.rails = find_rails(observed, filtered=source.corrected)
    if level.rails and rest and rest.is_floor:
        level.rails = None if level.rails[1] == NO_RAIL else (-NO_RAIL, level.rails[1])
    # Many samples on exactly one level leave no room for a slope.
    flat = np.count_nonzero(np.isin(observed, level.rails or ())) > max(1000, 0.9 * level.clipped.sum())
    if not (rest or flat) and (found := sloping_rails(values, source.corrected)):
        sloping = Damage(values, found[0], slope=found[1])
        if sloping.clipped.sum() > 1.05 * level.clipped.sum() + 1:
            return found
    return level.rails, 0.0


def _judge_the_sensor(damage: Damage, source: Source, overflowed: bool) -> None:
    """Say if a sensor went too far past its range to be trusted, or else take out what a seismometer's limit spoilt."""
    clipped, is_seismometer = damage.clipped, source.quantity == "velocity" and source.raw
    if is_seismometer:
        damage.transient = find_transient(damage.values, source.dt_s, clipped=damage.rails is not None)
    uneven = not damage.slope and any(np.ptp(damage.values[side]) for side in damage.beyond if side.any())
    damage.level_crests = source.raw and (uneven or not clipped.any()) and crests_crowd(damage.values, clipped)
    if fault := _fault(damage, clipped, source, overflowed):
        damage.faults = (fault,)
    elif is_seismometer and clipped.any():
        rung = ringing(damage.values, clipped, source.dt_s, damage.transient is not None)
        damage.lose("lost while the sensor rang after clipping", rung)
        if uneven:
            damage.lose(SQUEEZED, shoulders(damage.values, clipped))


def _fault(damage: Damage, clipped: Mask, source: Source, overflowed: bool) -> str | None:
    if pinned_s := longest_pinned_s(damage.values, clipped, source.dt_s):
        return f"The sensor was driven far past its range: it stayed at its limit for {pinned_s:.3g} s at a stretch."
    if source.raw and ends_pinned(damage.observed, source.dt_s):
        return "The sensor was driven far past its range: it is still at its limit when the record ends."
    if transient := damage.transient:
        swing = f"its baseline stepped by {transient.share:.0%} of the peak and swung slowly back"
        if overflowed or transient.share > FAR_PAST or clipped.sum() * source.dt_s > PINNED_S:
            return f"The sensor was driven far past its range: {swing}, which is no motion of the ground."
        if not clipped.any():
            return f"The sensor saturated: {swing}. {NO_PLATEAU}"
    if damage.level_crests and reaches_full_scale(damage.values):
        return f"The sensor saturated: its largest waves all end near the digitiser's full scale. {NO_PLATEAU}"
    return None
