"""Recorders whose rate is not quite the one that they state."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from obspy import Stream, Trace, UTCDateTime

from lightning_app import read
from lightning_app.records import Finding, recordings

T0 = UTCDateTime(2020, 3, 22)


def motion(time_s):
    return np.round(1e4 * np.sin(2 * np.pi * 0.731 * time_s) * np.cos(0.1 * time_s)).astype("i4")


def segments(rates_hz, size, stated_hz=100, late_s=0.0, channel="HNE"):
    """One for each true rate. `late_s` is added to their stamps."""
    starts_s = np.cumsum([0, *(size / np.asarray(rates_hz))])[:-1]
    header = {"network": "XX", "station": "ABC", "channel": channel}
    return [
        Trace(motion(start_s + np.arange(size) / rate), {**header, "starttime": T0 + stamp_s, "sampling_rate": stated})
        for rate, start_s, stamp_s, stated in np.broadcast(rates_hz, starts_s, starts_s + late_s, stated_hz)
    ]


def codes(record):
    return [flag.code for flag in record.flags if isinstance(flag.code, Finding)]


@pytest.mark.slow
@pytest.mark.parametrize("rate_hz", [99.8, 100.2, 99.1, 100.01])
def test_a_steady_clock_gets_its_true_rate_and_keeps_its_samples(tmp_path, rate_hz):
    parts = segments([rate_hz] * 600, 100)
    stored = np.concatenate([part.data for part in parts]).astype(float)
    del parts[250]
    stored[25_000:25_100] = np.nan
    Stream(parts[:400]).write(tmp_path / "a.mseed", "MSEED", reclen=512)
    Stream(parts[400:]).write(tmp_path / "b.mseed", "MSEED", reclen=512)
    (record,) = read(tmp_path)
    assert (record.dt_s, codes(record)) == (1 / rate_hz, [Finding.CLOCK_CORRECTED])
    assert UTCDateTime(record.start_time) == T0
    np.testing.assert_array_equal(record.values, stored)


@given(st.integers(1, 90), st.sampled_from([50, 500, 1000]), st.sampled_from([0.002, 0.008]), st.integers(0, 99))
def test_stamps_that_jitter_lose_no_sample_and_hide_no_gap(hundredths_hz, size, jitter_s, seed):
    rate_hz = 100 + (-1) ** seed * (0.1 + hundredths_hz / 100)
    parts = segments([rate_hz] * 60, size, late_s=np.random.default_rng(seed).uniform(-jitter_s, jitter_s, 60))
    del parts[20]
    (record,) = read(Stream(parts), detect=False)
    assert record.missing.sum() == pytest.approx(size, abs=1)
    assert record.values.size * record.dt_s == pytest.approx(60 * size / rate_hz, abs=0.02)
    np.testing.assert_array_equal(record.values[~record.missing], np.concatenate([part.data for part in parts]))


@pytest.mark.parametrize("stated", [True, False], ids=["each states its rate", "all state 100 Hz"])
def test_a_wandering_rate_is_resampled_at_the_samples_own_times(stated):
    rates_hz = 100 + 0.1 * np.sin(np.arange(40) / 4) + np.random.default_rng(0).normal(0, 0.02, 40)
    (record,) = read(Stream(segments(rates_hz, 1000, rates_hz if stated else 100)))
    assert (record.dt_s, record.units, codes(record)) == (0.01, "counts", [Finding.RESAMPLED])
    np.testing.assert_allclose(record.values[:-1000], motion(record.time_s)[:-1000], atol=2)


def test_rates_that_jitter_harmlessly_are_joined_untouched():
    rates_hz = [100.02, 99.97, 100.01]
    parts = segments(rates_hz, 1000, rates_hz)
    (record,) = read(Stream(parts))
    assert (record.dt_s, codes(record)) == (0.01, [Finding.CLOCK_CORRECTED])
    np.testing.assert_array_equal(record.values, np.concatenate([part.data for part in parts]))


def test_an_instruments_channels_come_to_one_rate():
    parts = [segments([99.8037] * (60_000 // size), size, channel=code) for code, size in (("HNE", 400), ("HNN", 250))]
    (recording,) = recordings(read(Stream([*parts[0], *parts[1]])))
    assert 1 / recording.dt_s == pytest.approx(99.8037, abs=1e-3)


@pytest.mark.parametrize("gap_s", [0.01, 0.05, 2.345])
def test_a_good_clocks_regular_gaps_stay_gaps(gap_s):
    (record,) = read(Stream(segments([100] * 11, 6000, late_s=gap_s * np.arange(11))), detect=False)
    assert (record.dt_s, record.missing.sum()) == (0.01, round(1000 * gap_s))


@pytest.mark.parametrize(("rate_hz", "size"), [(99.83, 1000), (100.17, 1000), (100.47, 6000)])
def test_segments_that_fill_several_records_each_show_their_rate(tmp_path, rate_hz, size):
    parts = segments([rate_hz] * 12, size)
    del parts[5]
    Stream(parts).write(tmp_path / "a.mseed", "MSEED", reclen=256)
    (record,) = read(tmp_path)
    assert (record.dt_s, record.values.size, record.missing.sum()) == (1 / rate_hz, 12 * size, size)


def test_stamps_that_jitter_by_several_samples_lose_none():
    parts = segments([100] * 200, 50, late_s=np.random.default_rng(0).uniform(-0.02, 0.02, 200))
    del parts[70]
    (record,) = read(Stream(parts))
    assert (record.dt_s, record.values.size, record.missing.sum()) == (0.01, 10_000, 50)


def test_a_good_clocks_short_gaps_off_the_grid_stay_gaps(tmp_path):
    (whole,), edges = segments([100], 20_000), [0, 900, 4000, 5500, 11_000, 13_500, 20_000]
    parts = [whole.slice(T0 + start / 100 + 0.1, T0 + stop / 100) for start, stop in pairwise(edges)]
    for part, late_s in zip(parts, [0, 0.002, -0.001, 0.003, 0, 0.002], strict=True):
        part.stats.starttime += late_s
    Stream(parts).write(tmp_path / "a.mseed", "MSEED", reclen=256)
    (record,) = read(tmp_path)
    assert (record.dt_s, record.missing.sum()) == (0.01, 5 * 9)
