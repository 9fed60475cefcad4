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

from lightning_app.numerics.gaussian.conditioning import Observation
from lightning_app.numerics.gaussian.fields import SCALES, correlation
from lightning_app.numerics.gaussian.grid import per_frame

TAIL = 3.5**2  # past this many variances an error counts by its log, so that no one record takes over a step


def record_nll(passes: Sequence[tuple[Tensor, Tensor]], truth: Tensor, observations: Sequence[Observation]) -> Tensor:
    """The loss of a batch over all passes. Only the last is drawn from, so each counts half as much as the next."""
    with torch.autocast(truth.device.type, enabled=False):
        weight = _relevance(passes[-1][0].detach(), observations)
        losses = torch.stack([box_nll(truth - mean, spread, weight) for mean, spread in passes])
        return losses @ (np.log(2) * torch.arange(len(passes))).softmax(0).to(losses)


def _relevance(estimate: Tensor, observations: Sequence[Observation]) -> Tensor:
    """Loud frames near lost samples, and a frame's stronger bands, matter most to the draws.

    Loudness is judged from the estimate: weights that looked at the truth would bias the mean upwards.
    """
    lost = [per_frame(np.bincount(each.places, minlength=each.values.size).astype(float)) > 0 for each in observations]
    near = functional.avg_pool1d(torch.tensor(np.stack(lost)).to(estimate), 5, 1, 2)[..., None]
    peak = estimate.amax(2, keepdim=True)
    loudness = ((peak - peak.amax(1, keepdim=True)) / 3).exp()
    weight = (0.25 + near) * (0.12 + loudness) * (0.25 + torch.sigmoid((estimate - peak + 13) / 2))
    return weight / weight.mean((1, 2), keepdim=True)


def box_nll(error: Tensor, spread: Tensor, weight: Tensor) -> Tensor:
    """The weighted mean over boxes, without the constant.

    Args:
        error: (batch, frame, knot).
        spread: (batch, frame, knot, field).
        weight: (batch, frame, knot), how much each cell matters.
    """
    strips, size = torch.cat([error[..., None], weight[..., None], spread], -1), 1
    frames = error.shape[1]
    total, shares = error.new_zeros(()), 0.0
    for count in (1, 4, 4, frames):  # boxes of 1, 4 and 16 frames, and then of the whole record
        count = min(count, strips.shape[1])
        boxes, size, knots = _means(strips, 1, count), size * count, 1
        strips = boxes
        for group in (1, 4, 3, 4):  # of 1, 4, 12 and all 48 knots
            boxes, knots = _means(boxes, 2, group), knots * group
            mean_error, mean_weight, mean_spread = boxes.split([1, 1, len(SCALES)], -1)
            variance = mean_spread.square() @ boxes.new_tensor(_variance_kept(size, knots))[:, None] + 1e-4
            square = mean_error.square() / variance
            nll = (square.clamp(max=TAIL) + TAIL * (square / TAIL).clamp(min=1).log() + variance.log()) / 2
            share = (size * knots) ** -0.2  # large boxes are few, and so noisy
            total, shares = total + share * (nll * mean_weight).sum() / mean_weight.sum(), shares + share
    return total / shares


def _means(x: Tensor, axis: int, count: int) -> Tensor:
    if count == 1:
        return x
    return x.narrow(axis, 0, x.shape[axis] // count * count).unflatten(axis, (-1, count)).sum(axis + 1) / count


@cache
def _variance_kept(frames: int, knots: int) -> list[float]:
    """The variance of each unit field's mean over a box."""
    return [float(np.mean(correlation(frames, time)) * np.mean(correlation(knots, band))) for time, band in SCALES]
