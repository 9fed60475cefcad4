import numpy as np
import obspy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lightning_app import InputError, read
from lightning_app.reading import as_records
from lightning_app.records import Response
from lightning_app.records.grouping import recordings
from lightning_app.records.orientation import horizontals, vertical, why_no_horizontals
from tests.stations import (
    GAIN,
    ONE_HZ_SENSOR,
    START,
    TIME_S,
    X,
    Y,
    Z,
    catalog,
    counts,
    earthquake,
    entry,
    full_response,
    inventory,
    laplace,
    saved,
    sensitivity,
    trace,
)

BAND_HZ = np.geomspace(0.01, 45, 300)


def read_with(response, code="HNE", values=None, **options):
    values = counts(X) if values is None else values
    return read(trace(values, code), inventory=inventory(entry(code, response)), **options)[0]


def assert_is_x(record):
    assert (record.units, record.quantity, record.faults) == ("m/s2", "acceleration", ())
    np.testing.assert_allclose(record.values, X, atol=2e-3)
    if record.response:
        np.testing.assert_allclose(record.response.at(BAND_HZ), 1, rtol=1e-3)


@settings(max_examples=20)
@given(st.floats(0.003, 30), st.floats(0.05, 1), st.floats(0, 0.2))
def test_a_table_interpolates_within_a_thousandth(corner_hz, damping, delay_s):
    def gain_at(frequency_hz):
        s = 1j * frequency_hz / corner_hz
        return s**2 / (s**2 + 2 * damping * s + 1) * np.exp(-2j * np.pi * frequency_hz * delay_s)

    frequency_hz = np.geomspace(1e-4, 50, 5000)
    np.testing.assert_allclose(Response.tabulated(gain_at, 50).at(frequency_hz), gain_at(frequency_hz), rtol=1e-3)


def test_a_real_response_with_digital_filters_is_what_obspy_gives():
    example, stations = obspy.read(), obspy.read_inventory()  # both ship with ObsPy
    full = stations.get_response(example[0].id, example[0].stats.starttime)
    expected = full.get_evalresp_response_for_frequencies(BAND_HZ, "VEL") / full.instrument_sensitivity.value
    for record in (*read(example, inventory=stations), *read(example)):  # the second by the attached response
        assert record.quantity == "velocity"
        np.testing.assert_allclose(record.response.at(BAND_HZ), expected, rtol=1e-3)


def test_an_upsampled_record_is_not_divided_by_its_filters_stop_band():
    (record,) = read(obspy.read()[0].resample(400), inventory=obspy.read_inventory())
    assert np.abs(record.response.at(np.linspace(1, 200, 200))).min() > 0.5


def test_channel_1_may_be_the_vertical(tmp_path):
    for code, motion in zip(("HN1", "HN2", "HN3"), (Z, X, Y), strict=True):
        saved(tmp_path, counts(motion), code)
    assert horizontals(read(tmp_path)) is None and "may be the vertical" in why_no_horizontals(read(tmp_path))
    entries = entry("HN1", dip=-90, azimuth=0), entry("HN2", dip=0, azimuth=30), entry("HN3", dip=0, azimuth=120)
    inventory(*entries, path=tmp_path / "station.xml")
    (recording,) = recordings(read(tmp_path))
    assert (horizontals(recording.channels), vertical(recording.channels)) == ((1, 2), 0)
    assert (recording.site.latitude_deg, recording.site.elevation_m, recording.channels[0].sensor.depth_m) == (
        38,
        50,
        2,
    )
    assert recording.site.description == "Town hall"


@pytest.mark.parametrize(("units", "per_si"), [("M/S", 1), ("NM/S", 1e9), ("cm/s", 100), ("um/s", 1e6)])
def test_a_short_period_sensor_keeps_its_samples_and_states_its_response(units, per_si):
    record = read_with(full_response(1e7 / per_si, units, **ONE_HZ_SENSOR), "EHZ")
    np.testing.assert_allclose(record.values, (counts(X) - counts(X).mean()) / 1e7)
    expected = laplace(BAND_HZ, **ONE_HZ_SENSOR) / abs(laplace(10, **ONE_HZ_SENSOR))
    np.testing.assert_allclose(record.response.at(BAND_HZ), expected, rtol=1e-3)
    assert record.response.flat_band_hz == pytest.approx((1, 50), rel=0.05)
    assert not record.findings and "flat_above_hz" not in record.metadata


@pytest.mark.parametrize(("code", "flat_above_hz"), [("EHZ", 5), ("SHZ", 5), ("HHZ", None)])
def test_a_sensitivity_alone_holds_only_in_the_flat_band(code, flat_above_hz):
    record = read_with(sensitivity(1e8, "M/S", at_hz=5), code)
    assert (record.response, record.metadata.get("flat_above_hz")) == (None, flat_above_hz)


