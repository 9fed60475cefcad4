"""From counts and their StationXML to the ground's measures, with default settings."""

import numpy as np
import pytest

from lightning_app import InputError, load, reconstruct
from lightning_app.records.grouping import recordings
from tests.stations import (
    DT_S,
    GAIN,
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
    saved,
    sensitivity,
)

PERIODS_S = (0.1, 0.3, 1.0)


def completed(folder, *entries, **options):
    if entries:
        inventory(*entries, path=folder / "station.xml")
    return reconstruct(folder, draws=2, periods_s=PERIODS_S, **options)


def measure(results, name):
    return float(results[0].measures[name].band.median)


def test_rotd_takes_the_horizontals_whatever_their_numbers(tmp_path):
    named, numbered = tmp_path / "named", tmp_path / "numbered"
    for folder, codes in ((named, "ZNE"), (numbered, "123")):
        folder.mkdir()
        for code, motion in zip(codes, (Z, X, Y), strict=True):
            saved(folder, counts(motion), f"HN{code}")
    right = completed(named, *(entry(f"HN{code}") for code in "ZNE")).rotd["rotd50"].draws
    with pytest.raises(InputError, match="may be the vertical"):
        _ = completed(numbered, *(entry(f"HN{code}") for code in "123")).rotd
    entries = entry("HN1", dip=-90, azimuth=0), entry("HN2", dip=0, azimuth=0), entry("HN3", dip=0, azimuth=90)
    np.testing.assert_allclose(completed(numbered, *entries).rotd["rotd50"].draws, right)


def test_a_1_hz_sensor_gives_the_grounds_velocity_or_says_what_it_cannot_show(tmp_path):
    time_s = np.arange(6000) * DT_S
    ground = 0.01 * np.sin(np.pi * time_s / 60) ** 2 * np.cos(2 * np.pi * 0.4 * (time_s - 30))
    gain = laplace(np.fft.rfftfreq(time_s.size, DT_S), **ONE_HZ_SENSOR)
    saved(tmp_path, counts(np.fft.irfft(np.fft.rfft(ground) * gain), 1e8), "EHZ")
    results = completed(tmp_path, entry("EHZ", full_response(1e8, "M/S", **ONE_HZ_SENSOR)))
    assert measure(results, "pgv") == pytest.approx(0.01, rel=0.05)
    (result,) = completed(tmp_path, entry("EHZ", sensitivity(1e8, "M/S", at_hz=5)))
    assert result.usable.longest_s < 0.5 and "pgv" in result.usable.excluded


def test_a_sensitivity_in_the_wrong_units_does_not_differentiate_an_accelerometer(tmp_path):
    saved(tmp_path, counts(X))
    assert measure(completed(tmp_path, entry(response=full_response(stated_units="M/S"))), "pga") == pytest.approx(
        1, 0.02
    )


def test_a_window_takes_the_gain_of_its_own_epoch(tmp_path):
    saved(tmp_path, counts(np.roll(X, 1000), np.where(TIME_S < 10, GAIN, 2 * GAIN)))
    epochs = entry(end_date=START + 10), entry(response=sensitivity(2 * GAIN), start_date=START + 10)
    assert measure(completed(tmp_path, *epochs, start=12), "pga") == pytest.approx(1, 0.02)


def test_a_record_in_gal_is_not_converted_by_the_inventory_beside_it(tmp_path):
    saved(tmp_path, 337 * X, format="SAC")
    assert measure(completed(tmp_path, entry(), units="gal"), "pga") == pytest.approx(3.37, 0.02)


def test_ten_thousand_g_is_unreliable(tmp_path):
    saved(tmp_path, counts(X))
    (result,) = completed(tmp_path, entry(response=sensitivity(1.0)))
    verdict = result.verdict
    assert verdict.status == "unreliable" and "the gain or the units" in " ".join(verdict.lines())
    assert "pga" not in result.measures


def test_stored_channels_are_the_same_recording_with_the_same_instrument(tmp_path):
    for code, motion in (("HNE", X), ("HNN", Y), ("BNE", Z)):
        saved(tmp_path, counts(motion), code)
    entries = (entry(code, full_response(), azimuth=az, dip=0) for code, az in (("HNE", 105), ("HNN", 15), ("BNE", 0)))
    results = completed(tmp_path, *entries).recordings[1]
    records = [load(result.save(tmp_path / f"{number}.nc")).record for number, result in enumerate(results)]
    (stored,) = recordings(records)
    assert (stored.name, stored.instrument, records[0].sensor.azimuth_deg) == ("XX.ABC", "XX.ABC..HN", 105)
    np.testing.assert_array_equal(records[0].response.gain, results[0].record.response.gain)
