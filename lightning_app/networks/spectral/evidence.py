"""What a damaged record says about a trial spectrum: the network's input.

If the spectrum is right, the whitened record with its best fill has, at each time and frequency, just the power
that unit white noise keeps after the same damage. Their ratio says where S is wrong, and the second of them says
how much could be seen at all.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from lightning_app.networks.spectral.context import Scene, frame_features, kinship
from lightning_app.numerics.gaussian.conditioning import Conditional, conditionals
from lightning_app.numerics.gaussian.grid import FLOOR, HOP, KNOTS, SPACING, frame_count, log_power, per_frame
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.gaussian.whitening import ORDER, Whitener
from lightning_app.records import Floats

OWN_FEATURES, OTHER_FEATURES = 20, 3
RATIOS = 3  # the first features are log ratios, which can be added to ln S as they stand
PROBES = 3
_WIDTHS = np.stack([0.6 * SPACING, (2.5 * SPACING).clip(0.005, 0.025)])  # Gabor banks, narrow and wide
_MARGIN = 24  # frames between the record's end and its start, round the circle of the transform


class Evidence(NamedTuple):
    """The network's input for one recording, and the Gaussian model that it came from.

    Attributes:
        own: (channel, frame, knot, feature), each of order 1 but for the log ratios.
        others: (channel, frame, knot, feature): what the other channels suggest, and the frequency in hertz.
        frames: (channel, frame, feature), from `frame_features`.
        kinship: (channel, channel), the weight of each other channel's map in a channel's own.
        seen: (channel, frame, knot), the share of a cell's power that the observed samples determine.
    """

    own: NDArray[np.float32]
    others: NDArray[np.float32]
    frames: Floats
    kinship: Floats
    seen: NDArray[np.float32]
    whiteners: list[Whitener]
    conditionals: list[Conditional]


def first_guess(observation: Observation) -> Floats:
    """A white spectrum at the local power of the samples that are known, held level through a long gap."""
    values, known = observation.values.copy(), np.ones(observation.values.size)
    values[observation.places], known[observation.places] = observation.rail, np.abs(observation.side)
    sums = per_frame(np.stack([values**2, known]))
    near, far = (ndimage.gaussian_filter1d(sums, frames, mode="constant") for frames in (2, 12))
    energy, count = near + 1e-2 * far
    reached = np.flatnonzero(count > 1e-3)
    level = np.interp(np.arange(count.size), reached, np.log((energy[reached] + 1e-6) / count[reached]))
    return np.repeat(level.clip(FLOOR)[:, None], KNOTS.size, axis=1)


def evidence(scene: Scene, log_spectra: Floats, rng: np.random.Generator, order: int = ORDER) -> Evidence:
    """What the scene says of these trial spectra (channel, frame, knot)."""
    observations, samples = scene.observations, scene.samples
    whiteners = [Whitener(log_spectrum, samples, order) for log_spectrum in log_spectra]
    models = conditionals(observations, dict(enumerate(whiteners)), scene.links)
    own = np.empty((len(observations), OWN_FEATURES, *log_spectra.shape[1:]), np.float32)
    seen_share = np.empty(log_spectra.shape, np.float32)
    for model in models:
        # The probes run on past the record's end, where they count as hidden.
        hidden = rng.standard_normal((len(model.members), PROBES, _circle(samples)))
        seen = np.zeros_like(hidden)
        seen[..., :samples] = hidden[..., :samples] - model.hidden(hidden[..., :samples])
        hidden -= seen
        residual = model.residual
        for row, channel in enumerate(model.members):
            view = _View(residual[row], seen[row], hidden[row], coupled=len(model.members) > 1)
            features = view.features(observations[channel], log_spectra[channel], whiteners[channel])
            for plane, feature in zip(own[channel], features, strict=True):
                plane[:] = feature
            seen_share[channel] = view.seen_wide

    weights, pull, backing = kinship(log_spectra, seen_share)
    frequency = np.broadcast_to(np.log((KNOTS / scene.dt_s / 3).clip(0.02, 30)) / 2, pull.shape)
    others = np.stack([pull / 2, 2 * backing, frequency], -1, dtype=np.float32)
    frames = frame_features(scene, log_spectra, seen_share)
    return Evidence(own.transpose(0, 2, 3, 1), others, frames, weights, seen_share, whiteners, models)


class _View:
    """One channel's whitened power, and the share of white noise that is seen, in both banks and in each frame."""

    def __init__(self, residual: Floats, seen: Floats, hidden: Floats, coupled: bool) -> None:
        samples, self._coupled = residual.size, coupled
        self.narrow, self.wide = band_power(residual[None], samples)
        seen_power = band_power(seen, samples)
        self.seen_narrow, self.seen_wide = seen_power / (seen_power + band_power(hidden, samples))
        self.broad = per_frame(residual**2)[:, None] / HOP
        seen_broad, hidden_broad = (per_frame((part[:, :samples] ** 2).mean(0))[:, None] for part in (seen, hidden))
        self.seen_broad = seen_broad / (seen_broad + hidden_broad + 1e-8)

    def features(self, observation: Observation, log_spectrum: Floats, whitener: Whitener) -> Sequence[np.ndarray]:
        narrow, wide, broad = self.narrow, self.wide, self.broad
        seen_narrow, seen_wide, seen_broad = self.seen_narrow, self.seen_wide, self.seen_broad
        lost = np.zeros((2, observation.values.size))
        lost[0], lost[0, observation.places], lost[1, observation.places] = 1, 0, np.abs(observation.side)
        observed, clipped = per_frame(lost)[..., None] / HOP
        if self._coupled:  # a channel is then seen through the others, and hidden by their gaps
            observed = seen_broad

        level = log_power(log_spectrum)
        loudness = np.exp((level - level.max()) / 2)
        smooth, seen_smooth = ndimage.gaussian_filter1d(np.stack([narrow, seen_narrow]), 4, axis=1)
        return [
            _log_ratio(narrow.mean(0), seen_narrow.mean(0)),
            _log_ratio(smooth, seen_smooth),
            _log_ratio(broad, seen_broad),
            _log_ratio(narrow, seen_narrow) / 3,
            _log_ratio(wide, seen_wide) / 3,
            _log_ratio((loudness * narrow).mean(0), (loudness * seen_narrow).mean(0)),
            np.arcsinh(narrow - seen_narrow).clip(None, 4),
            np.arcsinh(wide - seen_wide).clip(None, 4),
            np.arcsinh(2 * (broad - seen_broad)).clip(None, 4),
            2 * np.sqrt(seen_narrow) - 1,
            2 * np.sqrt(seen_wide) - 1,
            np.log(seen_narrow.sum(0) * SPACING * HOP + 0.1).clip(None, 5) / 2,
            2 * observed - 1,
            2 * np.sqrt(clipped),
            log_spectrum / 6 + 0.5,
            level / 3 + 0.5,
            2 * loudness - 1,
            (log_spectrum - log_spectrum.mean(0) - level + level.mean()) / 2,
            (whitener.log_spectrum() - log_spectrum).clip(-6, 6) / 2,
            np.log(observation.dt_s / 0.01).clip(-2.3, 3),
        ]


