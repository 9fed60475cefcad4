"""Named arrays, as MATLAB's .mat and NumPy's .npz hold them. Vectors are columns, and a scalar may give the step."""

import io
import re
import struct
import warnings
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lightning_app.reading.archives import MAX_BYTES, TOO_LARGE
from lightning_app.reading.channel import Channel, left_out
from lightning_app.reading.options import Options
from lightning_app.reading.tables.columns import to_channels
from lightning_app.reading.tables.headings import Stated
from lightning_app.reading.tables.table import Table
from lightning_app.reading.tables.text import check_width
from lightning_app.records import CutShort, InputError

STEP = re.compile(r"dt(_?s)?|delta_?t?|ts|t(ime)?_?step|sampl\w+_?(interval|period)", re.IGNORECASE)
RATE = re.compile(r"fs(_?hz)?|sr|s_?rate|sps|sampl\w+_?(rate|freq(uency)?)(_?hz)?", re.IGNORECASE)
HEADER_BYTES = 128
COMPRESSED = 15  # the type of an element of a .mat file
SAVE_AGAIN = "save the samples and their step as plain arrays, or as CSV"

Variable = tuple[str, np.ndarray]


def from_variables(content: bytes, options: Options) -> list[Channel]:
    is_matlab = content.startswith(b"MATLAB")
    try:
        with warnings.catch_warnings(action="ignore"):
            variables = dict(_flattened(_matlab(content) if is_matlab else np.load(io.BytesIO(content))))
    except InputError:
        raise
    except Exception:  # scipy, h5py and zipfile each fail in their own ways
        raise InputError(f"its variables cannot be read; {SAVE_AGAIN}") from None
    numeric = {name: array for name, array in variables.items() if array.dtype.kind in "iuf"}
    series = {name: array for name, array in numeric.items() if array.ndim in (1, 2) and array.size > 1}
    if not series:
        raise InputError(f"it holds no vector of real numbers; {SAVE_AGAIN}")
    rows = max(max(array.shape) for array in series.values())
    kept = {name: array for name, array in series.items() if max(array.shape) == rows}
    check_width(sum(array.size // rows for array in kept.values()))
    headings, columns = zip(*_columns(kept), strict=True)
    flags = [left_out(f"The variable {name}", "it is shorter than the others") for name in series if name not in kept]
    units = [str(array) for name, array in variables.items() if _last(name).lower() in ("unit", "units")]
    table = Table(
        pd.DataFrame(dict(enumerate(columns)), dtype=float),
        list(headings),
        "MATLAB" if is_matlab else "NumPy arrays",
        "row",
        stated=Stated(_step_s(numeric), units=units[0] if len(set(units)) == 1 else ""),
        flags=tuple(flags),
    )
    return to_channels(table, options)


def _matlab(content: bytes) -> Mapping[str, Any]:
    if content.startswith(b"MATLAB 7.3"):
        return _hdf5(content)
    from scipy.io import loadmat

    _check_elements(content)
    return loadmat(io.BytesIO(content), simplify_cells=True)


def _check_elements(content: bytes) -> None:
    """SciPy neither limits what a variable unpacks to, nor checks it before it trusts it."""
    order = "<" if content[HEADER_BYTES - 2 : HEADER_BYTES] == b"IM" else ">"
    at, bytes_left = HEADER_BYTES, MAX_BYTES
    while at + 8 <= len(content):
        kind, size = struct.unpack_from(f"{order}II", content, at)
        at += 8 + size
        if kind == COMPRESSED and at <= len(content):
            bytes_left -= len(zlib.decompressobj().decompress(content[at - size : at], bytes_left + 1))
        if bytes_left < 0:
            raise InputError(TOO_LARGE)
    if at != len(content):
        raise CutShort("the .mat file is cut short; get or save it again")


def _hdf5(content: bytes) -> dict[str, Any]:
    """Version 7.3. Links and datasets stored in other files are not followed."""
    import h5py

    datasets = {}

    def note(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and not (name.startswith("#") or item.external or item.is_virtual):
            datasets[name.replace("/", ".")] = item

    with h5py.File(io.BytesIO(content)) as file:
        file.visititems(note)
        if sum(dataset.nbytes for dataset in datasets.values()) > MAX_BYTES:
            raise InputError(TOO_LARGE)
        return {
            name: "".join(map(chr, dataset[()].ravel()))
            if dataset.attrs.get("MATLAB_class") == b"char"
            else dataset[()]
            for name, dataset in datasets.items()
        }


def _flattened(variables: Mapping[str, Any], prefix: str = "") -> Iterator[Variable]:
    """A struct's fields go by names such as "record.acc"."""
    for name, value in variables.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not name.startswith("__") and isinstance(value, np.ndarray | np.generic | float | int | str):
            yield prefix + name, np.squeeze(value)


def _columns(series: dict[str, np.ndarray]) -> Iterator[Variable]:
    """With their headings. A matrix that is alone has none, so that its first column may be the time."""
    short_names_differ = len(set(map(_last, series))) == len(series)
    for name, array in series.items():
        heading = _last(name) if short_names_differ else name
        if array.ndim == 1:
            yield heading, array
            continue
        for number, column in enumerate(array.T if len(array) >= array.shape[1] else array, 1):
            yield "" if len(series) == 1 else f"{heading} {number}", column


def _step_s(numeric: dict[str, np.ndarray]) -> float | None:
    """None unless the scalars that name a step or a rate agree."""
    scalars = {name: float(array) for name, array in numeric.items() if array.ndim == 0 and 0 < array < np.inf}
    steps_s = [value for name, value in scalars.items() if STEP.fullmatch(_last(name))]
    steps_s += [1 / value for name, value in scalars.items() if RATE.fullmatch(_last(name))]
    return steps_s[0] if steps_s and np.allclose(steps_s, steps_s[0], rtol=1e-6, atol=0) else None


def _last(name: str) -> str:
    return name.rpartition(".")[2]
