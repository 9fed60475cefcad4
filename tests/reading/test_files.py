"""Archives, SAC's oddities, and what is said of files that are not read."""

import bz2
import gzip
import io
import lzma
import struct
import tarfile
import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from obspy import Trace
from obspy.core import inventory as xml

from lightning_app import InputError, read
from lightning_app.reading import archives

VALUES = np.random.default_rng(0).normal(size=200).astype("f4")
TABLE = ("time,acc\n" + "".join(f"{at / 100},{float(value)}\n" for at, value in enumerate(VALUES))).encode()


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def tarred(name, member):
    content, entry = io.BytesIO(), tarfile.TarInfo(name)
    entry.size = len(member)
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(member))
    return content.getvalue()


def sac(rate_hz=100, order="<"):
    content = io.BytesIO()
    Trace(VALUES, {"sampling_rate": rate_hz}).write(content, "SAC", byteorder=order)
    return content.getvalue()


PACKED = {
    "quake.csv.gz": gzip.compress(TABLE),
    "quake.csv.bz2": bz2.compress(TABLE),
    "quake.csv.xz": lzma.compress(TABLE),
    "quake.sac.gz": gzip.compress(sac()),
    "download.zip": zipped({"a/b/quake.csv": TABLE, "__MACOSX/a/b/._quake.csv": b"\0", "a/": b""}),
    "download.tar.gz": tarred("./a/quake.csv", TABLE),
    "nested.zip": zipped({"station.zip": zipped({"quake.csv.gz": gzip.compress(TABLE)})}),
}


@pytest.fixture
def read_bytes(tmp_path):
    def read_bytes(content, name="file", **options):
        (tmp_path / name).write_bytes(content)
        return read(tmp_path / name, **options)

    return read_bytes


@pytest.mark.parametrize("name", PACKED)
def test_a_packed_file_is_the_plain_one(read_bytes, name):
    (record,) = read_bytes(PACKED[name], name)
    assert (record.name, record.dt_s, record.findings) == ("quake", 0.01, ())
    np.testing.assert_array_equal(record.values, VALUES)


@pytest.mark.slow
@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(PACKED)), st.data())
def test_a_cut_or_corrupted_archive_is_right_or_refused(read_bytes, name, data):
    content = PACKED[name]
    at = data.draw(st.integers(1, 100) | st.integers(1, len(content)))
    spoilt = data.draw(st.sampled_from([content[:-at], content[:-at] + b"*" + content[len(content) - at + 1 :]]))
    try:
        records = read_bytes(spoilt, name)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        np.testing.assert_array_equal(records[0].values, VALUES)


def test_each_record_of_an_archive_has_its_own_name_and_the_rest_is_reported(read_bytes):
    records = read_bytes(zipped({"raw/x.csv": TABLE, "done/x.csv": TABLE, "done/y.csv": TABLE, "plot.pdf": b"%PDF"}))
    assert [record.name for record in records] == ["done.x", "y", "raw.x"]
    assert "plot.pdf: it is a document" in records[0].findings[-1]


def test_stationxml_in_an_archive_calibrates_its_counts(read_bytes):
    response = xml.Response(instrument_sensitivity=xml.InstrumentSensitivity(1e5, 1, "M/S**2", "counts"))
    station = xml.Station("ABC", 0, 0, 0, [xml.Channel("HNE", "", 0, 0, 0, 0, response=response)])
    counts, described, stored = (VALUES * 1000).astype("i4"), io.BytesIO(), io.BytesIO()
    xml.Inventory([xml.Network("XX", [station])]).write(described, "STATIONXML")
    Trace(counts, {"network": "XX", "station": "ABC", "channel": "HNE", "delta": 0.01}).write(stored, "MSEED")
    (record,) = read_bytes(zipped({"../meta/abc.xml": described.getvalue(), "data/abc.mseed": stored.getvalue()}))
    assert (record.units, record.findings) == ("m/s2", ())
    np.testing.assert_allclose(record.values, (counts - counts.mean()) / 1e5)


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"a": content[:600], "b": content[600:]})])
def test_the_unpacked_size_is_limited(read_bytes, monkeypatch, pack):
    monkeypatch.setattr(archives, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        read_bytes(pack(TABLE[:1001]))


@pytest.mark.parametrize("rate_hz", [60, 128, 3000])
@pytest.mark.parametrize("order", "<>")
def test_sac_keeps_its_rate_even_with_odd_logical_fields(read_bytes, rate_hz, order):
    content = bytearray(sac(rate_hz, order))
    struct.pack_into(f"{order}i", content, 424, -1)
    (record,) = read_bytes(content)
    assert record.dt_s == 1 / rate_hz
    np.testing.assert_array_equal(record.values, VALUES)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (np.random.default_rng(0).bytes(5000), "no known format"),
        (b"\x89HDF\r\n\x1a\n" + bytes(99), "HDF5"),
        (b"7z\xbc\xaf\x27\x1c\0", "unpack it"),
        (b'{"time": [0, 1], "acc": [1, 2]}', "JSON"),
        (b"<?xml version='1.0'?><a/>", "XML"),
        (b"000001V 010009402.3121970", "response"),
        (zipped({"notes.txt": "Some prose."}), "none of the archive's 1"),
        (zipped({}), "none of the archive's 0"),
        (zipped({"[Content_Types].xml": "<a/>"}), "workbook"),
        (b"Corrected accelerogram of another kind\n" + b"1 2 3\n" * 99, "layout is not read"),
        (sac()[:420] + bytes(4) + sac()[424:] + VALUES.tobytes(), "unevenly spaced SAC"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_not_blamed(read_bytes, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_bytes(content)
    assert not any(word in str(refusal.value) for word in ("damaged", "cut short", "again", "miniSEED"))
