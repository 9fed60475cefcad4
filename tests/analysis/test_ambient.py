import csv
import re
from pathlib import Path

import numpy as np
import obspy
import pytest
from scipy import signal

from lightning_app import InputError, load, reconstruct
from lightning_app.glue.commands import main
from lightning_app.records import Fault
from tests import stations
from tests.made_up import Noise

OBSPY_DATA = Path(obspy.__file__).parent / "signal/tests/data"
CODES = ("HNE", "HNN", "HNZ")


def noise(duration_s, seed=0, rms=0.002):
    return np.random.default_rng(seed).normal(0, rms, (3, round(duration_s / stations.DT_S)))


def through_a_geophone(velocities, **options):
    """Reconstructed from the counts of a 1 Hz sensor, with its response."""
    gain = stations.laplace(np.fft.rfftfreq(velocities.shape[1], stations.DT_S), **stations.ONE_HZ_SENSOR)
    counts = np.round(1e9 * np.fft.irfft(np.fft.rfft(velocities) * gain)).astype(np.int32)
    codes, response = ("EHE", "EHN", "EHZ"), stations.full_response(1e9, "M/S", **stations.ONE_HZ_SENSOR)
    inventory = stations.inventory(*(stations.entry(code, response) for code in codes))
    return reconstruct(obspy.Stream(list(map(stations.trace, counts, codes))), inventory=inventory, **options)


