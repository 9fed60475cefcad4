import numpy as np
import pytest

from lightning_app.numerics.scoring.simple_fills import linear_fill, zero_fill
from lightning_app.records import InputError, Record


def test_simple_fills():
    record = Record(np.array([np.nan, 10, np.nan, np.nan, 16, 13, np.nan]), 0.1)
    assert zero_fill(record).tolist() == [13, 10, 13, 13, 16, 13, 13]
    assert linear_fill(record) == pytest.approx([10, 10, 12, 14, 16, 13, 13])
    with pytest.raises(InputError, match="every sample"):
        zero_fill(Record(np.full(3, np.nan), 0.1))
