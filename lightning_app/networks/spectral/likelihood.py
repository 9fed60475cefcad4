"""The Gaussian likelihood of a true ln S, under the network's mean and its sum of random fields.

The joint density of thousands of cells is too costly, and cell-by-cell densities say nothing of how errors hang
together, which is what sets the width of a spectrum's band. So this is a composite likelihood: of the error's
means over boxes of every size, from one cell to the whole record.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lightning_app.networks.spectral.context import Scene
from lightning_app.numerics.gaussian.fields import SCALES, Belief, correlation
from lightning_app.numerics.gaussian.observation import Observation

TAIL = 3.5**2  # past this many variances an error counts by its log, so that no one record takes over a step
DEPTH = 4.0  # a truth further below the median counts as lying here: how deep a silence is hardly matters to a draw


def record_nll(passes: Sequence[Belief[Tensor]], truth: Tensor, scenes: Sequence[Scene]) -> Tensor:
    """The loss of a batch over all passes. Only the last is drawn from, so each counts half as much as the next.

    Where the truth is either silence or shaking, the likelihood hardly says where the median is. The mean absolute
    error does, and is added.
    """
    with torch.autocast(truth.device.type, enabled=False):
        last = passes[-1]
        weight = _relevance(last, [each for scene in scenes for each in scene.observations])
        # The passes go through side by side, and so do the recordings: on a GPU each operation costs a launch.
        centre, skew, spread = (torch.stack(parts) for parts in list(zip(*passes, strict=True))[:3])
        shares = (np.log(2) * torch.arange(len(passes))).softmax(0).to(truth)
        weights = len(passes) * shares[:, None, None, None] * weight
        error = truth - centre
        off_median = (weights * error.abs()).mean()
        error = error + (error.clamp(min=-DEPTH) - error).detach()
        root = (error.square() + 1).sqrt()
        gaussian, slope = error + skew * (root - 1), 1 + skew * error / root
        nll = box_nll(*(each.flatten(0, 1) for each in (gaussian, spread, weights))) - (weights * slope.log()).mean()
        counts = [len(scene.observations) for scene in scenes]
        return nll + off_median / 3 + _shared_nll(gaussian[-1].detach(), last, weight, counts)


def _shared_nll(error: Tensor, belief: Belief[Tensor], weight: Tensor, counts: list[int]) -> Tensor:
    """What the loadings gain in the likelihood of the sum of each recording's errors, over independent ones."""
    members = membership(counts, error)[torch.tensor(counts) > 1]
    if not len(members):
        return error.new_zeros(())
    spread = belief.spread.detach()
    common = spread * belief.loading
    error, weight, apart, common, common_square = (
        torch.tensordot(members, each, 1) for each in (error, weight, spread.square(), common, common.square())
    )
    together, weight = apart + common.square() - common_square, weight / members.sum(1)[:, None, None]
    gain = box_nll(error, (together + 1e-8).sqrt(), weight) - box_nll(error, apart.sqrt(), weight)
    return gain * len(members) / len(counts)


def membership(counts: list[int], like: Tensor) -> Tensor:
    """(recording, channel): 1 where a channel of the batch belongs to a recording, given how many each has."""
    return like.new_tensor(np.eye(len(counts)).repeat(counts, axis=1))


def _relevance(belief: Belief[Tensor], observations: Sequence[Observation]) -> Tensor:
    """Loud frames near lost samples, and a frame's stronger bands, matter most to the draws.

    Loudness is judged from the estimate: weights that looked at the truth would bias the mean upwards. A cell also
    counts by its spread (Seitzer et al., 2022), or the sure cells' steep gradients would drown those of the gaps.
    """
    estimate, spread = belief.centre.detach(), belief.spread.detach().norm(dim=-1).clamp(0.5, 2.5)
    lost = estimate.new_tensor(np.stack([each.lost_per_frame > 0 for each in observations]))
    near = functional.avg_pool1d(lost, 5, 1, 2)[..., None]
    peak = estimate.amax(2, keepdim=True)
    loudness = ((peak - peak.amax(1, keepdim=True)) / 3).exp()
    weight = (0.18 + near) * (0.12 + loudness) * (0.25 + torch.sigmoid((estimate - peak + 13) / 2))
    return spread * weight / weight.mean((1, 2), keepdim=True)


def box_nll(error: Tensor, spread: Tensor, weight: Tensor) -> Tensor:
    """The mean over boxes, each times its weight, without the constant.

    Args:
        error: (batch, frame, knot).
        spread: (batch, frame, knot, field).
        weight: (batch, frame, knot), how much each cell matters.
    """
    strips, size = torch.cat([error[..., None], weight[..., None], spread], -1), 1
    frames = error.shape[1]
    total, shares = error.new_zeros(()), 0.0
    for count in (1, 4, 4, 4, frames):  # boxes of 1, 4, 16 and 64 frames, and then of the whole record
        count = min(count, strips.shape[1])
        if count == 1 < size:
            break
        boxes, size, knots = _means(strips, 1, count), size * count, 1
        strips = boxes
        for group in (1, 4, 3, 4):  # of 1, 4, 12 and all 48 knots
            boxes, knots = _means(boxes, 2, group), knots * group
            mean_error, mean_weight, mean_spread = boxes.split([1, 1, len(SCALES)], -1)
            variance = mean_spread.square() @ _variance_kept(size, knots, boxes.device, boxes.dtype) + 1e-4
            square = mean_error.square() / variance
            nll = (square.clamp(max=TAIL) + TAIL * (square / TAIL).clamp(min=1).log() + variance.log()) / 2
            share = (size * knots) ** -0.2  # large boxes are few, and so noisy
            total, shares = total + share * (nll * mean_weight).mean(), shares + share
    return total / shares


def _means(x: Tensor, axis: int, count: int) -> Tensor:
    if count == 1:
        return x
    return x.narrow(axis, 0, x.shape[axis] // count * count).unflatten(axis, (-1, count)).sum(axis + 1) / count


@cache
@torch.inference_mode(False)  # what a validation leaves in the cache must serve training too
def _variance_kept(frames: int, knots: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """(field, 1): the variance of each unit field's mean over a box."""
    kept = [np.mean(correlation(frames, time)) * np.mean(correlation(knots, band)) for time, band in SCALES]
    return torch.tensor(kept, device=device, dtype=dtype)[:, None]
