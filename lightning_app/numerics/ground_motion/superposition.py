"""The ground motion of draws that differ in only a few samples, from that of each of those samples."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lightning_app.numerics.ground_motion.kinematics import Ground
from lightning_app.records import Floats, Record

MOST_LOST, MOST_VALUES = 100, 4_000_000  # past which summing is no quicker than filtering, or takes too much memory

Linear = Callable[[Floats], Ground]


def superposing(motion: Linear, record: Record) -> Linear:
    """`motion` for (draw, time) completions of the record: the same values, but sooner where little is lost."""
    lost = np.flatnonzero(record.lost)
    if not 0 < lost.size <= min(MOST_LOST, MOST_VALUES // record.values.size):
        return motion
    # The record with its lost samples at a level, and then a unit at each of them.
    level, terms = np.nanmean(record.values), np.zeros((1 + lost.size, record.values.size))
    terms[0] = np.where(record.lost, level, record.values)
    terms[1 + np.arange(lost.size), lost] = 1
    responses = motion(terms)
    return lambda draws: _Summed(np.column_stack([np.ones(len(draws)), draws[:, lost] - level]), responses)


@dataclass(frozen=True, eq=False)
class _Summed:
    weights: Floats
    responses: Ground

    @cached_property
    def acceleration(self) -> Floats:
        return self.weights @ self.responses.acceleration

    @cached_property
    def velocity(self) -> Floats:
        return self.weights @ self.responses.velocity

    @cached_property
    def displacement(self) -> Floats:
        return self.weights @ self.responses.displacement
