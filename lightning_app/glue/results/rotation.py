"""RotD50 and RotD100 of a record's two horizontal channels."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from lightning_app.glue.results.estimates import Estimate
from lightning_app.glue.results.result import Result
from lightning_app.numerics import response, spectra
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import SI_UNITS, Floats, Record

SKEW_DEGREES = 2  # how far from a right angle two azimuths may be
# A name's last letters, and an azimuth. Only the right angle between 1 and 2, X and Y, or R, L and T is known.
_AXES = {
    **dict.fromkeys(["N", "S", "NS", "SN", "NORTH", "SOUTH"], ("compass", 0.0)),
    **dict.fromkeys(["E", "W", "EW", "WE", "EAST", "WEST"], ("compass", 90.0)),
    **{"1": ("numbered", 0.0), "2": ("numbered", 90.0), "X": ("xy", 0.0), "Y": ("xy", 90.0)},
    **{"R": ("path", 0.0), "L": ("path", 0.0), "T": ("path", 90.0)},
}


def horizontal_pair(results: Sequence[Result]) -> tuple[Result, Result] | None:
    """The first two channels whose names show them to be one sensor's orthogonal horizontals, if `rotd` takes them."""
    for first, second in combinations(results, 2):
        one, other = _direction(first.record.component), _direction(second.record.component)
        orthogonal = one and other and one[0] == other[0] and abs((one[1] - other[1]) % 180 - 90) <= SKEW_DEGREES
        if orthogonal and _mismatch(first, second) is None:
            return first, second
    return None


def rotd(first: Result, second: Result) -> dict[str, Estimate]:
    """(draw, damping, period) "rotd50" and "rotd100", at the first result's periods and dampings.

    Draw k of one channel is paired with draw k of the other, over the time that both cover. The channels were
    reconstructed independently, so inside a gap that they share the motion has no preferred direction.
    """
    if reason := _mismatch(first, second):
        raise InputError(f"no RotD of {first.record.component} and {second.record.component}: {reason}")
    shared, other_shared = _overlap(first.record, second.record)

    def spectrum(one: Floats, other: Floats) -> Floats:
        x, y = first.acceleration(one)[..., shared], second.acceleration(other)[..., other_shared]
        return np.stack([response.rotd(x, y, first.record.dt_s, first.periods_s, z) for z in first.dampings], -2)

    filled = spectrum(first.zero_filled, second.zero_filled)
    count = len(first.ensemble)
    if first.record.lost.any() or second.record.lost.any():
        step = max(1, spectra.CHUNK_SAMPLES // max(first.record.values.size, second.record.values.size))
        rows = [slice(start, start + step) for start in range(0, count, step)]
        draws = np.concatenate([spectrum(first.ensemble[part], second.ensemble[part]) for part in rows], axis=1)
    else:
        draws = np.repeat(filled[:, None], count, axis=1)
    axes = {"damping": np.array(first.dampings, float), "period_s": np.array(first.periods_s, float)}
    return {
        label.lower(): Estimate(label, SI_UNITS["acceleration"], draws[row], filled[row], axes)
        for row, label in enumerate(["RotD50", "RotD100"])
    }


def _mismatch(first: Result, second: Result) -> str | None:
    if not (first.seismic and second.seismic):
        return "both must be ground acceleration or velocity in known units"
    if not np.isclose(first.record.dt_s, second.record.dt_s, rtol=1e-6, atol=0):
        return "their time steps differ"
    if len(first.ensemble) != len(second.ensemble):
        return "their numbers of draws differ"
    shared, _ = _overlap(first.record, second.record)
    if shared.stop - shared.start < max(2, 0.5 * max(first.record.values.size, second.record.values.size)):
        return "they share less than half of their time"
    return None


def _overlap(first: Record, second: Record) -> tuple[slice, slice]:
    """The samples of each record that fall in the time both cover."""
    lag = 0
    if first.start_time and second.start_time:
        lag = round((second.start_time - first.start_time).total_seconds() / first.dt_s)
    start, stop = max(0, lag), min(first.values.size, lag + second.values.size)
    return slice(start, stop), slice(start - lag, stop - lag)


def _direction(component: str) -> tuple[tuple[str, str], float] | None:
    """((sensor, frame), azimuth in degrees) of a horizontal channel, from names as providers write them."""
    name = component.upper().strip()
    if degrees := re.fullmatch(r"(\d{2,3}(?:\.\d+)?|0|\d(?= *DEG)) *(?:DEG\w*)?", name):  # 090, 360 Deg
        return ("", "compass"), float(degrees[1])
    if bearing := re.fullmatch(r"([NS])(\d{1,2})([EW])", name):  # S16W
        return ("", "compass"), float(bearing[2]) * (1 if bearing[1] + bearing[3] in ("NE", "SW") else -1)
    name = re.sub(r"\b([NSEW])-([NSEW])", r"\1\2", name)
    # A word of its own (E-W, acc_x, KiK-net's NS2), or the end of a SEED code (HNE) or of H1.
    word = re.fullmatch(rf"(.*[^A-Z0-9])?({'|'.join(axis for axis in _AXES if axis.isalpha())})(\d?)", name)
    code = re.fullmatch(r"((?:.*[^A-Z0-9])?(?:[A-Z]{2}|H))([NE12RTXY])()", name)
    if found := word or code:
        frame, azimuth = _AXES[found[2]]
        return ((found[1] or "") + found[3], frame), azimuth
    return None
