"""Choosing a few draws whose spectra span the ensemble's, for analyses that are too dear to run on all."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from lightning_app.analysis.channel import ChannelAnalysis
from lightning_app.numerics.reduction import Representatives, reduced
from lightning_app.records import Floats, InputError

MOST_REPRESENTATIVES = 50  # the search grows with the fourth power, and so many random draws serve well enough
MOST_CANDIDATES = 2000  # of the draws; the search holds a number for every pair
MEASURES = ("pga", "pgv", "arias")


def check_count(count: int) -> None:
    if not isinstance(count, Integral) or not 1 <= count <= MOST_REPRESENTATIVES:
        raise InputError(f"there may be from 1 to {MOST_REPRESENTATIVES} representative draws, not {count}")


def representatives(channels: Sequence[ChannelAnalysis], count: int) -> Representatives:
    """The same draws for all these channels. Where nothing was drawn, one stands for all."""
    check_count(count)
    drawn = [channel for channel in channels if channel.drawn.distinct > 1]
    if not drawn:
        return Representatives(np.zeros(1, np.int64), np.ones(1))
    candidates = min(MOST_CANDIDATES, *(len(channel.drawn) for channel in drawn))
    table = np.hstack([_spectra(channel)[:candidates] for channel in drawn])
    return reduced(np.log(table[:, (table > 0).all(axis=0)]), count)


def _spectra(channel: ChannelAnalysis) -> Floats:
    """(draw, value): the usable response spectrum and a few measures or, of other processes, the Fourier amplitude."""
    found = channel.evaluation.named(["psa", *MEASURES]).values() or [channel.fourier]
    return np.hstack([each.draws[:, np.broadcast_to(each.usable, each.draws.shape[1:])] for each in found])
