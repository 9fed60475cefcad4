"""Right numbers under the default settings, on files that the tests write."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from scipy.integrate import cumulative_trapezoid

from lightning_app import InputError, Record, intensity_measures, read, reconstruct
from lightning_app.glue.commands import main
from lightning_app.numerics.draws import as_draws
from lightning_app.numerics.ground_motion import kinematics, noise
from lightning_app.records import Response, Sensor, Source
from lightning_app.writing.exports import Series, export
from tests.made_up import Noise, made_up, small_earthquake

TIME_S = np.arange(3000) * 0.01
X = small_earthquake()


def accelerogram(values, **about):
    return Record(values, 0.01, **{"units": "m/s2", "quantity": "acceleration", **about})


def medians(result):
    return {name: float(measure.band.median) for name, measure in result.measures.items()}


def command(tmp_path, source, *options):
    """The first channel's part of summary.json, and its folder."""
    if isinstance(source, np.ndarray):
        np.savetxt(tmp_path / "a.txt", source)
        source, options = tmp_path / "a.txt", ("--dt", "0.01", "--units", "m/s2", *options)
    assert main(["reconstruct", str(source), "--out", str(tmp_path / "out"), "--no-figures", *options]) == 0
    (path,) = tmp_path.glob("out/*/summary.json")
    channel = json.loads(path.read_text())["channels"][0]
    return channel, path.parent / channel["folder"]


def integrated(acceleration):
    velocity = cumulative_trapezoid(acceleration, dx=0.01, initial=0)
    return velocity, cumulative_trapezoid(velocity, dx=0.01, initial=0)


def test_a_pulse_that_peaks_after_the_record_can_be_left_unprocessed(tmp_path):
    channel, _ = command(tmp_path, np.sin(np.pi * TIME_S[:101]), "--no-process", "--periods", "10")
    assert channel["response_spectrum"]["median"] == [[pytest.approx(0.367, abs=0.001)]]
    assert channel["measures"]["pgv"]["median"] == pytest.approx(2 / np.pi, rel=0.001)


def test_default_processing_leaves_a_spectrums_known_values(tmp_path):
    time_s = np.arange(1000) * 0.02
    coarse = np.sin(2 * np.pi * 10 * time_s) * np.sin(np.pi * time_s / 20) ** 2
    channel, _ = command(tmp_path, coarse, "--dt", "0.02", "--periods", "0.01", "0.1")
    assert channel["response_spectrum"]["median"][0] == pytest.approx([1.01, 9.97], rel=0.003)
    channel, _ = command(tmp_path, 0.1 * np.sin(np.pi * np.arange(6000) * 0.01), "--units", "g", "--periods", "2")
    assert channel["response_spectrum"]["median_g"] == [[pytest.approx(1, rel=0.01)]]


def test_the_default_psd_finds_waves_that_were_sampled_fast(tmp_path):
    frequency_hz = np.fft.rfftfreq(80_000, 0.01).clip(0.01)
    density = frequency_hz**-5 * np.exp(-1.25 * (8 * frequency_hz) ** -4)
    sea = np.fft.irfft(np.sqrt(density) * np.exp(2j * np.pi * np.random.default_rng(0).random(density.size)))
    _, home = command(tmp_path, sea * 1.5 / 4 / sea.std(), "--units", "m")
    frequency_hz, density = np.loadtxt(home / "psd.csv", delimiter=",", skiprows=1, usecols=(0, 1), unpack=True)
    assert np.trapezoid(density, frequency_hz) == pytest.approx((1.5 / 4) ** 2, rel=0.05)
    assert 1 / frequency_hz[density.argmax()] == pytest.approx(8, rel=0.1)


def test_a_gap_on_a_files_peak_leaves_its_pga_in_doubt(tmp_path):
    peak = np.abs(X).argmax()
    gap = f"{TIME_S[peak - 5]:.2f}:{TIME_S[peak + 5]:.2f}"
    channel, _ = command(tmp_path, X, "--missing", gap, "--draws", "40", "--periods", "1")
    assert channel["measures"]["pga"]["grade"] != "well determined" and "larger peak" in channel["verdict_text"][-1]


