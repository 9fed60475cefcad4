"""From a damaged record to its result."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lightning_app.glue.reading import as_records
from lightning_app.glue.results.result import Result, check_size
from lightning_app.networks import checkpoints
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.measures import HIGHPASS_HZ
from lightning_app.numerics.record import Quantity, Record
from lightning_app.numerics.response import PERIODS_S

if TYPE_CHECKING:
    from lightning_app.networks.imputer import Imputer


def reconstruct(
    values: Any,
    *,
    dt_s: float | None = None,
    draws: int = 500,
    seed: int = 0,
    method: str | Path = "default",
    clip: tuple[float, float] | None = None,
    units: str | None = None,
    quantity: Quantity | None = None,
    periods_s: Sequence[float] = PERIODS_S,
    dampings: Sequence[float] = (0.05,),
    highpass_hz: float = HIGHPASS_HZ,
    progress: Callable[[float], object] = lambda share: None,
) -> Any:
    """Complete a record many times over. Spectra and measures are computed when they are first read.

    Args:
        values: Samples with NaN where lost: an array, masked array, pandas Series, ObsPy Trace or `Record`.
            Or several channels: an ObsPy Stream, a DataFrame, a file's path, or the list that `read` returns.
        dt_s: The time step, if `values` does not carry one.
        draws: How many complete records to draw.
        seed: A draw depends only on this, its index and the channel's data.
        method: "default", "lstm", "autoencoder", "tf_autoencoder", "dense", or a checkpoint's path.
        clip: The rails (low, high), in the units of `values`. Samples at or past them are drawn beyond them.
        units: Such as "g", "gal" or "m/s"; the result is then in SI units. Seismic measures need them.
        quantity: "velocity" marks a record in m/s as ground motion; it could as well be wind.
        periods_s: The response spectrum's periods.
        dampings: Its damping ratios.
        highpass_hz: The filter corner for PGV and PGD.
        progress: Called with each share of the work as it is done; the shares add up to 1.

    Returns:
        A `Result`, or for several channels a list with one for each.

    Raises:
        InputError: The record or an option cannot be used.
    """
    records = as_records(values, dt_s=dt_s, units=units, quantity=quantity, clip=clip)
    for record in records:
        check_size(record, draws, seed)
    results = []
    for record in records:
        # Built first, on a view that takes no memory, so that bad settings are refused before any work.
        unfilled = np.broadcast_to(record.values, (draws, record.values.size))
        result = Result(record, unfilled, int(seed), str(method), "none", periods_s, dampings, highpass_hz)
        results.append(_filled(result, lambda share: progress(share / len(records))))
    # The kind of input decides, not the count, so that code written for one file works for the next.
    several = isinstance(values, str | PathLike) or hasattr(values, "traces") or hasattr(values, "columns")
    several = several or (isinstance(values, list | tuple) and isinstance(values[0], Record))
    return results if several else results[0]


def _filled(result: Result, progress: Callable[[float], object]) -> Result:
    record = result.record
    if record.lost.all():
        raise InputError(f"nothing is observed in {record.component}: every sample is missing or clipped")
    if not record.lost.any():
        if result.method not in checkpoints.SHIPPED:
            checkpoints.locate(result.method)  # a mistyped method is an error whatever the record
        progress(1.0)
        return result
    path = checkpoints.locate(result.method)
    imputer, model = _loaded(result.method, path.resolve(), path.stat().st_mtime_ns)
    ensemble = imputer.impute(record, range(len(result.ensemble)), result.seed, progress)
    return replace(result, ensemble=ensemble, model=model)


@lru_cache(maxsize=8)
def _loaded(method: str, path: Path, modified_ns: int) -> tuple["Imputer", str]:
    """The model and its identity. The path and its time are in the key, so that retrained weights are read again."""
    return checkpoints.load_imputer(method), checkpoints.identity(method)
