"""The network's input for each cell of one channel.

If a trial spectrum is right, the whitened record with its best fill has, at each time and frequency, just the power
that unit white noise keeps after the same damage. Their ratio says where S is wrong, and the second of them says
how much could be seen at all.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lightning_app.networks.spectral.gabor import Singles, band_power
from lightning_app.numerics.compiling import compiled
from lightning_app.numerics.gaussian.grid import HOP, SPACING, log_power, per_frame
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.gaussian.whitening import Whitener
from lightning_app.records import Floats

OWN_FEATURES = 20
RATIOS = 3  # the first features are log ratios, which can be added to ln S as they stand
_SMOOTHING = np.exp(-((np.arange(-16, 17) / 4) ** 2) / 2)  # over frames
_SMOOTHING /= _SMOOTHING.sum()


class Whitened(NamedTuple):
    """One channel under a trial spectrum.

    Attributes:
        residual: (time,) the whitened record with its best fill.
        seen: (probe, time), the part of some white noises that the observed samples determine.
        hidden: (probe, time), the rest. The probes run on past the record's end, where they count as hidden.
        is_coupled: Whether the channel is seen through others too, and hidden by their gaps.
    """

    residual: Floats
    seen: Floats
    hidden: Floats
    is_coupled: bool


def own_features(
    observation: Observation, log_spectrum: Floats, whitener: Whitener, whitened: Whitened, out: Singles
) -> Singles:
    """Fill `out` (frame, knot, feature), and return the share (frame, knot) of each cell's power that is seen."""
    residual, seen, hidden, is_coupled = whitened
    power, seen_power, hidden_power = (band_power(each, residual.size) for each in (residual[None], seen, hidden))
    share = seen_power / (seen_power + hidden_power)
    frame_power, frame_share = _in_frames(residual, seen, hidden)
    observed, clipped = observation.frame_shares
    _fill(
        _Measure(power[0], share[0]),
        _Measure(power[1], share[1]),
        _Measure(*(ndimage.correlate1d(each[0], _SMOOTHING, axis=0) for each in (power, share))),
        _Measure(frame_power, frame_share),
        log_spectrum,
        log_power(log_spectrum)[:, 0],
        whitener.log_spectrum(),
        frame_share if is_coupled else observed,
        clipped,
        observation.dt_s,
        out,
    )
    return share[1]


class _Measure(NamedTuple):
    """The record's whitened power, and the share of white noise that is seen in the same places."""

    power: np.ndarray
    seen: np.ndarray


@compiled
def _in_frames(residual: Floats, seen: Floats, hidden: Floats) -> tuple[Floats, Floats]:
    """The measure of all frequencies together."""
    seen_power, hidden_power = np.zeros(residual.size), np.zeros(residual.size)
    for probe in range(len(seen)):
        for t in range(residual.size):
            seen_power[t] += seen[probe, t] ** 2 / len(seen)
            hidden_power[t] += hidden[probe, t] ** 2 / len(seen)
    seen_power, hidden_power = per_frame(seen_power), per_frame(hidden_power)
    return per_frame(residual**2) / HOP, seen_power / (seen_power + hidden_power + 1e-8)


@compiled
def _fill(
    narrow: _Measure,
    wide: _Measure,
    smooth: _Measure,
    broad: _Measure,
    log_spectrum: Floats,
    level: Floats,
    achieved: Floats,
    observed: Floats,
    clipped: Floats,
    dt_s: float,
    out: Singles,
) -> None:
    """Each feature is brought to order 1, but for the log ratios. Those that many cells share are worked out once."""
    frames, knots = log_spectrum.shape
    loudness, mean_level = np.exp((level - level.max()) / 2), level.mean()
    for knot in range(knots):
        power = seen = loud_power = loud_seen = mean_log = 0.0
        for frame in range(frames):
            power += narrow.power[frame, knot] / frames
            seen += narrow.seen[frame, knot] / frames
            loud_power += loudness[frame] * narrow.power[frame, knot] / frames
            loud_seen += loudness[frame] * narrow.seen[frame, knot] / frames
            mean_log += log_spectrum[frame, knot] / frames
        steady_ratio, loud_ratio = _log_ratio(power, seen), _log_ratio(loud_power, loud_seen)
        cycles_seen = min(np.log(seen * frames * SPACING[knot] * HOP + 0.1), 5) / 2
        for frame in range(frames):
            features = out[frame, knot]
            features[0], features[5], features[11] = steady_ratio, loud_ratio, cycles_seen
            features[17] = (log_spectrum[frame, knot] - mean_log - level[frame] + mean_level) / 2  # the change of shape
    rate = min(max(np.log(dt_s / 0.01), -2.3), 3)
    for frame in range(frames):
        broad_ratio = _log_ratio(broad.power[frame], broad.seen[frame])
        broad_excess = _excess(2 * broad.power[frame], 2 * broad.seen[frame])
        for knot in range(knots):
            cell, features = (frame, knot), out[frame, knot]
            features[1] = _log_ratio(smooth.power[cell], smooth.seen[cell])
            features[2] = broad_ratio
            features[3] = _log_ratio(narrow.power[cell], narrow.seen[cell]) / 3
            features[4] = _log_ratio(wide.power[cell], wide.seen[cell]) / 3
            features[6] = _excess(narrow.power[cell], narrow.seen[cell])
            features[7] = _excess(wide.power[cell], wide.seen[cell])
            features[8] = broad_excess
            features[9] = 2 * np.sqrt(narrow.seen[cell]) - 1
            features[10] = 2 * np.sqrt(wide.seen[cell]) - 1
            features[12] = 2 * observed[frame] - 1
            features[13] = 2 * np.sqrt(clipped[frame])
            features[14] = log_spectrum[cell] / 6 + 0.5
            features[15] = level[frame] / 3 + 0.5
            features[16] = 2 * loudness[frame] - 1
            features[18] = min(max(achieved[cell] - log_spectrum[cell], -6), 6) / 2  # what the filters miss
            features[19] = rate


@compiled
def _log_ratio(power: float, seen: float) -> float:
    """Fades to zero where nothing could be seen."""
    return min(max(np.log(np.float32((power + 1e-5) / (seen + 1e-5))), -12), 12) * seen / (seen + 0.01)


@compiled
def _excess(power: float, seen: float) -> float:
    """The inverse hyperbolic sine of the difference, written out since the library's is several times slower."""
    difference = float(power - seen)
    return min(np.log(np.float32(difference + np.sqrt(difference**2 + 1))), 4)
