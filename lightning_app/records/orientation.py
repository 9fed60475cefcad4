"""Which channels are horizontal and which is vertical: by dip and azimuth where they are known, and else by name."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from lightning_app.records.arrays import Floats
from lightning_app.records.directions import direction
from lightning_app.records.errors import option
from lightning_app.records.grouping import Label
from lightning_app.records.record import Record

SKEW_DEG = 2  # how far from a right angle two azimuths may be
SPANNED = (0.95, 1.05)  # the sum of squared cosines with an axis, of channels at right angles that span it
TILT_DEG = 5  # how far from level or plumb a sensor may be


@dataclass(frozen=True)
class _Axis:
    """An azimuth counts within its frame: of 1 and 2, X and Y, or R and T, only the right angle is known."""

    frame: str
    azimuth_deg: float = math.nan


_UP, _UNKNOWN = _Axis("vertical"), _Axis("unknown")
_LEVEL = _Axis("level")  # by its dip, with no azimuth
_THIRD = _Axis("numbered")
_AXES = {
    **dict.fromkeys(["N", "S", "NS", "SN", "NORTH", "SOUTH"], _Axis("compass", 0.0)),
    **dict.fromkeys(["E", "W", "EW", "WE", "EAST", "WEST"], _Axis("compass", 90.0)),
    **dict.fromkeys(["Z", "V", "U", "UD", "DU", "UP", "DOWN", "DWN", "VER", "VRT", "VERT", "VERTICAL"], _UP),
    **{"1": _Axis("numbered", 0.0), "2": _Axis("numbered", 90.0), "3": _THIRD},
    **{"X": _Axis("xy", 0.0), "Y": _Axis("xy", 90.0)},
    **dict.fromkeys(["R", "RADIAL", "L", "LN", "LONG", "LONGITUDINAL"], _Axis("path", 0.0)),
    **dict.fromkeys(["T", "TR", "TRAN", "TRANS", "TRANSVERSE"], _Axis("path", 90.0)),
    **{"FN": _Axis("fault", 0.0), "FP": _Axis("fault", 90.0)},
}
_AXIS = f"(?P<axis>{'|'.join(filter(str.isalpha, _AXES))})"
# What is left of a name without its axis tells the sensor.
_NAMES = (
    re.compile(rf"(.*[^A-Z0-9])?{_AXIS}\d?"),  # E-W, acc_x, KiK-net's NS2
    re.compile(r"(.*[^A-Z0-9])?([A-Z]{2}|H)(?P<axis>[ZNE123RTXY])"),  # HNE, H1
    re.compile(r"(A|ACC|ACCEL)(?P<axis>[XYZ])"),
    re.compile(rf"{_AXIS}[ _]ACC.*"),
)


def horizontals(records: Sequence[Record]) -> tuple[int, int] | None:
    """The indices of the first two channels that are known to be one sensor's horizontals, at right angles."""
    pairs = [_pair(axes) for axes in _sensors(records)]
    return min(filter(None, pairs), default=None)


def vertical(records: Sequence[Record]) -> int | None:
    """The index of the vertical channel: of the sensor with the `horizontals`, if there are any."""
    pair = horizontals(records)
    for axes in _sensors(records):
        upright = [index for index, axis in axes.items() if axis is _UP]
        if len(upright) == 1 and (pair is None or pair[0] in axes):
            return upright[0]
    if pair is None:
        return None
    # Names such as H1, H2 and V do not show that they are of one sensor, but three channels of an instrument are.
    others = [index for index, record in enumerate(records) if index not in pair and _axis(record) is _UP]
    alone = len(records) == 3 and len({Label.of(record).instrument for record in records}) == 1
    return others[0] if alone and others else None


def unit_vector(record: Record) -> Floats:
    """Along which a channel senses: north, east and down. It is zero where that is not known."""
    axis = _axis(record)
    if axis is _UP:
        return np.array([0, 0, math.copysign(1, record.sensor.dip_deg or -1)])
    azimuth = math.radians(axis.azimuth_deg)
    return np.array([math.cos(azimuth), math.sin(azimuth), 0]) if axis.frame == "compass" else np.zeros(3)


