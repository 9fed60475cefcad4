"""ASDF, miniSEED 3 and SEG-2, on small files written here."""

import io
import struct
from datetime import UTC, datetime, timedelta

import h5py
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from obspy import UTCDateTime
from obspy.core import event as quakeml
from obspy.core import inventory as xml
from pymseed import DataEncoding, MS3Record

from lightning_app import InputError, read
from lightning_app.glue.commands import main
from lightning_app.records import Fault
from tests.made_up import small_earthquake

START = datetime(2020, 3, 22, 5, 23, 58, tzinfo=UTC)
COUNTS = np.round([1e4 * small_earthquake(seed)[900:1500] for seed in range(3)]).astype("i4")
GAIN = 1e5


def miniseed3(pieces=None, extra=""):
    """Each piece is a channel's axis, its start in seconds and its samples."""
    content = b""
    for axis, start_s, counts in pieces or zip("ENZ", (0, 0, 0), COUNTS, strict=True):
        record = MS3Record(reclen=512, encoding=DataEncoding.STEIM2)
        record.sourceid, record.samprate, record.formatversion = f"FDSN:XX_LONGNAME__H_N_{axis}", 100, 3
        record.starttime, record.extra = UTCDateTime(START).ns + round(start_s * 1e9), extra
        content += b"".join(record.generate(counts, "i"))
    return content


def as_dataset(described, format):
    written = io.BytesIO()
    described.write(written, format)
    return np.frombuffer(written.getvalue(), "i1")


def asdf(tags=("raw_recording", "filtered"), days=(0,), change=lambda station: None):
    """An event on each of these days. Every tag but the first holds doubled samples."""
    response = xml.Response(instrument_sensitivity=xml.InstrumentSensitivity(GAIN, 1, "M/S**2", "counts"))
    channels = [xml.Channel(f"HN{axis}", "", 45, 16, 0, 0, response=response) for axis in "ENZ"]
    inventory = xml.Inventory([xml.Network("XX", [xml.Station("ABC", 45, 16, 0, channels)])])
    content, catalog = io.BytesIO(), quakeml.Catalog()
    with h5py.File(content, "w", libver="latest") as file:  # whose headers have checksums
        file.attrs["file_format"] = np.bytes_("ASDF")
        station = file.create_group("Waveforms/XX.ABC")
        station.create_dataset("StationXML", data=as_dataset(inventory, "STATIONXML"), fletcher32=True)
        for day in days:
            start = UTCDateTime(START + timedelta(day))
            origin, magnitude = quakeml.Origin(time=start, latitude=45.1, longitude=16), quakeml.Magnitude(mag=5 + day)
            catalog.append(quakeml.Event(resource_id=f"smi:local/day{day}", origins=[origin], magnitudes=[magnitude]))
            for factor, tag in enumerate(tags, 1):
                for axis, counts in zip("ENZ", factor * COUNTS, strict=True):
                    name = f"XX.ABC..HN{axis}__{str(start)[:19]}__{str(start + 5)[:19]}__{tag}"
                    dataset = station.create_dataset(name, data=counts, fletcher32=True)
                    dataset.attrs.update(starttime=start.ns, sampling_rate=100.0)
        file.create_dataset("QuakeML", data=as_dataset(catalog, "QUAKEML"), fletcher32=True)
        change(station)
    return content.getvalue()


def seg2():
    def strings(*texts):
        return b"".join(struct.pack("<H", len(text) + 3) + text.encode() + b"\0" for text in texts) + bytes(2)

    local = "ACQUISITION_DATE 22/MAR/2020", "ACQUISITION_TIME 06:23:59"
    about = strings(*local, "ACQUISITION_DATE_UTC 22/MAR/2020", "ACQUISITION_TIME_UTC 05:23:59").ljust(200, b"\0")
    sampling = strings("SAMPLE_INTERVAL 0.01", "DELAY -1.0").ljust(48, b"\0")
    traces = [
        struct.pack("<HHIIB19x", 0x4422, 32 + len(sampling), counts.nbytes, counts.size, 2)
        + sampling
        + counts.tobytes()
        for counts in COUNTS.astype("<i4")
    ]
    pointers = 32 + 12 + len(about) + len(traces[0]) * np.arange(3)
    header = struct.pack("<4HB2sB2s18x3I", 0x3A55, 1, 12, 3, 1, b"", 1, b"\n", *pointers)
    return header + about + b"".join(traces)


