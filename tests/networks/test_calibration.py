"""The corrections to the default's belief act where the damage is on the strongest motion, and nowhere else."""

import numpy as np
import pytest

from lightning_app.networks.spectral.calibration import calibrated
from lightning_app.numerics.gaussian.fields import SCALES, Belief, perturbed
from lightning_app.numerics.gaussian.grid import HOP, KNOTS, frame_count
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.records import Record

SAMPLES = 1600
BURST = np.log(0.01 + np.exp(-(((np.arange(frame_count(SAMPLES)) - 50) / 8) ** 2)))


def belief_of(level):
    centre = np.tile(level[None, :, None], KNOTS.size)
    spread = np.ones((*centre.shape, len(SCALES)))
    return Belief(centre, np.zeros_like(centre), spread, 0 * spread)


def changes(level, gaps=(), clip=None):
    """(frame,) the rise in ln S, and the factor on the spread."""
    values = np.random.default_rng(0).standard_normal(SAMPLES) * np.exp(level / 2).repeat(HOP)[8 : 8 + SAMPLES]
    for start, stop in gaps:
        values[start:stop] = np.nan
    after = calibrated(belief_of(level), [Observation.of(Record(values, 0.01, clip))])
    return after.centre[0, :, 0] - level, after.spread[0, :, 0, 0]


def test_a_lone_gap_in_the_strong_phase_is_raised_and_widened_within_itself():
    rise, factor = changes(BURST, [(750, 850)])
    assert np.flatnonzero(rise > 0).tolist() == np.flatnonzero(factor > 1).tolist() == [*range(47, 54)]


@pytest.mark.parametrize(
    ("level", "gaps"),
    [(0 * BURST, [(750, 850)]), (BURST, [(200, 300)]), (BURST, [(0, 850)]), (BURST, [(200, 300), (750, 850)])],
    ids=["steady", "in the quiet", "a lost start", "one of two"],
)
def test_a_gap_that_chance_explains_is_left_alone(level, gaps):
    rise, factor = changes(level, gaps)
    assert rise == pytest.approx(0) and factor == pytest.approx(1)


def test_light_clipping_lowers_the_level_round_it_and_heavy_clipping_raises_it():
    light, heavy = (changes(BURST, clip=(-level, level))[0] for level in (1.2, 0.1))
    assert light[50] < 0 < heavy[50]
    assert not light[:35].any()


def test_a_frame_rises_freely_at_first_and_never_past_its_headroom():
    belief = belief_of(np.zeros(3))
    drawn = perturbed(belief, np.array([0.5, 50, 50])[:, None], np.array([2.6, 2.6, 1.7])[:, None])
    assert drawn[0, :, 0] == pytest.approx([0.5, 2.6, 1.7])
