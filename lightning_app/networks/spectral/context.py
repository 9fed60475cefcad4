"""What the network is told beyond a channel's own samples: the other channels, the ends, and the earthquake."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from lightning_app.numerics.gaussian.conditioning import Link
from lightning_app.numerics.gaussian.grid import HOP, SHARE, log_power
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.record import Floats
from lightning_app.numerics.recording import Recording

FRAME_FEATURES = 20
_P_SPEED_KM_S, _S_SPEED_KM_S, _DEPTH_KM = 5.8, 3.3, 10.0  # typical of the crust
_UNRELATED = 2.0  # the mean square difference in the course of ln S at which two channels are half related


@dataclass(frozen=True)
class Known:
    """What is known of the earthquake and the site. `origin_s` is the origin time, counted from the first sample."""

    magnitude: float | None = None
    repi_km: float | None = None
    vs30_m_s: float | None = None
    origin_s: float | None = None

    @classmethod
    def of(cls, recording: Recording) -> Self:
        event, origin, start = recording.event, recording.event.origin_time, recording.start_time
        # Many headers give it only to the minute, which would put the arrivals far from where they are.
        origin_s = (
            (origin - start).total_seconds() if origin and start and (origin.second or origin.microsecond) else None
        )
        return cls(event.magnitude, recording.epicentral_distance_km, recording.site.vs30_m_s, origin_s)

    def from_time(self, start_s: float) -> Self:
        """For the part of the record that starts then."""
        return self if self.origin_s is None else replace(self, origin_s=self.origin_s - start_s)


@dataclass(frozen=True, eq=False)
class Scene:
    """The channels of a recording over one stretch of time, and the links among them, by the child's index."""

    observations: tuple[Observation, ...]
    known: Known = Known()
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
    energy = np.cumsum(np.exp(log_power(log_spectra)[..., 0]), axis=1)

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
        *_event_features(scene.known, frame * frame_s),
    ]
    return np.stack([np.broadcast_to(feature, energy.shape) for feature in features], -1)


def _event_features(known: Known, time_s: Floats) -> list[Floats | float]:
    """Each fact, held to the range of the simulations, beside a flag that says that it is known. Zeros otherwise."""
    unknown: list[Floats | float] = [0.0, 0.0]
    magnitude = distance = site = origin = arrivals = unknown
    if known.magnitude is not None:
        magnitude = [1, np.clip(known.magnitude, 3, 8.3) - 6]
    if known.vs30_m_s is not None:
        site = [1, 1.5 * np.log(np.clip(known.vs30_m_s, 100, 1500) / 400)]
    path_km = None if known.repi_km is None else np.hypot(min(known.repi_km, 400), _DEPTH_KM)
    if path_km is not None:
        distance = [1, 1.5 * np.log(path_km / 30)]
    # An origin long before the record or after it is another earthquake's, or a clock's fault.
    if known.origin_s is not None and -150 < known.origin_s < time_s[-1]:
        since_s = time_s - known.origin_s
        origin = [1, np.tanh(since_s / 3)]
        if path_km is not None:
            travels_s = (path_km / _P_SPEED_KM_S, path_km / _S_SPEED_KM_S)
            arrivals = [1.5 * np.tanh((since_s - travel_s) / (1 + 0.15 * travel_s)) for travel_s in travels_s]
    return [*magnitude, *distance, *site, *origin, *arrivals]
