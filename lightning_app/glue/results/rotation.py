"""RotD50 and RotD100 of any two results."""

from lightning_app.analysis.measures.estimates import Estimate
from lightning_app.analysis.recording import horizontal_pair, jointly
from lightning_app.glue.results.result import Result
from lightning_app.records import InputError

__all__ = ["horizontal_pair", "rotd"]


def rotd(first: Result, second: Result) -> dict[str, Estimate]:
    """(draw, damping, period) "rotd50" and "rotd100", at the first result's periods and dampings.

    Draw k of one channel is paired with draw k of the other, over the time that both cover.
    """
    if not (first.seismic and second.seismic):
        raise InputError("RotD needs two sound channels of ground acceleration or velocity in known units")
    return jointly([first, second], "horizontals").named(["rotd50", "rotd100"])
