"""Damage done on purpose to the samples that a record still has: as told, or like its own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from lightning_app.numerics.patterns import lose
from lightning_app.records import Floats, InputError, Mask, Record, Recording, spans

PATTERNS = ("alike", "random", "gaps", "clip")
# Shares of the observed samples to hide at most. More would make the trial harder than the real task.
_SCATTERED_SHARE, _GAPS_SHARE = 0.1, 0.2
_MAX_GAPS = 30
_SHARED_LOSS = 0.6  # of the samples that either lacks; independent losses of up to 70% share less


@dataclass(frozen=True)
class Hiding:
    """A kind of damage, with the settings that `check` explains."""

    pattern: str
    share: float = 0.3
    gaps: int = 10
    rail: float = 0.6

    def __post_init__(self) -> None:
        if not 0 < self.rail < 1:
            raise InputError(f"the rail is a share between 0 and 1, such as 0.6, not {self.rail:g}")

    def objection(self, record: Record) -> str:
        """Why this damage cannot be done to the record; empty if it can."""
        if record.faults:
            return f"{record.component} is unreliable, so it has no draws to check. {record.faults[0]}"
        if np.unique(record.values[~record.lost]).size < 2:
            return f"{record.component} has no varying observed samples to check on"
        if self.pattern == "clip" and record.circle:
            return f"{record.component} is a direction, which cannot clip; choose the pattern random or gaps"
        if self.pattern == "alike" and not record.missing.any():
            return f"{record.component} has no missing samples to mimic; choose the pattern random, gaps or clip"
        return ""

    def of(self, record: Record, rng: np.random.Generator) -> Record:
        if self.pattern == "clip":
            return clip_lower(record, self.rail)
        if self.pattern == "alike":
            return without(record, hide_alike(record, rng))
        return without(record, lose(record.values.size, self.pattern, self.share, rng, self.gaps))

    def of_channels(self, recording: Recording, rngs: Mapping[Record, np.random.Generator]) -> dict[Record, Record]:
        """Each channel in `rngs`, damaged. Under "alike", channels that were lost together are hidden together.

        Otherwise they would see each other's hidden samples, and the trial would be easier than the real task.
        """
        damaged: dict[Record, Record] = {}
        places = dict(zip(recording, recording.places, strict=True))

        def missing_as_seen_by(record: Record, other: Record, version: Record) -> Mask:
            axis = np.zeros(recording.samples, bool)
            axis[places[other]] = version.missing
            return axis[places[record]]

        for record, rng in rngs.items():
            damaged[record] = self.of(record, rng)
            for other in list(damaged)[:-1] if self.pattern == "alike" else ():
                before, after = (missing_as_seen_by(record, other, version) for version in (other, damaged[other]))
                if (before & record.missing).sum() > _SHARED_LOSS * (before | record.missing).sum():
                    damaged[record] = without(record, after & ~before)
                    break
        return damaged


def patterns_for(record: Record) -> list[str]:
    """Damage of each kind that the record has; for a complete one, the two kinds that the papers study."""
    own = [pattern for pattern, lost in (("alike", record.missing), ("clip", record.clipped)) if lost.any()]
    return own or ["random", "gaps"]


def without(record: Record, hidden: Mask) -> Record:
    if not (hidden & ~record.missing).any():
        raise InputError(f"this damage hides no observed sample of {record.component}; ask for more")
    return replace(record, values=np.where(hidden, np.nan, record.values))


def hide_alike(record: Record, rng: np.random.Generator) -> Mask:
    """Observed samples to hide, so that filling them is about as hard as filling the missing ones.

    Scattered losses are mimicked by single samples, whose neighbours are then lost as often as a real loss's are.
    A gap is mimicked by a stretch as long, between neighbours about as strong. Where none fits, a shorter one is used.
    """
    observed, runs = ~record.missing, spans(record.missing)
    lengths = runs[:, 1] - runs[:, 0]
    # A run is scattered if independent losses would well give one so long.
    chance = min(1, len(runs) / max(1, observed.sum()))
    scattered = len(runs) * chance ** (lengths - 1.0) > 0.01
    hidden = np.zeros(observed.size, bool)
    taken = hidden.copy()
    for start, stop in runs[~scattered]:
        taken[start:stop] = True

    power = np.where(record.missing, 0, record.values - np.nanmean(record.values)) ** 2
    sums = np.pad(np.cumsum([power, observed], axis=1), ((0, 0), (1, 0)))
    for start, stop in rng.permutation(runs[~scattered])[:_MAX_GAPS]:
        room = np.diff(spans(~taken)).max(initial=0)
        length = stop - start if stop - start + 2 <= room and stop - start <= observed.sum() / 2 else room // 2
        if room < 4 or (hidden.any() and (hidden.sum() + length > _GAPS_SHARE * observed.sum() or length > room - 2)):
            break
        before = np.pad(np.cumsum(taken), (1, 0))
        places = 1 + np.flatnonzero(before[length + 2 :] == before[: -length - 2])
        # Judged by the neighbours alone: a choice that looked at the hidden samples would bias the coverage.
        unlike = np.log(_flank_power(sums, places, length) / _flank_power(sums, np.array([start]), stop - start))
        place = places[np.argmax(rng.gumbel(size=places.size) - unlike**2 / 4)]
        taken[place : place + length] = hidden[place : place + length] = True

    free = np.flatnonzero(observed & ~hidden)
    count = min(lengths[scattered].sum(), int(np.ceil(_SCATTERED_SHARE * free.size)))
    hidden[rng.choice(free, count, replace=False)] = True
    return hidden & observed


def _flank_power(sums: Floats, starts: np.ndarray, length: int) -> Floats:
    """The mean square on both sides of each stretch, from running sums of squares and of counts."""
    reach = max(length, 25)
    edges = np.clip(starts + np.array([[-reach], [0], [length], [length + reach]]), 0, sums.shape[1] - 1)
    power, count = np.tensordot(sums[:, edges], [-1, 1, -1, 1], axes=(1, 0))
    return np.maximum(power / np.maximum(count, 1), 1e-12 * sums[0, -1] / sums[1, -1] + 1e-300)


def clip_lower(record: Record, share: float) -> Record:
    """The record clipped at `share` of its rails, or of its peak if it has none, measured from its median."""
    centre = np.nanmedian(record.values)
    peak = np.nanmax(np.abs(record.values - centre))
    low, high = centre + share * (np.array(record.clip) - centre if record.clip else np.array([-peak, peak]))
    lower = replace(record, clip=(float(low), float(high)))
    return replace(lower, values=record.values.clip(*lower.rails))
