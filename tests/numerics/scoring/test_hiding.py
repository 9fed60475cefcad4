import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from lightning_app.numerics.patterns import PATTERNS, lose
from lightning_app.numerics.scoring.hiding import clip_lower, hide_alike
from lightning_app.records import Record, spans


def damaged(lost, envelope=1):
    return Record(np.where(lost, np.nan, envelope * np.random.default_rng(0).normal(size=lost.size)), 0.01)


@given(st.integers(40, 600), st.sampled_from(PATTERNS), st.floats(0.03, 0.9), st.integers(1, 12), st.integers(0, 99))
def test_some_observed_samples_are_hidden_and_some_are_left(samples, pattern, share, gaps, seed):
    rng = np.random.default_rng(seed)
    record = damaged(lose(samples, pattern, share, rng, gaps))
    assume((~record.missing).sum() >= 32)  # with fewer, no method runs
    hidden = hide_alike(record, rng)
    assert not (hidden & record.missing).any()
    assert 0 < hidden.sum() < (~record.missing).sum()


def test_a_gap_is_mimicked_at_its_length_where_the_shaking_is_as_strong():
    index = np.arange(6000)
    record = damaged((index >= 2000) & (index < 2100), np.where((index > 1500) & (index < 3000), 100, 1))
    for seed in range(20):
        ((start, stop),) = spans(hide_alike(record, np.random.default_rng(seed)))
        assert stop - start == 100
        assert 1300 < start < 3100
        assert stop < 2000 or start > 2100


def test_scattered_losses_are_mimicked_by_a_tenth_of_the_rest():
    record = damaged(lose(5000, "random", 0.7, np.random.default_rng(1)))
    assert hide_alike(record, np.random.default_rng(2)).sum() == 150


def test_rails_are_lowered_about_the_middle():
    record = Record(100 + np.array([-4.0, -1, 0, 1, 8]), 0.01, clip=(-np.inf, 108))
    lowered = clip_lower(record, 0.5)
    assert lowered.clip == pytest.approx((-np.inf, 104))
    assert lowered.values.tolist() == [96, 99, 100, 101, 104]
