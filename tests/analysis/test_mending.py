"""A station's sensors mend each other, and a borehole's give the transfer function of the soil between them."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy import linalg, signal, stats

from lightning_app import Record, Recording, Station, reconstruct
from lightning_app.analysis import Drawing, Measuring, Mending
from lightning_app.analysis.station.stand_ins import stand_ins
from lightning_app.numerics.scoring.scores import covered
from lightning_app.records import Caution, Fault, Flag, Limit, Sensor
from tests.made_up import Noise
from tests.stations import X, Y, Z

START = datetime(2020, 1, 1, tzinfo=UTC)
UNITS = {"acceleration": "m/s2", "velocity": "m/s"}
GAP = slice(1000, 1400)


def instrument(name, rows, dt_s=0.01, quantity="acceleration", azimuth_deg=0, later_s=0.0, depth_m=0.0):
    """North, east and up, or the first of them, with the horizontals turned."""
    axes = [(azimuth_deg, 0), (azimuth_deg + 90, 0), (0, -90)]
    about = {"units": UNITS[quantity], "quantity": quantity, "start_time": START + timedelta(seconds=later_s)}
    records = (
        Record(np.array(values), dt_s, component=name + code, sensor=Sensor(*axis, depth_m), **about)
        for values, code, axis in zip(rows, "NEZ", axes, strict=False)
    )
    return Recording(tuple(records), name, name)


def turned(north, east, up, azimuth_deg):
    cosine, sine = np.cos(np.radians(azimuth_deg)), np.sin(np.radians(azimuth_deg))
    return np.array([cosine * north + sine * east, cosine * east - sine * north, up])


def velocity_at_40_hz(acceleration, later_s=0.0):
    frequency_hz = np.fft.rfftfreq(3000, 0.01).clip(1e-3)
    spectrum = np.fft.rfft(acceleration) * np.exp(2j * np.pi * frequency_hz * later_s) / (2j * np.pi * frequency_hz)
    return 0.4 * np.fft.irfft(spectrum[..., :601], 1200)


def noisy(rows, share=1e-3):
    return rows + share * np.std(rows) * np.random.default_rng(np.size(rows)).standard_normal(np.shape(rows))


def without(values, gap=GAP):
    values = values.copy()
    values[gap] = np.nan
    return values


def seismometer():
    """At another rate, azimuth and time."""
    rows = noisy(velocity_at_40_hz(turned(X, Y, Z, 30), later_s=0.013))
    return instrument("BH", rows, 0.025, "velocity", azimuth_deg=30, later_s=0.013)


def codes(record):
    return {flag.code for flag in record.flags}


@pytest.mark.slow
def test_a_seismometer_fills_an_accelerometers_gap_and_the_result_says_so():
    truth = noisy(X)
    station = Station((instrument("HN", [without(truth)]), seismometer()))
    mended, alone = (reconstruct(station, draws=40, apart=apart)[0] for apart in (False, True))
    assert np.std(mended.ensemble[:, GAP] - truth[GAP]) < 0.01 < 0.2 < np.std(alone.ensemble[:, GAP] - truth[GAP])
    assert covered(mended.ensemble[:, GAP], truth[GAP]).mean() > 0.9
    assert (mended.ensemble[:, ~mended.record.lost] == truth[~mended.record.lost]).all()
    assert any("The fill comes from BH" in line for line in mended.verdict.lines())
    assert Caution.HIDDEN_PEAK in codes(alone.verdict) - codes(mended.verdict) and not alone.record.flags


@pytest.mark.slow
def test_an_accelerometer_gives_a_clipped_seismometer_its_peaks():
    truth = noisy(velocity_at_40_hz(X))
    level = 0.6 * np.abs(truth).max()
    (record,) = instrument("BH", [truth.clip(-level, level)], 0.025, "velocity")
    station = Station(
        (Recording((replace(record, clip=(-level, level)),)), instrument("HN", noisy(turned(X, Y, Z, 50))))
    )
    peaks = np.abs(reconstruct(station, draws=20)[0].ensemble).max(1) / np.abs(truth).max()
    assert np.median(peaks) == pytest.approx(1, abs=0.02) and 0.9 < peaks.min() < 1 < peaks.max() < 1.1


def test_what_clipping_smeared_over_the_samples_beside_it_is_drawn_too():
    truth = noisy(velocity_at_40_hz(X))
    level = 0.9 * np.abs(truth).max()
    beside = np.convolve(np.abs(truth) > level, [1, 0, 0, 0, 1], "same") * (np.abs(truth) < level)
    (record,) = instrument("BH", [(truth * (1 - 0.3 * beside)).clip(-level, level)], 0.025, "velocity")
    station = Station((Recording((replace(record, clip=(-level, level)),)), instrument("HN", [noisy(X)])))
    result = reconstruct(station, draws=20)[0]
    assert result.waveform.median[beside > 0] == pytest.approx(truth[beside > 0], abs=0.05 * level)
    assert "set aside" in (text := " ".join(result.verdict.lines())) and "are missing" not in text


@pytest.mark.slow
def test_a_record_that_ends_before_its_peak_is_continued():
    truth = noisy(X)
    result = reconstruct(Station((instrument("HN", [truth[:1000]]), seismometer())), draws=20)[0]
    assert Limit.CONTINUED in codes(result.record) and result.record.values.size > 2000
    assert result.measures["pga"].draws == pytest.approx(1, rel=0.05)
    assert result.measures["arias"].draws == pytest.approx(np.pi / 2 / 9.80665 * 0.01 * truth @ truth, rel=0.05)


@pytest.mark.slow
def test_where_both_sensors_are_lost_the_draws_are_wide_and_join_on():
    truth, (north,) = noisy(X), instrument("BH", [noisy(velocity_at_40_hz(X))], 0.025, "velocity")
    beside = Recording((replace(north, values=without(north.values, slice(600, 720))),), "BH", "BH")
    draws = reconstruct(Station((instrument("HN", [without(truth, slice(900, 1700))]), beside)), draws=40)[0].ensemble
    assert np.std(draws[:, 900:1200] - truth[900:1200]) < 0.02 < 0.05 < draws[:, 1520:1680].std(0).mean()
    assert covered(draws[:, 900:1700], truth[900:1700]).mean() > 0.85


def bright_shaking():
    """Most of it is too quick for a 40 Hz sensor. It lasts from 10 to 14 s, and a weak coda follows."""
    time_s = np.arange(3000) * 0.01
    noise = signal.lfilter(*signal.butter(2, (1, 30), "bandpass", fs=100), np.random.default_rng(5).normal(size=3000))
    return noise * (np.exp(-(((time_s - 12) / 1.2) ** 2)) + 0.05 * (time_s > 12) * np.exp((12 - time_s) / 5) + 1e-3)


def slower_sensor(acceleration, noise=1e-3):
    return instrument("BH", [noisy(velocity_at_40_hz(acceleration), noise)], 0.025, "velocity")


@pytest.mark.slow
def test_what_a_slower_sensor_cannot_see_is_drawn_as_strong_as_the_shaking():
    truth = bright_shaking()
    station = Station((instrument("HN", [without(truth, slice(800, 1600))]), slower_sensor(truth)))
    result = reconstruct(station, draws=40)[0]
    assert Caution.FILLED_FROM_NEIGHBOUR in codes(result.record)
    quick = signal.butter(6, 20, "highpass", fs=100, output="sos")
    drawn, true = (signal.sosfiltfilt(quick, each).std(-1) for each in (result.ensemble, truth))
    assert 0.5 < np.median(drawn) / true < 2 and drawn.min() < true < drawn.max()


def test_motion_above_a_sensors_band_is_not_taken_for_its_failure():
    time_s = np.arange(3000) * 0.01
    truth = noisy(X + 0.3 * np.sin(2 * np.pi * 30 * time_s) * np.exp(-(((time_s - 10) / 0.5) ** 2)))
    (record,) = instrument("HN", [without(truth)])
    assert stand_ins(record, [slower_sensor(truth)])


def test_noise_in_the_weak_motion_that_is_left_does_not_lower_the_gain():
    truth = signal.filtfilt(*signal.butter(4, 6, fs=100), X)
    (record,) = instrument("HN", [without(truth, slice(700, None))])
    (found,) = stand_ins(record, [slower_sensor(truth, noise=0.02)])
    gain = np.polyfit(truth[GAP], found.values[GAP], 1)[0]
    assert gain == pytest.approx(1, abs=0.05)


def faulty(record):
    return record.flagged(Flag(Fault.PINNED, {"duration_s": 2.0}))


def saturated(record):
    level = 0.9 * np.abs(record.values).max()
    return replace(record, values=record.values.clip(-level, level), clip=(-level, level))


def silent_in_the_gap(record):
    return replace(record, values=record.values * np.where((record.time_s > 10) & (record.time_s < 14), 1e-3, 1))


def halved_from_the_gap_on(record):
    return replace(record, values=record.values * np.where(record.time_s > 12, 0.5, 1))


def unrelated(record):
    return replace(record, values=record.values[::-1].copy())


@pytest.mark.parametrize("spoil", [faulty, saturated, silent_in_the_gap, halved_from_the_gap_on, unrelated])
def test_a_sensor_that_is_not_sound_is_not_used(spoil):
    damaged, sound = instrument("HN", [without(noisy(X))]), seismometer()
    spoilt = replace(sound, channels=tuple(map(spoil, sound)))
    used, unused = (
        Mending(Station((damaged, each)), Measuring(), Drawing()).station.channels[0] for each in (sound, spoilt)
    )
    assert Caution.FILLED_FROM_NEIGHBOUR in codes(used) - codes(unused)


@pytest.mark.parametrize("failure", ["dropout", "clipping"])
def test_a_slower_sensors_unnoticed_failure_is_not_copied(failure):
    """Field case 52, across instruments."""
    truth = signal.filtfilt(*signal.butter(4, 2, fs=100), X)
    velocity = velocity_at_40_hz(truth)
    level, is_silent = 0.6 * np.abs(velocity).max(), np.abs(np.arange(1200) - 480) < 20
    failed = velocity * ~is_silent if failure == "dropout" else velocity.clip(-level, level)
    (record,) = instrument("HN", [without(noisy(truth), slice(800, 1600))])

    def errors(values):
        found = stand_ins(record, [instrument("BH", [noisy(values)], 0.025, "velocity")])
        return [np.nanmax(np.abs(each.values - truth)[record.lost]) / np.abs(truth).max() for each in found]

    assert errors(velocity)[0] < 0.05 and max(errors(failed), default=0) < 0.05


def test_a_velocity_that_levels_off_is_not_taken_for_a_dropout():
    time_s = np.arange(3000) * 0.01
    pulses = [np.exp(-(((time_s - at_s) / 0.2) ** 2)) for at_s in (11, 12.5, 14)]
    truth = np.dot([0.5, -1, 0.5], pulses) + signal.filtfilt(*signal.butter(4, 5, "highpass", fs=100), X)
    (record,) = instrument("HN", [without(noisy(truth), slice(800, 1600))])
    (found,) = stand_ins(record, [slower_sensor(truth)])
    assert found.seen[record.lost].all()


def test_a_model_that_takes_each_channel_alone_claims_no_help():
    station = Station((instrument("HN", [without(noisy(X))]), seismometer()))
    assert not reconstruct(station, draws=2, method=Noise())[0].record.flags


def test_a_station_with_nothing_to_mend_loads_no_network(monkeypatch):
    monkeypatch.setattr(Drawing, "network", property(lambda _: pytest.fail("the network was loaded")))
    results = reconstruct(Station((instrument("HN", noisy(np.array([X, Y, Z]))), seismometer())))
    assert not any(result.record.flags for result in results)


@pytest.mark.slow
def test_draws_match_the_exact_posterior_of_two_sensors_at_different_rates():
    """An autoregression at 100 Hz, and beside it the same through a recorder's filter at 40 Hz, with noise."""
    samples, polynomial, noise, rng = 3000, [1, -1.5, 0.7], 0.15, np.random.default_rng(0)
    truth = signal.lfilter([1], polynomial, rng.standard_normal(samples + 200))[200:]
    lost = np.arange(samples) % 600 // 100 == 3
    lag = 2.5 * np.arange(1200)[:, None] - np.arange(samples)
    recorder = 0.36 * np.sinc(0.36 * lag) * np.exp(-((lag / 25) ** 2))
    slow = recorder @ truth + noise * rng.standard_normal(1200)
    station = Station((instrument("HN", [np.where(lost, np.nan, truth)]), instrument("BN", [slow], 0.025)))
    draws = reconstruct(station, draws=320, process=False)[0].ensemble[:, lost]

    rows = np.r_[linalg.toeplitz(np.r_[polynomial, np.zeros(samples - 3)], np.zeros(samples)), recorder / noise]
    left = np.r_[np.zeros(samples), slow / noise] - rows @ np.where(lost, 0, truth)
    covariance = linalg.inv(rows[:, lost].T @ rows[:, lost])
    mean, spread = covariance @ rows[:, lost].T @ left, np.sqrt(np.diag(covariance))
    low, high = stats.norm.cdf(np.quantile(draws, [0.025, 0.975], axis=0, method="weibull"), mean, spread)
    assert 0.925 < np.mean(high - low) < 0.975
    assert np.mean(draws.std(0) / spread) == pytest.approx(1, abs=0.15)
    assert np.sqrt(np.mean(((draws.mean(0) - mean) / spread) ** 2)) < 0.35


