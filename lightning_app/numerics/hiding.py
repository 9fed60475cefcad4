"""Damage like a record's own, done to the samples that it still has."""

from dataclasses import replace

import numpy as np

from lightning_app.numerics.record import Floats, Mask, Record, spans

# Shares of the observed samples to hide at most. More would make the trial harder than the real task.
_SCATTERED_SHARE, _GAPS_SHARE = 0.1, 0.2
_MAX_GAPS = 30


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
    return replace(record, values=record.values.clip(low, high), clip=(float(low), float(high)))
