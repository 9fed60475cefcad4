"""Whether a record shows its event: X, Y and Z peak 7 s after an origin 15 km away."""

import csv
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from lightning_app import Event, Record, Recording, Sensor, Site, Station, load, reconstruct
from lightning_app.numerics.ground_motion.arrivals import expected_arrivals
from lightning_app.numerics.ground_motion.noise import baseline_step
from lightning_app.records import Source
from lightning_app.records.facts import back_azimuth_deg
from tests.made_up import Noise
from tests.stations import X, Y, Z, catalog, counts, earthquake, entry, inventory, quake, saved

ORIGIN = datetime(2020, 1, 1, 0, 0, 30, 500, tzinfo=UTC)
EVENT = Event("ev", ORIGIN, 4.5, 38.1, -122.0, 9.0, "Mw")
ANGLES = {"E": (90, 0), "N": (0, 0), "Z": (0, -90)}
PERIODS_S = [0.1, 0.3, 1, 3, 5, 10]


def long(motion, before_s=20, after_s=60, noise=0.002, seed=0):
    padded = np.pad(motion, (100 * before_s, 100 * after_s))
    return padded + noise * np.random.default_rng(seed).standard_normal(padded.size)


def instrument(motions=None, start_s=-25.0, code="HN", dt_s=0.01, event=EVENT, km=11.1, **about):
    """By default X, Y and Z with 20 s of noise before them."""
    motions = [long(each, seed=seed) for seed, each in enumerate((X, Y, Z))] if motions is None else motions
    about = {"units": "m/s2", "quantity": "acceleration", "source": Source("miniSEED", raw=True), **about}
    site, depth_m = Site("XX", "ABC", 38.1 - km / 111.2, -122.0), about.pop("depth_m", 0.0)
    about |= {"start_time": ORIGIN + timedelta(seconds=start_s), "event": event, "site": site}
    channels = (
        Record(values, dt_s, component=f"XX.ABC..{code}{axis}", sensor=Sensor(*ANGLES[axis], depth_m), **about)
        for axis, values in zip(ANGLES, motions, strict=True)
    )
    return Recording(tuple(channels), f"ABC.{code}", f"XX.ABC..{code}")


def cut(recording, from_s, to_s):
    """Between two times after the origin."""
    first, last = (round((time_s + 25) * 100) for time_s in (from_s, to_s))
    return replace(recording, channels=tuple(record.part(first, last) for record in recording))


def done(given, **options):
    return reconstruct(given, **{"method": Noise(), "draws": 4, "periods_s": PERIODS_S, **options})


def codes(results):
    return {flag.code for result in results for flag in result.verdict.flags}


def rows(results, folder):
    (flatfile,) = results.write(folder, flatfile_only=True)
    return list(csv.DictReader(flatfile.read_text().splitlines()))


def pga(results):
    return float(results.rotd["rotd50_pga"].band.median)


@pytest.fixture(scope="module")
def whole():
    return done(instrument())


def test_travel_times_are_those_of_the_crust_and_then_of_the_mantle():
    near, far = expected_arrivals(4.5, 30, 10), expected_arrivals(7.0, 400, 10)
    assert (near.p_s, near.s_s, far.p_s) == pytest.approx((5, 8.57, 56.5), abs=0.01)
    assert far.duration_s == pytest.approx(8.9 + 54.5, abs=0.2)  # Brune's corner is at 0.112 Hz


@pytest.mark.parametrize(
    ("km", "depth_km", "iasp91_s"),
    [(50, 150, (21, 37)), (300, 100, (42, 74)), (100, 600, (71, 129)), (800, 600, (112, 204))],
)
def test_travel_times_from_below_the_crust_are_those_of_the_whole_earth(km, depth_km, iasp91_s):
    assert expected_arrivals(6, np.hypot(km, depth_km), depth_km)[:2] == pytest.approx(iasp91_s, rel=0.03, abs=2.5)


def test_a_sound_record_gives_a_clean_row_with_its_place_and_its_window(whole, tmp_path):
    (row,) = rows(whole, tmp_path)
    assert (row["verdict"], row["reason"], row["flags"], row["preferred"]) == ("complete", "", "", "True")
    assert float(row["hypocentral_distance_km"]) == pytest.approx(np.hypot(11.1, 9), abs=0.01)
    assert (float(row["back_azimuth_deg"]), row["magnitude_type"], row["sensor"]) == (0, "Mw", "accelerometer")
    assert -8 < float(row["window_start_s"]) < 0 < 20 < float(row["window_end_s"]) < 50 and float(row["snr"]) > 50
    assert pga(whole) == pytest.approx(pga(done(instrument(event=Event()))), rel=0.005)
    assert whole[0].ensemble.shape[1] == 11_000 and back_azimuth_deg(
        EVENT, Site("", "", 38.1, -121.9)
    ) == pytest.approx(270, abs=0.1)


