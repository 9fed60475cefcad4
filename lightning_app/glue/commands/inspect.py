"""`gapspec inspect`: what each channel of a file holds, and what is wrong with it."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lightning_app.glue.reading import read
from lightning_app.glue.reading.options import add_reading_options, reading_options
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import SI_UNITS, Record
from lightning_app.numerics.units import G_M_S2


def main(command: str, arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog=f"gapspec {command}", description="Show each channel's format, rate, units, peak and damage."
    )
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--json", action="store_true", help="print one list, with an object for each channel")
    add_reading_options(parser)
    given = parser.parse_intermixed_args(arguments)
    options = reading_options(given)
    status, listed = 0, []
    for path in given.files:
        try:
            channels = [describe(record, path) for record in read(path, **options)]
        except InputError as error:
            print(f"gapspec {command}: {_printable(str(error))}", file=sys.stderr)
            status = 1
            continue
        listed += channels
        if not given.json:
            print("\n".join(map(_printable, _lines(channels))))
    if given.json and listed:
        print(json.dumps(listed, indent=1))
    return status


def describe(record: Record, path: Path) -> dict[str, Any]:
    details = dict(record.metadata)
    known = record.values[~record.missing]
    if known.size and details.get("baseline") == "uncorrected":
        known = known - known.mean()
    peak = float(np.abs(known).max()) if known.size else None
    return {
        "file": str(path),
        "format": details.pop("format"),
        "record": record.name,
        "component": record.component,
        "start_time": record.start_time and record.start_time.isoformat(),
        "dt_s": record.dt_s,
        "samples": record.values.size,
        "units": record.units,
        "quantity": record.quantity,
        "peak": peak,
        "pga_m_s2": peak if record.units == SI_UNITS["acceleration"] else None,
        "uncovered_samples": details.pop("uncovered_samples"),
        "missing_samples": int(record.missing.sum()),
        "clipped_samples": int(record.clipped.sum()),
        "rails": record.clip and [rail if np.isfinite(rail) else None for rail in record.clip],
        "findings": record.findings,
        "details": details,
    }


def _lines(channels: list[dict[str, Any]]) -> list[str]:
    first = channels[0]
    site = [str(first["details"][key]) for key in ("event", "station") if key in first["details"]]
    one_record = len({channel["record"] for channel in channels}) == 1
    lines = [f"{first['file']}: {'; '.join([first['format'], *site * one_record])}"]
    for channel in channels:
        lines.append(
            f"  {channel['component']}: {channel['samples']:,} samples at {1 / channel['dt_s']:.6g} Hz "
            f"({channel['samples'] * channel['dt_s']:.6g} s), {_peak(channel)}; {_damage(channel)}"
        )
        lines += [f"    {finding}" for finding in channel["findings"]]
    units = {channel["units"] for channel in channels}
    if units & {"counts", "unknown"}:
        lines.append(f"  For physical units, give {'--inventory or ' * ('counts' in units)}--units.")
    return lines


def _peak(channel: dict[str, Any]) -> str:
    if channel["peak"] is None:
        return "nothing observed"
    text = f"peak {'at least ' * bool(channel['clipped_samples'])}{channel['peak']:.6g} "
    if channel["pga_m_s2"] is not None:
        return f"{text}m/s2 ({channel['peak'] / G_M_S2:.3g} g)"
    text += "in unknown units" if channel["units"] == "unknown" else channel["units"]
    return text if channel["quantity"] == "unknown" else f"{text} of {channel['quantity']}"


def _damage(channel: dict[str, Any]) -> str:
    counts = {kind: channel[f"{kind}_samples"] for kind in ("missing", "clipped")}
    parts = [f"{count:,} {kind} ({count / channel['samples']:.1%})" for kind, count in counts.items() if count]
    return ", ".join(parts) or "no damage"


def _printable(line: str) -> str:
    """A name in a file must not move the cursor or start a line."""
    return "".join(character if character.isprintable() else "?" for character in line)
