import pickle
import re
from datetime import UTC, datetime
from importlib.resources import files

import numpy as np
import pytest
from obspy import Stream, Trace, UTCDateTime
from obspy import read as read_stream
from obspy.core import inventory as xml

from lightning_app import InputError, read
from lightning_app.reading import as_records

T0 = UTCDateTime(2020, 3, 22, 5, 23, 58)
COUNTS = np.round(5000 + 1000 * np.sin(2 * np.pi * 2 * np.arange(1000) * 0.01 + 0.3)).astype("int32")
GAP = (np.arange(1000) >= 400) & (np.arange(1000) < 500)


def trace(values, start_s=0.0, rate_hz=100.0, channel="HNE", station="ABC"):
    header = {"network": "XX", "station": station, "channel": channel, "starttime": T0 + start_s}
    return Trace(values.copy(), {**header, "sampling_rate": rate_hz})


@pytest.fixture
def saved(tmp_path):
    def saved(*traces, format="MSEED"):
        path = tmp_path / "[odd] name"
        Stream(list(traces)).write(str(path), format=format, **{"reclen": 512} if format == "MSEED" else {})
        return path

    return saved


@pytest.fixture(params=["file", "stream"])
def joined(request, saved):
    if request.param == "file":
        return lambda *traces, **options: read(saved(*traces), **options)[0]
    return lambda *traces, **options: as_records(Stream(list(traces)), **options)[0]


@pytest.fixture
def inventory(tmp_path):
    def inventory(gain, units, channel="HNE"):
        response = xml.Response(instrument_sensitivity=xml.InstrumentSensitivity(gain, 1, units, "counts"))
        station = xml.Station("ABC", 0, 0, 0, [xml.Channel(channel, "", 0, 0, 0, 0, response=response)])
        xml.Inventory([xml.Network("XX", [station])]).write(str(tmp_path / "abc.xml"), "STATIONXML")
        return tmp_path / "abc.xml"

    return inventory


def assert_gap_lost(record):
    assert (record.dt_s, record.clip) == (0.01, None)
    np.testing.assert_array_equal(record.values, np.where(GAP, np.nan, COUNTS))
    assert "100 samples" in record.findings[0]


@pytest.mark.parametrize("second_rate_hz", [100, 99.999992])
def test_a_gap_between_segments(joined, second_rate_hz):
    record = joined(trace(COUNTS[:400]), trace(COUNTS[500:], 5, second_rate_hz))
    assert_gap_lost(record)
    assert (record.units, record.metadata["uncovered_samples"]) == ("counts", 100)
    assert record.start_time == T0.datetime.replace(tzinfo=UTC)


def test_the_mask_of_a_merged_trace_is_kept():
    (merged,) = Stream([trace(COUNTS[:400]), trace(COUNTS[500:], 5)]).merge()
    assert_gap_lost(*as_records(merged))
    for array in (merged.data, np.asarray(merged.data)):
        assert_gap_lost(*as_records(array, dt_s=0.01))


@pytest.mark.parametrize("fill", [0, -(2**31)])
def test_a_filled_gap_is_lost_unless_detection_is_off(fill):
    filled = trace(np.where(GAP, fill, COUNTS).astype("int32"))
    assert_gap_lost(*as_records(filled))
    assert not as_records(filled, detect=False)[0].lost.any()


def test_rates_that_really_differ_are_both_named(joined):
    with pytest.raises(InputError, match=r"50 Hz and 100 Hz|100 Hz and 50 Hz"):
        joined(trace(COUNTS[:400]), trace(COUNTS[500:], 5, 50))


def test_overlaps_merge_or_are_lost(joined):
    second = COUNTS[400:].copy()
    np.testing.assert_array_equal(joined(trace(COUNTS[:500]), trace(second, 4)).values, COUNTS)
    second[:99] += 1
    record = joined(trace(COUNTS[:500]), trace(second, 4))
    assert_gap_lost(record)
    assert "conflict" in record.findings[0] and record.metadata["uncovered_samples"] == 0


@pytest.mark.parametrize("first_samples", [400, 500])
def test_a_segment_off_the_grid_is_reported(joined, first_samples):
    record = joined(trace(COUNTS[:first_samples]), trace(COUNTS[500:], 5.003))
    assert "off the sampling grid by 0.003 s" in record.findings[-1]
    np.testing.assert_array_equal(record.values[500:], COUNTS[500:])


def test_a_gap_of_years_is_refused_and_a_window_reads_either_side(joined):
    parts = trace(COUNTS[:400], -1e9), trace(COUNTS[400:])
    with pytest.raises(InputError, match=r"limit is 20,000,000.*start= and end="):
        joined(*parts)
    np.testing.assert_array_equal(joined(*parts, end=60).values, COUNTS[:400])
    late = joined(*parts, start="2020-03-22T05:23:59")
    np.testing.assert_array_equal(late.values, COUNTS[500:])
    assert late.start_time == datetime(2020, 3, 22, 5, 23, 59, tzinfo=UTC)


@pytest.mark.parametrize("format", ["SAC", "SACXY", "GSE2", "SLIST", "TSPAIR", "SH_ASC", "AH"])
def test_other_formats_of_obspy(saved, format):
    (record,) = read(saved(trace(COUNTS, rate_hz=50), format=format))
    assert record.dt_s == 0.02
    np.testing.assert_array_equal(record.values, COUNTS)


@pytest.mark.parametrize("format", ["MSEED", "SAC", "SLIST"])
def test_a_cut_file_is_refused(saved, format):
    path = saved(trace(COUNTS), format=format)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"cut short|announces"):
        read(path)