@pytest.mark.slow
def test_a_damaged_day_of_real_noise_has_obspys_psd_and_no_word_of_an_earthquake(tmp_path):
    stream, inventory = obspy.read(OBSPY_DATA / "IUANMO.seed"), obspy.read_inventory(OBSPY_DATA / "IUANMO.xml")
    truth = stream[0].copy().remove_response(inventory, "VEL", None, (2e-4, 4e-4, 0.45, 0.5), taper_fraction=0.01)
    stream[0].data = np.ma.masked_array(stream[0].data, np.arange(86_400) % 8640 // 600 == 7)
    (result,) = reconstruct(stream.split(), inventory=inventory, draws=8)

    frequency_hz = result.psd.axes["frequency_hz"]
    expected = signal.welch(truth.data, nperseg=round(1 / frequency_hz[1]))[1]
    edges = frequency_hz.searchsorted(np.geomspace(1 / 300, 1 / 3, 14))
    found, expected = (np.add.reduceat(each, edges)[:-1] for each in (result.psd.band.median, expected))
    assert np.abs(10 * np.log10(found / expected)).max() < 1
    assert result.psd.usable[edges].all()
    for each in (result, load(result.save(tmp_path))):
        assert not re.search("event|PGA|strong phase|high-pass", " ".join([*each.verdict.lines(), each.processing]))
        assert (each.measures, each.response) == ({}, None)


@pytest.mark.parametrize("with_an_earthquake", [False, True])
def test_every_spectrum_of_a_continuous_record_is_flat_far_below_a_sensors_corner(with_an_earthquake):
    velocities = noise(900, rms=1e-6)
    velocities[:, 40_000:43_000] += with_an_earthquake * 4e-5 * stations.X
    result, level = through_a_geophone(velocities)[0], 2 * stations.DT_S * 1e-12
    assert result.record.ambient is not with_an_earthquake
    assert ("pga" in result.measures) is with_an_earthquake

    def slow(frequency_hz):
        return (frequency_hz > 0.11) & (frequency_hz < 0.3)

    frequency_hz = result.psd.axes["frequency_hz"]
    assert result.psd.draws[0, slow(frequency_hz)].mean() == pytest.approx(level, rel=0.2)
    assert result.psd.usable[slow(frequency_hz)].all()
    assert not result.psd.usable[frequency_hz < 0.09].any()
    assert np.mean(result.epsd.mean[slow(result.epsd.frequency_hz)]) == pytest.approx(level, rel=0.2)
    if not with_an_earthquake:
        amplitude = result.fourier.draws[0, slow(result.fourier.axes["frequency_hz"])]
        assert np.mean(amplitude**2) == pytest.approx(level * 900 / 2, rel=0.2)


def test_a_sites_resonance_is_found_in_its_noise():
    velocities = noise(900, rms=1e-6)
    velocities[:2] += 4 * signal.lfilter(*signal.iirpeak(0.6, Q=10, fs=100), velocities[0])
    results = through_a_geophone(velocities, measures="hv coherence modes")
    assert all(result.record.ambient for result in results)
    assert results.joint["hv_peak_frequency"].draws[0] == pytest.approx(0.6, rel=0.05)
    coherence = results.joint["coherence_1_2"]
    assert np.interp(0.6, coherence.axes["frequency_hz"], coherence.draws[0]) > 0.7
    assert results[0].measures["mode_1"].draws[0] == pytest.approx(0.6, rel=0.05)


@pytest.mark.slow
def test_a_stations_noise_gets_a_row_with_a_reason_and_no_values(tmp_path):
    for code, motion in zip(CODES, noise(60), strict=True):
        stations.saved(tmp_path, stations.counts(motion), code)
    stations.inventory(*map(stations.entry, CODES), path=tmp_path / "station.xml")
    assert main(["reconstruct", str(tmp_path), "--out", str(tmp_path / "out"), "--no-figures"]) == 0
    with (tmp_path / "out/flatfile.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert "ambient noise" in row["reason"]
    assert not any(value for column, value in row.items() if column.endswith("_median"))


def test_noise_that_names_an_earthquake_has_no_signal():
    swelling = noise(120)[0] * np.linspace(1, 3, 12_000)
    result = reconstruct(swelling, dt_s=0.01, units="m/s2", magnitude=3.0)
    assert [flag.code for flag in result.record.flags] == [Fault.NO_SIGNAL]
    assert not result.measures


@pytest.mark.slow
@pytest.mark.parametrize(
    "motion_g",
    [1e-3 * np.sin(np.pi * np.arange(6000) * 0.01), noise(60, rms=0.05)[0], 1e-4 * stations.X],
    ids=["weak sine", "shake table", "weak earthquake"],
)
def test_motion_that_is_not_noise_keeps_its_measures(motion_g):
    result = reconstruct(motion_g, dt_s=0.01, units="g")
    assert result.measures["pga"].draws[0] == pytest.approx(9.80665 * np.abs(motion_g).max(), rel=0.1)
    assert result.response is not None


def test_a_distant_earthquakes_surface_waves_are_not_noise():
    time_s = np.arange(20_000.0)
    waves = 30 * np.exp(-(((time_s - 9000) / 400) ** 2)) * np.sin(2 * np.pi * time_s / 25)
    velocity = 1e-7 * np.random.default_rng(0).normal(size=time_s.size)
    kinds = [reconstruct(velocity + size * waves, dt_s=1, units="m/s", quantity="velocity") for size in (0, 1e-7)]
    assert [result.record.ambient for result in kinds] == [True, False]


def test_noise_is_measured_as_it_is_only_on_request():
    values = signal.lfilter(*signal.iirpeak(0.2, Q=5, fs=10), noise(600)[0])
    values[500:520] = np.nan
    about = {"dt_s": 0.1, "units": "m/s2", "method": Noise(), "draws": 2}
    with pytest.raises(InputError, match="ambient noise; process=False"):
        reconstruct(values, **about).acceleration(values)
    result = reconstruct(np.nan_to_num(values), process=False, **about)
    assert "pga" in result.measures
    assert "events" not in " ".join(result.verdict.lines())


@pytest.mark.slow
def test_a_gap_in_a_slow_swell_of_noise_hides_no_onset():
    values = 2e-4 * np.sin(2 * np.pi * np.arange(6000) / 2000) + noise(60, rms=3e-5)[0]
    values[2050:2450] = np.nan  # from a node to the crest
    result = reconstruct(values, dt_s=0.01, units="m/s2", draws=4)
    assert result.record.ambient
    assert "onset" not in " ".join(result.verdict.lines())


def test_shaking_that_clipping_has_levelled_is_not_noise():
    result = reconstruct(noise(25, rms=0.1)[0].clip(-0.15, 0.15), dt_s=0.01, units="m/s2", clip=(-0.15, 0.15), draws=4)
    assert not result.record.ambient and result.measures["pga"].band.median > 0.2