@pytest.mark.parametrize(
    ("response", "said"),
    [
        (full_response(stated_units="M/S"), "takes M/S**2, but its sensitivity is for M/S"),
        (full_response(units="M/S", stated_units="M/S**2"), "takes M/S, but its sensitivity is for M/S**2"),
        (full_response(stated_gain=1.0), "1e+05 times its stated sensitivity, and were followed"),
        (full_response(stated_gain=1.1 * GAIN), "were followed"),
        (full_response(4e5 * GAIN, stated_gain=GAIN), "only its shape"),
    ],
)
def test_metadata_that_disagree_are_settled_and_reported(response, said):
    record = read_with(response)
    assert_is_x(record)
    assert said in record.findings[0]


def test_a_filter_that_was_not_normalised_gives_only_the_shape():
    response = full_response()
    response.response_stages[0].normalization_factor = 3.0
    assert_is_x(read_with(response))


def test_stages_that_cannot_be_evaluated_leave_the_sensitivity(capfd):
    response = full_response()
    response.response_stages[0].stage_gain = 0.0
    record = read_with(response)
    assert_is_x(record)
    assert "only its sensitivity" in record.findings[0] and capfd.readouterr().err == ""


def test_metadata_that_cannot_be_settled_are_not_passed_as_sound():
    assert "nothing says which" in read_with(full_response(stated_gain=2 * GAIN)).faults[0]
    for response in (sensitivity(units="M/S"), full_response(units="M/S")):
        with pytest.raises(InputError, match="HNE should hold acceleration, but its response is for M/S"):
            read_with(response)
        assert read_with(response, quantity="velocity").units == "m/s"
    assert read_with(full_response(units="M/S", **ONE_HZ_SENSOR)).quantity == "velocity"


@pytest.mark.parametrize(("units", "order"), [("M/S", 1), ("M", 2)])
def test_an_accelerometer_whose_response_is_stated_for_another_quantity(units, order):
    assert_is_x(read_with(full_response(GAIN * (20 * np.pi) ** order, units, zeros=[0j] * order)))


@pytest.mark.parametrize("start_s", [0, 5, 10, 20])
def test_every_sample_gets_the_gain_of_its_own_time(tmp_path, start_s):
    path = saved(tmp_path, counts(X, np.where(TIME_S < 10, GAIN, 2 * GAIN)) + 5000)
    epochs = entry(end_date=START + 10), entry(response=sensitivity(2 * GAIN), start_date=START + 10)
    (record,) = read(path, inventory=inventory(*epochs[::-1]), start=start_s)
    np.testing.assert_allclose(record.values, X[100 * start_s :], atol=2e-3)
    assert bool(record.findings) == (start_s < 10)


def test_epochs_that_overlap_or_change_the_sensor_are_refused():
    doubled, turned = entry(response=sensitivity(2 * GAIN)), entry(start_date=START + 10, azimuth=45)
    with pytest.raises(InputError, match="several sensitivities"):
        read(trace(counts(X)), inventory=inventory(entry(), doubled))
    with pytest.raises(InputError, match=r"changes the sensor .* at 10 s"):
        read(trace(counts(X)), inventory=inventory(entry(end_date=START + 10), turned))


def test_nothing_is_converted_twice(tmp_path):
    path = saved(tmp_path, 337 * X, format="SAC", calib=2.5)
    stations = inventory(entry(azimuth=80, dip=0), path=tmp_path / "station.xml")
    with pytest.raises(InputError, match="not in counts"):
        read(path, inventory=stations)
    (found,) = read(path)
    assert found.units == "unknown" and "2.5" in found.findings[0] and "not in counts" in found.findings[1]
    for options in ({}, {"inventory": stations}):
        (record,) = read(path, units="gal", **options)
        assert (np.abs(record.values).max(), record.sensor.azimuth_deg) == (pytest.approx(3.37), 80)
    with pytest.raises(InputError, match="not in counts"):
        read(trace(np.r_[337 * X, np.tile(1e-3 * Y, 30)]), inventory=stations)
    stations = inventory(entry(response=full_response(10.0)))
    with pytest.raises(InputError, match="not in counts"):
        read(trace(counts(X)).remove_sensitivity(stations), inventory=stations)


def test_counts_are_still_counts_once_detrended_or_filtered(tmp_path):
    weak = counts(X, 300)
    stations = inventory(entry(response=sensitivity(300)))
    assert_is_x(*read(saved(tmp_path, X * GAIN, format="SAC"), inventory=inventory(entry())))
    for values, options in ((weak - 0.01 * TIME_S + 0.15, {}), (X * 300, {"units": "counts"})):
        (record,) = read(saved(tmp_path, values, format="SAC"), inventory=stations, **options)
        np.testing.assert_allclose(record.values, X, atol=5e-3)


@pytest.mark.parametrize(("motion", "gain", "said"), [(X, 1, "g is no"), (X / 3000, 1, "to a"), (X, 1e14, "to a")])
def test_a_gain_that_cannot_be_right_is_a_fault(motion, gain, said):
    (fault,) = read_with(sensitivity(gain), values=counts(motion), detect=False).faults
    assert said in fault and "gain" in fault