def band_power(signals: Floats, samples: int) -> np.ndarray:
    """(bank, frame, knot): mean Gabor power of (signal, time), which is 1 for unit white noise."""
    length = _circle(samples)
    bins, windows = _banks(length)
    power = np.zeros(bins.shape[:-2] + bins.shape[-1:], np.float32)
    for spectrum in fft.fft(signals.astype(np.float32), length):
        # Folding a band onto the frames' own rate is the same as sampling its output once a frame.
        bands = spectrum[bins] * windows
        output = fft.ifft(bands[:, :, 0] + bands[:, :, 1], overwrite_x=True)
        power += output.real**2 + output.imag**2
    return power[..., : frame_count(samples)].swapaxes(1, 2) / len(signals)


def _log_ratio(power: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Fades to zero where nothing could be seen."""
    return np.log((power + 1e-5) / (seen + 1e-5)).clip(-12, 12) * seen / (seen + 0.01)


def _circle(samples: int) -> int:
    return HOP * fft.next_fast_len(frame_count(samples) + _MARGIN)


@lru_cache(maxsize=2)
def _banks(length: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The Fourier bins round each knot, and their weights, as (bank, knot, fold, bin)."""
    frames = length // HOP
    bins = np.rint(KNOTS * length).astype(int)[:, None] + np.arange(-frames, frames)
    windows = np.exp(-(((bins / length - KNOTS[:, None]) / _WIDTHS[..., None]) ** 2).clip(None, 60) / 2)
    windows /= HOP * np.sqrt((windows**2).sum(-1, keepdims=True) / length)
    shape = (len(_WIDTHS), KNOTS.size, 2, frames)
    return np.broadcast_to(bins % length, windows.shape).reshape(shape), windows.astype(np.float32).reshape(shape)