def borehole(gap=slice(0)):
    """The surface moves three times as far, 0.1 s later. The deep sensor's horizontals are turned."""
    deep = noisy(turned(X, Y, Z, 40))
    top = noisy(3 * np.roll([X, Y, Z], 10, axis=1), 2e-3)
    both = [[without(row, gap) for row in rows] for rows in (deep, top)]
    return Station((instrument("deep", both[0], azimuth_deg=40, depth_m=80.0), instrument("top", both[1])))


def test_the_transfer_function_of_a_borehole_is_the_surface_over_the_depth():
    results = reconstruct(borehole(), measures=["transfer"])
    assert list(results.joint) == [f"{name}_{deep}_{deep + 3}" for deep in (1, 2, 3) for name in ("gain", "phase")]
    assert all(list(each.joint) == list(results.joint) for each in results.recordings)
    frequency_hz = results.joint["gain_1_4"].axes["frequency_hz"]
    band = (frequency_hz > 1) & (frequency_hz < 4)
    assert results.joint["gain_2_5"].band.median[band] == pytest.approx(3, rel=0.1)
    assert results.joint["phase_1_4"].band.median[band] == pytest.approx(-36 * frequency_hz[band], abs=6)


@pytest.mark.slow
def test_a_boreholes_instruments_are_drawn_together_through_a_gap_in_both():
    results = reconstruct(borehole(slice(1100, 1250)), draws=8)
    deep, top = results[2].ensemble[:, 1110:1230], results[5].ensemble[:, 1120:1240]
    assert np.std(top - 3 * deep) < 0.3 * top.std(0).mean()  # 1.4 for draws made apart
    assert Caution.DRAWN_TOGETHER in codes(results[5].record)
