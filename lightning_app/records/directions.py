"""Where a component points, from the names that providers give it."""

import re
from typing import TypedDict

COMPASS_DEG = {
    **dict.fromkeys(("N", "NS", "NORTH"), 0.0),
    **dict.fromkeys(("E", "EW", "EAST"), 90.0),
    **dict.fromkeys(("S", "SN", "SOUTH"), 180.0),
    **dict.fromkeys(("W", "WEST"), 270.0),
}
DIPS_DEG = {
    **dict.fromkeys(("U", "UP", "UD", "V", "VER", "VERT", "VERTICAL", "VRT", "Z"), -90.0),
    **dict.fromkeys(("DOWN", "DWN", "DN"), 90.0),
}


class Direction(TypedDict, total=False):
    """The fields of a `Sensor`, where they are known. A dip of -90 is up."""

    azimuth_deg: float
    dip_deg: float


def level(azimuth_deg: float) -> Direction:
    return {"azimuth_deg": float(azimuth_deg % 360), "dip_deg": 0.0}


def direction(name: str) -> Direction:
    """From "090", "360 Deg", "S16W", "N-S", "Up" or "HNE". Names such as "L", "2" and "HN1" tell no azimuth."""
    name = re.sub(r"[\s+-]", "", name.upper())
    if code := re.fullmatch(r"[BCEHS][GHLN]([ENZ12])(\d\d)?", name):
        if code[1].isdigit():
            return {"dip_deg": 0.0}
        name = code[1]
    if name in DIPS_DEG:
        return {"dip_deg": DIPS_DEG[name]}
    if name in COMPASS_DEG:
        return level(COMPASS_DEG[name])
    degrees = re.fullmatch(r"(\d{1,3}(?:\.\d*)?)(?:DEG\w*)?", name)
    if degrees and name not in ("1", "2", "3") and float(degrees[1]) <= 360:
        return level(float(degrees[1]))
    if bearing := re.fullmatch(r"([NS])(\d{1,3}(?:\.\d*)?)([EW])", name):
        clockwise = bearing[1] + bearing[3] in ("NE", "SW")
        return level(COMPASS_DEG[bearing[1]] + (float(bearing[2]) if clockwise else -float(bearing[2])))
    return {}
