"""Records from what a Python user holds."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from lightning_app.numerics.damage.outliers import INT32_MIN
from lightning_app.reading.assembly.channels import NoChannel, assemble
from lightning_app.reading.channel import Channel
from lightning_app.reading.companions.events import with_event
from lightning_app.reading.companions.search import gather, is_path, named_companions
from lightning_app.reading.folders import find_files
from lightning_app.reading.formats.npy import samples
from lightning_app.reading.options import Options
from lightning_app.reading.sources import Opened, broken_files, extents_of, opened, read_together, records_of
from lightning_app.reading.stations import cross_checked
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
    options = _given(options)
    if (traces := _traces(source)) is not None:
        from lightning_app.reading.formats.traces import from_traces

        chosen = _with_files(options)
        return cross_checked(assemble(from_traces(traces, chosen), "record", chosen), chosen)
    sources = list(source) if isinstance(source, Iterable) and not is_path(source) else [source]
    if not sources or not all(map(is_path, sources)):
        raise InputError("read takes a file, a folder, a list of them, or an ObsPy Trace or Stream")
    chosen = Options(**options)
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
    if items and all(map(is_path, items)):
        return read(items, **options)
    if _traces(data) is not None:
        return read(data, **options)
    chosen = _with_files({"detect": False, **options})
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


def _with_files(options: dict[str, Any]) -> Options:
    return Options(**options, companions=named_companions(options))


def _from_paths(paths: Sequence[Path], options: Options) -> list[Record]:
    found, companions, unreadable = gather(paths, {"inventory": options.inventory, "event": options.event})
    options, broken = replace(options, companions=companions), dict(unreadable)
    named = set(find_files(path for path in paths if not path.is_dir()))
    if len(paths) == len(named) == 1:  # messages name it as the user did
        found, named = [paths[0]], {paths[0]}
    refusals: list[InputError] = []

    @contextmanager
    def left_out_unless_named(path: Path) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if path in named and not isinstance(error, NoChannel):
                raise
            refusals.append(error)

    files: dict[Path, Opened] = {}
    for path in found:
        with left_out_unless_named(path):
            files[path] = opened(path, options)
    records, top = [], os.path.commonpath([path.parent for path in found])
    for together in read_together(list(files), [extent for file in files.values() for extent in extents_of(file)]):
        with left_out_unless_named(together[0]):
            read = records_of([files.pop(path) for path in together])
            where = together[0].relative_to(top).as_posix() if len(found) > 1 else ""  # which tells folders apart
            records += [replace(record, source=replace(record.source, file=where)) for record in read]
            broken |= broken_files(read, together[0])
    if not records:
        raise refusals[0]
    for error in (*broken.values(), *refusals):
        if not isinstance(error, NoChannel):
            warnings.warn(f"left out {error}", stacklevel=3)
    return records


def _traces(data: Any) -> list[Any] | None:
    """Those of a Trace, a Stream or a list of them."""
    items = data if isinstance(data, list | tuple) else [data]
    if not items or not all(_is_a(item, "obspy", "Trace", "Stream") for item in items):
        return None
    return [trace for item in items for trace in getattr(item, "traces", [item])]


def _is_a(data: object, package: str, *classes: str) -> bool:
    """isinstance, without importing a package that the caller has not."""
    return package in sys.modules and isinstance(data, tuple(getattr(sys.modules[package], name) for name in classes))


def _amended(record: Record, options: dict[str, Any]) -> Record:
    """A record with the options applied to its values as they stand."""
    if "inventory" in options:
        raise InputError(f"{record.component} has been read already; give {option('inventory')} to read")
    if options.keys() <= ABOUT_THE_EVENT:
        return with_event(record, _with_files(options)) if options else record
    unit, about = parse_unit(record.units), {"start_time": record.start_time, **record.description}
    channel = Channel(record.values, record.dt_s, record.component, unit, record.quantity, **about)
    rails = {"detect": True} if record.clip_slope_per_s else {"detect": False, "clip": record.clip}  # no option slopes
    (amended,) = assemble([channel], record.name, _with_files({**rails, **options}))
    source = replace(record.source, as_chosen=record.source.as_chosen or bool(options.keys() & {"start", "end"}))
    return with_event(replace(amended, source=source, floor=record.floor), _with_files(options))
