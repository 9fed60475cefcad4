"""Complete draws as files for structural and seismological software, one file per draw."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from obspy import Trace, UTCDateTime

from lightning_app.glue.atomic import written_whole
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import SI_UNITS, Floats, Record, spans
from lightning_app.numerics.units import G_M_S2

SIDECAR = "draws.json"
SIDECAR_VERSION = 1
# miniSEED has no free text, so the location code marks the draw and keeps it from merging with the real channel.
LOCATIONS = {"reconstructed": "RC", "generated": "GN"}
SPANS_IN_A_HEADER = 8


def export(
    values: Floats,
    record: Record,
    format: str,
    folder: Path,
    *,
    origin: str = "reconstructed",
    provenance: Mapping[str, Any] | None = None,
) -> list[Path]:
    """Write each draw to `folder/ORIGIN_INDEX.FORMAT`, and what the formats cannot hold to `folder/draws.json`.

    Args:
        values: (draw, time), in the units and at the time step of `record`.
        record: The channel that the draws stand for.
        format: One of FORMATS.
        folder: Made if need be.
        origin: "reconstructed" for completions of `record`, "generated" for new motions.
        provenance: Plain values to add to the sidecar, such as the seed.

    Returns:
        The draws' files.
    """
    check_format(record, format)
    filled = filled_spans_s(record) if origin == "reconstructed" else []
    digits = max(3, len(str(len(values) - 1)))
    paths = [Path(folder, f"{origin}_{index:0{digits}}.{format}") for index in range(len(values))]
    for index, (draw, path) in enumerate(zip(values, paths, strict=True)):
        with written_whole(path) as draft:
            WRITERS[format](draft, draw, record, origin, index, filled)
    sidecar = {
        "format_version": SIDECAR_VERSION,
        "origin": origin,
        "record": record.name,
        "component": record.component,
        "quantity": record.quantity,
        "units": "g" if format == "at2" else record.units,
        "dt_s": record.dt_s,
        "samples": values.shape[-1],
        "start_time": record.start_time.isoformat() if record.start_time else None,
        "files": [path.name for path in paths],
        "provenance": dict(provenance or {}),
        "filled_spans_s": filled,
    }
    with written_whole(Path(folder, SIDECAR)) as draft:
        draft.write_text(json.dumps(sidecar, indent=1), encoding="utf-8")
    return paths


def is_untouched_export(folder: Path, provenance: Mapping[str, Any]) -> bool:
    """Whether `folder` holds an export with this provenance, to which nothing was added and nothing done since."""
    try:
        sidecar = json.loads((folder / SIDECAR).read_bytes())
        ours, written_ns = {SIDECAR, *sidecar["files"]}, (folder / SIDECAR).stat().st_mtime_ns
        untouched = all(path.name in ours and path.stat().st_mtime_ns <= written_ns for path in folder.iterdir())
        return untouched and sidecar["provenance"] == provenance and not folder.is_symlink()
    except (OSError, ValueError, LookupError, TypeError):
        return False


def check_format(record: Record, format: str) -> None:
    """Refuse a format that would pass the record off as something it is not."""
    if format == "at2" and record.units != SI_UNITS["acceleration"]:
        raise InputError(
            f"AT2 holds acceleration in g, and this channel's units are {record.units}; "
            "give --units or --inventory, or export txt, sac or mseed"
        )


def filled_spans_s(record: Record) -> list[list[float]]:
    """The times of the first and the last sample of each run that was filled."""
    return np.round((spans(record.lost) - [0, 1]) * record.dt_s, 9).tolist()


def _write_at2(path: Path, draw: Floats, record: Record, origin: str, index: int, filled: list[list[float]]) -> None:
    title = f"GAPSPEC {origin.upper()} DRAW {index}, NOT A RECORDING"
    if record.start_time:
        title += f"; START {record.start_time.isoformat()}"
    if len(filled) > SPANS_IN_A_HEADER:
        title += f"; {len(filled)} FILLED SPANS, LISTED IN {SIDECAR}"
    elif filled:
        title += "; FILLED " + " ".join(f"{first:.10g}-{last:.10g}" for first, last in filled) + " S"
    date = f"{record.start_time:%m/%d/%Y}" if record.start_time else ""
    names = [record.metadata.get("event", record.name), date, record.metadata.get("station", ""), record.component]
    header = [
        title,
        ", ".join(re.sub(r"[^ -~]|,", "_", str(name)) for name in names),
        "ACCELERATION TIME SERIES IN UNITS OF G",
        f"NPTS= {draw.size}, DT= {np.format_float_positional(record.dt_s, trim='0')} SEC,",
    ]
    rows, rest = divmod(draw.size, 5)
    layout = (" %14.7E" * 5 + "\n") * rows + " %14.7E" * rest + "\n" * bool(rest)
    path.write_text("\n".join(header) + "\n" + layout % tuple((draw / G_M_S2).tolist()), encoding="ascii")


def _write_txt(path: Path, draw: Floats, *_: object) -> None:
    # OpenSees reads numbers only, so there is no header. Ten digits hold any 32-bit count exactly.
    path.write_text("%.9e\n" * draw.size % tuple(draw.tolist()), encoding="ascii")


def _write_mseed(path: Path, draw: Floats, record: Record, origin: str, *_: object) -> None:
    trace = _trace(draw, record, origin, widths=(2, 5, 3))
    trace.stats.mseed = {"dataquality": "M"}  # SEED's "modified"
    trace.write(str(path), format="MSEED", encoding="FLOAT64")


def _write_sac(path: Path, draw: Floats, record: Record, origin: str, index: int, *_: object) -> None:
    trace = _trace(draw, record, origin, widths=(8, 8, 8))
    # SAC's own code for acceleration would mean nm/s², so the units go in a free field.
    trace.stats.sac = {"kevnm": origin.upper(), "kuser0": _code(record.units, 8), "kuser1": "gapspec", "user0": index}
    trace.write(str(path), format="SAC")


def _trace(draw: Floats, record: Record, origin: str, widths: tuple[int, int, int]) -> Trace:
    codes = (
        record.metadata.get("network", ""),
        record.metadata.get("station", ""),
        record.component.rsplit(".")[-1],  # a whole SEED id ends in the channel's code
    )
    network, station, channel = (_code(str(code), width) for code, width in zip(codes, widths, strict=True))
    header = {
        "network": network,
        "station": station,
        "location": LOCATIONS[origin],
        "channel": channel,
        "delta": record.dt_s,
        "starttime": UTCDateTime(record.start_time or 0),
    }
    return Trace(np.ascontiguousarray(draw, dtype=np.float64), header)


def _code(text: str, width: int) -> str:
    return re.sub(r"[^A-Za-z0-9/]", "", text)[:width]


WRITERS: dict[str, Callable[..., None]] = {
    "at2": _write_at2,
    "mseed": _write_mseed,
    "sac": _write_sac,
    "txt": _write_txt,
}
FORMATS = tuple(WRITERS)
