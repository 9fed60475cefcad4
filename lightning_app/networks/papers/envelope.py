"""The normalisation of the papers' networks, which the papers leave unstated."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from lightning_app.records import Floats, InputError

SMOOTHING = 16  # standard deviation of the averaging kernel, in observed samples
FLOOR = 1e-3  # of the whole record's RMS, so that zero padding is not divided by zero


def offset_and_envelope(values: Floats, local: bool = True) -> tuple[float, Floats]:
    """The offset and the local RMS (time,) of a record, from its samples that are not NaN.

    Less the first and divided by the second, a record has about unit variance throughout, whatever its strength.
    The quiet coda then gets bands as narrow as it deserves, and the strong phase bands as wide.
    Unless `local`, the RMS is that of the whole record at every sample.
    """
    at = np.flatnonzero(~np.isnan(values))
    if not at.size:
        raise InputError("no sample was observed, so there is nothing to reconstruct from")
    # The mean would carry the sampling error of the strong phase into the quiet parts.
    offset = float(np.median(values[at]))
    peak = np.abs(values[at] - offset).max()
    if not peak:
        raise InputError("every observed sample has the same value, so the record's scale is unknown")
    power = ((values[at] - offset) / peak) ** 2
    if not local:
        return offset, np.full(values.size, peak * np.sqrt(power.mean()))
    # Averaging over observed neighbours, however far apart, gives each estimate the same precision.
    smoothed = gaussian_filter1d(power, SMOOTHING) + FLOOR**2 * power.mean()
    return offset, peak * np.interp(np.arange(values.size), at, np.sqrt(smoothed))
