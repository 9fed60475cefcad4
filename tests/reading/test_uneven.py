"""Tables whose times are off any regular grid."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lightning_app.reading import as_records

STEPS = np.arange(1000)


def sine(time_s):
    return np.sin(2 * np.pi * 2 * time_s)


def jittered(jitter_s, seed=0):
    return STEPS * 0.01 + np.random.default_rng(seed).uniform(-jitter_s, jitter_s, STEPS.size)


def record_of(time_s, values, **options):
    (record,) = as_records(pd.DataFrame({"time (s)": time_s, "a": values}), **options)
    return record


@pytest.mark.slow
@settings(max_examples=30)
@given(st.sampled_from([0.0005, 0.001, 0.002, 0.0029]), st.integers(0, 999), st.booleans())
def test_jittered_times_give_the_signal_on_its_grid(jitter_s, seed, with_gap):
    absent = (STEPS // 100 == 4) & with_gap
    time_s = jittered(jitter_s, seed)[~absent]
    record = record_of(time_s, sine(time_s), detect=True)
    assert record.dt_s == 0.01 and "resampled" in record.findings[-1]
    np.testing.assert_array_equal(record.lost, absent)
    assert np.nanmax(np.abs(record.values - sine(record.time_s))) < 0.001


def test_samples_that_were_only_stamped_late_keep_their_values():
    record = record_of(jittered(0.0008), sine(STEPS * 0.01))
    np.testing.assert_array_equal(record.values, sine(STEPS * 0.01))


@pytest.mark.parametrize("seed", range(3))
def test_times_that_drift_freely_do_not_amplify_noise(seed):
    rng = np.random.default_rng(seed)
    time_s, noise = rng.exponential(0.01, 2000).cumsum() + STEPS.repeat(2) * 0.004, rng.normal(size=2000)
    record = record_of(np.sort(time_s), noise, dt_s=0.01)
    assert np.nanstd(record.values) < 1.3


def test_one_absent_row_and_one_empty_cell_are_lost_samples():
    time_s = np.delete(jittered(0.002), 300)
    values = sine(time_s)
    values[600] = np.nan
    assert np.flatnonzero(record_of(time_s, values).missing).tolist() == [300, 601]


def test_markers_fills_and_clipping_survive_resampling():
    time_s = jittered(0.002)
    values = sine(time_s).clip(-2, 0.8)
    values[200:210], values[530:570] = -999, 0
    record = record_of(time_s, values, detect=True)
    assert record.missing[200:210].all() and record.missing[532:568].all()
    assert np.nanmax(record.values) == 0.8 and record.clip[1] == pytest.approx(0.8, abs=0.01)
    assert np.nanmin(record.values) > -1.1


def test_dates_and_a_window_keep_the_time_of_each_sample():
    start, time_s = datetime(2020, 1, 1, tzinfo=UTC), jittered(0.002)
    (record,) = as_records(pd.Series(sine(time_s), start + pd.to_timedelta(time_s, "s")), start=3, end=6)
    late_s = (record.start_time - start).total_seconds()
    assert late_s == pytest.approx(3, abs=0.015)
    assert np.abs(record.values - sine(late_s + record.time_s)).max() < 0.001
