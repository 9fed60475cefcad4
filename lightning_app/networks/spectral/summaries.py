"""Scoring a belief by what users read off its draws: a whole record's spectrum, energy and peaks.

These are sums of S and not of ln S, so a few loud cells inside a gap decide them. The likelihood of the cells gives
those few no more weight than the rest, and alone it leaves the bands of a lost strong phase too low.
"""

import numpy as np
import torch
from torch import Tensor

from lightning_app.numerics.gaussian.fields import SCALES, Belief, fields, own_and_shared, skewed
from lightning_app.numerics.gaussian.grid import SHARE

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
        means = [torch.stack([each.mean(1) for each in part.split(counts, 1)], 1) for part in parts]
        return torch.stack([_relative_crps(torch.cat(pair, 1)) for pair in zip(parts, means, strict=True)]).mean()


def _drawn(belief: Belief[Tensor], counts: list[int], rng: np.random.Generator) -> Tensor:
    """(draw, channel, frame, knot) of ln S."""
    channels, frames, knots = belief.centre.shape
    scene_of = channels + np.repeat(np.arange(len(counts)), counts)
    own, shared = own_and_shared(belief)
    errors = torch.zeros_like(belief.centre)
    for scale, own_size, shared_size in zip(SCALES, own.unbind(-1), shared.unbind(-1), strict=True):
        units = torch.from_numpy(fields(DRAWS * (channels + len(counts)), frames, *scale, rng)).to(errors.dtype)
        units = units.to(errors.device).view(DRAWS, -1, frames, knots)
        errors = errors + own_size.contiguous() * units[:, :channels] + shared_size.contiguous() * units[:, scene_of]
    return belief.centre + skewed(errors, belief.skew)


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