@pytest.mark.parametrize(
    ("from_s", "to_s", "code"),
    [
        (-25, 0.5, "ends_before_peak"),
        (-25, 6.5, "ends_before_peak"),
        (8, 85, "starts_after_peak"),
        (42, 85, "starts_after_peak"),
    ],
)
def test_case_37_a_part_of_the_shaking_gets_no_value(from_s, to_s, code, tmp_path):
    (row,) = rows(done(cut(instrument(), from_s, to_s)), tmp_path)
    assert (row["verdict"], row["flags"], row["rotd50_pga_median"]) == ("unreliable", code, "")
    assert "after the origin" in row["reason"]


@pytest.mark.slow
@pytest.mark.parametrize(("from_s", "to_s", "code"), [(-25, 12.5, "ends_early"), (3, 85, "starts_late")])
def test_a_lost_end_that_spares_the_peak_is_drawn(whole, from_s, to_s, code):
    short = cut(instrument(), from_s, to_s)
    results = done(short, method="default", draws=40)
    low, _, high = results[0].measures["arias"].band
    assert code in codes(results) and low < high and low / 1.02 < whole[0].measures["arias"].band.median < high * 1.02
    drawn = results[0].ensemble[:, ~results[0].record.missing]
    assert (drawn == short.channels[0].values).all() and pga(results) == pytest.approx(pga(whole), rel=0.01)


def test_long_periods_that_still_grow_at_the_end_get_no_value():
    time_s = np.arange(11_000) * 0.01 - 25
    surface_waves = 0.1 * np.sin(2 * np.pi * time_s / 3) * np.exp(-(((time_s - 22) / 8) ** 2))
    found = done(cut(instrument([record.values + surface_waves for record in instrument()]), -25, 17))[0]
    assert "long_periods_cut" in codes([found]) and found.response.usable.tolist() == [True] * 3 + [False] * 3


@settings(max_examples=15)
@given(st.floats(-25, 20), st.floats(0.1, 40))
def test_whatever_the_cut_a_value_that_is_given_is_the_whole_records(whole, from_s, length_s):
    class Quiet(Noise):
        def impute(self, record, draws, seed, progress):
            return np.tile(np.nan_to_num(record.values), (len(draws), 1))

    results = done(cut(instrument(), from_s, from_s + length_s), method=Quiet())
    for result, truth in zip(results, whole, strict=True):
        if result.measures and result.measures["pga"].usable:
            assert result.measures["pga"].band.median == pytest.approx(truth.measures["pga"].band.median, rel=0.02)


@pytest.mark.parametrize("start_s", [-30, 30])
@pytest.mark.parametrize("event", [replace(EVENT, magnitude=3.0), Event(magnitude=3.0)])
def test_case_38_noise_gets_no_value(start_s, event, tmp_path):
    noise = 0.002 * np.random.default_rng(0).standard_normal((3, 12_000))
    (row,) = rows(done(instrument(noise, start_s, event=event, km=150)), tmp_path)
    assert row["verdict"] == "unreliable" and row["rotd50_pga_median"] == row["vertical_pga_median"] == ""
    assert "too little signal" in row["reason"] or (start_s > 0 and "missed" in row["reason"])


def two_events(later_s, size):
    motions = [long(0.2 * each, after_s=120, noise=2e-4) for each in (X, Y, Z)]
    for seed, motion in enumerate(motions, 3):
        motion[2000 + 100 * later_s :][:3000] += quake(seed, size)
    return instrument(motions)


def test_case_39_a_larger_later_event_is_left_out_and_named(whole, tmp_path):
    results = done(two_events(85, 1.0))
    assert pga(results) == pytest.approx(0.2 * pga(whole), rel=0.02) and codes(results) == {"later_event"}
    assert "later event" in rows(results, tmp_path)[0]["reason"]
    assert (
        np.abs(results[0].acceleration(results[0].draw(0))[10_000:]).max()
        < 1e-4
        < np.abs(results[0].draw(0)[10_000:]).max()
    )
    again = load(results[0].save(tmp_path))
    assert again.record.window == results[0].record.window and again.verdict.lines() == results[0].verdict.lines()
    assert replace(again, dampings=[0.02]).measures["pga"].band == results[0].measures["pga"].band


