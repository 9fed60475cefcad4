"""ObsPy traces as channels, with what their headers say."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC
from typing import Any

import numpy as np
from obspy import Trace, UTCDateTime
from obspy.io.sac.util import SacError, get_sac_reftime

from lightning_app.reading.assembly.channels import check_choice
from lightning_app.reading.channel import Channel, Segments
from lightning_app.reading.companions.calibration import quantity_of
from lightning_app.reading.companions.inventory import Epoch, calibrated, epochs, located
from lightning_app.reading.companions.kinds import Unreadable
from lightning_app.reading.companions.stages import chain_of
from lightning_app.reading.formats.segments import joined
from lightning_app.reading.options import Options, window_s
from lightning_app.records import Event, Finding, Flag, InputError, Quantity, Sensor, Site, Source, option
from lightning_app.records.units import COUNTS, UNKNOWN, Unit, parse_unit

FORMAT_NAMES = {"MSEED": "miniSEED", "KNET": "K-NET ASCII"}
SAC_QUANTITIES: dict[int, Quantity] = {6: "displacement", 7: "velocity", 8: "acceleration"}
KNET_ANGLES = {"NS": (0.0, 0.0), "EW": (90.0, 0.0), "UD": (0.0, -90.0)}  # azimuth and dip
DEEPEST_EVENT_KM = 800
CONVERSIONS = ("remove_response", "remove_sensitivity", "simulate", "integrate", "differentiate")
# Values above these are too large for ground motion in such units.
MOST_IN_SI = 50
MOST_IN_CENTIMETRES = {"acceleration": 5000, "velocity": 500}
LEAST_ACCELEROMETER_HZ = 20  # a sensor of a lower natural frequency is a seismometer
ABOUT_A_FILE = (Finding.READER_WARNING, Finding.PROVIDER_WARNING)  # which a reader adds, and the traces don't show


def from_traces(traces: Iterable[Trace], options: Options) -> list[Channel]:
    """A channel for each id. Those of ASDF carry their file's `inventory` and `event` in their `stats`."""
    segments = defaultdict(list)
    for trace in traces:
        if len(trace) and trace.stats.sampling_rate > 0 and trace.data.dtype.kind in "iuf":  # not a station's log
            segments[trace.id].append(trace)
    names = {key: _component(parts[0]) for key, parts in segments.items()}
    check_choice(names.values(), options)
    return [
        _of_segments(parts, names[key], options) for key, parts in sorted(segments.items()) if options.wants(names[key])
    ]


def rejoined(pieces: Sequence[Channel], options: Options) -> Channel:
    """One channel from those that `from_traces` made of consecutive files."""
    traces = [trace for piece in pieces if piece.segments for trace in piece.segments.traces]
    of_files = (flag for piece in pieces for flag in piece.flags if flag.code in ABOUT_A_FILE)
    return _of_segments(traces, pieces[0].component, options).flagged(*of_files)


def _of_segments(parts: list[Trace], component: str, options: Options) -> Channel:
    return replace(_channel(parts, component, options), segments=Segments(parts))


def _component(trace: Trace) -> str:
    code = trace.stats.channel
    if "knet" in trace.stats:
        return f"{code[:1]}-{code[1:]}"
    return trace.id if trace.stats.station or trace.stats.network or trace.stats.location else code or "channel"


def _channel(parts: list[Trace], component: str, options: Options) -> Channel:
    """Segments outside the window may have a wrong clock or another rate, so they only say where time counts from."""
    origin = min(part.stats.starttime for part in parts)
    from_s, to_s = window_s(options, origin.datetime.replace(tzinfo=UTC))
    inside = [part for part in parts if part.stats.endtime - origin >= from_s and part.stats.starttime - origin < to_s]
    parts = inside or parts[:1]
    begins, ends = min(part.stats.starttime for part in parts), max(part.stats.endtime for part in parts)
    channel = _with_header(joined(parts, component, origin, options), parts[0])
    channel = _in_stated_units(channel, parts[0], options)
    if not inside or "knet" in parts[0].stats:
        return channel
    first, last = origin + max(from_s, begins - origin), origin + min(to_s - 1e-4, ends - origin)
    return _by_recorder(_with_inventory(channel, parts[0], first, last, options), parts[0], options)


def _with_header(channel: Channel, trace: Trace) -> Channel:
    stats = trace.stats
    header = stats.get("knet") or stats.get("sac") or {}
    format = stats.get("_format", "ObsPy trace")

    def number(key: str) -> float | None:
        return float(f"{header[key]:.7g}") if key in header else None  # as it was meant, in single precision

    depth_km, origin = number("evdp"), header.get("evot") or _sac_origin(header)
    event = Event(
        str(header.get("evot") or header.get("kevnm", "")).strip(),
        origin and origin.datetime.replace(tzinfo=UTC),
        number("mag"),
        number("evla"),
        number("evlo"),
        depth_km / 1000 if depth_km and depth_km > DEEPEST_EVENT_KM else depth_km,  # SAC kept it in metres until 2012
    )
    site = Site(stats.network, stats.station, number("stla"), number("stlo"), number("stel"))
    if "knet" in stats:
        azimuth_deg, dip_deg = KNET_ANGLES.get(stats.channel[:2], (None, None))
        in_borehole = stats.channel.endswith("1")
        # A borehole sensor may have turned by tens of degrees on its way down.
        sensor = Sensor(None if in_borehole else azimuth_deg, dip_deg, None if in_borehole else 0.0)
    else:
        from_up_deg = header.get("cmpinc", math.nan)
        sensor = Sensor(number("cmpaz"), float(from_up_deg) - 90 if 0 <= from_up_deg <= 180 else None, number("stdp"))
    return replace(
        channel,
        event=event | stats.get("event") if format == "ASDF" else event,
        site=replace(site, stated_distance_km=number("dist")),
        sensor=replace(sensor, location=stats.location),
        source=Source(FORMAT_NAMES.get(format, format), raw=True),
    )


