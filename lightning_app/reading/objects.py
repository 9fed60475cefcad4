"""Records from what a Python user holds."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lightning_app.numerics.damage.outliers import INT32_MIN
from lightning_app.reading.assembly.channels import NoChannel, assemble
from lightning_app.reading.assembly.siblings import cross_checked
from lightning_app.reading.channel import Channel
from lightning_app.reading.companions.events import with_event
from lightning_app.reading.companions.search import companions_of, gather
from lightning_app.reading.files import read_file
from lightning_app.reading.folders import find_files
from lightning_app.reading.formats.npy import samples
from lightning_app.reading.options import Options
from lightning_app.records import InputError, Record, Recording, Station, option, parse_unit

ABOUT_THE_EVENT = {"event", "magnitude", "distance_km", "vs30_m_s"}


def read(source: Any, **options: Any) -> list[Record]:
    """Read every channel, in SI units where they are known, with its damage marked.

    Args:
        source: A file, a folder, a list of them, or an ObsPy Trace or Stream. A file that was only found in a
            folder and cannot be read is left out with a warning.
        **options: The fields of `lightning_app.reading.options.Options`.

    Raises:
        InputError: The message names the file, the cause and the remedy.
    """
    chosen = Options(**_given(options))
    if (traces := _traces(source)) is not None:
        from lightning_app.reading.formats.traces import from_traces

        return cross_checked(assemble(from_traces(traces, chosen), "record", chosen), chosen)
    sources = list(source) if isinstance(source, Iterable) and not _is_path(source) else [source]
    if not sources or not all(map(_is_path, sources)):
        raise InputError("read takes a file, a folder, a list of them, or an ObsPy Trace or Stream")
    return cross_checked(_from_paths([Path(path) for path in sources], chosen), chosen)


def as_records(data: Any, **options: Any) -> list[Record]:
    """One record for each channel of what `read` takes, or of an array, Series, DataFrame, Record or Recording.

    Takes the keyword arguments of `read`. Damage is looked for in files, Traces and Streams;
    the rest are taken as they are unless `detect=True`.
    """
    options = _given(options)
    if isinstance(data, Station | Recording | Iterator):
        data = data.channels if isinstance(data, Station) else list(data)
    items = data if isinstance(data, list | tuple) else [data]
    if items and all(isinstance(item, Record) for item in items):
        return [_amended(record, options) for record in items]
    if items and all(map(_is_path, items)):
        return read(items, **options)
    if _traces(data) is not None:
        return read(data, **options)
    chosen = Options(**{"detect": False, **options})
    if _is_a(data, "pandas", "Series", "DataFrame"):
        from lightning_app.reading.tables import from_pandas

        return cross_checked(assemble(from_pandas(data, chosen), "record", chosen), chosen)
    values = samples(data)
    if values.ndim != 1:
        raise InputError(f"a record is one row of samples, not an array of shape {values.shape}")
    if chosen.fill_value is None and (values == INT32_MIN).any():  # what np.asarray leaves of ObsPy's mask
        chosen = replace(chosen, fill_value=INT32_MIN)
    return assemble([Channel(values, None)], "record", chosen)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _from_paths(paths: Sequence[Path], options: Options) -> list[Record]:
    if len(paths) == 1 and not paths[0].is_dir():
        return _from_file(paths[0], options)
    files, companions = gather(paths, options.inventory, options.event)
    options = replace(options, companions=(*options.companions, *companions))
    named = set(find_files(path for path in paths if not path.is_dir()))
    top = os.path.commonpath([file.parent for file in files])
    records, refusals = [], []
    for file in files:
        try:
            found = _from_file(file, options)
            where = file.relative_to(top).as_posix()  # files join only within a folder
            records += [replace(record, source=replace(record.source, file=where)) for record in found]
        except InputError as error:
            if file in named and not isinstance(error, NoChannel):
                raise
            refusals.append(error)
    if not records:
        raise refusals[0]
    for refusal in refusals:
        if not isinstance(refusal, NoChannel):
            warnings.warn(f"left out {refusal}", stacklevel=3)
    return records


def _from_file(path: Path, options: Options) -> list[Record]:
    return read_file(path, replace(options, companions=companions_of(path, options.companions)))


def _traces(data: Any) -> list[Any] | None:
    """Those of a Trace, a Stream or a list of them."""
    items = data if isinstance(data, list | tuple) else [data]
    if not items or not all(_is_a(item, "obspy", "Trace", "Stream") for item in items):
        return None
    return [trace for item in items for trace in getattr(item, "traces", [item])]


def _is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def _is_a(data: object, package: str, *classes: str) -> bool:
    """isinstance, without importing a package that the caller has not."""
    return package in sys.modules and isinstance(data, tuple(getattr(sys.modules[package], name) for name in classes))


def _amended(record: Record, options: dict[str, Any]) -> Record:
    """A record with the options applied to its values as they stand."""
    if "inventory" in options:
        raise InputError(f"{record.component} has been read already; give {option('inventory')} to read")
    if options.keys() <= ABOUT_THE_EVENT:
        return with_event(record, Options(**options)) if options else record
    unit, about = parse_unit(record.units), {"start_time": record.start_time, **record.description}
    channel = Channel(record.values, record.dt_s, record.component, unit, record.quantity, **about)
    rails = {"detect": True} if record.clip_slope_per_s else {"detect": False, "clip": record.clip}  # no option slopes
    (amended,) = assemble([channel], record.name, Options(**{**rails, **options}))
    return with_event(replace(amended, source=record.source, floor=record.floor), Options(**options))