@pytest.mark.parametrize("option", [{"end": 170}, {"start": 0}, {"process": False}])
def test_the_users_own_part_overrules_the_window(option):
    assert pga(done(two_events(85, 1.0), **option)) > 0.7


def test_a_providers_corrected_record_is_not_cut():
    corrected = [replace(record, source=Source("ESM", corrected=True)) for record in two_events(85, 1.0)]
    assert pga(done(Recording(tuple(corrected)))) > 0.7


def bursts(*each, from_s=-25, to_s=200, noise=2e-4, **about):
    """Noise, and white shaking for each (start in seconds after the origin, size, seconds in which it decays)."""
    time_s = np.arange(-25, 200, 0.01)
    shape = sum(size * (time_s > at_s) * np.exp(-np.abs(time_s - at_s) / decay_s) for at_s, size, decay_s in each)
    shaking, floor = np.random.default_rng(0).standard_normal((2, 3, time_s.size))
    return cut(instrument(0.1 * shape * shaking + noise * floor, **about), from_s, to_s)


def assert_clean_and_whole(recording):
    found, right = done(recording), done(recording, start=0)
    assert not codes(found) and pga(found) == pytest.approx(pga(right), rel=0.01)
    assert found[0].measures["arias"].band.median == pytest.approx(right[0].measures["arias"].band.median, rel=0.02)


def test_a_deep_event_keeps_a_record_that_ends_after_its_own_s_waves():
    deep = replace(EVENT, magnitude=7.0, depth_km=600.0)
    assert_clean_and_whole(bursts((71, 0.2, 15), (129, 1, 10), event=deep, km=100))


def test_with_no_depth_a_deep_events_s_wave_is_not_taken_for_another_event():
    assert_clean_and_whole(bursts((12, 0.15, 4), (22, 1, 4), event=replace(EVENT, depth_km=None)))


def test_a_great_earthquakes_second_rupture_is_its_own_and_a_cut_before_it_gets_no_value():
    ruptures, great = [(5, 1, 15), (65, 1.5, 10)], replace(EVENT, magnitude=7.8)
    assert_clean_and_whole(bursts(*ruptures, event=great))
    assert codes(done(bursts(*ruptures, to_s=33, event=great))) == {"ends_before_peak"}


def test_a_record_that_starts_in_a_lull_after_the_s_wave_gets_no_value():
    late = bursts((5, 1, 2), (20, 0.4, 5), from_s=14, event=replace(EVENT, magnitude=7.4))
    assert codes(done(late)) == {"starts_after_peak"}


@pytest.mark.parametrize(("at_s", "faulty"), [(-2, True), (0, True), (-4, False), (-18, False)])
def test_a_foreshocks_peak_is_never_given_as_the_events(at_s, faulty, tmp_path):
    (row,) = rows(done(bursts((at_s - 5, 0.1, 3), (at_s, 2, 0.5), (4, 1, 4))), tmp_path)
    if faulty:
        assert (row["flags"], row["rotd50_pga_median"]) == ("earlier_shaking", "")
    else:
        assert float(row["rotd50_pga_median"]) == pytest.approx(pga(done(bursts((4, 1, 4)))), rel=0.01)


@pytest.mark.parametrize(("wrong_s", "magnitude"), [(-4, 4.5), (4, 4.5), (15, 7.8)])
def test_an_origin_time_that_is_a_little_out_or_is_the_centroids_loses_nothing(wrong_s, magnitude):
    event = replace(EVENT, magnitude=magnitude, origin_time=ORIGIN + timedelta(seconds=wrong_s))
    assert_clean_and_whole(bursts((2.4, 0.2, 2), (4, 1, 2), event=event))


@pytest.mark.parametrize("from_s", [-25, 2])
@pytest.mark.parametrize("noise", [0.003, 0.01])
def test_a_noisy_sensors_duration_is_right_or_not_usable_with_or_without_noise_before_it(from_s, noise):
    right, found = (done(bursts((4, 1, 4), from_s=from_s, to_s=90, noise=each))[0] for each in (1e-5, noise))
    duration = found.measures["d5_95"]
    assert found.measures["pga"].usable and duration.usable == (noise < 0.005)
    assert not duration.usable or duration.band.median == pytest.approx(right.measures["d5_95"].band.median, rel=0.1)


def test_an_event_that_overlaps_spoils_the_energy_and_not_the_peak():
    time_s, motions = np.arange(9000) * 0.01 - 25, []
    shape = np.where(time_s > 3, np.exp(-(time_s - 3) / 20), 0.002) + 5 * np.exp(-(((time_s - 24) / 1.5) ** 2))
    motions = [0.1 * shape * np.random.default_rng(seed).standard_normal(9000) for seed in range(3)]
    result = done(instrument(motions))[0]
    assert "overlapping_event" in codes([result]) and result.verdict.status == "usable"
    assert result.measures["pga"].usable and result.measures["pga"].band.median < 0.5
    assert not result.measures["d5_95"].usable


