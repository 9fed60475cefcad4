"""Corrections to the network's belief where damage falls on the strongest motion.

In both places the truth's rank among the draws showed a bias. The constants were fitted to real records, which
docs/method.md names; nothing else in the belief is.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from lightning_app.numerics.gaussian.fields import Belief
from lightning_app.numerics.gaussian.grid import HOP, log_power, per_frame
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.records import Floats, spans

# Each is a rise in ln S, and the share by which the spread grows.
# A lone gap in the strong phase often hides a burst, which the training loss discounts as an outlier.
LONE_GAP = 0.15, 0.3
# Real peaks overshoot a high clipping level by less than simulated ones, and heavy clipping hides more than the
# network sees. So the rise depends on the share of samples that are clipped where the clipping is.
CLIPPED_SHARES = 0.35, 0.6, 0.75, 0.87
CLIPPED = (-0.25, 0, 0, 0.4), (0.2, 0, 0, 0)


def calibrated(belief: Belief[Floats], observations: Sequence[Observation]) -> Belief[Floats]:
    """The belief about these channels, with its level and spread corrected frame by frame."""
    powers = np.exp(log_power(belief.centre)[..., 0])
    changes = [_lone_gap(*pair) + _clipped(*pair) for pair in zip(observations, powers, strict=True)]
    rise, growth = np.stack(changes, axis=1)[..., None]
    return belief._replace(centre=belief.centre + rise, spread=belief.spread * (1 + growth[..., None]))


def _lone_gap(observation: Observation, power: Floats) -> Floats:
    """(2, frame). A gap counts as far as it is the only one, and lies in stronger motion than chance would put it."""
    missing = observation.missing
    gaps = spans(missing)
    inner = gaps[(gaps[:, 0] > 0) & (gaps[:, 1] < missing.size)]
    if not len(inner):
        return np.zeros((2, power.size))
    start, stop = inner[np.diff(inner).argmax()]
    inside = np.zeros(missing.size)
    inside[start:stop] = 1
    hidden = per_frame(inside) / HOP
    alone = max(2 * (stop - start) / missing.sum() - 1, 0)
    unlike_chance = max(1 - power.mean() / np.average(power, weights=hidden), 0)
    return np.outer(LONE_GAP, alone * unlike_chance * hidden)


def _clipped(observation: Observation, power: Floats) -> Floats:
    """(2, frame), in the frames with clipped samples and their neighbours."""
    _, clipped = observation.frame_shares
    if not clipped.any():
        return np.zeros((2, power.size))
    share = np.average(clipped, weights=power * clipped)
    return np.outer(
        [np.interp(share, CLIPPED_SHARES, each) for each in CLIPPED], ndimage.maximum_filter1d(clipped > 0, 3)
    )