def _sac_origin(header: Mapping[str, Any]) -> UTCDateTime | None:
    """Many writers set the origin to 0 where there is no event, so it counts only beside an epicentre."""
    if not all(key in header for key in ("o", "evla")):
        return None
    try:
        return get_sac_reftime(header) + float(header["o"])
    except (SacError, ValueError, OverflowError):
        return None


def _in_stated_units(channel: Channel, trace: Trace, options: Options) -> Channel:
    """As the header or the user has them."""
    stats = trace.stats
    header = stats.get("knet") or stats.get("sac") or {}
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
    if stats.calib not in (0, 1):
        channel = channel.flagged(Flag(Finding.SCALE_IGNORED, {"value": f", {stats.calib:.7g},"}))
    stated = parse_unit(header.get("kuser0", "") if header.get("kuser1", "").strip() == "gapspec" else "")
    unit = stated if stated != UNKNOWN else COUNTS if whole else UNKNOWN
    quantity = SAC_QUANTITIES.get(header.get("idep", 0), "unknown")
    if quantity == "unknown":
        given = parse_unit(options.units) if options.units else unit
        # Processed data keep their channel code whatever they were turned into, but raw counts are what it says.
        quantity = quantity_of(stats.channel, UNKNOWN if whole else given)
    return replace(channel, unit=unit, quantity=quantity)


def _with_inventory(
    channel: Channel, trace: Trace, begins: UTCDateTime, ends: UTCDateTime, options: Options
) -> Channel:
    """An inventory that the user named must fit. One that was only found, or attached, is used if it does."""
    insisted = bool(options.inventory)
    if not insisted and trace.stats.get("_format") == "ASDF":
        options = replace(options, inventory=trace.stats.inventory)
    try:
        during = epochs(options, trace.id, begins, ends)
        channel = located(channel, during[0]) if during else channel
        if not (during and during[0].chain):
            during = [Epoch(attached)] if (attached := chain_of(trace.stats.get("response"))) else []
        if channel.unit.dimension != "unknown" or (options.units and not insisted) or not (during or insisted):
            return channel
        return _converted(channel, trace, during, ends, options)
    except Unreadable as error:
        return channel.flagged(error.flag)
    except InputError as error:
        if insisted:
            raise
        return channel.flagged(Flag(Finding.INVENTORY_IGNORED, {"error": str(error)}))


def _by_recorder(channel: Channel, trace: Trace, options: Options) -> Channel:
    """Where nothing else says what the counts are worth, a Kinemetrics header does: it has the volts for one g."""
    header, scale = trace.stats.get("kinemetrics_evt"), trace.stats.calib
    if not header or options.units or channel.unit != COUNTS or not 0 < abs(scale) < 1:
        return channel
    if header.chan_gain != 1 or 0 < header.chan_natfreq < LEAST_ACCELEROMETER_HZ:  # which `calib` does not allow for
        return channel
    flags = tuple(flag for flag in channel.flags if flag.code != Finding.SCALE_IGNORED)
    unit = Unit("m/s2", scale, "acceleration")
    return replace(channel, unit=unit, quantity="acceleration", digitiser_counts=True, flags=flags)


def _converted(channel: Channel, trace: Trace, during: list[Epoch], ends: UTCDateTime, options: Options) -> Channel:
    given = parse_unit(options.units or "")
    if given not in (UNKNOWN, COUNTS) and channel.unit != COUNTS:
        return channel  # the inventory was for the orientation
    if not during:
        raise InputError(
            f"the inventory has no sensitivity for {trace.id} on {ends.date}; "
            f"give that station's StationXML, or choose other channels with {option('channels')}"
        )
    converted = calibrated(channel, during, trace.stats.channel, ends, options.quantity)
    if options.quantity and converted.quantity not in ("unknown", options.quantity):
        raise InputError(f"the response of {trace.id} is for {converted.quantity}; leave out {option('quantity')}")
    if given == COUNTS or _in_counts(channel, trace, converted.quantity):
        return converted
    if during[0].chain and during[0].chain.sensitivity == 1 and not _history_converts(trace):
        return replace(converted, digitiser_counts=False)  # the network stores physical units
    raise InputError(
        f"{trace.id} is not in counts: it seems to have been converted already; give its units with "
        f"{option('units')}, or {option('units', 'counts')} with {option('inventory')} if they are counts after all"
    )


def _in_counts(channel: Channel, trace: Trace, quantity: Quantity) -> bool:
    """Counts are whole numbers, or were until someone took off a trend or filtered them."""
    if _history_converts(trace):
        return False
    known = channel.values[np.isfinite(channel.values)]
    bends = np.diff(known, 2)  # which a straight line does not change
    bends = bends[np.abs(bends) > 0.5]
    if channel.unit == COUNTS or (bends.size >= 10 and np.quantile(np.abs(bends - bends.round()), 0.95) < 0.05):
        return True
    if trace.stats.get("sac", {}).get("idep") in SAC_QUANTITIES:
        return False
    # Filtered counts can be told from gal or cm/s only by their size, or by ObsPy's account of what it did.
    accounted_for = trace.stats.get("processing") and "sac" not in trace.stats
    largest = MOST_IN_SI if accounted_for else MOST_IN_CENTIMETRES.get(quantity, MOST_IN_SI)
    return bool(np.abs(known).max() >= largest)


def _history_converts(trace: Trace) -> bool:
    return any(name in step for step in trace.stats.get("processing", ()) for name in CONVERSIONS)
