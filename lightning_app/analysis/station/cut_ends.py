"""A record that starts or ends in the shaking, while a sensor beside it goes on."""

from collections.abc import Sequence

import numpy as np

from lightning_app.analysis.station.stand_ins import sound_channels
from lightning_app.numerics.ground_motion.arrivals import block_power
from lightning_app.records import Recording
from lightning_app.records.record import SLOWEST_ACCELEROGRAM_DT_S

BLOCK_S = 2.0
LONGEST_S = 180.0  # that is added at either end
LEAST_BLOCKS = 5
# In amplitude: a cut matters above a share of the peak, and well above the noise. The shaking ends far below that.
CUT, CUT_OVER_NOISE, ENDED, ENDED_OVER_NOISE = 0.05, 4.0, 0.01, 1.5


def missed_s(recording: Recording, neighbours: Sequence[Recording]) -> tuple[float, float]:
    """How much of the shaking that a neighbour saw came before the recording's start, and how much after its end."""
    found = [_missed_s(recording, neighbour) for neighbour in neighbours if recording.start_time]
    before_s, after_s = np.max([(0.0, 0.0), *found], axis=0).tolist()
    return before_s, after_s


def _missed_s(recording: Recording, neighbour: Recording) -> tuple[float, float]:
    channels = sound_channels(neighbour)
    if not channels or neighbour.dt_s > SLOWEST_ACCELEROGRAM_DT_S:
        return 0.0, 0.0
    other = max(channels, key=lambda record: record.values.size)
    assert recording.start_time and other.start_time
    start_s = (recording.start_time - other.start_time).total_seconds()
    stop_s = start_s + min(place.stop for place in recording.places) * recording.dt_s
    start_s += max(place.start for place in recording.places) * recording.dt_s
    if start_s < BLOCK_S and stop_s > other.values.size * other.dt_s - BLOCK_S:
        return 0.0, 0.0

    skipped = max(0, round((start_s - LONGEST_S) / other.dt_s))
    values = other.values[skipped : max(0, round((stop_s + LONGEST_S) / other.dt_s))]
    block = round(BLOCK_S / other.dt_s)
    if np.count_nonzero(~np.isnan(values)) < LEAST_BLOCKS * block:
        return 0.0, 0.0
    level = np.sqrt(block_power(values, other.dt_s, block, other.quantity == "velocity"))
    first, last = (round((time_s / other.dt_s - skipped) / block) for time_s in (start_s, stop_s))
    if np.isnan(level).all():
        return 0.0, 0.0
    peak, noise = np.nanmax(level), np.nanquantile(level, 0.05)

    def lasts_s(beyond: np.ndarray) -> float:
        """Of the levels outwards from one end. A gap does not end the shaking."""
        if not (beyond[:2] > max(CUT * peak, CUT_OVER_NOISE * noise)).any():
            return 0.0
        has_ended = np.r_[beyond[1:] < max(ENDED * peak, ENDED_OVER_NOISE * noise), True]
        return float(min(has_ended.argmax() + LEAST_BLOCKS, beyond.size) * block * other.dt_s)

    return lasts_s(level[: max(0, first)][::-1]), lasts_s(level[max(0, last) :])
