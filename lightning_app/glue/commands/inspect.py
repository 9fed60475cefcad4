"""`gapspec inspect`: what each channel of a file holds, and what is wrong with it."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lightning_app.glue.batch.inputs import Part, group, read_station, surveyed
from lightning_app.glue.batch.workers import reason
from lightning_app.reading.companions.search import gather
from lightning_app.reading.options import add_reading_options, reading_options
from lightning_app.records import G_M_S2, SI_UNITS, Label, Record, Recording, option
from lightning_app.writing.names import printable


def main(command: str, arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog=f"gapspec {command}", description="Show each channel's instrument, rate, units, peak and damage."
    )
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="records, or folders of them")
    parser.add_argument("--json", action="store_true", help="print one list, with an object for each channel")
    add_reading_options(parser)
    given = parser.parse_intermixed_args(arguments)
    options = reading_options(given)
    found = gather(given.files, options)
    options["companions"] = found.companions
    as_typed = {path.parent.resolve() / path.name: path for path in given.files}
    parts, failures = surveyed(found._replace(files=[as_typed.get(file, file) for file in found.files]), options)
    for error in failures.values():
        print(f"gapspec {command}: {printable(reason(error))}", file=sys.stderr)
    by_file = _described(parts, options)
    if not given.json:
        for channels in by_file:
            print("\n".join(map(printable, _lines(channels))))
    elif by_file:
        print(json.dumps([channel for channels in by_file for channel in channels], indent=1))
    return 1 if failures else 0


def _described(parts: list[Part], options: dict[str, Any]) -> list[list[dict[str, Any]]]:
    """Each file's channels, as a batch reads them: with what the station's other files show about them."""
    by_file: dict[Path, dict[int, dict[str, Any]]] = {part.path: {} for part in parts}
    for station in group(parts):
        places = [(part.path, place) for members in station for part in members for place in part.places]
        for (path, place), record in zip(places, read_station(station, options).channels, strict=True):
            by_file[path][place] = describe(record, path)
    return [[channels[place] for place in sorted(channels)] for channels in by_file.values()]


def describe(record: Record, path: Path) -> dict[str, Any]:
    details = dict(record.metadata)
    known = record.values[~record.missing]
    if known.size and record.source.raw:
        known = known - known.mean()
    peak = float(np.abs(known).max()) if known.size else None
    return {
        "file": str(path),
        "format": details.pop("format"),
        "record": record.name,
        "component": record.component,
        "instrument": Label.of(record).instrument or None,
        **record.sensor.position,
        "flat_band_hz": record.response and record.response.flat_band_hz,
        "epicentral_distance_km": Recording((record,)).epicentral_distance_km,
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
        "flags": [flag.code for flag in record.flags],
        "findings": record.findings,
        "faults": record.faults,
        "details": details,
    }


def _lines(channels: list[dict[str, Any]]) -> list[str]:
    first = channels[0]
    one_record = len({channel["record"] for channel in channels}) == 1
    instruments = dict.fromkeys(channel["instrument"] for channel in channels)
    title = [first["format"], *([_event(first), *instruments] if one_record else [])]
    lines = [f"{first['file']}: {'; '.join(filter(None, title))}"]
    for channel in channels:
        counts = {kind: channel[f"{kind}_samples"] for kind in ("missing", "clipped")}
        lost = [f"{count:,} {kind} ({count / channel['samples']:.1%})" for kind, count in counts.items() if count]
        damage = ", ".join(lost) or ("unreliable" if channel["faults"] else "no damage")
        lines.append(
            f"  {channel['component']}: {channel['samples']:,} samples at {1 / channel['dt_s']:.6g} Hz "
            f"({channel['samples'] * channel['dt_s']:.6g} s), {_peak(channel)}; {damage}"
        )
        faults = [f"Unreliable: {fault}" for fault in channel["faults"]]
        lines += [f"    {line}" for line in (_sensor(channel), *faults, *channel["findings"]) if line]
    units = {channel["units"] for channel in channels}
    if units & {"counts", "unknown"}:
        options = f"{option('inventory')} or {option('units')}" if "counts" in units else option("units")
        lines.append(f"  For physical units, give {options}.")
    return lines


def _event(channel: dict[str, Any]) -> str:
    details, distance_km = channel["details"], channel["epicentral_distance_km"]
    facts = [details.get("event") or details.get("origin_time")]
    if "magnitude" in details:
        facts.append(f"{details.get('magnitude_type', 'M')} {details['magnitude']}")
    if distance_km is not None:
        facts.append(f"{distance_km:,.1f} km away")
    return ", ".join(map(str, filter(None, facts)))


def _sensor(channel: dict[str, Any]) -> str:
    """Its orientation and its response, as far as they are known."""
    details = channel["details"]
    wording = {"azimuth_deg": "azimuth {:g}°", "dip_deg": "dip {:g}°", "depth_m": "depth {:g} m"}
    facts = [text.format(channel[key]) for key, text in wording.items() if channel[key] is not None]
    if channel["flat_band_hz"]:
        low_hz, high_hz = channel["flat_band_hz"]
        facts.append(f"full response, flat from {round(low_hz, 4):.2g} to {high_hz:.3g} Hz")
    elif "flat_above_hz" in details:
        facts.append(f"only a sensitivity, which holds above {details['flat_above_hz']:g} Hz")
    source = f" ({details['inventory_file']})" if "inventory_file" in details else ""
    return f"Sensor: {', '.join(facts)}{source}." if facts else ""


def _peak(channel: dict[str, Any]) -> str:
    if channel["peak"] is None:
        return "nothing observed"
    text = f"{'peak at least' if channel['clipped_samples'] else 'peak'} {channel['peak']:.6g} "
    if channel["pga_m_s2"] is not None:
        return f"{text}m/s2 ({channel['peak'] / G_M_S2:.3g} g)"
    text += "in unknown units" if channel["units"] == "unknown" else channel["units"]
    return text if channel["quantity"] == "unknown" else f"{text} of {channel['quantity']}"
