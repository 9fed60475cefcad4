"""Saturation that leaves no plateau, by each kind of evidence; and the flags of miniSEED blocks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from obspy import Stream
from scipy import signal

from lightning_app import read
from lightning_app.reading.objects import as_records
from lightning_app.records import Fault, Finding, Loss
from tests.stations import (
    DT_S,
    ONE_HZ_SENSOR,
    START,
    TIME_S,
    X,
    Y,
    Z,
    counts,
    entry,
    full_response,
    inventory,
    laplace,
    quake,
    sensitivity,
    trace,
)

FULL_SCALE = 2**23
BROADBAND = 6e8  # counts for 1 m/s
FREQUENCY_HZ = np.fft.rfftfreq(X.size, DT_S)
seeds = st.integers(0, 2**16)


def faults(records):
    found = {record.component[-3:]: [f.code for f in record.flags if isinstance(f.code, Fault)] for record in records}
    return {code: codes[0] for code, codes in found.items() if codes}


def limited(values, limit):
    """Clipped, and then low-passed at 25 Hz."""
    return signal.sosfiltfilt(signal.butter(6, 0.5, output="sos"), values.clip(-limit, limit))


def seismometer(code, velocity, gain=BROADBAND, **where):
    return trace(counts(velocity, gain), code), entry(code, sensitivity(gain, "M/S"), **where)


def accelerometer(code, velocity, **where):
    acceleration = np.fft.irfft(np.fft.rfft(velocity) * 2j * np.pi * FREQUENCY_HZ)
    return trace(counts(acceleration, 4e6), code), entry(code, sensitivity(4e6), **where)


def station(*channels):
    traces, entries = zip(*channels, strict=True)
    return read(Stream(traces), inventory=inventory(*entries))


@pytest.mark.slow
@given(seeds, st.floats(0.05, 0.25))
def test_heavy_clipping_that_was_filtered_is_a_fault_and_the_same_motion_unclipped_is_not(seed, share):
    def searched(values):
        return as_records(values, dt_s=DT_S, units="m/s2", detect=True)[0]

    record = searched(limited(quake(seed), share))
    assert record.faults or record.clipped[np.abs(quake(seed)) > 2 * share].mean() > 0.9
    assert not searched(limited(quake(seed), 2)).faults


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).uniform(-1, 1, X.size),
        np.sin(7 * TIME_S) + 0.2 * np.sin(23.3 * TIME_S),
        X + 0.5 * (TIME_S > 12),
    ],
    ids=["uniform noise", "two tones", "a tilt"],
)
def test_other_signals_with_level_crests_are_no_fault(values):
    assert not as_records(values, dt_s=DT_S, units="m/s2", detect=True)[0].faults


def test_a_channel_that_reaches_a_saturated_siblings_level_in_counts_is_saturated():
    limit, gains = 2000, {"E": 1e6, "N": 2e6, "Z": 1e6}
    peaks = {"E": 8 * X, "N": 1.2 * Y, "Z": 0.8 * Z / 0.3}
    channels = [seismometer(f"HH{end}", limited(peaks[end], 1) * limit / gains[end], gains[end]) for end in "ENZ"]
    assert faults(station(*channels)) == {"HHE": Fault.FILTERED_CLIPPING, "HHN": Fault.SATURATED_LIKE_SIBLING}
    assert not faults(station(*channels[1:]))


@pytest.mark.parametrize(
    ("peak_counts", "gain", "saturated"),
    [(FULL_SCALE, BROADBAND, True), (0.8 * FULL_SCALE, BROADBAND, False), (FULL_SCALE, 4 * BROADBAND, False)],
    ids=["at its range", "within it", "on a digitiser of 26 bits"],
)
def test_a_broadband_sensor_at_the_end_of_its_range_is_saturated(peak_counts, gain, saturated):
    found = faults(station(seismometer("HHE", limited(1.2 * X, 1) * peak_counts / gain, gain)))
    assert found == ({"HHE": Fault.AT_FULL_SCALE} if saturated else {})


def test_an_accelerometer_clears_a_seismometer_near_its_range():
    velocity = X * 0.95 * FULL_SCALE / BROADBAND
    assert not faults(station(seismometer("HHE", velocity), accelerometer("HNE", velocity)))


def squeezed(velocity, limit):
    """By a soft limit, which leaves neither plateaus nor level crests."""
    return velocity / (1 + np.abs(velocity / limit) ** 3) ** (1 / 4)


@pytest.mark.parametrize("turned_deg", [0, 35])
@pytest.mark.parametrize("wrong_gain", [1, 0.6])
def test_an_accelerometer_shows_a_soft_limit_whatever_its_azimuth_and_gain(turned_deg, wrong_gain):
    north, east = 1e-3 * X, 4e-4 * Y
    beside = []
    for code, azimuth_deg in ("HN1", turned_deg), ("HN2", turned_deg + 90):
        along = north * np.cos(np.radians(azimuth_deg)) + east * np.sin(np.radians(azimuth_deg))
        beside.append(accelerometer(code, along / wrong_gain, azimuth=azimuth_deg, dip=0))
    own = [seismometer("HHN", squeezed(north, 5e-4)), seismometer("HHE", east)]
    assert faults(station(*own, *beside)) == {"HHN": Fault.SHORT_OF_ACCELEROMETER}
    assert not faults(station(*own))


def test_a_gap_a_short_period_and_a_borehole_are_no_shortfall():
    velocity = 1e-3 * X
    gappy, about = seismometer("HHE", velocity)
    gappy.data = np.ma.masked_where(np.abs(TIME_S - 12) < 3, gappy.data)
    assert not faults(station((gappy, about), accelerometer("HNE", velocity)))

    swelling = velocity + 3e-3 * np.sin(2 * TIME_S) * np.exp(-(((TIME_S - 12) / 2) ** 2))
    response = laplace(FREQUENCY_HZ, **ONE_HZ_SENSOR) / abs(laplace(10.0, **ONE_HZ_SENSOR))
    recorded = trace(counts(np.fft.irfft(np.fft.rfft(swelling) * response), 1e8), "EHE")
    for known in full_response(1e8, "M/S", **ONE_HZ_SENSOR), sensitivity(1e8, "M/S"):
        assert not faults(station((recorded, entry("EHE", known)), accelerometer("HNE", swelling)))

    deep = accelerometer("HNE", velocity)
    deep[1].depth = 100
    assert not faults(station(seismometer("HHE", squeezed(velocity, 5e-4)), deep))


@pytest.mark.parametrize(("times", "drawn"), [(2, True), (6, False)])
def test_plateaus_are_drawn_unless_the_accelerometer_shows_far_too_much_beyond_them(times, drawn):
    velocity = 1e-3 * times * X
    records = station(seismometer("HHE", velocity.clip(-1e-3, 1e-3)), accelerometer("HNE", velocity))
    assert records[0].clipped.any() and faults(records) == ({} if drawn else {"HHE": Fault.SHORT_OF_ACCELEROMETER})


@pytest.mark.parametrize(("code", "found"), [("HHE", {"HHE": Fault.LONG_AT_LIMIT}), ("HNE", {})])
def test_a_feedback_sensor_that_was_long_at_its_own_uneven_limit_is_not_drawn(code, found):
    wavering = np.random.default_rng(0).normal(size=X.size) / 1000
    assert faults(read(trace(counts((5 * X).clip(-1, 1) + wavering, 0.95 * FULL_SCALE), code))) == found


def flagged(tmp_path, values, bits, block, **options):
    """The record and its flags' codes, from a file with these quality flags on one block of 114 samples."""
    path = tmp_path / "flagged.mseed"
    trace(counts(values)).write(str(path), "MSEED", reclen=512, encoding="INT32")
    content = bytearray(path.read_bytes())
    content[512 * block + 38] = bits
    path.write_bytes(content)
    (record,) = read(path, **options)
    return record, [flag.code for flag in record.flags]


