import json
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import obspy
import pandas as pd
import pytest
from scipy.integrate import cumulative_trapezoid

from lightning_app import InputError, Record, read, reconstruct
from lightning_app.glue.commands import main
from lightning_app.records import Sensor, Site
from lightning_app.writing import exports
from lightning_app.writing.seed_codes import fitted_codes
from tests.made_up import Noise, small_earthquake

START = datetime(2009, 4, 6, 1, 32, 39, 123456, tzinfo=UTC)
DRAWS = np.random.default_rng(0).standard_normal((2, 503)) * np.geomspace(1e-4, 3, 503)


def export(draws, record, format, folder, origin="reconstructed", provenance=None):
    return exports.export(draws, exports.Series(record, format, origin, range(len(draws))), folder, provenance)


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


@pytest.mark.parametrize(("rate_hz", "samples"), [(60, 503), (128, 503), (256, 503), (3000, 503), (200, 1_000_000)])
def test_line_4_of_at2_split_at_blanks_gives_the_count_and_the_step(tmp_path, rate_hz, samples):
    record = Record(np.zeros(samples), 1 / rate_hz, units="m/s2")
    words = export(record.values[None], record, "at2", tmp_path)[0].read_text().split("\n", 4)[3].split()
    assert words[words.index("NPTS=") + 1] == f"{samples},"
    assert float(words[words.index("DT=") + 1]) == pytest.approx(1 / rate_hz, rel=1e-9)


@pytest.mark.parametrize("format", ["mseed", "sac"])
def test_stations_with_long_names_keep_ids_of_their_own(record, tmp_path, format):
    names = ["AOM008", "AOM009", "AOM00", "ST 1", "ST1", "El Centro Array #8", "El Centro Array #9", "青森", "千葉"]
    ids = []
    for number, name in enumerate(names):
        named = Record(record.values, 0.01, component="N-S", site=Site("BO", name))
        (path,) = export(DRAWS[:1], named, format, tmp_path / str(number))
        ids.append(obspy.read(str(path))[0].id)
        assert json.loads((path.parent / "draws.json").read_text())["id"] == ids[-1]
    assert len(set(ids)) == len(names)
    assert ids[0] == {"mseed": "BO.AOM0.08.NS", "sac": "BO.AOM008..NS"}[format]


def test_channels_whose_names_begin_alike_are_numbered(record):
    siblings = [replace(record, component=f"sensor {number}") for number in (1, 2)]
    assert [fitted_codes(each, siblings, "mseed").channel for each in siblings] == ["001", "002"]
    assert [fitted_codes(each, siblings, "sac").channel for each in siblings] == ["sensor1", "sensor2"]


def station(first=0, draws=40):
    """East and north have a gap, and up is complete."""
    names, index = ["east", "north", "up"], pd.date_range(START, periods=3000 - first, freq="10ms")
    table = pd.DataFrame({name: small_earthquake(seed)[first:] for seed, name in enumerate(names)}, index)
    table.iloc[1300 - first : 1400 - first, :2] = np.nan
    return reconstruct(table, units="m/s2", method=Noise(), draws=draws, periods_s=[0.2, 1])


def written(results, folder, **outputs):
    """Each channel's sidecar, and its draws."""
    (report,) = results.write(folder, export="txt", figures=False, **outputs)
    for result in results:
        home = report.parent / result.record.component / "txt"
        about = json.loads((home / "draws.json").read_text())
        yield about, np.array([np.loadtxt(home / name) for name in about["files"]])


@pytest.mark.slow
def test_a_record_that_starts_at_its_peak_gets_one_lead_in_for_all_channels(tmp_path):
    results = station(first=1190, draws=5)
    lead_ins = set()
    for result, (about, draws) in zip(results, written(results, tmp_path), strict=True):
        velocity = cumulative_trapezoid(draws, dx=0.01)
        for name, motion in (("pgv", velocity), ("pgd", cumulative_trapezoid(velocity, dx=0.01))):
            np.testing.assert_allclose(np.abs(motion).max(axis=1), result.measures[name].draws, rtol=0.04)
        lead_ins.add(lead_in_s := about["lead_in_samples"] / 100)
        assert (START - datetime.fromisoformat(about["start_time"])).total_seconds() == lead_in_s > 0
        assert about["samples"] == draws.shape[1]
        assert all(first_s == pytest.approx(lead_in_s + 1.1) for first_s, _ in about["filled_spans_s"])
    assert len(lead_ins) == 1


@pytest.mark.slow
def test_representative_draws_are_the_same_for_all_channels_and_carry_their_weights(tmp_path):
    results = station()
    indices, weights = results.representatives(5)
    exported = written(results, tmp_path, export_representative=5, export_recorded=True)
    for result, (about, draws) in zip(results, exported, strict=True):
        assert about["files"] == [f"reconstructed_{index:03}.txt" for index in indices]
        assert about["weights"] == weights.tolist()
        np.testing.assert_allclose(draws, result.ensemble[indices], rtol=1e-9)
    assert results[2].representatives(5).weights.tolist() == [1]


@pytest.mark.parametrize("options", ["7", "0 --export txt", "51 --export txt", "7 --export txt --export-draws 7"])
def test_a_senseless_request_for_representative_draws_is_refused(tmp_path, capsys, options):
    assert main(["reconstruct", "a.csv", "--out", str(tmp_path), "--export-representative", *options.split()]) == 1
    assert "representative" in capsys.readouterr().err
