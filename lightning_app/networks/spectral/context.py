"""What the network is told beyond a channel's own cells: the other channels, the ends, and the gaps."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from lightning_app.networks.spectral.gabor import Singles
from lightning_app.numerics.compiling import compiled
from lightning_app.numerics.gaussian.conditioning import Link
from lightning_app.numerics.gaussian.grid import HOP, KNOTS, SHARE, log_power
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.records import Floats, Mask

FRAME_FEATURES, OTHER_FEATURES = 20, 3
_PLACES = 16  # the frame features before the contrasts
_VISIBLE = 0.08  # the share of a frame's power that must be seen for it to count as outside a gap
_UNRELATED = 2.0  # the mean square difference in the course of ln S at which two channels are half related
# The weight in it of the difference between their mean spectra: noise that only one has, or a resonance, keeps its
# own course.
_COLOUR = 1.3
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


def other_features(scene: Scene, log_spectra: Floats, seen: Singles, out: Singles) -> Floats:
    """Compare the channels' spectra (channel, frame, knot) wherever two of them are seen.

    It fills `out` (channel, frame, knot, feature) with the change in ln S that would follow the other channels' course
    in time, with how much of that course was seen, and with the frequency in hertz.

    Returns:
        (channel, channel), how alike their courses are. A row adds up to less than 1.
    """
    return _compare(log_spectra, log_power(log_spectra)[..., 0], seen, scene.dt_s, out)


@compiled
def _compare(log_spectra: Floats, levels: Floats, seen: Singles, dt_s: float, out: Singles) -> Floats:
    channels, frames, knots = seen.shape
    kinship = np.zeros((channels, channels))
    for one in range(channels):
        pull, backing = np.zeros((frames, knots)), np.zeros((frames, knots))
        for other in range(channels):
            if other != one:
                difference, kinship[one, other] = _difference(log_spectra, levels, seen, one, other)
                for cell in np.ndindex(frames, knots):
                    pull[cell] += kinship[one, other] * seen[other][cell] * difference[cell]
                    backing[cell] += kinship[one, other] * seen[other][cell]
        kinship[one] *= 1 / (0.3 + kinship[one].sum())
        for knot in range(knots):
            frequency = np.log(min(max(KNOTS[knot] / dt_s / 3, 0.02), 30)) / 2
            for frame in range(frames):
                out[one, frame, knot, 0] = min(max(pull[frame, knot] / (0.1 + backing[frame, knot]), -8), 8) / 2
                out[one, frame, knot, 1] = 2 * backing[frame, knot] / (0.5 + backing[frame, knot])
                out[one, frame, knot, 2] = frequency
    return kinship


@compiled
def _difference(log_spectra: Floats, levels: Floats, seen: Singles, one: int, other: int) -> tuple[Floats, float]:
    """How the other's ln S (frame, knot) departs from the one's, but for each knot's mean; and how alike they are."""
    _, frames, knots = seen.shape
    difference, trust = np.empty((frames, knots)), np.empty((frames, knots))
    total, weight, power = np.zeros(knots), np.zeros(knots), np.zeros(knots)
    my_peak, their_peak = levels[one].max(), levels[other].max()
    for frame in range(frames):
        loud = 0.1 + np.exp((levels[one, frame] - my_peak) / 4)
        loud *= 0.1 + np.exp((levels[other, frame] - their_peak) / 4)
        for knot in range(knots):
            trust[frame, knot] = loud * seen[one, frame, knot] * seen[other, frame, knot] + 1e-9
            difference[frame, knot] = log_spectra[other, frame, knot] - log_spectra[one, frame, knot]
            total[knot] += trust[frame, knot] * difference[frame, knot]
            weight[knot] += trust[frame, knot]
            power[knot] += np.exp(log_spectra[one, frame, knot]) * SHARE[knot]
    squares = 0.0
    for frame in range(frames):
        for knot in range(knots):
            difference[frame, knot] -= total[knot] / weight[knot]
            squares += trust[frame, knot] * difference[frame, knot] ** 2
    colour, share = total / weight, np.sqrt(power) / np.sqrt(power).sum()
    unlike = squares / weight.sum() + _COLOUR * (share * (colour - (share * colour).sum()) ** 2).sum()
    return difference, 1 / (1 + (unlike / _UNRELATED) ** 2)


def frame_features(scene: Scene, log_spectra: Floats, seen: Singles, out: Singles) -> None:
    """Fill `out` (channel, frame, feature) with where each frame lies among the ends, the gaps and the shaking."""
    for level, visible, features in zip(log_power(log_spectra)[..., 0], seen @ SHARE > _VISIBLE, out, strict=True):
        _place_frames(level, visible, scene.samples, HOP * scene.dt_s, features)


@compiled
def _place_frames(level: Floats, visible: Mask, samples: int, frame_s: float, out: Singles) -> None:
    """Each feature is brought to order 1."""

    def lapse(frames: float) -> float:
        return min(np.log1p(frames * min(frame_s, 1)), 5)

    frames, power = level.size, np.exp(level)
    energy, hidden = power.sum(), frames - visible.sum()
    hidden_energy, seen_peak = (power * ~visible).sum(), (power * visible).max() + 1e-6 * power.max()
    duration = lapse(energy / power.max())
    last_seen, next_seen, so_far = -1, -1, 0.0
    for frame in range(frames):
        while next_seen < frame or (next_seen < frames and not visible[next_seen]):
            next_seen += 1
        last_seen, so_far = frame if visible[frame] else last_seen, so_far + power[frame]
        left, gap = max((samples - 1) / HOP - frame, 0), max(next_seen - last_seen - 1, 0)
        since, until = lapse(frame - last_seen), lapse(next_seen - frame)
        lost_start, lost_end = last_seen < 0, next_seen == frames
        features = (
            lapse(frame) / 2 - 1,
            lapse(left) / 2 - 1,
            2 * np.exp(-frame / 3),
            2 * np.exp(-left / 3),
            2 * frame / frames - 1,
            since * (not lost_start),
            until * (not lost_end),
            until * lost_start,
            since * lost_end,
            2 * so_far / energy - 1,
            lapse(gap),
            2 * gap / max(hidden, 1),  # a lone gap is likelier than one of many to owe something to the shaking
            np.sqrt(4 * hidden / frames),
            2 * hidden_energy / energy,
            min(max(level[frame] - np.log(seen_peak), -6), 3) / 3,
            duration - 1.5,
        )
        for number, feature in enumerate(features):
            out[frame, number] = feature
    for number, memory_s in enumerate(_MEMORIES_S):
        kept, column = np.exp(-1 / max(memory_s / frame_s, 1)), _PLACES + 2 * number
        _contrast(level, visible, kept, range(frames), out[:, column])
        _contrast(level, visible, kept, range(frames - 1, -1, -1), out[:, column + 1])


@compiled
def _contrast(level: Floats, visible: Mask, kept: float, frames: range, out: Singles) -> None:
    """How far the visible frames that come earlier in `frames` lie above each one in ln power.

    The network's own reach is in frames, which at a high rate are too short to show an envelope's course.
    """
    total = count = 0.0
    for frame in frames:
        total, count = kept * total + level[frame] * visible[frame], kept * count + visible[frame]
        out[frame] = min(max((total - count * level[frame]) / (count + 1e-9), -6), 6) / 2
