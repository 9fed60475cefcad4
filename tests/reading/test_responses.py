"""Responses and events in the forms that ObsPy reads, on the samples that it ships."""

import gzip
import shutil
from codecs import BOM_UTF8
from importlib.resources import files
from pathlib import Path

import numpy as np
import obspy
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from obspy.core import inventory as xml

from lightning_app import InputError, read, reconstruct
from lightning_app.reading.companions import catalogs
from lightning_app.reading.companions.stages import chain_of
from lightning_app.records import Finding
from tests.stations import GAIN, ONE_HZ_SENSOR, X, counts, entry, full_response, inventory, saved, trace

OBSPY = Path(str(files("obspy")))
BAND_HZ = np.geomspace(0.05, 8, 30)


def sample(package, name):
    return OBSPY / package / "tests/data" / name


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def store(seed_id, start):
    header = dict(zip(("network", "station", "location", "channel"), seed_id.split("."), strict=True))
    obspy.Trace(counts(X), {**header, "starttime": start, "delta": 0.01}).write("a.mseed", "MSEED")


def counts_per_si(record):
    """Over the band, for the quantity that the record holds."""
    return np.ptp(counts(X)) / np.ptp(record.values) * record.response.at(BAND_HZ)


@pytest.mark.parametrize(
    "name",
    [
        "IRIS_single_channel_with_response.xml",  # an asymmetric FIR filter
        "DK.BSD..BHZ.xml",  # symmetric ones, digital poles with no rate, and stages stated at other frequencies
        "AU.MEEK.xml",  # a recursive filter
        "IM_IL31__BHZ.xml",  # a list, which is interpolated in another way
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_stages_are_evaluated_as_evalresp_does(name):
    channel = obspy.read_inventory(sample("core", name))[0][0][0]
    expected = channel.response.get_evalresp_response_for_frequencies(BAND_HZ, "DEF")
    np.testing.assert_allclose(chain_of(channel.response).at(BAND_HZ), expected, rtol=5e-3 if "IL31" in name else 1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "name", "packing"),
    [
        ("io/xseed", "RESP.BW.FURT..EHZ", ""),
        ("io/xseed", "RESP.BW.FURT..EHZ", "zip"),
        ("io/xseed", "RESP.BW.FURT..EHZ", "mark"),
        ("io/xseed", "RESP.BW.FURT..EHZ", "returns"),
        ("io/xseed", "dataless.seed.BW_FURT", "gz"),
        ("io/xseed", "dataless.seed.BW_FURT", "gz zip"),
        ("io/xseed", "dataless.seed.BW_FURT.xml", ""),
        ("io/seiscomp", "EB_response_sc3ml", ""),
        ("io/seiscomp", "EB_response_stationXML", "gztar"),
        ("io/arclink", "arclink_inventory.xml", ""),
    ],
)
@pytest.mark.filterwarnings("ignore", "error:left out")
def test_a_response_in_any_form_is_found_beside_the_waveforms(package, name, packing):
    stations = obspy.read_inventory(sample(package, name))
    channel = max(stations[0][0], key=lambda channel: channel.sample_rate)
    store(f"{stations[0].code}.{stations[0][0].code}.{channel.location_code}.{channel.code}", channel.start_date + 60)
    content = sample(package, name).read_bytes()
    forms = {"gz": gzip.compress(content), "mark": BOM_UTF8 + content, "returns": content.replace(b"\n", b"\r")}
    Path("metadata").write_bytes(forms.get(packing.split(" ")[0], content))
    if packing.endswith(("zip", "tar")):
        Path("packed").mkdir()
        Path("packed/README").write_text("From the data centre.")
        shutil.move("metadata", "packed")
        shutil.make_archive("metadata", packing.split()[-1], "packed")
        shutil.rmtree("packed")
    expected = channel.response.get_evalresp_response_for_frequencies(BAND_HZ, "VEL")
    for source in (".", "a.mseed"):
        (record,) = read(source)
        np.testing.assert_allclose(counts_per_si(record), expected, rtol=2e-3)


@pytest.mark.parametrize("name", ["SAC_PZs_NZ_CRLZ_HHZ", "NZCRLZ_HHZ10.pz"])  # bare in metres; with comments in nm
def test_poles_and_zeros_give_the_response_of_their_own_channel_only(name):
    Path(name).write_bytes(BOM_UTF8 + sample("io/sac", name).read_bytes())  # as Notepad saves it
    start, full = obspy.UTCDateTime(2009, 9, 4), obspy.read_inventory(sample("io/sac", "RESP.NZ.CRLZ.10.HHZ"))
    store("NZ.CRLZ.10.HHZ", start)
    expected = full.get_response("NZ.CRLZ.10.HHZ", start).get_evalresp_response_for_frequencies(BAND_HZ, end_stage=2)
    np.testing.assert_allclose(counts_per_si(*read(".")), expected, rtol=0.01)
    store("NZ.CRLZ.10.HHE", start)
    assert read(".")[0].units == "counts"


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["NZCRLZ_HHZ10.pz", "RESP.NZ.CRLZ.10.HHZ"]), st.floats(0.001, 1))
@example("RESP.NZ.CRLZ.10.HHZ", 0.328125)  # in the digitiser's stage, before its gain
@pytest.mark.filterwarnings("ignore")
def test_a_response_that_is_cut_short_gives_the_right_gain_or_none(name, share):
    store("NZ.CRLZ.10.HHZ", obspy.UTCDateTime(2009, 9, 4))
    content = sample("io/sac", name).read_bytes()
    Path("metadata").write_bytes(content[: content.rfind(b"\n", 0, round(share**2 * len(content))) + 1])
    (record,) = read("a.mseed")
    assert record.units == "counts" or np.ptp(counts(X)) / np.ptp(record.values) == pytest.approx(8.39e8, rel=0.02)


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["NZCRLZ_HHZ10.pz", "SAC_PZs_NZ_CRLZ_HHZ"]), st.integers(1, 140))
@example("NZCRLZ_HHZ10.pz", 23)
@pytest.mark.filterwarnings("ignore")
def test_garbled_poles_and_zeros_give_the_right_response_or_none(name, from_the_end):
    store("NZ.CRLZ.10.HHZ", obspy.UTCDateTime(2009, 9, 4))
    content, path = bytearray(sample("io/sac", name).read_bytes()), Path("SAC_PZs_NZ_CRLZ_HHZ")
    path.write_bytes(content)
    expected = counts_per_si(*read("a.mseed"))
    content[-from_the_end] = ord("x")
    path.write_bytes(content)
    (record,) = read("a.mseed")
    assert record.units == "counts" or np.allclose(counts_per_si(record), expected)