def test_a_header_whose_origin_is_cut_to_the_minute_or_whose_clock_is_wrong_loses_nothing(whole):
    header = Source("K-NET ASCII", raw=True, event_in_header=True)
    rounded = done(instrument(event=replace(EVENT, origin_time=ORIGIN.replace(second=0, microsecond=0)), source=header))
    wrong = done(instrument(start_s=-3600, source=Source("USGS SMC", event_in_header=True)))
    assert rounded[0].record.window and not wrong[0].record.window
    assert [pga(rounded), pga(wrong)] == pytest.approx([pga(whole)] * 2, rel=0.005)


def test_with_no_event_a_record_that_ends_as_it_grows_has_no_usable_value():
    result = done(long(X)[:3100], dt_s=0.01, units="m/s2")
    assert codes([result]) == {"ends_growing"} and result.verdict.status == "uncertain"
    assert not result.measures["pga"].usable and not result.response.usable.any()


def test_with_no_event_a_download_that_starts_in_the_coda_has_no_usable_value_and_a_film_record_has():
    coda = bursts((4, 1, 8), from_s=12, to_s=80, event=Event())
    result = done(coda)[0]
    assert codes([result]) == {"starts_fading"} and not result.measures["pga"].usable
    assert done(coda.channels[0].values, dt_s=0.01, units="m/s2").measures["pga"].usable


@pytest.mark.parametrize("step", [0, 0.01])
def test_a_tilt_is_found_with_only_a_second_before_the_shaking(step):
    level = bursts((3, 1, 4), from_s=2, to_s=60)
    tilted = [replace(record, values=record.values + step * (record.time_s > 3)) for record in level]
    found = done(replace(level, channels=tuple(tilted)))[0]
    steps = [flag.details["step_m_s2"] for flag in found.verdict.flags if flag.code == "baseline_step"]
    assert steps == pytest.approx([step] if step else [], rel=0.1) and found.measures["pgv"].usable == (not step)


@pytest.mark.parametrize("event", [EVENT, Event()])
@pytest.mark.parametrize("step", [0.03, -0.003])
def test_case_41_after_a_tilt_every_usable_value_is_right(event, step):
    level = long(X, 18, 42, noise=1e-4)
    tilted = level + step * np.clip((np.arange(level.size) - 3000) / 50, 0, 1)
    right, found = (done(instrument([each] * 3, -23, event=event), periods_s=None)[0] for each in (level, tilted))
    (flag,) = found.verdict.flags
    assert flag.code == "baseline_step" and flag.details["step_m_s2"] == pytest.approx(step, rel=0.15)
    assert found.measures["pga"].usable and not found.measures["pgd"].usable and found.usable.longest_s >= 1
    for name in (*found.measures, "psa"):
        ours, theirs = found.estimates[name], right.estimates[name]
        usable = np.broadcast_to(ours.usable, np.shape(ours.zero_fill))
        np.testing.assert_allclose(ours.band.median[usable], theirs.band.median[usable], rtol=0.3, err_msg=name)
    for spectrum in (found.psd, found.fourier):
        assert not spectrum.usable[spectrum.axes["frequency_hz"] < 1 / found.usable.longest_s].any()
    assert not found.epsd.usable[found.epsd.frequency_hz < 1 / found.usable.longest_s].any()


def test_three_last_levels_that_line_up_by_chance_are_no_tilt():
    rng, seen = np.random.default_rng(0), np.ones(4500, bool)
    growing = rng.standard_normal((300, 4500)) * np.minimum(np.arange(4500) / 1000, 1) * np.linspace(1, 0.45, 4500)
    assert not any(baseline_step(values, seen, 0.02, arrival=200) for values in growing)


def test_a_drift_is_no_tilt():
    drifting = long(X, noise=1e-4) + np.linspace(-0.03, 0.03, 11_000)
    assert not codes(done(instrument([drifting] * 3)))


def test_case_42_dead_horizontals_have_no_values_and_the_vertical_keeps_its_own(tmp_path):
    for axis, motion in zip(ANGLES, (X / 1600, Y / 600, Z), strict=True):
        saved(tmp_path, counts(motion), f"HN{axis}")
    inventory(*(entry(f"HN{axis}") for axis in ANGLES), path=tmp_path / "station.xml")
    catalog(earthquake(), path=tmp_path / "event.xml")
    (row,) = rows(done(tmp_path), tmp_path / "out")
    assert row["rotd50_pga_median"] == row["arias_median"] == "" and "weak_component" in row["flags"]
    assert float(row["vertical_pga_median"]) == pytest.approx(0.3, rel=0.02)


