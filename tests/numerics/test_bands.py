import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_app import InputError
from lightning_app.numerics.bands import Tails, band


def test_a_further_draw_falls_inside_as_often_as_claimed_even_with_few_draws():
    values = np.random.default_rng(0).normal(size=(40, 40_000))
    low, _, high = band(values[1:])
    assert np.mean((low <= values[0]) & (values[0] <= high)) == pytest.approx(0.95, abs=0.004)


@given(st.integers(1, 300), st.integers(1, 70), st.sampled_from([0.1, 0.5, 0.95, 0.99]))
def test_tails_taken_in_chunks_are_the_bands_edges(draws, chunk, level):
    values = np.random.default_rng(draws).normal(size=(draws, 3, 2))
    tails = Tails(draws, level)
    for start in range(0, draws, chunk):
        tails.add(values[start : start + chunk])
    whole = band(values, level)
    np.testing.assert_allclose(tails.edges(), [whole.low, whole.high], atol=1e-12)


def test_a_level_in_percent_is_refused():
    with pytest.raises(InputError, match="between 0 and 1"):
        band(np.ones(5), 95)
