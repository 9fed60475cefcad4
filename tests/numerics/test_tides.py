import numpy as np
import pytest

from lightning_app.numerics.tides import tide_under

TIME_S = np.arange(0, 86_400, 2.0)
LOST = np.abs(TIME_S - 40_000) < 5400
WAVES = np.where(LOST, np.nan, np.random.default_rng(0).normal(0, 0.25, TIME_S.size))


def test_a_mixed_tide_is_carried_through_a_gap_of_three_hours():
    tide = sum(
        size * np.sin(2 * np.pi * TIME_S / 3600 / hours + 1) for size, hours in ((1.5, 12.42), (0.5, 12), (0.4, 25.82))
    )
    assert np.ptp(tide_under(4 + tide + WAVES, 2.0) - tide) == pytest.approx(0, abs=0.05)


def test_none_is_fitted_without_a_tide_or_without_a_long_gap():
    assert tide_under(WAVES, 2.0) is None
    assert tide_under(np.nan_to_num(WAVES) + np.sin(2 * np.pi * TIME_S / 44_712), 2.0) is None
