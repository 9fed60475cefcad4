"""The arrays that every floor speaks of."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Spans = NDArray[np.intp]  # (run, 2): starts and stops, as in a slice


def spans(mask: Mask) -> Spans:
    """Where each run of True lies."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def bridged(values: Floats) -> Floats:
    """(time,) with straight lines across the NaNs, and level beyond the first and the last number."""
    places = np.flatnonzero(~np.isnan(values))
    return values if places.size == values.size else np.interp(np.arange(values.size), places, values[places])
