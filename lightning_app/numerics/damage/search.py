"""The order in which the detectors run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lightning_app.numerics.damage import saturation
from lightning_app.numerics.damage.clipping import NO_RAIL, Clip, find_rails
from lightning_app.numerics.damage.fills import constant_fills, lulls, padding, straight_fills
from lightning_app.numerics.damage.filtered_clipping import filtered_clipping_level
from lightning_app.numerics.damage.outliers import bursts, markers
from lightning_app.numerics.damage.overflow import wrapped_round
from lightning_app.numerics.damage.resting import Rest, find_rest
from lightning_app.numerics.damage.saturation import Transient
from lightning_app.numerics.damage.slopes import sloping_rails
from lightning_app.numerics.unwrapping import unwrapped
from lightning_app.records import Fault, Flag, Floats, Loss, Mask, Quantity, spans
from lightning_app.records.angles import circle_of, marker_of

FEWEST_SAMPLES = 10  # in which a pattern can be told from chance
SHORTEST_RESAMPLED_FILL = 50  # samples; interpolation draws a chance repeat out to tens of them
SLOW_DT_S = 0.1  # at longer steps, a whole earthquake may take no more samples than a burst of garbage
NEARLY_ALL = 0.9  # of a range or a count, which leaves room for noise on a plateau
MANY_ON_A_LEVEL = 1000  # samples; with fewer, the search for a slope costs little
CLEARLY_MORE = 1.05  # a slope has one more parameter, and so always catches a few more samples


@dataclass(frozen=True)
class Origin:
    """What is known of where samples came from.

    Attributes:
        raw: Whether they are as a digitiser gave them, give or take a scale.
        corrected: Whether their provider filtered them.
        resampled: Whether they were interpolated between uneven times, which draws out every chance repeat.
        traced: Whether they were traced from film, in straight lines or in a scanner's stairs, which are no fills.
        units, name: The channel's, which may say that it is a direction.
    """

    dt_s: float = 1.0
    quantity: Quantity = "unknown"
    raw: bool = False
    corrected: bool = False
    resampled: bool = False
    traced: bool = False
    units: str = "unknown"
    name: str = ""


@dataclass(eq=False)
class Damage:
    """A channel with its damage taken out.

    Attributes:
        values: NaN where a sample is lost.
        rails: As `Record.clip`.
        causes: The samples that each kind of damage took.
        markers: The values that were found to stand for lost samples.
        slope: How much the rails rise with each sample.
        transient: What a seismometer's baseline did after it saturated.
        fault: Why the channel cannot be trusted.
    """

    values: Floats
    rails: Clip | None
    causes: dict[Loss, Mask] = field(default_factory=dict)
    markers: Sequence[float] = ()
    slope: float = 0.0
    transient: Transient | None = None
    fault: Flag | None = None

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

    def lose(self, cause: Loss, mask: Mask) -> None:
        if mask.any():
            self.causes[cause] = self.causes.get(cause, False) | mask
            self.values[mask] = np.nan


def find_damage(values: Floats, rails: Clip | None = None, origin: Origin | None = None) -> Damage:
    """Search a channel, given as stored and with NaN where it is known to be lost. Given rails are kept."""
    damage, origin = Damage(values.copy(), rails), origin or Origin()
    found = markers(damage.observed)
    if origin.quantity == "unknown":
        found += marker_of(damage.observed[~np.isin(damage.observed, found)], origin.units, origin.name)
    if found:
        damage.markers = found
        damage.lose(Loss.GAP_MARKER, np.isin(damage.values, found))
    is_digitised_motion = origin.raw and origin.quantity != "unknown"
    if is_digitised_motion and damage.observed.size >= FEWEST_SAMPLES and not _varies(damage.observed):
        damage.fault = Flag(Fault.DEAD)
    if not _varies(damage.observed):
        return damage
    if origin.quantity == "unknown" and (circle := circle_of(damage.observed, origin.units, origin.name)):
        # Leaps through north look like damage of every kind, and a vane stands still in a calm.
        filled, _ = constant_fills(unwrapped(damage.observed, circle), None)
        damage.lose(Loss.ZERO_FILL, damage.placed(filled & (damage.observed == 0)))
        return damage
    damage.lose(Loss.PADDING, damage.placed(padding(damage.observed, origin.raw)))
    overflowed = _lose_garbage(damage, origin)
    if not _varies(damage.observed):
        return damage
    _find_rails_and_fills(damage, origin)
    if origin.quantity != "unknown" and _varies(damage.observed):
        _judge_the_sensor(damage, origin, overflowed)
    return damage


def _varies(observed: Floats) -> bool:
    return observed.size >= FEWEST_SAMPLES and bool(np.ptp(observed))


def _lose_garbage(damage: Damage, origin: Origin) -> bool:
    """Take out bursts and undo an overflow. Returns whether there was one."""
    observed = damage.observed
    garbage = bursts(observed, brief_events=origin.quantity != "unknown" and origin.dt_s > SLOW_DT_S)
    # Garbage often spans the digitiser's whole range, but only in an overflow does the signal itself get there.
    sound = observed[~garbage]
    gets_there = np.abs(sound).max() >= NEARLY_ALL * np.abs(observed).max()
    if gets_there and damage.rails is None and (overflow := wrapped_round(observed)):
        damage.values[~np.isnan(damage.values)], garbled, damage.rails = overflow
        damage.lose(Loss.OVERFLOW, damage.placed(garbled))
        return True
    garbage = damage.placed(garbage)
    lone = garbage & ~np.roll(garbage, 1) & ~np.roll(garbage, -1)
    damage.lose(Loss.SPIKE, lone)
    damage.lose(Loss.GARBAGE, garbage & ~lone)
    return False


def _find_rails_and_fills(damage: Damage, origin: Origin) -> None:
    # A fill beyond the signal's range would pass for a rail, and a rail for a fill, but only a fill is leapt to.
    rest = find_rest(damage.observed, ground_motion=origin.quantity != "unknown")
    filled, no_plateau = map(damage.placed, constant_fills(damage.observed, rest))
    if damage.rails is None:
        damage.rails, damage.slope = _rails(_without(no_plateau, damage.values), rest, origin)
    clipped = damage.clipped
    shortest = SHORTEST_RESAMPLED_FILL if origin.resampled or origin.traced else 1
    filled = _at_least(shortest, no_plateau | (filled & ~clipped))
    resting = lulls(damage.values, filled, origin.dt_s)
    filled &= ~resting
    damage.lose(Loss.ZERO_FILL, filled & (damage.values == 0))
    if origin.traced:
        return
    damage.lose(Loss.CONSTANT_FILL, filled & ~np.isnan(damage.values))
    moving = _without(damage.values == rest.level, damage.values) if rest else damage.values
    damage.lose(Loss.LINEAR_FILL, _at_least(shortest, straight_fills(moving) & ~clipped & ~resting))


def _without(mask: Mask, values: Floats) -> Floats:
    return np.where(mask, np.nan, values) if mask.any() else values


def _at_least(samples: int, mask: Mask) -> Mask:
    """The mask without its shorter runs."""
    runs = spans(mask)
    for start, stop in runs[runs[:, 1] - runs[:, 0] < samples]:
        mask[start:stop] = False
    return mask


def _rails(values: Floats, rest: Rest | None, origin: Origin) -> tuple[Clip | None, float]:
    """The rails and their slope: level ones, unless sloping ones hold clearly more samples."""
    level = Damage(values, None)
    if not _varies(observed := level.observed):
        return None, 0.0
    level.rails = find_rails(observed, filtered=origin.corrected)
    if level.rails and rest and rest.is_floor:
        level.rails = None if level.rails[1] == NO_RAIL else (-NO_RAIL, level.rails[1])
    # Many samples on exactly one level leave no room for a slope.
    flat = np.count_nonzero(np.isin(observed, level.rails or ())) > max(
        MANY_ON_A_LEVEL, NEARLY_ALL * level.clipped.sum()
    )
    if not (rest or flat) and (found := sloping_rails(values, origin.corrected)):
        sloping = Damage(values, found[0], slope=found[1])
        if sloping.clipped.sum() > CLEARLY_MORE * level.clipped.sum() + 1:
            return found
    return level.rails, 0.0


def _judge_the_sensor(damage: Damage, origin: Origin, overflowed: bool) -> None:
    """Say if a sensor went too far past its range to be trusted, or else take out what a seismometer's limit spoilt."""
    clipped, is_seismometer = damage.clipped, origin.quantity == "velocity" and origin.raw
    if is_seismometer:
        damage.transient = saturation.find_transient(damage.values, origin.dt_s, clipped=damage.rails is not None)
    uneven = not damage.slope and any(np.ptp(damage.values[side]) for side in damage.beyond if side.any())
    damage.fault = _fault(damage, clipped, origin, overflowed)
    if not damage.fault and (uneven or not clipped.any()):
        damage.fault = _fault_without_flat_plateaus(damage.values, clipped, origin.dt_s, is_seismometer)
    if not damage.fault and is_seismometer and clipped.any():
        rung = saturation.ringing(damage.values, clipped, origin.dt_s, damage.transient is not None)
        damage.lose(Loss.RINGING, rung)
        if uneven:
            damage.lose(Loss.BESIDE_CLIPPING, saturation.shoulders(damage.values, clipped))