PEAK_BLOCK = np.abs(X).argmax() // 114


@pytest.mark.parametrize("bits", [1, 2], ids=["amplifier", "digitiser"])
def test_a_block_that_is_flagged_as_saturated_is_a_fault_unless_it_is_weak_or_its_plateaus_show(tmp_path, bits):
    assert flagged(tmp_path, X, bits, PEAK_BLOCK)[1] == [Fault.FLAGGED_SATURATED]
    assert flagged(tmp_path, X, bits, 1)[1] == [Finding.FLAGGED_IN_WEAK_MOTION]
    assert set(flagged(tmp_path, X.clip(-0.5, 0.5), bits, PEAK_BLOCK)[1]) == {Loss.CLIPPED}
    assert flagged(tmp_path, X, bits, PEAK_BLOCK, detect=False)[1] == []


def test_a_padded_block_is_lost_or_only_its_padding_if_that_shows(tmp_path):
    record, codes = flagged(tmp_path, X, 16, 10, start=2)
    assert codes == [Loss.FLAGGED_PADDING] and record.flags[0].spans_s == ((11.4, 12.54),)
    assert np.array_equal(np.flatnonzero(record.missing), np.arange(1140, 1254) - 200)
    record, codes = flagged(tmp_path, np.where(np.abs(TIME_S - 12) < 0.195, 0, X), 16, 10)
    assert codes == [Loss.ZERO_FILL] and record.missing.sum() == 39


def test_doubtful_times_and_glitches_are_told_and_cost_nothing(tmp_path):
    record, codes = flagged(tmp_path, X, 128 + 8, 3)
    assert codes == [Finding.FLAGGED_GLITCHES, Finding.DOUBTFUL_TIME] and not record.lost.any()


def test_the_flags_of_a_file_that_another_continues_count(tmp_path):
    flagged(tmp_path, X, 1, PEAK_BLOCK)
    trace(counts(Y / 100), start=START + 30).write(str(tmp_path / "later.mseed"), "MSEED")
    (record,) = read(tmp_path)
    assert record.values.size == 6000 and faults([record]) == {"HNE": Fault.FLAGGED_SATURATED}
