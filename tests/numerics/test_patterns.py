import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_app.numerics.patterns import PATTERNS, lose
from lightning_app.records import InputError, spans


@given(st.integers(1, 500), st.sampled_from(PATTERNS), st.floats(0, 0.99), st.integers(1, 30))
def test_exactly_the_share_is_lost(samples, pattern, share, gaps):
    lost = lose(samples, pattern, share, np.random.default_rng(0), gaps)
    assert (lost.size, lost.sum()) == (samples, round(share * samples))


@given(st.floats(0.05, 0.9), st.integers(0, 1000))
def test_ten_equal_gaps_do_not_touch(share, seed):
    lengths = np.diff(spans(lose(1250, "gaps", share, np.random.default_rng(seed))))
    assert lengths.size == 10
    assert np.ptp(lengths) <= 1


@pytest.mark.parametrize(
    ("pattern", "share", "message"), [("holes", 0.3, "random or gaps"), ("gaps", 30, "0.3 for 30%")]
)
def test_bad_damage_is_refused(pattern, share, message):
    with pytest.raises(InputError, match=message):
        lose(100, pattern, share, np.random.default_rng(0))