def test_a_drifting_baseline_changes_no_measure(tmp_path):
    channel, _ = command(tmp_path, 0.01 * X + np.linspace(-0.01, 0.01, 3000))
    for name, value in intensity_measures(0.01 * X, 0.01).items():
        assert channel["measures"][name]["median"] == pytest.approx(value, rel=0.05)


def test_a_short_period_sensors_response_is_removed_from_measures_and_spectra():
    time_s, frequency_hz = np.arange(6000) * 0.01, np.geomspace(0.001, 50, 2000)
    velocity = 0.01 * np.sin(np.pi * time_s / 60) ** 2 * np.cos(2 * np.pi * 0.4 * (time_s - 30))
    sensor = signal.ZerosPolesGain([0, 0], [-4.443 + 4.443j, -4.443 - 4.443j], 1)
    response = Response(frequency_hz, signal.freqresp(sensor, 2 * np.pi * frequency_hz)[1])
    record = Record(
        signal.lsim(sensor, velocity, time_s)[1],
        0.01,
        units="m/s",
        quantity="velocity",
        sensor=Sensor(response=response),
    )
    result = reconstruct(record)
    assert medians(result)["pgv"] == pytest.approx(0.01, rel=0.01)
    assert np.trapezoid(result.psd.draws[0], result.psd.axes["frequency_hz"]) == pytest.approx(velocity.var(), rel=0.25)

    bare = reconstruct(replace(record, sensor=Sensor(flat_above_hz=1.0)), periods_s=[0.2, 2.5])
    assert not bare.measures["pgv"].usable and not bare.measures["pga"].usable and not bare.response.usable[1]


def noisy(seed, slow=0.0, hiss=1e-4):
    """A small earthquake after 30 s of noise, of which the slow part lies below 0.2 Hz."""
    white = np.random.default_rng(seed).normal(size=(2, 6000))
    rumble = signal.sosfiltfilt(signal.butter(4, 0.2, fs=100, output="sos"), white[0], padtype="even", padlen=3000)
    return np.r_[np.zeros(3000), small_earthquake(seed)] + slow * rumble / rumble.std() + hiss * white[1]


def test_the_corner_keeps_slow_noise_out_of_the_displacement_and_marks_its_periods():
    result = reconstruct(accelerogram(noisy(0, slow=0.003)), periods_s=[1, 8])
    true = intensity_measures(X, 0.01)["pgd"]
    assert medians(result)["pgd"] == pytest.approx(true, rel=0.15)
    assert medians(replace(result, highpass_hz=0.05))["pgd"] > 1.5 * true
    assert 0.15 < result.steps.correction.highpass_hz < 0.4 and result.response.usable.tolist() == [True, False]


def test_the_words_say_whether_the_noise_or_the_floor_set_the_corner():
    quiet, rumbling = (reconstruct(accelerogram(noisy(0, slow))) for slow in (0.0, 0.003))
    assert quiet.steps.correction.highpass_hz <= 0.1 and "The noise did not set the high-pass" in quiet.processing
    assert rumbling.steps.correction.highpass_hz > 0.1 and "where the signal falls to three" in rumbling.processing


