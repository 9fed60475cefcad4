"""A record's facts as one flat mapping: how `Record.metadata`, `inspect` and the result files show them."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from operator import is_
from typing import Any

from lightning_app.records.facts import Input

# For each of a record's facts, the field that each key shows.
KEYS = {
    "source": {
        **{name: name for name in ("format", "file", "uncovered_samples")},
        **{f"provider_{name}": name for name in ("highpass_hz", "lowpass_hz")},
        **{"baseline": "raw", "inventory_file": "inventory", "event_file": "catalog"},
    },
    "event": {
        **{name: name for name in ("origin_time", "magnitude", "magnitude_type")},
        **{"event": "name", "event_depth_km": "depth_km"},
        **{"event_latitude": "latitude_deg", "event_longitude": "longitude_deg"},
    },
    "site": {
        **{name: name for name in ("network", "station", "vs30_m_s")},
        **{"station_name": "description", "epicentral_distance_km": "stated_distance_km"},
        **{"station_latitude": "latitude_deg", "station_longitude": "longitude_deg"},
        "station_elevation_m": "elevation_m",
    },
    "sensor": {
        name: name for name in ("location", "flat_above_hz", "transient_below_hz", "offset_removed", "count_size")
    },
}
_SHOWN = {datetime: datetime.isoformat, Input: lambda used: used.file, bool: lambda raw: "uncorrected" * raw}
_PARSED: dict[str, Any] = {
    "origin_time": lambda text: datetime.fromisoformat(str(text)),
    "baseline": lambda text: text == "uncorrected",
    **dict.fromkeys(("inventory_file", "event_file"), lambda file: Input(file, "")),
}


class _View(dict[str, Any]):
    """A copy, which knows the facts that it was made from."""

    facts: tuple[object, ...] = ()


class MetadataField:
    """A field that shows a record's facts as a mapping, and sets them from one."""

    def __get__(self, record: Any, owner: type) -> Mapping[str, Any]:
        if record is None:
            return None  # type: ignore[return-value]  # the field's default
        view = _View(record.source.notes)
        view.facts = tuple(getattr(record, kind) for kind in KEYS)
        for facts, keys in zip(view.facts, KEYS.values(), strict=True):
            for key, name in keys.items():
                value = getattr(facts, name)
                if (value := _SHOWN.get(type(value), lambda same: same)(value)) not in (None, ""):
                    view[key] = value
        return view

    def __set__(self, record: Any, given: Mapping[str, Any] | None) -> None:
        # `dataclasses.replace` hands back the record's own view, which must not undo its changes.
        if not given or any(map(is_, getattr(given, "facts", ()), (getattr(record, kind) for kind in KEYS))):
            return
        notes = {key: _PARSED.get(key, lambda same: same)(value) for key, value in given.items() if value != ""}
        for kind, keys in KEYS.items():
            known = {name: notes.pop(key) for key, name in keys.items() if key in notes}
            vars(record)[kind] = replace(getattr(record, kind), **known)
        vars(record)["source"] = replace(record.source, notes=notes)