def why_no_horizontals(records: Sequence[Record]) -> str:
    """A sentence for the user; empty where there are `horizontals`."""
    if horizontals(records):
        return ""
    remedy = f"give a StationXML with their dips and azimuths with {option('inventory')}"
    for axes in _sensors(records):
        level = [records[index].component for index, axis in axes.items() if axis not in (_UP, _UNKNOWN)]
        if _THIRD in axes.values() and len(level) > 1:
            return f"Any of {', '.join(level)} may be the vertical; {remedy}."
        if len(level) > 2:
            return f"There are {len(level)} horizontal channels; choose one sensor's two with {option('channels')}."
        if len(level) == 2:
            return f"{level[0]} and {level[1]} are not known to be at right angles."
    unknown = [record.component for record in records if _axis(record) is _UNKNOWN]
    if unknown and len(records) > 1:
        return f"Nothing says which way {', '.join(unknown)} point; name them north and east, or {remedy}."
    return "There are no two horizontal channels of one sensor."


def _sensors(records: Sequence[Record]) -> list[dict[int, _Axis]]:
    """For each sensor, the axes of its channels by their indices."""
    sensors: dict[Hashable, list[int]] = defaultdict(list)
    for index, record in enumerate(records):
        label = Label.of(record)
        sensor = label.instrument if label.station else _named(record.component)[0]
        sensors[sensor, label.dt_s, label.units].append(index)
    return [
        dict(zip(indices, _axes([records[index] for index in indices]), strict=True)) for indices in sensors.values()
    ]


def _axes(records: Sequence[Record]) -> list[_Axis]:
    """Where nobody measured the angles, headers often give several of a sensor's channels the same ones."""
    stated = [_axis(record) for record in records]
    if len(records) > 3 or not any(one == other != _LEVEL for one, other in combinations(stated, 2)):
        return stated
    upright_is_known = stated.count(_UP) == 1
    return [
        axis if upright_is_known and axis is _UP else _named(record.component)[1]
        for record, axis in zip(records, stated, strict=True)
    ]


def _pair(axes: dict[int, _Axis]) -> tuple[int, int] | None:
    """Among more than two, as in a building, nothing says which stand at one place."""
    level = {index: axis for index, axis in axes.items() if axis not in (_UP, _UNKNOWN)}
    if len(level) != 2:
        return None
    (first, one), (second, other) = level.items()
    square = one.frame == other.frame and abs((one.azimuth_deg - other.azimuth_deg) % 180 - 90) <= SKEW_DEG
    # Beside a vertical, 2 and 3 are horizontals as 1 and 2 are, which is how many European networks name them.
    beside_a_vertical = _UP in axes.values() and {one.frame, other.frame} <= {"numbered", "level"}
    return (first, second) if square or beside_a_vertical or one is other is _LEVEL else None


def _axis(record: Record) -> _Axis:
    sensor, named = record.sensor, _named(record.component)[1]
    if sensor.dip_deg is None:
        return named if sensor.azimuth_deg is None or named is _UP else _Axis("compass", sensor.azimuth_deg)
    if abs(sensor.dip_deg) >= 90 - TILT_DEG:
        return _UP
    if abs(sensor.dip_deg) > TILT_DEG:
        return _UNKNOWN
    if sensor.azimuth_deg is not None:
        return _Axis("compass", sensor.azimuth_deg)
    return _LEVEL if named.frame in ("numbered", "unknown", "vertical") else named


def _named(component: str) -> tuple[str, _Axis]:
    """The sensor and the axis, from names as providers write them."""
    name = re.sub(r" #\d+$", "", component.upper().strip())
    if re.match(r"[NS]?\d", name) and "azimuth_deg" in (angles := direction(name)):  # 090, 360 Deg, S16W
        return "", _Axis("compass", angles["azimuth_deg"])
    name = re.sub(r"\b([NSEWUD])-([NSEWUD])", r"\1\2", name)
    for pattern in _NAMES:
        if match := pattern.fullmatch(name):
            return name[: match.start("axis")] + name[match.end("axis") :], _AXES[match["axis"]]
    return "", _UNKNOWN
