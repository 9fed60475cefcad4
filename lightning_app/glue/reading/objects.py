"""Records from what a Python user holds."""

import os
import sys
from dataclasses import replace
from typing import Any

from lightning_app.glue.reading.assembly import assemble
from lightning_app.glue.reading.channel import Channel
from lightning_app.glue.reading.files import read
from lightning_app.glue.reading.formats.npy import samples
from lightning_app.glue.reading.options import Options
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Record
from lightning_app.numerics.units import parse_unit

INT32_MIN = -(2**31)


def as_records(data: Any, **options: Any) -> list[Record]:
    """One record for each channel of an array, masked array, Series, DataFrame, Trace, Stream, Record or path.

    Takes the keyword arguments of `read`. Damage is looked for in files, Traces and Streams;
    the rest are taken as they are unless `detect=True`.
    """
    options = {name: value for name, value in options.items() if value is not None}
    if isinstance(data, str | os.PathLike):
        return read(data, **options)
    if isinstance(data, Record):
        return [_amended(data, options)]
    if isinstance(data, list | tuple) and data and all(isinstance(item, Record) for item in data):
        return [_amended(record, options) for record in data]
    if _is_a(data, "obspy", "Trace", "Stream"):
        from lightning_app.glue.reading.formats.traces import from_traces

        chosen = Options(**options)
        return assemble(from_traces(getattr(data, "traces", [data]), chosen), "record", chosen)
    chosen = Options(**{"detect": False, **options})
    if _is_a(data, "pandas", "Series", "DataFrame"):
        from lightning_app.glue.reading.tables import from_pandas

        return assemble(from_pandas(data, chosen), "record", chosen)
    values = samples(data)
    if values.ndim != 1:
        raise InputError(f"a record is one row of samples, not an array of shape {values.shape}")
    if chosen.fill_value is None and (values == INT32_MIN).any():  # what np.asarray leaves of ObsPy's mask
        chosen = replace(chosen, fill_value=INT32_MIN)
    return assemble([Channel(values, None)], "record", chosen)


def _is_a(data: object, package: str, *classes: str) -> bool:
    """isinstance, without importing a package that the caller has not."""
    return package in sys.modules and isinstance(data, tuple(getattr(sys.modules[package], name) for name in classes))


def _amended(record: Record, options: dict[str, Any]) -> Record:
    """A record with the options applied to its values as they stand."""
    if not options:
        return record
    channel = Channel(
        record.values, record.dt_s, record.component, parse_unit(record.units), record.quantity, None, record.start_time
    )
    (amended,) = assemble([channel], record.name, Options(**{"detect": False, "clip": record.clip, **options}))
    news = (finding for finding in amended.findings if finding not in record.findings)
    return replace(amended, metadata=record.metadata, findings=(*record.findings, *news))