@pytest.mark.parametrize(("factor", "usable"), [(100, False), (8, False), (2, True)])
def test_case_43_too_low_a_rate_gives_no_pga(factor, usable, tmp_path):
    slow = [signal.resample_poly(record.values, 1, factor) for record in instrument()]
    (row,) = rows(done(instrument(slow, code="LN", dt_s=0.01 * factor)), tmp_path)
    assert bool(row["rotd50_pga_median"]) == bool(row["rotd50_psa_0.1s_median"]) == usable
    assert ("low_rate" in row["flags"]) != usable


def seismometer(gains=(1, 1, 1), scale=0.01):
    """At 50 Hz, beside an accelerometer that is turned by 30°."""
    east, north, up = (scale * record.values for record in instrument())
    to_velocity = 1 / (2j * np.pi * np.fft.rfftfreq(east.size, 0.01).clip(0.05))
    speeds = [np.fft.irfft(np.fft.rfft(each) * to_velocity) for each in (east, north, up)]
    slow = [gain * signal.resample_poly(speed, 1, 2) for gain, speed in zip(gains, speeds, strict=True)]
    turned = instrument([0.866 * east - 0.5 * north, 0.866 * north + 0.5 * east, up])
    return Station((instrument(slow, code="BH", dt_s=0.02, units="m/s", quantity="velocity"), turned))


@pytest.mark.parametrize(
    ("gains", "scale", "faulty"),
    [
        ((1, 1, 1), 0.01, ""),
        ((2, 2, 2), 0.01, "BHE BHN BHZ HNE HNN HNZ"),
        ((0.2, 1, 1), 0.01, "BHE"),
        ((0.5, 0.5, 0.5), 1.0, "BHE BHN BHZ"),
    ],
)
def test_sensors_side_by_side_that_disagree_lose_their_values(gains, scale, faulty):
    results = done(seismometer(gains, scale))
    assert " ".join(result.record.component[-3:] for result in results if result.record.faults) == faulty


def test_one_row_is_preferred_at_each_depth_and_shakemap_gets_the_surfaces(tmp_path):
    deep = instrument([0.5 * record.values for record in instrument()], code="EN", depth_m=100.0)
    results = done(Station((*seismometer(), deep)))
    found = {row["instrument"][-2:]: row["preferred"] for row in rows(results, tmp_path)}
    assert found == {"BH": "False", "HN": "True", "EN": "True"}
    (feature,) = json.loads((tmp_path / "shakemap_ev_dat.json").read_text())["features"]
    east = feature["properties"]["channels"][0]
    assert (feature["id"], east["name"]) == ("XX.ABC", "HNE")
    values = {amplitude["name"]: amplitude["value"] for amplitude in east["amplitudes"]}
    assert list(values) == ["pga", "pgv", "sa(0.3)", "sa(1.0)", "sa(3.0)"]
    assert values["pga"] == pytest.approx(results[3].measures["pga"].band.median / 0.0980665, rel=1e-5)


def test_shakemaps_own_reader_takes_the_values_and_their_sigmas(tmp_path):
    reader = pytest.importorskip("esi_shakelib.station")
    motions = [record.values.copy() for record in instrument()]
    motions[0][3150:3250] = np.nan
    results = done(instrument(motions), draws=20)
    rows(results, tmp_path)
    listed = reader.StationList.loadFromFiles([str(tmp_path / "shakemap_ev_dat.json")])
    table, kinds = listed.getStationDictionary(instrumented=True)
    larger = max((result.measures["pgv"] for result in results[:2]), key=lambda measure: measure.band.median)
    assert kinds == {"PGA", "PGV", "SA(0.3)", "SA(1.0)", "SA(3.0)"}
    assert table["PGV"][0] == pytest.approx(np.log(100 * larger.band.median), abs=1e-4)
    sigmas = listed.cursor.execute("SELECT stddev FROM amp WHERE original_channel = 'HNE'").fetchall()
    assert np.log(results[0].measures["pgv"].draws).std(ddof=1) == pytest.approx(sigmas[1][0], abs=1e-4) != 0


def test_a_row_in_counts_says_why_it_has_no_values(tmp_path):
    (row,) = rows(done(instrument(units="counts", quantity="unknown")), tmp_path)
    assert row["rotd50_pga_median"] == "" and row["reason"].startswith("The units are counts")
