"""What a provider or a recorder says of its own damage."""

from dataclasses import replace

import numpy as np

from lightning_app.reading.channel import Block
from lightning_app.records import Fault, Finding, Flag, Loss, Mask, Record

# The bits of a miniSEED block's data quality flags.
SATURATED, GLITCHES, PADDED, DOUBTFUL_TIME = 0b11, 0b1100, 0b1_0000, 0b1000_0000
COULD_SATURATE = 0.5  # of the peak: a block that stays below this was within the range, whatever it says


def with_providers_flags(record: Record, blocks: tuple[Block, ...], first: int, detect: bool) -> Record:
    """With what its flagged miniSEED blocks show. `first` is the place of its first sample in the file.

    A block in which the search has found the damage is explained, and the rest of it is kept.
    """
    if not detect:
        warning = Flag(Finding.PROVIDER_WARNING)
        return replace(record, flags=tuple(warning if f.code is Fault.PROVIDER_PROBLEM else f for f in record.flags))
    if not blocks or record.missing.all():
        return record
    strong = np.abs(record.values - np.nanmedian(record.values))
    strong = strong >= COULD_SATURATE * np.nanmax(strong)
    saturated = _unexplained(record, blocks, SATURATED, record.clipped)
    padded = _unexplained(record, blocks, PADDED, record.missing)
    marks = {
        Fault.FLAGGED_SATURATED if strong[saturated].any() else Finding.FLAGGED_IN_WEAK_MOTION: saturated,
        Loss.FLAGGED_PADDING: padded,
        Finding.FLAGGED_GLITCHES: _unexplained(record, blocks, GLITCHES, record.missing),
        Finding.DOUBTFUL_TIME: _unexplained(record, blocks, DOUBTFUL_TIME, np.zeros(record.values.size, bool)),
    }
    flags = (Flag.of_samples(code, mask, record.dt_s, first) for code, mask in marks.items() if mask.any())
    return replace(record, values=np.where(padded, np.nan, record.values)).flagged(*flags)


def _unexplained(record: Record, blocks: tuple[Block, ...], bits: int, found: Mask) -> Mask:
    """The samples of the blocks that have any of these bits set, and none that was `found` already."""
    assert record.start_time
    mask = np.zeros(record.values.size, bool)
    for block in blocks:
        start = round((block.start_ns / 1e9 - record.start_time.timestamp()) / record.dt_s)
        inside = slice(max(0, start), max(0, start + block.samples))
        mask[inside] |= bool(block.bits & bits) and not found[inside].any()
    return mask
