"""Directions as an ordinary series, which runs on through north in place of leaping by a whole turn."""

import numpy as np

from lightning_app.records import Floats, Mask, spans
from lightning_app.records.angles import Circle

SMOOTHING = np.array([1, 3, 4, 3, 1])  # so that one wild reading does not add a turn to all that follows
STEADY_TURNING = 0.95  # of the steps that go the same way, as a rotor's do


def unwrapped(values: Floats, circle: Circle) -> Floats:
    """(time,) directions, each moved by whole turns to lie nearest to their course. NaN stays NaN."""
    return circle.near(values, course(values, circle))


def course(values: Floats, circle: Circle) -> Floats:
    """(time,): the smoothed direction, which takes the short way across each gap and lies mostly on the circle."""
    places, seen = np.arange(values.size), ~np.isnan(values)
    turned = _step_of_steady_turning(values, circle) * places
    reach = SMOOTHING.size // 2
    smoothed = np.convolve(circle.phasors((values - turned)[seen]), SMOOTHING)[reach:-reach]
    path = turned + np.interp(places, places[seen], np.unwrap(circle.of_phasors(smoothed), period=circle.turn))
    middle = np.median(path)
    return path + (circle.wrapped(middle) - middle)


def unwrapped_fills(fills: Floats, values: Floats, lost: Mask, circle: Circle) -> Floats:
    """(draw, lost) fills, moved by whole turns to go with the `unwrapped` values."""
    path, gaps = course(values, circle)[lost], spans(lost)
    near = circle.near(fills, path)
    # A fill may stray by over half a turn from the course. If it comes back the same way, it is followed.
    leaps = np.cumsum(np.round(np.diff(near, prepend=near[:, :1]) / circle.turn), axis=-1)
    lengths = gaps[:, 1] - gaps[:, 0]
    stops = np.cumsum(lengths)
    before, after = (np.repeat(leaps[:, ends], lengths, axis=-1) for ends in (stops - lengths, stops - 1))
    return near - circle.turn * (leaps - before) * (before == after)


def _step_of_steady_turning(values: Floats, circle: Circle) -> float:
    """0 unless it keeps turning one way, so that a gap may hide several turns."""
    steps = np.diff(values)
    steps = circle.near(steps[~np.isnan(steps)], 0)
    one_way = max(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))
    return float(steps.mean()) if one_way > STEADY_TURNING * steps.size else 0.0
