"""A channel's lost samples by their cause, since only some of the missing ones are gaps."""

from typing import NamedTuple

import numpy as np

from lightning_app.records import Limit, Loss, Mask, Record, spans


class Losses(NamedTuple):
    """Masks that do not overlap, and together make `Record.lost`.

    Attributes:
        set_aside: Recorded, but not trusted, since the sensor squeezed them or rang beside a clipped peak.
        added: Before the first sample or after the last, where the record was cut while the ground shook.
    """

    gaps: Mask
    clipped: Mask
    set_aside: Mask
    added: Mask


def losses(record: Record) -> Losses:
    missing, clipped, codes = record.missing, record.clipped, {flag.code for flag in record.flags}
    added = np.zeros_like(missing)
    if Limit.STARTS_LATE in codes:
        added |= np.logical_and.accumulate(missing)
    if Limit.ENDS_EARLY in codes:
        added |= np.logical_and.accumulate(missing[::-1])[::-1]
    count = sum(flag.details["samples"] for flag in record.flags if flag.code in (Loss.BESIDE_CLIPPING, Loss.RINGING))
    set_aside = _beside(clipped, missing & ~added, count)
    return Losses(missing & ~added & ~set_aside, clipped, set_aside, added)


def _beside(clipped: Mask, missing: Mask, count: int) -> Mask:
    """The missing runs that touch clipping. If they hold over `count` samples, the longest are true gaps."""
    found = np.zeros_like(missing)
    if count:
        runs, padded = spans(missing), np.pad(clipped, 1)
        runs = runs[padded[runs[:, 0]] | padded[runs[:, 1] + 1]]
        runs = runs[np.argsort(np.diff(runs)[:, 0], kind="stable")]
        for start, stop in runs[np.cumsum(np.diff(runs)) <= count]:
            found[start:stop] = True
    return found