def test_a_pickle_is_never_loaded(tmp_path):
    (tmp_path / "a.mseed").write_bytes(pickle.dumps(Stream([trace(COUNTS)]), protocol=2))
    with pytest.raises(InputError, match="no known format"):
        read(tmp_path / "a.mseed")


def test_channels_are_chosen_and_stations_are_records(saved):
    path = saved(trace(COUNTS), trace(COUNTS, channel="HNZ"), trace(COUNTS, station="DEF"))
    assert [record.name for record in read(path)] == ["[odd] name.ABC", "[odd] name.ABC", "[odd] name.DEF"]
    assert [record.component for record in read(path, channels=["hnz"])] == ["XX.ABC..HNZ"]
    with pytest.raises(InputError, match=r"choose from XX.ABC..HNE"):
        read(path, channels=["BH?"])


@pytest.mark.parametrize(("gain", "units"), [(4e5, "M/S**2"), (4e-4, "nm/s**2")])
def test_an_inventory_gives_si_without_the_offset(saved, inventory, gain, units):
    (record,) = read(saved(trace(COUNTS)), inventory=inventory(gain, units))
    assert (record.units, record.quantity) == ("m/s2", "acceleration")
    np.testing.assert_allclose(record.values, (COUNTS - 5000) / 4e5)


def test_rails_follow_the_samples_through_a_reversed_sensor(saved, inventory):
    (record,) = read(saved(trace(np.minimum(COUNTS, 5800))), inventory=inventory(-4e5, "m/s**2"))
    assert np.array_equal(record.clipped, COUNTS >= 5800) and record.clip[1] == np.inf


def test_a_velocity_sensor_is_never_acceleration(saved, inventory):
    path = saved(trace(COUNTS, channel="HHZ"))
    (record,) = read(path, inventory=inventory(1e9, "M/S", "HHZ"))
    assert (record.units, record.quantity) == ("m/s", "velocity")
    with pytest.raises(InputError, match="holds velocity"):
        read(path, units="g")


def test_a_wind_gauge_is_not_ground_motion(saved, inventory):
    (record,) = read(saved(trace(COUNTS, channel="LWS")), inventory=inventory(100, "M/S", "LWS"))
    assert (record.units, record.quantity) == ("m/s", "unknown")
    assert record.values.mean() == pytest.approx(50)


def test_an_inventory_that_does_not_fit_is_refused(saved, inventory):
    with pytest.raises(InputError, match=r"no sensitivity for XX.ABC..HNZ"):
        read(saved(trace(COUNTS, channel="HNZ")), inventory=inventory(4e5, "M/S**2"))
    with pytest.raises(InputError, match="converted already"):
        read(saved(trace(COUNTS / 4e5)), inventory=inventory(4e5, "M/S**2"))


def test_knet_is_scaled_once_and_loses_its_offset(tmp_path):
    labels = {
        "Origin Time": "1996/08/11 03:12:00",
        "Lat.": 38.92,
        "Long.": 140.63,
        "Depth. (km)": 7,
        "Mag.": 5.9,
        "Station Code": "ABC001",
        "Station Lat.": 39.6,
        "Station Long.": 140.3,
        "Station Height(m)": 34,
        "Record Time": "1996/08/11 03:12:39",
        "Sampling Freq(Hz)": "100Hz",
        "Duration Time(s)": 10,
        "Dir.": "E-W",
        "Scale Factor": "2000(gal)/8388608",
        "Max. Acc. (gal)": 0.238,
        "Last Correction": "1996/08/11 03:00:00",
        "Memo.": "",
    }
    text = "".join(f"{label:18}{value}\n" for label, value in labels.items()) + ("%8d " * 8 + "\n") * 125 % tuple(
        COUNTS
    )
    path = tmp_path / "ABC001.EW"
    path.write_text(text)
    streams = (read_stream(path, apply_calib=applied) for applied in (False, True))
    for (record,) in (read(path), *map(as_records, streams)):
        assert (record.component, record.units, record.metadata["magnitude"]) == ("E-W", "m/s2", 5.9)
        np.testing.assert_allclose(record.values, (COUNTS - 5000) * 20 / 8388608, atol=1e-12)
    for lost in (4, 73):
        path.write_text(text[:-lost])
        with pytest.raises(InputError, match=r"cut short|announces 1,000"):
            read(path)


def test_a_segment_outside_the_window_has_no_say(joined, inventory):
    stations = xml.read_inventory(inventory(4e5, "M/S**2"))
    stations[0][0][0].start_date = T0 - 1e6
    record = joined(trace(COUNTS, -1e9 + 0.003, 50), trace(COUNTS[:500]), start=T0, inventory=stations)
    assert (record.dt_s, record.findings, record.start_time) == (0.01, (), T0.datetime.replace(tzinfo=UTC))
    np.testing.assert_allclose(record.values, (COUNTS[:500] - 5000) / 4e5)


def test_a_channel_outside_the_window_is_not_dropped_silently(joined):
    assert "HNZ was left out" in joined(trace(COUNTS), trace(COUNTS[:100], channel="HNZ"), start=5).findings[0]


def test_a_kiknet_borehole_is_as_deep_as_it_lies_below_the_surface_sensor(tmp_path):
    text = (files("obspy") / "io/nied/tests/data/test.knet").read_text()
    for direction, height_m in (("2", "-66.5"), ("5", "34")):  # the codes of E-W1 and E-W2
        header = re.sub(r"(Dir\. +)E-W", rf"\g<1>{direction}", re.sub(r"(Height\(m\) )34", rf"\g<1>{height_m}", text))
        (tmp_path / f"K.{direction}").write_text(header)
    assert {record.component: record.sensor.depth_m for record in read(tmp_path)} == {"E-W1": 100.5, "E-W2": 0}
    assert read(tmp_path / "K.2")[0].sensor.depth_m is None