def _fault(damage: Damage, clipped: Mask, origin: Origin, overflowed: bool) -> Flag | None:
    if pinned_s := saturation.longest_pinned_s(damage.values, clipped, origin.dt_s):
        return Flag(Fault.PINNED, {"duration_s": pinned_s})
    if origin.raw and saturation.ends_pinned(damage.observed, origin.dt_s):
        return Flag(Fault.ENDS_PINNED)
    if transient := damage.transient:
        if overflowed or transient.share > saturation.FAR_PAST or clipped.sum() * origin.dt_s > saturation.PINNED_S:
            return Flag(Fault.OVERDRIVEN, {"share": transient.share})
        if not clipped.any():
            return Flag(Fault.SATURATED, {"share": transient.share})
    return None


def _fault_without_flat_plateaus(values: Floats, clipped: Mask, dt_s: float, is_seismometer: bool) -> Flag | None:
    """A digitiser's limit is flat. One that is not is the sensor's own, or was filtered."""
    clipped_s = float(clipped.sum() * dt_s)
    if is_seismometer and clipped_s > saturation.PINNED_S and saturation.reaches_full_scale(values):
        return Flag(Fault.LONG_AT_LIMIT, {"duration_s": clipped_s})
    return Flag(Fault.FILTERED_CLIPPING) if filtered_clipping_level(values, clipped) else None
