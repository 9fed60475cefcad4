"""Samples at uneven times, put on a regular grid. The grid's times are whole multiples of its step."""

import math
from datetime import datetime, timedelta

import numpy as np

from lightning_app.numerics.damage import Origin, find_damage
from lightning_app.numerics.unwrapping import unwrapped
from lightning_app.reading.channel import Channel, Positions
from lightning_app.reading.options import Options
from lightning_app.records import MAX_SAMPLES, Finding, Flag, Floats, InputError
from lightning_app.records.angles import circle_of

# In steps of the grid.
REACH = 0.75  # a grid point further than this from every sample is lost; one absent row leaves 1, less its jitter
OVERHANG = 0.3  # how far a curve is continued past its last sample
BREAK = 2.5  # a longer interval ends a curve
CROWDED = 0.4  # closer samples are averaged, since a curve through both would swing wide

FILM_GAP_S = 0.05  # a film accelerograph's pendulum swings to and fro in less, so a peak may hide in it


def typical_step_s(time_s: Floats) -> float:
    """The mean interval outside gaps, with as few digits as its scatter allows."""
    steps_s = np.diff(time_s)
    short_s = steps_s[steps_s < 1.6 * np.median(steps_s)]
    mean_s = float(short_s.mean())
    allowed_s = max(2e-3 * mean_s, 3 * float(short_s.std()) / math.sqrt(short_s.size))
    for digits in (1, 2, 3):
        for dt_s in (1 / float(f"{1 / mean_s:.{digits}g}"), float(f"{mean_s:.{digits}g}")):
            if abs(dt_s - mean_s) <= allowed_s:
                return dt_s
    return mean_s


def covered(places: Floats) -> Positions:
    """The grid points that samples at these places, counted in steps, say enough about."""
    points = np.unique(np.concatenate([np.floor(places), np.ceil(places)]))
    padded = np.concatenate([[-np.inf], places, [np.inf]])
    after = np.searchsorted(padded, points)
    before_by, after_by = points - padded[after - 1], padded[after] - points
    reach = np.where(before_by + after_by > BREAK, OVERHANG, REACH)
    return points[np.minimum(before_by, after_by) <= reach].astype(np.int64)


def resampled(places: Floats, values: Floats, points: Positions) -> Floats:
    """Cubic splines through the values, at the grid points. NaN at those that the values do not cover."""
    from scipy.interpolate import CubicSpline

    result = np.full(points.size, np.nan)
    places, values = places[np.isfinite(values)], values[np.isfinite(values)]
    if not values.size:
        return result
    wanted = np.isin(points, covered(places))
    places, values = _thinned(places, values)
    breaks = np.flatnonzero(np.diff(places) > BREAK) + 1
    for near, known in zip(np.split(places, breaks), np.split(values, breaks), strict=True):
        part = slice(*np.searchsorted(points, [near[0] - 1, near[-1] + 1]))
        result[part] = CubicSpline(near, known)(points[part]) if near.size > 1 else known[0]
    return np.where(wanted, _flats_kept(result, points, places, values), np.nan)


def on_grid(places: Floats, values: Floats, points: Positions, options: Options, origin: Origin) -> Floats:
    """`resampled`, without the damage. A direction's curve goes through north, and not the long way round."""
    values = undamaged(values, options, origin)
    if circle := circle_of(values, origin.units, origin.name):
        return circle.wrapped(resampled(places, unwrapped(values, circle), points))
    return resampled(places, values, points)


def undamaged(values: Floats, options: Options, origin: Origin | None = None) -> Floats:
    """A curve through a marker, a spike or a fill would smear it into its neighbours, where nothing could find it."""
    marked = [] if options.fill_value is None else [options.fill_value]
    values = np.where(np.isinf(values) | np.isin(values, marked), np.nan, values)
    return np.where(np.isnan(find_damage(values, origin=origin).values), np.nan, values) if options.detect else values


def _thinned(places: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Each crowd of samples as its mean. A long crowd is taken four samples at a time."""
    index = np.arange(places.size)
    leads = np.diff(places, prepend=-np.inf) > CROWDED
    rank_in_crowd = index - np.maximum.accumulate(np.where(leads, index, 0))
    starts = np.flatnonzero(rank_in_crowd % 4 == 0)
    sizes = np.diff(starts, append=places.size)
    return np.add.reduceat(places, starts) / sizes, np.add.reduceat(values, starts) / sizes


def _flats_kept(curve: Floats, points: Positions, places: Floats, values: Floats) -> Floats:
    """A spline rings on a flat stretch and overshoots beside it, which would hide fills and clipping."""
    level = np.diff(values, prepend=np.nan, append=np.nan) == 0  # of the interval before each sample, and after all
    flat = level & (np.roll(level, 1) | np.roll(level, -1))
    after = np.searchsorted(places, points)
    curve = np.where(flat[after], values[after - 1], curve)
    held = values[flat[:-1]]
    low, high = values.min(), values.max()
    return np.clip(curve, low if low in held else -np.inf, high if high in held else np.inf)


def digitised(pairs: Floats, time_zero: datetime | None) -> Channel:
    """A series that is stored as time, value, time, value and so on, as those digitised from film are.

    Uneven points are joined by straight lines, as their providers do. The step is one of two, so that a station's
    components get the same.
    """
    if pairs.size % 2 or pairs.size < 4 or not (np.abs(pairs) < 1e9).all():
        raise InputError("its values are not pairs of a time and a sample; save the samples as CSV")
    time_s, values = pairs[::2], pairs[1::2]
    steps_s = np.diff(time_s)
    usual_s = float(np.median(steps_s))
    start_time = time_zero and time_zero + timedelta(seconds=time_s.min())
    if usual_s > 0 and np.allclose(steps_s, usual_s, rtol=1e-6, atol=0):
        return Channel(values, float(f"{usual_s:.6g}"), start_time=start_time, traced=True)
    # A digitiser's cursor may slip back a little.
    if usual_s <= 0 or steps_s.min() < -FILM_GAP_S:
        raise InputError(f"its times do not advance after {time_s[steps_s.argmin()]:g} s; correct them")
    dt_s = 0.005 if usual_s > 0.003 else 0.002
    if np.ptp(time_s) > MAX_SAMPLES * dt_s:
        raise InputError(f"its times span {np.ptp(time_s):g} s, which is over the limit; correct them")
    time_s, index = np.unique(time_s, return_inverse=True)
    values = np.bincount(index, values) / np.bincount(index)
    grid_s = time_s[0] + dt_s * np.arange(int(np.ptp(time_s) / dt_s + 1e-6) + 1)
    after = np.searchsorted(time_s, grid_s).clip(1, time_s.size - 1)
    before_s, after_s = grid_s - time_s[after - 1], time_s[after] - grid_s
    in_gap = (before_s + after_s > max(FILM_GAP_S, 5 * usual_s)) & (np.minimum(before_s, after_s) > OVERHANG * dt_s)
    return Channel(
        np.interp(grid_s[~in_gap], time_s, values),
        dt_s,
        positions=np.flatnonzero(~in_gap),
        start_time=start_time,
        flags=(Flag(Finding.RESAMPLED, {"count": pairs.size // 2, "dt_s": dt_s}),),
        resampled=True,
        traced=True,
    )
