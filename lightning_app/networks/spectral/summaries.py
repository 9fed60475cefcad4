"""Scoring a belief by what users read off its draws: a whole record's spectrum, energy and peaks.

These are sums of S and not of ln S, so a few loud cells inside a gap decide them. The likelihood of the cells gives
those few no more weight than the rest, and alone it leaves the bands of a lost strong phase too low.
"""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from lightning_app.networks.spectral.likelihood import membership
from lightning_app.numerics.gaussian.fields import SCALES, Belief, bumps, own_and_shared, skewed
from lightning_app.numerics.gaussian.grid import KNOTS, SHARE

DRAWS = 8
KNOTS_IN_BAND = 4
SHARPNESS = 3  # the norm over time that stands for a peak, which chance takes from any frame that is nearly the loudest


def summary_score(
    belief: Belief[Tensor], seen: Tensor, truth: Tensor, counts: list[int], rng: np.random.Generator
) -> Tensor:
    """The mean continuous ranked probability score of the summaries, of each channel and of a recording's mean.

    Args:
        belief: About the channels of one recording after another.
        seen: (channel, frame, knot), the share of each cell that no draw can change.
        truth: (channel, frame, knot), the true ln S.
        counts: How many channels each recording has.
        rng: For the draws of ln S, through which the gradient passes.
    """
    with torch.autocast(truth.device.type, enabled=False):
        both = torch.cat([truth[None], _drawn(belief, counts, rng)])
        # The seen part is the estimate's even for the truth: a summary that leaned on the truth would not score fairly.
        seen, estimate = seen.clamp(1e-6, 1 - 1e-6), belief.centre.detach()
        parts = _summaries(torch.logaddexp(estimate + seen.log(), both + (1 - seen).log()))
        members = membership(counts, truth)
        averaging = members / members.sum(1, keepdim=True)
        return torch.stack([_relative_crps(torch.cat([part, averaging @ part], 1)) for part in parts]).mean()


def _drawn(belief: Belief[Tensor], counts: list[int], rng: np.random.Generator) -> Tensor:
    """(draw, channel, frame, knot) of ln S. The fields are made where the belief is, so a GPU waits for no CPU."""
    centre = belief.centre
    channels, frames, _ = centre.shape
    generator = torch.Generator(centre.device).manual_seed(int(rng.integers(2**62)))
    scene_of = torch.tensor(channels + np.repeat(np.arange(len(counts)), counts), device=centre.device)
    own, shared = own_and_shared(belief)
    errors = torch.zeros_like(centre)
    for scale, own_size, shared_size in zip(SCALES, own.unbind(-1), shared.unbind(-1), strict=True):
        in_time, in_frequency = _bumps(frames, *scale, centre.device, centre.dtype)
        shape = (DRAWS, channels + len(counts), in_time.shape[1], len(in_frequency))
        units = (
            in_time @ torch.randn(shape, generator=generator, device=centre.device, dtype=centre.dtype) @ in_frequency
        )
        errors = errors + own_size.contiguous() * units[:, :channels] + shared_size.contiguous() * units[:, scene_of]
    return centre + skewed(errors, belief.skew)


@lru_cache(maxsize=8 * len(SCALES))
def _bumps(
    frames: int, length_frames: float, length_knots: float, device: torch.device, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """(frame, bump) and (bump, knot), between which white noise becomes a unit field."""
    in_time, in_frequency = bumps(frames, length_frames).toarray(), bumps(KNOTS.size, length_knots).toarray().T
    return torch.tensor(in_time, device=device, dtype=dtype), torch.tensor(in_frequency, device=device, dtype=dtype)


def _summaries(log_spectra: Tensor) -> list[Tensor]:
    """From (draw, channel, frame, knot): the spectrum, the bands' peaks, and the energy and peak of all bands."""
    bands = (log_spectra + log_spectra.new_tensor(SHARE).log()).unflatten(-1, (-1, KNOTS_IN_BAND)).logsumexp(-1)
    power = bands.logsumexp(-1, keepdim=True)
    peaks, peak = ((SHARPNESS * each).logsumexp(2) / SHARPNESS for each in (bands, power))
    return [log_spectra.logsumexp(2), peaks, torch.cat([power.logsumexp(2), peak], -1)]


def _relative_crps(both: Tensor) -> Tensor:
    """Of the rows after the first, as draws of the first. Wide bands count for less, or lost ends would be all."""
    truth, draws = both[0], both[1:]
    width = (draws - draws[:, None]).abs().sum((0, 1)) / (DRAWS * (DRAWS - 1))
    weight = (width.detach().mean(-1, keepdim=True) + 0.1) ** -0.5
    return (weight * ((draws - truth).abs().mean(0) - width / 2)).mean()
