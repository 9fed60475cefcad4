import json
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import obspy
import pytest

from lightning_app import InputError, Record, read
from lightning_app.records import Sensor
from lightning_app.writing.exports import export

START = datetime(2009, 4, 6, 1, 32, 39, 123456, tzinfo=UTC)
DRAWS = np.random.default_rng(0).standard_normal((2, 503)) * np.geomspace(1e-4, 3, 503)


@pytest.fixture
def record():
    values = DRAWS[0].copy()
    values[100:150] = values[300] = np.nan
    metadata = {"network": "IT", "station": "GSA", "location": "10", "station_latitude": 42.42}
    return Record(
        values,
        1 / 128,
        None,
        "m/s2",
        "acceleration",
        "quake",
        "IT.GSA.10.HNE",
        START,
        metadata=metadata,
        sensor=Sensor(105.0, 0.0),
    )


@pytest.mark.parametrize(("format", "precision"), [("mseed", 0), ("sac", 1e-7)])
def test_obspy_reads_back_samples_timing_and_the_mark(record, tmp_path, format, precision):
    paths = export(DRAWS, record, format, tmp_path)
    assert [path.name for path in paths] == [f"reconstructed_000.{format}", f"reconstructed_001.{format}"]
    for path, draw in zip(paths, DRAWS, strict=True):
        (trace,) = obspy.read(str(path), round_sampling_interval=False) if format == "sac" else obspy.read(str(path))
        np.testing.assert_allclose(trace.data, draw, rtol=precision)
        assert (trace.id, trace.stats.delta) == ("IT.GSA.10.HNE", 1 / 128)
        assert trace.stats.starttime == obspy.UTCDateTime(START)
    if format == "sac":
        assert (trace.stats.sac.kevnm, trace.stats.sac.kuser0) == ("RECONSTRUCTED", "m/s2")
        assert [trace.stats.sac[key] for key in ("stla", "cmpaz", "cmpinc")] == pytest.approx([42.42, 105, 90])
    else:
        assert trace.stats.mseed.dataquality != "M"


def test_line_4_of_at2_has_peers_columns(record, tmp_path):
    path = export(DRAWS, replace(record, dt_s=0.005), "at2", tmp_path)[0]
    assert path.read_text().splitlines()[3] == "NPTS=    503, DT=   .0050 SEC,"


@pytest.mark.parametrize("name", ["GSA", "a,b\nNPTS= 3, DT= 9 é"])
def test_at2_reads_back_in_si_whatever_the_station_is_called(record, tmp_path, name):
    path = export(DRAWS, replace(record, metadata={"station": name}), "at2", tmp_path)[1]
    (back,) = read(path)
    np.testing.assert_allclose(back.values, DRAWS[1], rtol=1e-7)
    assert (back.dt_s, back.units) == (1 / 128, "m/s2")
    title, _, _, _, first, *_ = path.read_text().splitlines()
    assert float(first.split()[0]) == pytest.approx(DRAWS[1, 0] / 9.80665)
    assert all(part in title for part in ("RECONSTRUCTED", "2009-04-06T01:32:39.123456", "0.78125-1.1640625"))


def test_text_is_one_bare_column_and_its_sidecar_says_the_rest(record, tmp_path):
    path = export(DRAWS, record, "txt", tmp_path, provenance={"seed": 3})[0]
    np.testing.assert_allclose([float(line) for line in path.read_text().splitlines()], DRAWS[0], rtol=1e-9)
    about = json.loads((tmp_path / "draws.json").read_text())
    assert about["filled_spans_s"] == [[100 / 128, 149 / 128], [300 / 128, 300 / 128]]
    assert (about["units"], about["dt_s"], about["provenance"]) == ("m/s2", 1 / 128, {"seed": 3})
    assert datetime.fromisoformat(about["start_time"]) == START


def test_generated_motions_are_marked_so_and_have_no_filled_spans(record, tmp_path):
    title = export(DRAWS, record, "at2", tmp_path, origin="generated")[0].read_text().splitlines()[0]
    assert "GENERATED" in title and "FILLED" not in title


@pytest.mark.parametrize("units", ["counts", "unknown", "m/s"])
def test_at2_refuses_what_is_not_acceleration_in_known_units(record, tmp_path, units):
    with pytest.raises(InputError, match=units):
        export(DRAWS, replace(record, units=units), "at2", tmp_path)
    assert not list(tmp_path.iterdir())


def test_at2_keeps_its_columns_apart_when_an_exponent_has_three_digits(record, tmp_path):
    (path,) = export(-np.abs(DRAWS[:1]) * 1e-120, record, "at2", tmp_path)
    assert len(path.read_text().splitlines()[4].split()) == 5
