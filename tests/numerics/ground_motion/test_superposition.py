from functools import partial

import numpy as np
import pytest

from lightning_app.numerics.ground_motion import kinematics
from lightning_app.numerics.ground_motion.superposition import superposing
from lightning_app.records import Record


@pytest.mark.parametrize(
    "kind", [partial(kinematics.Filtered, highpass_hz=0.2), kinematics.FromRest, kinematics.Levelled]
)
def test_summed_motion_is_that_of_each_draw_and_takes_one_pass_for_any_number(kind):
    rng, passes = np.random.default_rng(0), []
    values = (3 + rng.standard_normal(2000)).clip(None, 5.5)
    values[[0, 700, 701, 1999]] = np.nan
    record = Record(values, 0.01, clip=(-np.inf, 5.5))
    draws = np.where(record.lost, 6 + rng.standard_normal((5, 2000)), values)
    summed = superposing(lambda rows: passes.append(len(rows)) or kind(rows, 0.01), record)
    for form in ("acceleration", "velocity", "displacement"):
        np.testing.assert_allclose(getattr(summed(draws), form), getattr(kind(draws, 0.01), form), atol=1e-9)
    assert passes == [1 + record.lost.sum()]
