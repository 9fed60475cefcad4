"""Units as files and people spell them."""

import re
import unicodedata
from dataclasses import dataclass

from lightning_app.records.record import SI_UNITS, Quantity

G_M_S2 = 9.80665
_LENGTHS_M = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "in": 0.0254, "ft": 0.3048}
_SYMBOLS = {
    "squared": "2",
    "sec(ond)?s?": "s",
    "met(er|re)(s|(?=.))": "m",  # a lone "meter" may be a device, as in a column "flow_meter"
    "inch(es)?": "in",
    "feet": "ft",
    "centi": "c",
    "milli-?": "m",
    "micro-?": "u",
    "nano": "n",
    "per": "/",
}
_ACCELERATIONS_M_S2 = {
    "g": G_M_S2,
    "g's": G_M_S2,
    "%g": G_M_S2 / 100,
    "g/10": G_M_S2 / 10,
    "mg": G_M_S2 / 1e3,
    "ug": G_M_S2 / 1e6,
    "gal": 1e-2,
    "gals": 1e-2,
    "mgal": 1e-5,
}
_PER_TIME: dict[Quantity, str] = {
    "acceleration": r"[/_]s(2|[/_]?s)|\.?s-2",
    "velocity": r"[/_]s|\.?s-1",
    "displacement": "",
}


@dataclass(frozen=True)
class Unit:
    """A value times `scale` is in units of `label`.

    `dimension` is what the unit would measure on a seismometer. Metres may as well be the height of a wave.
    """

    label: str
    scale: float = 1.0
    dimension: Quantity = "unknown"


UNKNOWN = Unit("unknown")
COUNTS = Unit("counts")


def parse_unit(text: str) -> Unit:
    """The way to SI for a unit of length, speed or acceleration. Any other text stays a label."""
    key = unicodedata.normalize("NFKC", text).lower().replace("μ", "u").replace("−", "-")
    key = re.sub(r"[\s^*()·]", "", key)
    for word, symbol in _SYMBOLS.items():
        key = re.sub(word, symbol, key)
    if key in ("", "unknown"):
        return UNKNOWN
    if key in ("count", "counts", "cnt", "cnts"):
        return COUNTS
    if key in _ACCELERATIONS_M_S2:
        return Unit(SI_UNITS["acceleration"], _ACCELERATIONS_M_S2[key], "acceleration")
    for dimension, per_time in _PER_TIME.items():
        if match := re.fullmatch(f"({'|'.join(_LENGTHS_M)})(?:{per_time})", key):
            return Unit(SI_UNITS[dimension], _LENGTHS_M[match[1]], dimension)
    return Unit(text.strip())
