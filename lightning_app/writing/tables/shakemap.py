"""ShakeMap's station list: GeoJSON of an event's preferred instruments at the surface."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lightning_app.analysis import ChannelAnalysis, RecordingAnalysis
from lightning_app.records import G_M_S2, Floats, Label
from lightning_app.records.orientation import vertical
from lightning_app.writing.tables.flatfile import depth_class, ln_sigma

PERIODS_S = (0.3, 1.0, 3.0)
UNITS = {"m/s2": ("%g", 100 / G_M_S2), "m/s": ("cm/s", 100.0)}

Entry = tuple[Mapping[str, Any], Sequence[Mapping[str, Any]]]  # a row of the flatfile, and its `channels_of`


def channels_of(analysis: RecordingAnalysis) -> list[dict[str, Any]]:
    """ShakeMap takes the larger horizontal, so one is never given without the other."""
    if not (analysis.horizontals and analysis.recording.site.station):
        return []
    # It tells a channel's direction by the last letter of its name alone.
    sensor = Label.of(analysis.horizontals[0].record).sensor
    named = dict(zip("12", analysis.horizontals, strict=True))
    upright = vertical([channel.record for channel in analysis.channels])
    found = {axis: _amplitudes(channel) for axis, channel in named.items()}
    in_both = found["1"].keys() & found["2"].keys()
    if upright is not None and analysis.channels[upright].record.seismic:
        found["Z"] = _amplitudes(analysis.channels[upright])
    prefix, letters = sensor if len(sensor) == 2 else "HN", _letters(analysis.horizontals)
    return [
        {"name": prefix + letters[axis], "amplitudes": [each for name, each in amplitudes.items() if name in in_both]}
        for axis, amplitudes in (found.items() if in_both else ())
    ]


def _letters(pair: Sequence[ChannelAnalysis]) -> dict[str, str]:
    """N for the horizontal that points nearer to north, and E for the other."""
    first = pair[0].record
    azimuth_deg = first.sensor.azimuth_deg
    is_east = first.component.upper().endswith("E") if azimuth_deg is None else 45 < azimuth_deg % 180 <= 135
    return dict(zip("12Z", "ENZ" if is_east else "NEZ", strict=True))


def _amplitudes(channel: ChannelAnalysis) -> dict[str, dict[str, Any]]:
    draws: dict[str, tuple[Floats, str]] = {}
    for name in ("pga", "pgv"):
        if (measure := channel.measures[name]).usable:
            draws[name] = measure.draws, measure.units
    if (psa := channel.response) and 0.05 in channel.dampings:
        row, usable = list(channel.dampings).index(0.05), np.broadcast_to(psa.usable, len(channel.periods_s))
        for column, period_s in enumerate(channel.periods_s):
            if period_s in PERIODS_S and usable[column]:
                draws[f"sa({period_s})"] = psa.draws[:, row, column], psa.units
    return {
        name: {
            "name": name,
            "value": float(f"{np.median(values) * UNITS[units][1]:.6g}"),
            "units": UNITS[units][0],
            "flag": "0",
            "ln_sigma": round(ln_sigma(values) or 0.0, 5),
        }
        for name, (values, units) in draws.items()
    }


def is_listed(row: Mapping[str, Any], channels: Sequence[Mapping[str, Any]]) -> bool:
    placed = row.get("station_latitude_deg") is not None and row.get("station_longitude_deg") is not None
    return bool(channels and row["preferred"] and placed and depth_class(row) == 0)


def station_list(entries: Sequence[Entry]) -> dict[str, Any]:
    features = []
    for row, channels in entries:
        network = row.get("network") or "XX"
        about = {
            "name": row.get("site_description"),
            "elev": row.get("station_elevation_m"),
            "vs30": row.get("vs30_m_s"),
        }
        properties = {"code": row["station"], "network": network, "source": network, "station_type": "seismic"}
        properties |= {key: value for key, value in about.items() if value not in (None, "")}
        place = {"type": "Point", "coordinates": [row["station_longitude_deg"], row["station_latitude_deg"]]}
        feature = {"type": "Feature", "id": f"{network}.{row['station']}", "geometry": place}
        features.append({**feature, "properties": {**properties, "channels": list(channels)}})
    return {"type": "FeatureCollection", "software": "gapspec", "features": features}
