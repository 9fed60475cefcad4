"""What the network is told beyond a channel's own cells: the other channels, the ends, and the gaps."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy import signal

from lightning_app.numerics.gaussian.conditioning import Link
from lightning_app.numerics.gaussian.grid import HOP, SHARE, log_power
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.records import Floats, Mask

FRAME_FEATURES = 20
_UNRELATED = 2.0  # the mean square difference in the course of ln S at which two channels are half related
_MEMORIES_S = (0.6, 3.0)  # over which the level before a frame and after it is averaged


@dataclass(frozen=True, eq=False)
class Scene:
    """The channels of a recording over one stretch of time, and the links among them, by the child's index."""

    observations: tuple[Observation, ...]
    links: Mapping[int, Link] = field(default_factory=dict)

    @property
    def samples(self) -> int:
        return self.observations[0].values.size

    @property
    def dt_s(self) -> float:
        return self.observations[0].dt_s


def kinship(log_spectra: Floats, seen: np.ndarray) -> tuple[Floats, Floats, Floats]:
    """Compare the channels' spectra (channel, frame, knot) wherever two of them are seen.

    Returns:
        weights: (channel, channel), how alike their courses in time are. A row adds up to less than 1.
        pull: (channel, frame, knot), the change in ln S that would follow the other channels' course.
        backing: (channel, frame, knot), from 0 to 1, how much of that course was seen.
    """
    count = len(log_spectra)
    alike, pull, backing = np.zeros((count, count)), np.zeros(seen.shape), np.zeros(seen.shape)
    level = log_power(log_spectra)
    trust = seen * (0.1 + np.exp((level - level.max(1, keepdims=True)) / 4))
    for one, other in zip(*np.triu_indices(count, 1), strict=True):
        both, difference = trust[one] * trust[other] + 1e-9, log_spectra[other] - log_spectra[one]
        difference -= (both * difference).sum(0) / both.sum(0)
        mean_square = (both * difference**2).sum() / both.sum()
        alike[one, other] = alike[other, one] = weight = 1 / (1 + (mean_square / _UNRELATED) ** 2)
        for near, far, sign in ((one, other, 1), (other, one, -1)):
            pull[near] += sign * weight * seen[far] * difference
            backing[near] += weight * seen[far]
    return alike / (0.3 + alike.sum(1, keepdims=True)), (pull / (0.1 + backing)).clip(-8, 8), backing / (0.5 + backing)


def frame_features(scene: Scene, log_spectra: Floats, seen: np.ndarray) -> Floats:
    """(channel, frame, feature), each of order 1."""
    frame = np.arange(log_spectra.shape[1], dtype=float)
    frame_s, left = HOP * scene.dt_s, ((scene.samples - 1) / HOP - frame).clip(0)
    visible = seen @ SHARE > 0.08
    last_seen = np.maximum.accumulate(np.where(visible, frame, -1), axis=1)
    next_seen = np.minimum.accumulate(np.where(visible, frame, frame.size)[:, ::-1], axis=1)[:, ::-1]
    lost_start, lost_end = last_seen < 0, next_seen == frame.size
    gap, hidden = (next_seen - last_seen - 1).clip(0), (~visible).sum(1, keepdims=True)
    level = log_power(log_spectra)[..., 0]
    power = np.exp(level)
    energy = np.cumsum(power, axis=1)
    seen_peak = (power * visible).max(1, keepdims=True) + 1e-6 * power.max(1, keepdims=True)

    def lapse(frames: Floats) -> Floats:
        return np.log1p(frames * min(frame_s, 1)).clip(None, 5)

    features = [
        lapse(frame) / 2 - 1,
        lapse(left) / 2 - 1,
        2 * np.exp(-frame / 3),
        2 * np.exp(-left / 3),
        2 * frame / frame.size - 1,
        np.where(lost_start, 0, lapse(frame - last_seen)),
        np.where(lost_end, 0, lapse(next_seen - frame)),
        np.where(lost_start, lapse(next_seen - frame), 0),
        np.where(lost_end, lapse(frame - last_seen), 0),
        2 * energy / energy[:, -1:] - 1,
        lapse(gap),
        2 * gap / hidden.clip(1),  # a lone gap is likelier than one of many to owe something to the shaking
        np.sqrt(4 * hidden / frame.size),
        2 * (power * ~visible).sum(1, keepdims=True) / energy[:, -1:],
        (level - np.log(seen_peak)).clip(-6, 3) / 3,
        lapse(energy[:, -1:] / power.max(1, keepdims=True)) - 1.5,
        *(each for memory_s in _MEMORIES_S for each in _contrasts(level, visible, max(memory_s / frame_s, 1))),
    ]
    return np.stack([np.broadcast_to(feature, energy.shape) for feature in features], -1)


def _contrasts(level: Floats, visible: Mask, memory_frames: float) -> list[Floats]:
    """How far the visible frames before each frame lie above it in ln power, and those after it.

    The network's own reach is in frames, which at a high rate are too short to show an envelope's course.
    """
    sums, kept = np.stack([level * visible, visible]), np.exp(-1 / memory_frames)
    before = signal.lfilter([1], [1, -kept], sums)
    after = signal.lfilter([1], [1, -kept], sums[..., ::-1])[..., ::-1]
    return [((total - count * level) / (count + 1e-9)).clip(-6, 6) / 2 for total, count in (before, after)]