# name: (content, components, values)
FILES = {
    "miniSEED 3": (miniseed3(), [f"XX.LONGNAME..HN{axis}" for axis in "ENZ"], COUNTS),
    "ASDF": (asdf(), [f"XX.ABC..HN{axis}" for axis in "ENZ"], (COUNTS - COUNTS.mean(axis=1, keepdims=True)) / GAIN),
    "SEG2": (seg2(), ["1", "2", "3"], COUNTS),
}


@pytest.fixture
def read_bytes(tmp_path):
    def read_bytes(content, **options):
        (tmp_path / "file").write_bytes(content)
        return read(tmp_path / "file", **options)

    return read_bytes


@pytest.mark.parametrize("name", FILES)
def test_every_channel_is_read_whole(read_bytes, name):
    content, components, values = FILES[name]
    records = read_bytes(content)
    assert [record.component for record in records] == components
    assert {(each.dt_s, each.start_time, each.findings, each.source.format) for each in records} == {
        (0.01, START, (), name)
    }
    np.testing.assert_allclose([record.values for record in records], values)


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_cut_or_corrupted_file_is_right_or_refused(read_bytes, name, data):
    content, components, values = FILES[name]
    at = data.draw(st.integers(1, 300) | st.integers(1, len(content) - 1))
    is_cut = data.draw(st.booleans())
    try:
        records = read_bytes(content[:at] if is_cut else content[:at] + b"\xaa" + content[at + 1 :], detect=False)
    except InputError as error:
        assert "\n" not in str(error)
        return
    for record in (record for record in records if record.component in components):
        right = values[components.index(record.component)]
        # SEG-2 has no checksum, so a byte may spoil a sample. A cut between two miniSEED records leaves a whole file.
        wrong = ~np.isclose(record.values, right[: record.values.size])
        assert wrong.sum() <= (name == "SEG2" and not is_cut)
        assert record.values.size == right.size or (name == "miniSEED 3" and is_cut)


def test_miniseed_3_keeps_its_gaps_and_its_flags(read_bytes):
    (record,) = read_bytes(miniseed3([("E", 0, COUNTS[0, :200]), ("E", 3, COUNTS[0, 300:])]))
    assert np.flatnonzero(record.missing).tolist() == list(range(200, 300))
    saturated = read_bytes(miniseed3(extra='{"FDSN":{"Flags":{"DigitizerClipping":true}}}'))[0]
    assert Fault.FLAGGED_SATURATED in [flag.code for flag in saturated.flags]


def test_asdf_without_raw_samples_gives_its_first_version_and_names_the_other(read_bytes):
    record = read_bytes(asdf(tags=("a", "b")))[0]
    np.testing.assert_allclose(record.values, FILES["ASDF"][2][0])
    assert "version b was left out" in record.findings[0]


@pytest.mark.slow
def test_each_event_of_an_asdf_file_gets_its_own_row(tmp_path, read_bytes):
    records = read_bytes(asdf(days=(0, 1)))
    assert [(record.name, record.event.magnitude) for record in records[::3]] == [("file.day0", 5), ("file.day1", 6)]
    assert records[0].site.latitude_deg == 45
    assert main(["reconstruct", str(tmp_path / "file"), "--out", str(tmp_path / "out"), "--flatfile-only"]) == 0
    assert (tmp_path / "out/flatfile.csv").read_text().count('\n"XX.ABC..HN"') == 2


def test_asdf_is_not_followed_to_other_files_or_past_the_limit(read_bytes, tmp_path):
    def link(station):
        station["XX.ABC..HN1__a__b__raw"] = h5py.ExternalLink(tmp_path / "other.h5", "samples")

    with pytest.raises(InputError, match="other files"):
        read_bytes(asdf(change=link))
    with pytest.raises(InputError, match="over the limit"):
        read_bytes(asdf(change=lambda station: station.create_dataset("vast", (10**10,), "i4", chunks=True)))