def test_a_gap_before_the_event_is_no_sample_of_the_noise():
    whole = noisy(0, hiss=1e-3)
    damaged = np.where(np.arange(6000) // 500 == 2, np.nan, whole)
    found, right = (reconstruct(accelerogram(v), method=Noise(), draws=2).steps.correction for v in (damaged, whole))
    assert found.basis == "noise" and found.lowpass_hz == pytest.approx(right.lowpass_hz, rel=0.1)
    assert 0.5 < found.highpass_hz / right.highpass_hz < 2  # the noise holds only a few cycles of these


def test_both_horizontals_get_the_corners_of_the_noisier_one():
    records = [accelerogram(noisy(0, slow=0.003), component="E"), accelerogram(noisy(1), component="N")]
    east, north = reconstruct(records)
    assert east.steps.correction == north.steps.correction
    assert north.steps.correction.highpass_hz >= reconstruct(records[0]).steps.correction.highpass_hz


def near_fault(period_s):
    """A velocity pulse of 1 m/s under a small earthquake, with an offset and no noise before it."""
    from_peak_s = np.arange(8000) * 0.01 - 15
    velocity = np.cos(np.pi / 2 * (from_peak_s / period_s).clip(-1, 1)) ** 2 * np.cos(
        2 * np.pi * from_peak_s / period_s
    )
    return np.gradient(velocity, 0.01) + np.r_[X, np.zeros(5000)] + 0.02


@pytest.mark.parametrize("period_s", [5, 8, 12])
def test_the_corner_spares_a_near_fault_pulse_in_both_horizontals(period_s):
    other = np.r_[small_earthquake(1, 3), np.zeros(5000)]
    east, north = reconstruct([accelerogram(near_fault(period_s), component="E"), accelerogram(other, component="N")])
    assert medians(east)["pgv"] == pytest.approx(integrated(near_fault(period_s) - 0.02)[0].max(), rel=0.03)
    assert east.steps.correction == north.steps.correction and east.usable.longest_s > 1.5 * period_s


def test_a_providers_pulse_is_spared_by_the_filter_that_its_fills_need():
    values = np.where(np.arange(8000) // 800 == 5, np.nan, near_fault(8) - 0.02)
    result = reconstruct(accelerogram(values, source=Source(corrected=True)), method=Noise(), draws=9)
    assert result.steps.correction.basis == "need" and medians(result)["pgv"] == pytest.approx(1, rel=0.05)


def test_a_tilt_is_not_taken_for_long_period_motion():
    tilted = np.r_[5 * X, np.zeros(5000)] + 0.05 * (np.arange(8000) > 1200)
    assert reconstruct(accelerogram(tilted)).steps.correction.highpass_hz >= 0.1


def test_periods_longer_than_a_short_record_are_not_usable():
    pulse = reconstruct(accelerogram(np.sin(np.pi * TIME_S[:101])), periods_s=[0.5, 5])
    assert pulse.response.usable.tolist() == [True, False] and replace(pulse, process=False).response.usable.all()


def test_a_clipped_sensors_swing_is_given_as_the_reason_for_no_pgd():
    verdict = reconstruct(accelerogram(X, sensor=Sensor(transient_below_hz=0.5))).verdict
    assert verdict.usable == "Usable periods: up to 2 s."
    assert verdict.cautions == (["The sensor swung slowly after it clipped. Not usable: PGD and periods over 2 s."])


@given(st.floats(0.7, 15), st.integers(0, 99))
def test_the_corners_never_cut_into_a_narrow_signal(frequency_hz, seed):
    burst = np.r_[np.zeros(2000), np.sin(2 * np.pi * frequency_hz * TIME_S[:2000]) * np.hanning(2000)]
    noisy = burst + np.random.default_rng(seed).normal(0, 0.01, 4000)
    low_hz, high_hz, _ = noise.signal_band(noisy, 0.01, noise.onset(noisy))
    assert kinematics.butterworth(np.array([low_hz / frequency_hz, frequency_hz / (high_hz or np.inf)])).min() > 0.99


def test_a_providers_record_is_not_filtered_without_need():
    swell = np.gradient(np.gradient(np.sin(np.pi * TIME_S / 30) ** 4, 0.01), 0.01)  # 1 m, slower than any corner
    whole = (
        np.gradient(np.gradient(kinematics.Filtered(X, 0.01, 0.3).displacement * np.hanning(3000), 0.01), 0.01) + swell
    )
    result = reconstruct(accelerogram(whole, source=Source(corrected=True)))
    assert medians(result)["pga"] == np.abs(whole).max() and medians(result)["pgd"] == pytest.approx(1, rel=0.01)
    assert (
        medians(reconstruct(accelerogram(whole + 0.01, source=Source(corrected=True))))["pgd"] < 1.1
    )  # an offset would give 4.5 m


@pytest.mark.slow
@pytest.mark.parametrize("start", [0, 1000], ids=["from the quiet", "from the strong phase"])
@pytest.mark.parametrize("kind", ["corrected", "raw"])
def test_exported_draws_integrate_to_the_reported_peaks(tmp_path, kind, start):
    values = X[start:].copy()
    source, gap = values + 0.3, f"{11 - start / 100}:{13 - start / 100}"
    if kind == "corrected":
        (source,) = export(values[None], Series(accelerogram(values), "at2", "generated", [0]), tmp_path / "given")
        source.write_text("PEER NGA STRONG MOTION DATABASE RECORD\n" + source.read_text().split("\n", 1)[1])
    channel, home = command(
        tmp_path, source, "--missing", gap, "--draws", "15", "--export", "at2,txt", "--periods", "1"
    )
    for draws in ([read(path)[0].values for path in home.glob("at2/*.at2")], map(np.loadtxt, home.glob("txt/*.txt"))):
        velocity, displacement = integrated(np.array(list(draws)))
        assert velocity.shape == (15, values.size)
        for name, motion in (("pgv", velocity), ("pgd", displacement)):
            assert np.median(np.abs(motion).max(axis=1)) == pytest.approx(channel["measures"][name]["median"], rel=0.04)


@pytest.mark.parametrize("before_peak", [3, 20, 60, 900])
@pytest.mark.parametrize("seed", range(4))
def test_starting_from_rest_keeps_the_peaks_of_a_record_that_begins_in_the_shaking(seed, before_peak):
    values = small_earthquake(seed)
    motion = kinematics.Filtered(kinematics.detrended(values[np.abs(values).argmax() - before_peak :]), 0.01, 0.1)
    lead_in = 100 * kinematics.lead_in_s(motion, 0.01)
    pushed, _ = kinematics.started_from_rest(motion, 0.01, lead_in)
    right = [np.abs(each).max() for each in (motion.acceleration, motion.velocity, motion.displacement)]
    assert [np.abs(each).max() for each in (pushed, *integrated(pushed))] == pytest.approx(right, rel=0.04)
    assert not lead_in or (before_peak < 900 and (pushed[lead_in:] == motion.acceleration).all())


def test_the_truth_goes_through_the_draws_own_processing():
    whole = noisy(0, slow=0.003)
    result = reconstruct(accelerogram(np.where(np.arange(6000) // 100 == 42, np.nan, whole)), method=Noise(), draws=3)
    assert result.of_complete(whole).steps.correction == result.steps.correction


@pytest.mark.parametrize(
    "settings", [{"lowpass_hz": 0}, {"highpass_hz": 2, "lowpass_hz": 1}, {"process": False, "highpass_hz": 1}]
)
def test_settings_that_contradict_each_other_are_refused(settings):
    with pytest.raises(InputError):
        reconstruct(accelerogram(X), **settings)


def test_the_psd_segment_can_be_set(tmp_path):
    _, home = command(tmp_path, X, "--segment", "10")
    assert float((home / "psd.csv").read_text().splitlines()[2].split(",")[0]) == pytest.approx(0.1)


@pytest.mark.parametrize("form", ["acceleration", "velocity", "displacement"])
def test_summing_the_motions_of_a_few_lost_samples_equals_filtering_each_draw(form):
    result = made_up(gap=slice(250, 260))[0]
    summed = result.steps.of_draws(as_draws(result.ensemble, 0.02))(form).held
    np.testing.assert_allclose(summed, getattr(result.steps.motion(result.ensemble), form), atol=1e-12)
