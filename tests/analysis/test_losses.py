import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lightning_app import Record, Result
from lightning_app.analysis import losses
from lightning_app.records import Flag, Limit, Loss, spans
from tests.made_up import small_earthquake

CUT = (Flag(Limit.STARTS_LATE, {"late_s": 1.0}), Flag(Limit.ENDS_EARLY, {"end_s": 20.0}))


def damaged(*flags):
    """Clipped at 12 s and at 14 s. It rings for 0.2 s after the first, and a true gap follows the second."""
    values = small_earthquake()
    values[1200:1205] = values[1400:1405] = 2
    values[:100] = values[1205:1225] = values[1405:1500] = values[2800:] = np.nan
    return Record(values, 0.01, (-2, 2), "m/s2", "acceleration", flags=flags)


def rung(samples):
    return Flag(Loss.RINGING, {"samples": samples, "runs": 1})


def test_samples_beside_clipping_and_added_ends_are_no_gaps():
    record = damaged(rung(20), *CUT)
    assert {kind: spans(mask).tolist() for kind, mask in losses(record)._asdict().items()} == {
        "gaps": [[1405, 1500]],
        "clipped": [[1200, 1205], [1400, 1405]],
        "set_aside": [[1205, 1225]],
        "added": [[0, 100], [2800, 3000]],
    }
    assert Result(record, np.nan_to_num(record.values)[None]).verdict.lost == (
        "95 of 3,000 samples (3.2%) are missing, in one gap, 14.05 to 15 s. "
        "10 of 3,000 samples (0.3%) are clipped, between 12 and 14.04 s. "
        "20 more samples are set aside beside the clipping, where the sensor cannot be trusted. "
        "The record was cut short, so its start is added, from 0 to 1 s. "
        "The record was cut short, so its end is added, from 28 to 30 s."
    )


def test_without_such_flags_all_that_is_missing_is_a_gap():
    record = damaged()
    np.testing.assert_array_equal(losses(record).gaps, record.missing)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([0.0, 2.0, np.nan]), min_size=1, max_size=30), st.integers(0, 10))
def test_each_lost_sample_has_one_cause(values, count):
    record = Record(np.array(values), 0.01, (-2, 2), flags=(rung(count), *CUT))
    np.testing.assert_array_equal(np.sum(losses(record), axis=0), record.lost)
    assert losses(record).set_aside.sum() <= count