def test_a_full_seed_volume_is_calibrated_by_its_own_response():
    path = shutil.copy(sample("io/xseed", "arclink_full.seed"), ".")
    (expected,) = obspy.read(path).detrend("demean").remove_sensitivity(obspy.read_inventory(path))
    np.testing.assert_allclose(read(path)[0].values, expected.data, rtol=1e-6)


def test_a_kinemetrics_header_calibrates_an_accelerometer_unless_the_user_or_an_inventory_does():
    path = sample("io/kinemetrics", "BI008_MEMA-04823.evt")
    stream = obspy.read(path)
    for record, expected in zip(read(path), obspy.read(path, apply_calib=True), strict=True):
        assert (record.units, record.findings) == ("m/s2", ())
        np.testing.assert_allclose(record.values, expected.data - expected.data.mean(), atol=1e-7)
    assert read(path, units="counts")[0].units == "counts"
    stream[0].stats.kinemetrics_evt.chan_natfreq = 1.0
    assert read(stream[0])[0].units == "counts"
    stream[1].stats.response = full_response()
    assert np.ptp(read(stream[1])[0].values) == pytest.approx(np.ptp(stream[1].data) / GAIN)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "name"),
    [
        ("seiscomp", "usgs_event.sc3ml"),
        ("csv", "events.txt"),
        ("csv", "catalog.csv"),
        ("cmtsolution", "CMTSOLUTION"),
        ("ndk", "C200604092050A.ndk"),
        ("nordic", "01-0411-15L.S201309"),
        ("nlloc", "nlloc.hyp"),
        ("iaspei", "19670130012028.isf"),
        ("gse2", "bulletin/gse_2.0_standard.txt"),
        ("pde", "mchedr.dat"),
        ("scardec", "test.scardec"),
        ("hypodd", "example.pha"),
        ("nied", "FNETMTCATALOG"),
        ("sh", "local1.evt"),
        ("zmap", "zmap_events.txt"),
    ],
)
@pytest.mark.filterwarnings("ignore", "error:left out")
def test_an_event_in_any_form_is_found_beside_the_waveforms(package, name):
    event = obspy.read_events(shutil.copy(sample(f"io/{package}", name), "about"))[0]
    origin = event.preferred_origin() or event.origins[0]
    store("XX.ABC..HNE", origin.time - 1)
    (record,) = read(".")
    assert record.event.origin_time.timestamp() == pytest.approx(origin.time.timestamp, abs=1e-3, rel=0)
    catalogs._parsed.cache_clear()  # as in another process
    assert record.event.name not in ("", "event") and read(".")[0].event == record.event


def thermometer(*coefficients):
    bounds = dict.fromkeys(("frequency_lower_bound", "frequency_upper_bound", "maximum_error"), 0)
    limits = {"approximation_lower_bound": -50, "approximation_upper_bound": 50, **bounds}
    polynomial = xml.InstrumentPolynomial("degC", "COUNTS", coefficients=coefficients, **limits)
    return inventory(entry("LKO", xml.Response(instrument_polynomial=polynomial)))


def test_a_straight_polynomial_is_applied_and_a_curved_one_is_named():
    (record,) = read(trace(counts(X), "LKO"), inventory=thermometer(20, 1 / GAIN, 0))
    np.testing.assert_allclose(record.values, 20 + X, atol=1e-5)
    assert record.units == "degC"
    with pytest.raises(InputError, match="LKO is a polynomial of degree 2"):
        read(trace(counts(X), "LKO"), inventory=thermometer(20, 1 / GAIN, 1e-12))


@pytest.mark.parametrize(("gain", "stated_gain"), [(GAIN, -GAIN), (-GAIN, GAIN), (-GAIN, -GAIN)])
def test_opposite_signs_give_one_polarity_and_a_finding(gain, stated_gain):
    inventory(entry(response=full_response(gain, stated_gain=stated_gain)), path=Path("station.xml"))
    (result,) = reconstruct(saved(Path(), counts(X)), draws=2)
    for values in (result.draw(0), result.acceleration(result.draw(0))):  # as miniSEED and as AT2 are exported
        np.testing.assert_allclose(values, -X, atol=0.02)
    assert [flag.code for flag in result.record.flags] == [Finding.OPPOSITE_SIGNS] * (gain != stated_gain)


def test_the_phase_below_a_seismometers_corner_is_no_opposite_sign():
    response = full_response(1e8, "M/S", **ONE_HZ_SENSOR)
    response.instrument_sensitivity.frequency = 0.2
    (record,) = read(trace(counts(X), "EHZ"), inventory=inventory(entry("EHZ", response)))
    assert not record.findings and record.values @ X > 0
