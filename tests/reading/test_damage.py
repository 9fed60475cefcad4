"""Damage as sensors and loggers make it, in files as they write them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from obspy import Stream, Trace
from scipy import signal

from lightning_app import read, reconstruct
from lightning_app.glue.batch.inputs import group, read_station, surveyed
from lightning_app.reading.companions.search import gather
from lightning_app.reading.objects import as_records

TIME_S = np.arange(3000) * 0.01
RAIL = 8_300_000
seeds = st.integers(0, 2**16)


def quake(seed, seconds=30, rate_hz=100):
    """Noise from 0.5 to 10 Hz that peaks at 1, near 12 s."""
    time_s = np.arange(seconds * rate_hz) / rate_hz
    band = signal.butter(4, [0.5, 10], "bandpass", fs=rate_hz, output="sos")
    motion = signal.sosfilt(band, np.random.default_rng(seed).normal(size=time_s.size))
    motion *= np.exp(-(((time_s - 12) / 4) ** 2)) + 0.01
    return motion / np.abs(motion).max()


def wind(seed, mean=2.0):
    return mean + signal.lfilter([0.4], [1, -0.98], np.random.default_rng(seed).normal(size=6000))


def searched(values, units="m/s2"):
    (record,) = as_records(values, dt_s=0.01, units=units, detect=True)
    return record


def trace(counts, channel, rate_hz=100, station="STA"):
    header = {"network": "XX", "station": station, "channel": channel, "sampling_rate": rate_hz}
    return Trace(np.round(counts).astype("int32"), header)


def through_files(folder, *traces):
    for one in traces:
        one.write(folder / f"{one.id}.mseed", format="MSEED")
    return {record.component[-3:]: record for record in read(folder)}


def through_a_table(folder, values, heading, digits="%.7g"):
    path = folder / "record.csv"
    np.savetxt(path, np.c_[np.arange(len(values)) * 0.01, values], digits, ",", header=f"time,{heading}", comments="")
    return read(path)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(seeds, st.sampled_from([1, 9, 12, 40, 1500]), st.sampled_from([0, 0.3, 0.95]), st.sampled_from([1, 5, 100]))
def test_whatever_the_samples_the_search_only_takes_some_away(seed, size, lost_share, rate_hz):
    rng = np.random.default_rng(seed)
    traces = []
    for code in ("HHE", "HHN", "HHZ"):
        steps = rng.standard_t(rng.choice([1, 30]), size) * (rng.random(size) < rng.choice([0.02, 0.5, 1]))
        counts = (steps.cumsum() if rng.random() < 0.5 else steps).clip(*np.sort(rng.normal(size=2) * 5))
        one = trace(counts * rng.choice([1, 1e3, 1e6]), code, rate_hz)
        one.data = np.ma.masked_array(one.data, np.r_[False, rng.random(size - 1) < lost_share])
        traces.append(one)
    for record, stored in zip(read(Stream(traces)), read(Stream(traces), detect=False), strict=True):
        assert record.missing[stored.missing].all()
        assert np.array_equal(record.values[~record.lost], stored.values[~record.lost])


def test_a_burst_of_garbage_in_a_file_is_lost(tmp_path):
    values = quake(0)
    values[2500:2502] = 50, -40
    (record,) = through_a_table(tmp_path, values, "x (m/s2)")
    assert np.flatnonzero(record.lost).tolist() == [2500, 2501]
    assert np.nanmax(np.abs(record.values)) == 1
    assert record.findings == ("2 samples in bursts of garbage (25:25.02 s).",)


@given(seeds, st.integers(0, 2990), st.integers(1, 10), st.sampled_from([-1, 0, 1]), st.sampled_from([30, 1e3, 1e9]))
@example(0, 2, 1, 0, 30)
def test_garbage_is_lost_anywhere_and_beside_gaps(seed, start, length, gap_side, height):
    values, rng = quake(seed), np.random.default_rng(seed)
    values[start : start + length] = height * rng.uniform(0.5, 1, length) * rng.choice([-1, 1], length)
    gap = {-1: slice(max(0, start - 100), start), 0: slice(0), 1: slice(start + length, start + length + 100)}
    values[gap[gap_side]] = np.nan
    assert np.array_equal(searched(values).lost, ~(np.abs(values) <= 1))


@given(seeds, st.integers(1, 10), st.floats(0.1, 0.9), st.sampled_from(["noise", "coarse counts", "before an event"]))
def test_garbage_whose_ends_are_part_of_the_way_up_is_lost_in_quiet_data(seed, length, part, kind):
    values = np.random.default_rng(seed).normal(size=4000)
    values = np.round(values / 2) if kind == "coarse counts" else values
    values[1000:] += 1000 * quake(seed) * (kind == "before an event")
    values[500 : 502 + length] += 200 * np.r_[part, np.ones(length), 1 - part] + np.arange(length + 2) % 2
    lost = np.flatnonzero(searched(values).lost)
    assert {*range(500, 502 + length)} <= {*lost} <= {*range(499, 503 + length)}


def test_a_lone_shower_is_no_garbage():
    rain_mm = np.zeros(3000)
    rain_mm[[500, 501, 502]], rain_mm[2000:2100] = (2, 9, 3), np.round(10 * np.hanning(100), 1)
    assert not searched(rain_mm).lost.any()


@pytest.mark.parametrize("samples", [8, 11, 30])
def test_a_shock_pulse_is_no_garbage(samples):
    values = np.random.default_rng(0).normal(size=2000) / 1000
    values[900 : 900 + samples] += np.sin(np.pi * (np.arange(samples) + 0.5) / samples)
    assert not searched(values).lost.any()


@pytest.mark.parametrize("offset", [50_000, -2000, 400])
@pytest.mark.parametrize("pads", [(500, 500), (0, 40), (5, 0)])
def test_zeros_round_raw_counts_are_padding(tmp_path, offset, pads):
    counts = np.pad(np.round(5000 * quake(1) + offset), pads)
    record = through_files(tmp_path, trace(counts, "HNE"))["HNE"]
    assert np.array_equal(record.lost, np.pad(np.zeros(3000, bool), pads, constant_values=True))
    assert "padding" in record.findings[0]


@pytest.mark.parametrize("precision", ["f4", "f8"])
@pytest.mark.parametrize("pads", [(500, 300), (0, 40)])
def test_padding_is_found_after_a_trend_was_taken_off(precision, pads):
    counts = signal.detrend(np.pad(np.round(5000 * quake(1) + 50_000), pads))
    (record,) = read(Trace(counts.astype(precision), {"delta": 0.01}))
    assert np.array_equal(record.missing, np.pad(np.zeros(3000, bool), pads, constant_values=True))
    assert record.clip is None


@pytest.mark.slow
@given(seeds, st.floats(-0.3, 0.3), st.sampled_from(["double", "single", "counts"]), st.booleans())
def test_sloping_rails_are_found(seed, drift, precision, with_a_gap):
    truth = quake(seed) + drift * (TIME_S / 15 - 1)
    values, clipped = signal.detrend(truth.clip(-0.5, 0.5)), np.abs(truth) >= 0.5
    values = {"double": values, "single": values.astype("f4"), "counts": np.round(values * 1e5)}[precision]
    if with_a_gap:
        values[300:500] = np.nan
    record = searched(values)
    assert (record.clipped & clipped).sum() >= 0.9 * clipped.sum()
    assert np.abs(truth[record.clipped]).min() > 0.49
    assert np.array_equal(record.missing, np.isnan(values))


def test_sloping_rails_hold_in_other_units_and_in_a_part(tmp_path):
    truth = quake(3) + 0.2 * (TIME_S / 15 - 1)
    (record,) = through_a_table(tmp_path, signal.detrend(truth.clip(-0.5, 0.5)), "x (gal)")
    assert np.array_equal(record.clipped, np.abs(truth) >= 0.5)
    assert record.clip_slope_per_s == pytest.approx(-0.01 * 0.2 / 15, rel=0.1)
    assert np.array_equal(record.part(1000, 2000).clipped, record.clipped[1000:2000])
    assert np.array_equal(as_records(record, missing=[(1, 2)])[0].clipped, record.clipped)


@given(seeds, st.floats(-0.3, 0.3), st.sampled_from([100, 1e4, 1e7]))
def test_a_trend_is_no_rail(seed, drift, peak):
    counts = np.round(peak * (quake(seed) + drift * TIME_S / 15))
    assert not searched(counts).lost.any() and not searched(signal.detrend(counts)).lost.any()


@given(seeds, st.sampled_from([(0.35, 0.35), (0.0, 0.0), (0.0, 0.5), (0.2, 0.6)]), st.sampled_from([1, 2, 6]))
def test_calms_are_not_damage_but_a_floor(seed, calm, digits):
    reading, stall = calm
    speed = wind(seed)
    record = searched(np.where(speed < stall, reading, speed).round(digits), "m/s")
    assert not record.lost.any()
    assert record.floor == np.round(reading, digits)


def test_wind_has_a_floor_without_the_search_and_other_signals_have_none():
    speed = wind(0).clip(0)
    speed[1000:1300] = np.nan
    assert as_records(speed, dt_s=0.1)[0].floor == 0
    assert as_records(wind(0, mean=0), dt_s=0.1)[0].floor is None
    assert as_records(1.2 + quake(0), dt_s=0.01, units="g")[0].floor is None
    assert as_records(speed, dt_s=0.1, clip=(0, np.inf))[0].floor is None


def test_zeros_amid_a_strong_wind_are_a_fill_though_it_has_calms():
    speed = wind(0).clip(0)
    gust = speed[100:-100].argmax() + 100
    speed[gust - 5 : gust + 5] = 0
    assert np.flatnonzero(searched(speed, "m/s").lost).tolist() == list(range(gust - 5, gust + 5))


def test_a_direction_that_passes_north_is_not_damaged():
    assert not searched((5 * wind(1, mean=0)).round() % 360, "deg").lost.any()


@given(seeds, st.sampled_from([0.005, 0.02, 0.1]), st.sampled_from([1e3, 1e9]), st.sampled_from([0, 137]))
def test_a_dead_band_is_not_damage(seed, band, peak, offset):
    values = quake(seed)
    assert not searched(np.round(peak * np.where(np.abs(values) < band, 0, values)) + offset).lost.any()


def test_a_fill_in_strong_shaking_is_found_despite_a_dead_band():
    values = quake(0)
    values[np.abs(values) < 0.02] = values[1200:1300] = 0
    lost = np.flatnonzero(searched(values).lost)
    assert lost.size == pytest.approx(100, abs=2) and 1198 <= lost[0] <= 1200


def test_one_flat_wave_in_a_filtered_record_is_not_clipping(tmp_path):
    values = signal.resample_poly(quake(4), 4, 1) / 4
    values[4800:4900] = 0.4 * signal.windows.tukey(100, 0.1) + np.sin(np.arange(100)) / 5000
    lines = "\n".join(f"{value:15.7E}" for value in values)
    head = "PEER NGA STRONG MOTION DATABASE RECORD\nTest, 1/1/2000, Site, 90\nACCELERATION TIME SERIES IN UNITS OF G"
    (tmp_path / "flat.AT2").write_text(f"{head}\nNPTS= {values.size}, DT= .0025 SEC\n{lines}\n")
    assert not read(tmp_path / "flat.AT2")[0].lost.any()
    assert searched(values).clipped.any()  # where nothing says that it was filtered, its corners count


def saturated(seed, step=0.3, period_s=120.0, rings=True):
    """(counts, the samples that rang): a broadband sensor at 100 Hz whose largest wave passes its range."""
    counts = quake(seed, seconds=120) * 0.7 * RAIL
    counts[1180:1220] += 3 * RAIL * np.hanning(40)
    stop = np.flatnonzero(counts >= RAIL)[-1] + 1
    counts = counts.clip(max=RAIL)
    after_s = np.arange(counts.size - stop) / 100
    rate = 2 * np.pi / period_s / np.sqrt(2)
    counts[stop:] += step * RAIL * np.exp(-rate * after_s) * (np.cos(rate * after_s) - np.sin(rate * after_s))
    if rings:
        counts[stop : stop + 16] += 0.6 * RAIL * np.sin(np.arange(16) * 1.6) * np.hanning(16) - 0.3 * RAIL
    return counts.clip(-RAIL, RAIL), slice(stop, stop + 16)


@pytest.mark.parametrize(("seed", "step", "period_s"), [(0, 0.3, 120), (1, -0.2, 120), (2, -0.3, 40), (3, 0, 120)])
def test_the_ringing_after_a_feedback_sensor_clips_is_lost(tmp_path, seed, step, period_s):
    counts, rang = saturated(seed, step, period_s)
    record = through_files(tmp_path, trace(counts, "HHN"))["HHN"]
    assert record.lost[rang].all() and record.missing.sum() < 110 and not record.faults
    assert any("rang" in finding for finding in record.findings)
    assert ("transient_below_hz" in record.metadata) == (step != 0)


@pytest.mark.parametrize(("channel", "most"), [("HHN", 3), ("HNN", 0)])
def test_plain_clipping_loses_nothing_more_unless_chance_looks_like_a_seismometers_ringing(channel, most):
    clipped = ((quake(seed) * RAIL / share).clip(-RAIL, RAIL) for seed, share in enumerate(np.linspace(0.2, 0.8, 60)))
    records = [read(trace(values, channel))[0] for values in clipped]
    assert sum(record.missing.any() for record in records) <= most and not any(record.faults for record in records)


@pytest.mark.parametrize("step", [-0.8, 0.9, 3, -20])
def test_a_sensor_driven_far_past_its_range_is_not_trusted(tmp_path, step):
    record = through_files(tmp_path, trace(saturated(0, step)[0], "HHZ"))["HHZ"]
    assert "far past its range" in record.faults[0]


@pytest.mark.parametrize("scale", [1, 0.01])
def test_a_decimated_copy_is_known_by_its_transient(tmp_path, scale):
    copy = signal.resample_poly(saturated(0)[0], 1, 5) * scale
    assert "saturated" in through_files(tmp_path, trace(copy, "BHN", 20))["BHN"].faults[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_decimated_copy_is_known_by_its_crests(seed):
    copy = signal.resample_poly((quake(seed) * 6 * RAIL).clip(-RAIL, RAIL), 2, 5)
    for record in *read(trace(copy, "BNN", 40)), *read(trace(copy / 1000, "BNN", 40)), searched(copy / RAIL):
        assert "at about one level" in record.faults[0]


@pytest.mark.parametrize("last_hz", [2, 15])
def test_a_tone_or_a_sweep_has_level_crests_and_no_fault(last_hz):
    sweep = signal.chirp(TIME_S, 2, 30, last_hz) * signal.windows.tukey(3000, 0.4)
    (record,) = read(trace(RAIL * sweep, "HNZ"))
    assert not record.faults and not record.findings


def test_a_soft_limit_takes_the_samples_beside_a_sibling_s_plateau_too():
    wavering = np.random.default_rng(0).normal(size=3000) * RAIL / 500
    hard, brief = (quake(0) * 2 * RAIL).clip(-RAIL, RAIL) + wavering, quake(1) * RAIL
    other = read(Stream([trace(hard, "HHE"), trace(brief, "HHN")]))[1]
    peak = np.abs(brief).argmax()
    assert other.clipped[peak] and other.missing[[peak - 1, peak + 1]].all() and other.lost.sum() == 3


def test_the_periods_that_a_transient_spoils_are_not_usable():
    (record,) = read(trace(saturated(0)[0][:6000], "HHN"))
    in_si = replace(record, values=record.values / 6e8, clip=(-np.inf, record.clip[1] / 6e8), units="m/s")
    usable = reconstruct(in_si, draws=2).usable
    assert usable.longest_s == pytest.approx(1 / record.metadata["transient_below_hz"], rel=0.01)
    assert "pgd" in usable.excluded


def test_a_decimated_copy_is_known_by_its_sibling(tmp_path):
    counts = (quake(0) * 1.3 * RAIL).clip(-RAIL, RAIL)
    copy = signal.resample_poly(counts, 1, 5)
    others = [trace(quake(1)[::5] * 1e6, code, 20) for code in ("BHE", "BNN", "SHN")]
    found = through_files(tmp_path, trace(counts, "HHN"), trace(copy, "BHN", 20), *others)
    assert [code for code, record in found.items() if record.faults] == ["BHN"]
    assert "XX.STA..HHN" in found["BHN"].faults[-1]

    groups = group(surveyed(gather([tmp_path], {}), {})[0])
    in_a_batch = {
        record.component[-3:]: record.faults for parts in groups for record in read_station(parts, {}).channels
    }
    assert in_a_batch == {code: record.faults for code, record in found.items()}


@pytest.mark.parametrize("period_s", [6, 20, 50])
@pytest.mark.parametrize("shape", ["train", "pulse"])
def test_true_long_periods_are_no_transient(period_s, shape):
    cycles = (np.arange(24_000) / 100 - 12 - 30) / period_s
    train = np.sin(2 * np.pi * cycles) * np.exp(-((cycles / 2) ** 2))
    slow = {"train": train, "pulse": np.exp(-((4 * cycles) ** 2))}[shape]
    (record,) = read(trace(2e6 * (slow + 0.5 * np.roll(quake(0, seconds=240), 3000)), "HHZ"))
    assert not record.faults and not record.findings


def test_a_fill_on_one_channel_shows_it_on_the_quiet_others(tmp_path):
    columns = np.round(np.array([quake(0) * 1e5, quake(1) * 300, quake(2) * 400]).T)
    columns[2500:2550] = 0
    assert not searched(columns[:, 1]).lost.any()
    for record in through_a_table(tmp_path, columns, "E (gal),N (gal),Z (gal)"):
        assert record.lost[2500:2550].all() and record.lost.sum() < 55


def test_a_rail_on_one_channel_shows_a_single_clipped_sample_on_another(tmp_path):
    brief = quake(1) * 1.001 * RAIL
    channels = {"HNE": quake(0) * 2 * RAIL, "HNN": brief, "HNZ": quake(2) * 0.99 * RAIL}
    found = through_files(tmp_path, *(trace(counts.clip(-RAIL, RAIL), code) for code, counts in channels.items()))
    assert np.flatnonzero(found["HNN"].clipped).tolist() == [np.abs(brief).argmax()]
    assert not found["HNZ"].lost.any()


@pytest.mark.parametrize(("weak", "share", "trusted"), [("E", 0.013, False), ("E", 0.2, True), ("Z", 0.02, True)])
def test_a_component_that_barely_moves_has_failed(weak, share, trusted):
    traces = [trace(quake(seed) * 1e6 * (share if end == weak else 1), f"BH{end}") for seed, end in enumerate("ENZ")]
    assert [record.component[-1] for record in read(Stream(traces)) if record.faults] == ([] if trusted else [weak])
    assert not any(record.faults for record in read(Stream(traces), detect=False))


@pytest.mark.parametrize(
    ("shares", "failed"),
    [
        ({"E": 1 / 1600, "N": 1 / 600, "Z": 0.3}, "EN"),
        ({"E": 0, "N": 1 / 600, "Z": 0.3}, "EN"),
        ({"E": 1, "N": 1e-3, "Z": 1e-3}, "NZ"),
        ({"E": 1, "N": 1e-3}, "N"),
        ({"E": 0.05, "N": 0.05, "Z": 1}, ""),  # a floor that bounces
    ],
)
def test_one_working_component_shows_that_the_others_have_failed(shares, failed):
    traces = [trace(quake(seed) * 1e6 * share, f"HN{end}") for seed, (end, share) in enumerate(shares.items())]
    assert "".join(record.component[-1] for record in read(Stream(traces)) if record.faults) == failed


@pytest.mark.slow
@given(seeds, st.sampled_from([1, 2, 5]), st.booleans(), st.sampled_from([0.01, 1e-4]))
def test_an_earthquake_in_a_few_slow_samples_is_no_garbage_but_a_spike_is(seed, rate_hz, filtered, noise):
    motion = np.pad(quake(seed), 10_000)
    slow = signal.resample_poly(motion, rate_hz, 100) if filtered else motion[:: 100 // rate_hz]
    counts = 1e6 * (slow / np.abs(slow).max() + noise * np.random.default_rng(seed).normal(size=slow.size))
    (record,) = read(trace(counts, "LNE", rate_hz))
    assert not record.lost.any() and not record.faults
    counts[40] = 1e8
    assert np.flatnonzero(read(trace(counts, "LNE", rate_hz))[0].lost).tolist() == [40]


@pytest.mark.parametrize("fill", [0, "latest", "interpolate"])
@pytest.mark.parametrize("precision", ["f4", "f8"])
def test_a_gap_that_was_filled_and_then_detrended_is_lost(fill, precision):
    counts = np.round(20_000 * quake(2) + 500).astype("i4")
    parts = Stream([Trace(counts[:1000], {"delta": 0.01}), Trace(counts[1300:], {"delta": 0.01, "starttime": 13})])
    (merged,) = parts.merge(fill_value=fill).detrend("linear")
    merged.data = merged.data.astype(precision)
    (record,) = read(merged)
    assert record.missing[1002:1298].all() and record.lost.sum() <= 302


@pytest.mark.parametrize("held", [True, False])
@pytest.mark.parametrize("lost", [slice(1100, None), slice(0, 1300)])
def test_raw_shaking_that_stops_dead_is_lost_from_there(held, lost):
    counts = np.round(20_000 * quake(2))
    counts[lost] = counts[lost][0 if lost.start else -1] if held else 0
    (record,) = read(trace(counts, "HNE"))
    assert record.missing[lost].all() and record.lost.sum() == counts[lost].size


@pytest.mark.parametrize(("working", "said"), [(0, "dead"), (1100, "still at its limit")])
def test_a_dead_or_latched_sensor_is_not_trusted(working, said):
    latched = RAIL + np.random.default_rng(0).integers(-30, 1, 3000 - working) if working else np.full(3000, 12)
    (record,) = read(trace(np.r_[np.round(1e5 * quake(2))[:working], latched], "HNE"))
    assert said in record.faults[0]
