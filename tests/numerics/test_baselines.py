import numpy as np
import pytest
from scipy.signal import lfilter

from lightning_app.numerics.baselines import Autoregression, linear_fill, zero_fill
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Record


def test_simple_fills():
    record = Record(np.array([np.nan, 10, np.nan, np.nan, 16, 13, np.nan]), 0.1)
    assert zero_fill(record).tolist() == [13, 10, 13, 13, 16, 13, 13]
    assert linear_fill(record) == pytest.approx([10, 10, 12, 14, 16, 13, 13])
    with pytest.raises(InputError, match="every sample"):
        zero_fill(Record(np.full(3, np.nan), 0.1))


def test_the_autoregression_finds_its_coefficients_whatever_the_scales():
    series = lfilter([1], [1, -1.2, 0.5], np.random.default_rng(0).normal(size=(2, 20_000))) * [[1], [1e6]] + 5
    assert Autoregression.fit(series, 3).coefficients == pytest.approx([0, -0.5, 1.2], abs=0.02)


def test_the_autoregression_feeds_on_its_own_predictions():
    record = Record(np.array([np.nan, 6, 14, np.nan, np.nan]), 0.1)
    assert Autoregression(np.array([0.5])).fill(record).tolist() == [10, 6, 14, 12, 11]
