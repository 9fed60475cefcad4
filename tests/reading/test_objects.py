from datetime import UTC

import numpy as np
import pandas as pd
import pytest

from lightning_app import InputError, Record
from lightning_app.reading import as_records

VALUES = np.random.default_rng(0).normal(size=200)
VALUES[50:80] = np.nan


def test_an_array_is_copied_and_taken_as_it_is():
    filled = np.nan_to_num(VALUES)
    (record,) = as_records(filled, dt_s=0.1, units=None, clip=None)
    np.testing.assert_array_equal(record.values, filled)
    assert not np.shares_memory(record.values, filled)
    np.testing.assert_array_equal(as_records(filled, dt_s=0.1, detect=True)[0].values, VALUES)


def test_rails_are_in_the_units_of_the_values():
    (record,) = as_records(np.clip(VALUES, -1, 1.1), dt_s=0.1, units="g", clip=(-1, 1.1))
    assert record.clip == (-9.80665, 1.1 * 9.80665)
    assert np.array_equal(record.clipped, (VALUES <= -1) | (VALUES >= 1.1))


@pytest.mark.parametrize(
    ("index", "dt_s"),
    [
        (np.arange(200) * 0.25, None),
        (pd.date_range("2020-01-01", periods=200, freq="250ms", tz=UTC), None),
        (pd.timedelta_range(0, periods=200, freq="250ms"), None),
        (pd.RangeIndex(200), 0.25),
        (pd.period_range("2020-01-01", periods=200, freq="250ms"), None),
        (pd.date_range("2020-01-01", periods=200, freq="250ms").astype(str), None),
    ],
    ids=["seconds", "dates", "durations", "numbers", "periods", "dates as text"],
)
def test_a_series_tells_time_by_its_index(index, dt_s):
    series = pd.Series(VALUES, index, name="f")
    for data in (series, series.dropna(), series.astype("Float64")):
        (record,) = as_records(data, dt_s=dt_s)
        assert record.dt_s == 0.25
        np.testing.assert_array_equal(record.values, VALUES)


def test_units_that_make_a_motion_impossible_are_a_fault_in_any_container():
    for data in (1e4 * VALUES, Record(1e4 * VALUES, 0.01)):
        assert not as_records(data, dt_s=0.01, units="mm/s2")[0].faults
        assert "no ground motion" in as_records(data, dt_s=0.01, units="g")[0].faults[0]


def test_a_record_takes_further_options():
    record = Record(VALUES, 0.1, name="mine", metadata={"station": "ABC"})
    assert as_records(record) == [record]
    (amended,) = as_records(record, units="gal", missing=[(0, 1)])
    assert (amended.name, amended.units, amended.metadata, amended.missing.sum()) == (
        "mine",
        "m/s2",
        record.metadata,
        40,
    )


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (VALUES, {}, "dt_s"),
        (VALUES, {"dt_s": -1}, "positive"),
        (np.ones((3, 9)), {"dt_s": 1}, "one row"),
        ([], {"dt_s": 1}, "no samples"),
        (np.array(["a", "b"]), {"dt_s": 1}, "real numbers"),
        (["a", "b"], {}, "no such file"),
        (VALUES * 1j, {"dt_s": 1}, "real numbers"),
        ([1, np.inf], {"dt_s": 1}, "infinite"),
        (VALUES, {"dt_s": 1, "clip": (1, -1)}, "low rail"),
        (VALUES, {"dt_s": 1, "clip": 1}, "low rail"),
        (VALUES, {"dt_s": 1, "missing": [(300, 400)]}, "holds no sample"),
        (VALUES, {"dt_s": 1, "start": 300}, "no samples lie"),
        (VALUES, {"dt_s": 1, "start": "2020-01-01"}, "no date"),
        (Record(VALUES, 0.1), {"dt_s": 1}, "own time step"),
    ],
)
def test_bad_input_is_refused_by_cause(data, options, cause):
    with pytest.raises(InputError, match=cause):
        as_records(data, **options)
