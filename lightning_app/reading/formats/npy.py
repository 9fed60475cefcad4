"""NumPy arrays: one row of samples, or a table with its channels in columns."""

import io
from tokenize import TokenError
from typing import Any

import numpy as np

from lightning_app.reading.channel import Channel
from lightning_app.reading.options import Options
from lightning_app.records import Floats, InputError, Source

FORMAT = "NumPy array"


def parse(content: bytes, options: Options) -> list[Channel]:
    try:
        array = np.load(io.BytesIO(content), allow_pickle=False)
    except (ValueError, EOFError, MemoryError, SyntaxError, TokenError):
        raise InputError("the .npy file is cut short or holds Python objects; save an array of numbers") from None
    values = np.atleast_1d(samples(array).squeeze())
    if values.ndim == 1:
        return [Channel(values, None, source=Source(FORMAT))]
    if values.ndim > 2:
        raise InputError(f"an array of shape {values.shape} is not a record; save one column for each channel")
    from lightning_app.reading.tables import from_array

    return from_array(values if len(values) >= values.shape[1] else values.T, FORMAT, options)


def samples(data: Any) -> Floats:
    """A copy in double precision, with NaN for what is masked."""
    try:
        array = np.ma.asarray(data)
        if array.dtype.kind in "iufO":
            return np.ma.filled(array.astype(float), np.nan)
    except (TypeError, ValueError):
        pass
    raise InputError("the samples must be real numbers, with NaN where one is lost")
