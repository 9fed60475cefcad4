"""Simple fills that a model must beat. Each treats clipped samples as recorded."""

import numpy as np

from lightning_app.records import Floats, InputError, Record


def zero_fill(record: Record) -> Floats:
    """(time,): missing samples set to the record's zero, which is the mean of the rest."""
    return np.where(record.missing, _recorded(record).mean(), record.values)


def linear_fill(record: Record) -> Floats:
    """(time,): straight lines across the gaps, and level ones at the ends."""
    line = np.interp(record.time_s, record.time_s[~record.missing], _recorded(record))
    return np.where(record.missing, line, record.values)


def _recorded(record: Record) -> Floats:
    if record.missing.all():
        raise InputError("every sample is missing")
    return record.values[~record.missing]


FILLS = {"zero_fill": zero_fill, "linear_fill": linear_fill}
