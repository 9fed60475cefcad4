"""ObsPy traces: joining a channel's segments, and what their headers say."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC

import numpy as np
from obspy import Trace, UTCDateTime

from lightning_app.glue.reading.assembly import check_choice
from lightning_app.glue.reading.channel import Channel
from lightning_app.glue.reading.formats.inventory import sensitivity
from lightning_app.glue.reading.formats.npy import samples
from lightning_app.glue.reading.options import Options, window_s
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Quantity
from lightning_app.numerics.units import COUNTS, UNKNOWN, Unit, parse_unit

FORMAT_NAMES = {"MSEED": "miniSEED", "KNET": "K-NET ASCII"}
SAC_QUANTITIES: dict[int, Quantity] = {6: "displacement", 7: "velocity", 8: "acceleration"}
SEED_SENSORS: dict[str, Quantity] = {"H": "velocity", "P": "velocity", "N": "acceleration"}
DETAILS = {
    "evla": "event_latitude",
    "evlo": "event_longitude",
    "evdp": "event_depth_km",
    "mag": "magnitude",
    "stla": "station_latitude",
    "stlo": "station_longitude",
    "stel": "station_elevation_m",
}
STAMP_RESOLUTION_S = 1e-4  # of a miniSEED header


def from_traces(
    traces: Iterable[Trace], options: Options, block_starts: Mapping[str, Sequence[UTCDateTime]] | None = None
) -> list[Channel]:
    """A channel for each id. `block_starts` are further stated times of samples, to check against the grid."""
    segments = defaultdict(list)
    for trace in traces:
        if len(trace) and trace.stats.sampling_rate > 0 and trace.data.dtype.kind in "iuf":  # not a station's log
            segments[trace.id].append(trace)
    names = {key: _component(parts[0]) for key, parts in segments.items()}
    check_choice(names.values(), options)
    return [
        _channel(parts, names[key], (block_starts or {}).get(key, ()), options)
        for key, parts in sorted(segments.items())
        if options.wants(names[key])
    ]


def _component(trace: Trace) -> str:
    code = trace.stats.channel
    if "knet" in trace.stats:
        return f"{code[:1]}-{code[1:]}"
    return trace.id if trace.stats.station or trace.stats.network or trace.stats.location else code or "channel"


def _channel(parts: list[Trace], component: str, block_starts: Sequence[UTCDateTime], options: Options) -> Channel:
    """Segments outside the window may have a wrong clock or another rate, so they only say where time counts from."""
    origin = min(part.stats.starttime for part in parts)
    from_s, to_s = window_s(options, origin.datetime.replace(tzinfo=UTC))
    inside = [part for part in parts if part.stats.endtime - origin >= from_s and part.stats.starttime - origin < to_s]
    parts = inside or parts[:1]
    begins, ends = min(part.stats.starttime for part in parts), max(part.stats.endtime for part in parts)
    block_starts = [start for start in block_starts if begins <= start <= ends]
    return _calibrated(_joined(parts, component, block_starts, origin), parts[0], options)


def _joined(parts: list[Trace], component: str, block_starts: Sequence[UTCDateTime], origin: UTCDateTime) -> Channel:
    longest = max(parts, key=len).stats
    dt_s = min((_unrounded_s(part.stats.delta) for part in parts), key=lambda step: len(f"{1 / step:.9g}"))
    for part in parts:
        if abs(part.stats.delta - dt_s) > max(0.1 / len(part), 2e-7) * dt_s:
            raise InputError(
                f"{component} mixes rates, {1 / dt_s:.9g} Hz and {part.stats.sampling_rate:.9g} Hz; "
                "resample its segments to one rate, or save them as separate files"
            )
    starts = [part.stats.starttime for part in parts]
    places = np.array([(start.ns - longest.starttime.ns) / 1e9 / dt_s for start in (*starts, *block_starts)])
    shift_s = float(np.abs(places - places.round()).max() * dt_s)
    firsts = places[: len(parts)].round().astype(np.int64)
    zero = round((origin.ns - longest.starttime.ns) / 1e9 / dt_s)
    findings = []
    if shift_s > min(1.01 * STAMP_RESOLUTION_S, 0.05 * dt_s):
        findings.append(
            f"A segment starts off the sampling grid by {shift_s:.3g} s ({shift_s / dt_s:.2f} of a step) "
            "and was moved to the nearest sample."
        )
    return Channel(
        values=np.concatenate([samples(part.data) for part in parts])[covered := _covered(parts)],
        dt_s=dt_s,
        component=component,
        positions=np.concatenate(
            [first - zero + np.arange(len(part)) for first, part in zip(firsts, parts, strict=True)]
        )[covered],
        start_time=(longest.starttime + zero * dt_s).datetime.replace(tzinfo=UTC),
        findings=tuple(findings),
    )


def _covered(parts: list[Trace]) -> np.ndarray:
    """A merged trace masks what no segment covered. Its two ends stay, so that it keeps its length."""
    covered = ~np.concatenate([np.ma.getmaskarray(part.data) for part in parts])
    covered[[0, -1]] = True
    return covered


def _unrounded_s(dt_s: float) -> float:
    """The step that was meant, where a header holds it or the rate in single precision."""
    meant = (1 / float(f"{1 / dt_s:.5g}"), float(f"{dt_s:.5g}"))
    return next((step for step in meant if math.isclose(step, dt_s, rel_tol=2e-7)), dt_s)


def _calibrated(channel: Channel, trace: Trace, options: Options) -> Channel:
    stats = trace.stats
    header = stats.get("knet") or stats.get("sac") or {}
    format = stats.get("_format", "ObsPy trace")
    metadata = {
        "format": FORMAT_NAMES.get(format, format),
        **{key: stats[key] for key in ("network", "station", "location")},
        "event": str(header.get("evot") or header.get("kevnm", "")).strip(),
        **{name: float(f"{header[key]:.7g}") for key, name in DETAILS.items() if key in header},
        "baseline": "uncorrected",
    }
    channel = replace(channel, metadata=metadata)
    known = channel.values[np.isfinite(channel.values)]
    whole = not (known % 1).any()
    if "knet" in stats:
        # ObsPy leaves `calib` set after applying it, so only the size of the values tells whether it was.
        scale = stats.calib if whole or np.ptp(known) > header["accmax"] else 1.0
        return replace(
            channel,
            unit=Unit("m/s2", scale, "acceleration"),
            quantity="acceleration",
            digitiser_counts=True,
            stated_peak=header["accmax"] / 100 / scale if not stats.get("processing") else None,
        )
    stated = parse_unit(header.get("kuser0", "") if header.get("kuser1", "").strip() == "gapspec" else "")
    if options.inventory is not None and stated.dimension == "unknown":
        if not whole and np.abs(known).max() < 50:
            raise InputError(f"{trace.id} is not in counts: it was converted already; give --units, not --inventory")
        unit = sensitivity(options.inventory, trace.id, stats.starttime)
        return replace(channel, unit=unit, quantity=_sensor(trace, unit), digitiser_counts=True)
    unit = stated if stated != UNKNOWN else COUNTS if whole else UNKNOWN
    quantity = SAC_QUANTITIES.get(header.get("idep", 0), "unknown")
    if quantity == "unknown":
        given = parse_unit(options.units) if options.units else unit
        # Processed data keep their channel code whatever they were turned into, but raw counts are what it says.
        quantity = _sensor(trace, UNKNOWN if whole else given)
    return replace(channel, unit=unit, quantity=quantity)


def _sensor(trace: Trace, unit: Unit) -> Quantity:
    """What a channel measures, from its units or else its SEED code. Wind and tide gauges are not ground motion."""
    instrument = trace.stats.channel[1:2] if len(trace.stats.channel) == 3 else ""
    if unit.dimension == "unknown":
        return SEED_SENSORS.get(instrument, "unknown")
    return unit.dimension if instrument and instrument in "HLNPGX" else "unknown"
