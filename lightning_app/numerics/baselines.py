"""Simple fills that a model must beat. Each treats clipped samples as recorded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Floats, Record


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


@dataclass(frozen=True, eq=False)
class Autoregression:
    """A causal linear predictor, used recursively as the papers' networks are.

    Attributes:
        coefficients: (order,), the oldest sample's first.
    """

    coefficients: Floats

    @classmethod
    def fit(cls, series: Sequence[Floats], order: int = 10) -> "Autoregression":
        """Least squares over complete records, each scaled to unit variance so that they count alike."""
        windows = (sliding_window_view((values - values.mean()) / values.std(), order + 1) for values in series)
        moments = np.sum([rows.T @ rows for rows in windows], axis=0)
        return cls(np.linalg.lstsq(moments[:-1, :-1], moments[:-1, -1])[0])

    def fill(self, record: Record) -> Floats:
        """(time,): each missing sample predicted from those before it, filled or not."""
        order, mean = self.coefficients.size, _recorded(record).mean()
        padded = np.r_[np.zeros(order), record.values - mean]
        for index in np.flatnonzero(record.missing):
            padded[index + order] = padded[index : index + order] @ self.coefficients
        return np.where(record.missing, padded[order:] + mean, record.values)


FILLS = {"zero_fill": zero_fill, "linear_fill": linear_fill}
