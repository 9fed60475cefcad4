"""Numbers and units as a reader sees them, on a page or in the terminal."""

import math
import re

from lightning_app.records import G_M_S2
from lightning_app.writing.names import printable


def figure(value: float) -> str:
    """Three significant digits, trailing zeros kept."""
    if math.isnan(value):
        return "none"
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e6 else f"{value:#.3g}".rstrip(".")


def in_g(value: float, units: str) -> str:
    """Empty for what is not an acceleration."""
    return f"{figure(value / G_M_S2)} g" if units == "m/s2" else ""


def typeset(units: str) -> str:
    """Units as a reader would write them: "(m/s2)^2/Hz" becomes "(m/s²)²/Hz", and a ratio has none."""
    if units == "1":
        return ""
    units = re.sub(r"\((\w+)\)", r"\1", printable(units).replace("/s2", "/s²"))
    return units.replace("^2", "²").replace("*", "·").replace("unknown", "(unknown units)")
