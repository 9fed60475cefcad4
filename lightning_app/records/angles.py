"""Channels that are directions, such as a wind's or a ship's, and arithmetic on their circle."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lightning_app.records.arrays import Floats

# What may stand in a heading's brackets beside the units, or in place of them: "deg CW from true north", "avg".
_REMARK = r"(?:true|mag(?:netic)?|c?cw|clockwise|from|to|re(?:l|lative)?|north|compass|decimal|arc|avg|mean|\d)"
# Unicode's normal form turns º into o, and a ° that was decoded twice has Â before it.
_DEGREES = re.compile(rf"{_REMARK}*(?:â?[°ºo]|deg(?:s|r[eé]e?s?)?|grad(?:os|i|er)?|graus|град\w*|度)({_REMARK}|[tmn])*")
_RADIANS = re.compile(r"rad(?:s|ians?)?")
_NO_UNITS = re.compile(rf"unknown|{_REMARK}*")
_DIRECTION = re.compile(
    r"\b(?:\w*(?:direction|direcci[oó]n|dire[cç][aã]o|direzione|richtung|richting|retning|riktning)|направлени\w|"
    r"(?:w|wi?nd|wave|swell|gust|curr?|current|mean|peak)?dir|[a-z]?wd|[gw]dr|drct|vane|heading|hd[gmt]|bearing|"
    r"azimuth|azi?m?|course|cog|yaw|compass)\b|[风風波][向]"
)
# Words that make it something else: a direction's scatter or a temperature; with no units, a sensor's axis or a load.
_NO_DIRECTION = re.compile(r"\b(?:std\w*|stdev|sd|sigma|spread\w*|rate|temp\w*|[a-z]tmp|dew\w*|lat\w*)\b")
_AXIS = re.compile(
    r"\b(?:[xyz]|ns|ew|ud|fwd|vertical|horizontal|longitudinal|transverse|acc\w*|vib\w*|speed|load|force|moment)\b"
)
NEAR_THE_END = 1 / 12  # of a turn
HALF_TURNS = (1 / 3, 2 / 3)
ROUNDING = 0.002  # of a turn, by which stored values may pass its ends
MOST_TURNS = 1.5  # some vanes read up to 540°
LEAST_MARKER = -99  # which is one even where the directions could be signed
FEWEST_READINGS = 3  # different ones just past north; a gap filled with zeros has one


class Circle(NamedTuple):
    """The values that a direction takes: from `start`, as a rule 0 or minus half a turn, through one `turn`."""

    start: float
    turn: float

    def wrapped(self, angles: ArrayLike) -> Floats:
        return self.near(angles, self.start + self.turn / 2)

    def near(self, angles: ArrayLike, centre: ArrayLike) -> Floats:
        """The same directions within half a turn of a centre. Those that lie there already are not touched."""
        return np.asarray(angles) - self.turn * np.floor(np.subtract(angles, centre) / self.turn + 0.5)

    def phasors(self, angles: ArrayLike) -> np.ndarray:
        return np.exp(2j * np.pi / self.turn * np.asarray(angles))

    def of_phasors(self, phasors: ArrayLike) -> Floats:
        return self.wrapped(np.angle(np.asarray(phasors)) * self.turn / (2 * np.pi))

    def mean(self, angles: Floats) -> Floats:
        """Over the first axis: the direction of the mean unit vector."""
        return self.of_phasors(self.phasors(angles).sum(axis=0))

    def gathered(self, angles: Floats) -> Floats:
        """(draw, ...) angles within half a turn of their mean, so that no interval runs the long way round.

        Their median lies between the circle's ends.
        """
        near = self.near(angles, self.mean(angles))
        median = np.median(near, axis=0)
        return near + (self.wrapped(median) - median)


COMPASS, SIGNED_DEGREES = Circle(0.0, 360.0), Circle(-180.0, 360.0)


def circle_of(values: Floats, units: str, name: str) -> Circle | None:
    """A channel's circle, if its units, its name or its leaps through north show that it is a direction."""
    units = re.sub(r"[\s_.,()-]", "", units.lower())
    degrees, radians, bare = (pattern.fullmatch(units) for pattern in (_DEGREES, _RADIANS, _NO_UNITS))
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+", " ", name).lower()
    named = bool(_DIRECTION.search(words))
    if not (degrees or radians or bare or named) or _NO_DIRECTION.search(words):
        return None
    if not (values := values[~np.isnan(values)]).size:
        return None
    if degrees or radians:
        return _fitted(values, 360.0 if degrees else 2 * np.pi, stated=named or bool(degrees and degrees[1]))
    if named and bare and not _AXIS.search(words):
        in_degrees = _fitted(values, 360.0, stated=values.min() >= 0 and values.max() > 2 * np.pi)
        return _fitted(values, 2 * np.pi, stated=False) or in_degrees
    return next((each for each in (COMPASS, SIGNED_DEGREES) if _leaps_through_north(values - each.start)), None)


def marker_of(values: Floats, units: str, name: str) -> list[float]:
    """The one value, such as -1 or 990, that lies off the compass in a channel that is a direction without it."""
    outside = (values < 0) | (values > 360 * MOST_TURNS)
    if not outside.any() or np.ptp(values[outside]) or circle_of(values[~outside], units, name) != COMPASS:
        return []
    level = float(values[outside][0])
    return [level] if level <= LEAST_MARKER or values.max() > 180 else []


def _fitted(values: Floats, turn: float, stated: bool) -> Circle | None:
    """Unless it is stated to be a direction, it must go further than a tilt or a temperature in degrees does."""
    least, most = values.min() / turn, values.max() / turn
    if least >= -ROUNDING:
        fits = most <= MOST_TURNS if stated else 0.5 < most <= 1 + ROUNDING
        return Circle(0.0, turn) if fits else None
    goes_round = most - least > 1 - 2 * NEAR_THE_END
    if max(-least, most) <= 0.5 + ROUNDING:
        return Circle(-turn / 2, turn) if stated or goes_round else None
    # An offset, such as the declination, was added to the readings.
    return Circle(float(values.min()), turn) if stated and goes_round and most - least <= 1 + ROUNDING else None


def _leaps_through_north(values: Floats) -> bool:
    """As a compass does, which seldom turns about."""
    if not (0 <= values.min() < 360 * NEAR_THE_END and 0 <= 360 - values.max() < 360 * NEAR_THE_END):
        return False
    steps = np.abs(np.diff(values)) / 360
    leaps = np.count_nonzero(steps > 1 - 2 * NEAR_THE_END)
    half_turns = np.count_nonzero((steps > HALF_TURNS[0]) & (steps < HALF_TURNS[1]))
    return bool(leaps > max(1, int(half_turns))) and np.unique(values[values < 90]).size >= FEWEST_READINGS
