"""Simple fills that a model must beat. Each treats clipped samples as recorded."""

import numpy as np

from lightning_app.numerics.unwrapping import unwrapped
from lightning_app.records import Floats, InputError, Record


def zero_fill(record: Record) -> Floats:
    """(time,): missing samples set to the record's zero, which is the mean of the rest, or their mean direction."""
    circle, known = record.circle or record.unwrapped_from, _recorded(record)
    mean = circle.mean(known) if circle else known.mean()
    if record.unwrapped_from:
        mean = record.unwrapped_from.near(mean, linear_fill(record))
    return np.where(record.missing, mean, record.values)


def linear_fill(record: Record) -> Floats:
    """(time,): straight lines across the gaps, and level ones at the ends."""
    circle, known = record.circle, _recorded(record)
    line = np.interp(record.time_s, record.time_s[~record.missing], unwrapped(known, circle) if circle else known)
    return np.where(record.missing, circle.wrapped(line) if circle else line, record.values)


def _recorded(record: Record) -> Floats:
    if record.missing.all():
        raise InputError("every sample is missing")
    return record.values[~record.missing]


FILLS = {"zero_fill": zero_fill, "linear_fill": linear_fill}