@pytest.mark.parametrize(("peak_g", "dt_s", "faults"), [(4, 0.01, 0), (60, 0.005, 0), (2000, 1e-5, 0), (337, 0.01, 1)])
def test_a_laboratory_may_shake_harder_than_the_ground(tmp_path, peak_g, dt_s, faults):
    np.save(tmp_path / "shock.npy", peak_g * X)
    assert len(read(tmp_path / "shock.npy", dt_s=dt_s, units="g")[0].faults) == faults


def test_inventories_are_files_folders_objects_or_found(tmp_path):
    data, metadata = tmp_path / "waveforms", tmp_path / "stations"
    data.mkdir(), metadata.mkdir()
    for station in ("ABC", "DEF"):
        saved(data, counts(X), station=station)
    first, second = (inventory(entry(), station=name, path=metadata / f"{name}.xml") for name in ("ABC", "DEF"))
    for stations in (metadata, [first, str(second), first], [inventory(entry()), second]):
        assert [record.units for record in read(data, inventory=stations)] == ["m/s2"] * 2
    assert [record.metadata["inventory_file"] for record in read(tmp_path)] == ["ABC.xml", "DEF.xml"]
    assert [record.units for record in read([data, second])] == ["counts", "m/s2"]
    inventory(entry(response=sensitivity(GAIN / 10)), path=first)
    assert np.abs(read(tmp_path)[0].values).max() == pytest.approx(10, rel=0.01)
    for stations, cause in ((data, "no StationXML in"), ("absent.xml", "cannot be opened"), (7, "takes StationXML")):
        with pytest.raises(InputError, match=cause):
            read(next(data.iterdir()), inventory=stations)


def test_what_was_only_found_never_stops_a_file_from_being_read(tmp_path):
    path = saved(tmp_path, counts(X))
    found = inventory(entry("HNZ"), entry(end_date=START - 100), path=tmp_path / "station.xml")
    assert (read(path)[0].units, read(path)[0].findings) == ("counts", ())
    inventory(entry(), path=found)
    assert np.abs(read(path, units="um/s2")[0].values).max() == pytest.approx(0.1)
    assert read(path, units="counts")[0].units == "counts"
    found.write_bytes(found.read_bytes()[:-100])
    (tmp_path / "event.xml").write_text("<q:quakeml xmlns:q='cut")
    with pytest.warns(UserWarning, match="left out .*xml: it is not readable") as warned:
        assert "not readable StationXML" in read(tmp_path)[0].findings[0]
    assert len(warned) == 2


def test_a_found_event_applies_only_if_its_time_fits(tmp_path):
    path = saved(tmp_path, counts(X))
    inventory(entry(), path=tmp_path / "station.xml")
    others = earthquake("before", -3600, 7), earthquake("after", 60, 7)
    events = catalog(*others, path=tmp_path / "events.xml")
    assert "magnitude" not in read(path)[0].metadata
    with pytest.raises(InputError, match="none of the 2 events"):
        read(path, event=events)
    catalog(*others, earthquake("small", 8, 1), earthquake(), path=events)
    (recording,) = recordings(read(path))
    assert (recording.event.name, recording.event.magnitude, recording.event.depth_km) == ("xx1", 4.5, 9)
    assert recording.event.origin_time.timestamp() == (START + 5).timestamp
    assert recording.epicentral_distance_km == pytest.approx(11.12, abs=0.01)
    (named,) = read(path, event=others[0])
    assert named.metadata["event"] == "before" and "does not fit" in named.findings[0]


def test_the_users_figures_overrule_the_rest():
    records = as_records(X, dt_s=0.01, event=earthquake(), magnitude=6, vs30_m_s=400)
    (recording,) = recordings(as_records(records, distance_km=30))
    assert (recording.event.magnitude, recording.epicentral_distance_km, recording.site.vs30_m_s) == (6, 30, 400)
    with pytest.raises(InputError, match="magnitude= must be from"):
        as_records(records, magnitude=float("nan"))


@pytest.mark.parametrize("depth", [9.5, 9500])
def test_a_sac_header_gives_the_orientation_and_the_event(tmp_path, depth):
    header = {"cmpaz": 15, "cmpinc": 90, "stdp": 3, "evla": 38.1, "evlo": -122, "evdp": depth, "o": 2, "mag": 4.5}
    (recording,) = recordings(read(saved(tmp_path, X, format="SAC", sac=header)))
    ((record,), event) = recording, recording.event
    assert (record.sensor.azimuth_deg, record.sensor.dip_deg, record.sensor.depth_m, event.depth_km) == (15, 0, 3, 9.5)
    assert event.origin_time.timestamp() == (START + 2).timestamp


@pytest.mark.parametrize("code", ["E", "001"])
def test_a_channel_said_to_be_ground_motion_has_its_response_whatever_its_code(code):
    stations = inventory(entry(code, full_response(1e8, "M/S", **ONE_HZ_SENSOR)))
    (record,) = read(trace(counts(X), code), inventory=stations, quantity="velocity")
    assert record.response.flat_band_hz[0] == pytest.approx(1, rel=0.1)
