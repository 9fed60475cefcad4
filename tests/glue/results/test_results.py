import csv
import json
import pickle
from dataclasses import replace

import numpy as np
import obspy
import pytest

from lightning_app import InputError, Results, load, reconstruct, rotd
from lightning_app.analysis.measures.registry import MEASURES, Curve, Measure
from lightning_app.records import Record, Recording, Station
from tests.made_up import Noise, made_up, small_earthquake

CODES = ("HNE", "HNN", "HNZ")


def stream(station="ST"):
    header = {"delta": 0.02, "network": "XX", "station": station, "location": "01", "starttime": "2020-01-01"}
    values = (np.ma.masked_invalid(made_up(seed=seed)[0].record.values) for seed in range(3))
    return obspy.Stream(
        [obspy.Trace(one, {**header, "channel": code}) for one, code in zip(values, CODES, strict=True)]
    )


def results_of(source, **options):
    return reconstruct(source, units="m/s2", periods_s=[0.2, 1], **{"method": Noise(), "draws": 6, **options})


def test_a_stream_gives_rotd_and_each_draw_back_as_a_stream():
    results = results_of(stream())
    assert isinstance(results, list) and results.recording.instrument == "XX.ST.01.HN"
    assert results[0].model.startswith("Noise@")
    np.testing.assert_array_equal(results.rotd["rotd50"].draws, rotd(*results[:2])["rotd50"].draws)
    for trace, given, result in zip(results.to_stream(draw=4), stream(), results, strict=True):
        assert (trace.id, trace.stats.starttime, trace.stats.delta) == (given.id, given.stats.starttime, 0.02)
        np.testing.assert_array_equal(trace.data, result.ensemble[4])
    with pytest.raises(InputError, match="no draw 6"):
        results.to_stream(draw=6)


def test_a_function_is_applied_to_each_draw():
    results = results_of(stream())
    draws = np.stack([result.ensemble for result in results], axis=1)
    energy = results.apply(lambda draw: (draw**2).sum(axis=-1))
    np.testing.assert_allclose(energy.draws, (draws**2).sum(axis=-1))
    np.testing.assert_allclose(energy.band.median, np.median(energy.draws, axis=0))
    np.testing.assert_array_equal(results[1].apply(np.max).draws, draws[:, 1].max(axis=-1))
    peak = results[0].apply(lambda draw: np.abs(draw).max(), acceleration=True)
    np.testing.assert_allclose(peak.draws, results[0].measures["pga"].draws)


def test_several_stations_are_told_apart():
    results = results_of(stream("A") + stream("B"))
    with pytest.raises(InputError, match=r"XX.A.01.HN, XX.B.01.HN.*\.recordings"):
        results.rotd  # noqa: B018
    assert [each.rotd["rotd100"].draws.shape for each in results.recordings] == [(6, 1, 2)] * 2


@pytest.mark.slow
def test_writing_gives_the_commands_folder_and_replaces_no_other_result(tmp_path):
    results = results_of(stream())
    (report,) = results.write(tmp_path, export="at2", export_draws=1, figures=False)
    assert {"report.html", "summary.json", "rotd50.csv"} <= {path.name for path in report.parent.iterdir()}
    assert len(list(report.parent.glob("*/at2/*.at2"))) == 3
    loaded = Results(load(path) for path in sorted(report.parent.glob("*/result.nc")))
    np.testing.assert_array_equal(loaded.rotd["rotd50"].draws, results.rotd["rotd50"].draws)
    assert results.write(tmp_path, figures=False) == [report]
    assert results_of(stream(), seed=1).write(tmp_path, figures=False) != [report]
    assert len(list(csv.DictReader((tmp_path / "summary.csv").read_text().splitlines()))) == 3  # the latest


def test_a_new_measure_or_spectrum_is_one_entry(tmp_path, monkeypatch):
    def ramp(motion):
        return Curve(motion.recorded.held[:, 250:253] ** 2, {"frequency_hz": np.array([1.0, 2.0, 3.0])})

    for measure in (
        Measure("crest", "Highest crest", "m", lambda motion: motion.recorded.held.max(axis=-1)),
        Measure("ramp", "A ramp", "m2", ramp),
    ):
        monkeypatch.setitem(MEASURES, measure.name, measure)
    result = made_up()[0]
    (report,) = Results([result]).write(tmp_path, figures=False)
    monkeypatch.undo()
    home = report.parent / "channel"
    stored = load(home).estimates
    np.testing.assert_array_equal(stored["crest"].draws, result.ensemble.max(axis=-1))
    assert stored["ramp"].axes["frequency_hz"].tolist() == [1, 2, 3]
    assert "crest" in (home / "measures.csv").read_text() and (home / "ramp.csv").exists()
    assert "crest" in json.loads((report.parent / "summary.json").read_text())["channels"][0]["measures"]
    assert "Highest crest" in report.read_text() and "A ramp" in report.read_text()


def test_only_the_fills_are_kept_and_observed_samples_cannot_be_changed():
    result = results_of(stream())[0]
    assert result.measures and result.drawn.fills[0].shape == (6, 50) and "whole" not in vars(result)
    with pytest.raises(InputError, match="observed"):
        replace(result, ensemble=result.ensemble + 1)


def test_results_can_be_sliced_and_pickled_with_all_that_they_have_computed():
    results = results_of(stream(), measures="waves")
    found = results[0].verdict, results[0].estimates, results[:2].rotd["rotd50"], results.rotd
    again = pickle.loads(pickle.dumps(results))
    assert again[0].verdict == found[0]
    np.testing.assert_array_equal(again.rotd["rotd50"].draws, found[2].draws)


def test_none_stands_for_an_options_default():
    (result, *_) = results_of(stream(), dampings=None, process=None, measures=None, progress=None, clip=None)
    assert result.dampings == (0.05,) and result.steps.correction.highpass_hz


@pytest.mark.parametrize("function", [np.fft.rfft, str, lambda draw: draw[draw > 0]])
def test_a_function_must_give_real_numbers_of_one_shape(function):
    with pytest.raises(InputError, match="real numbers"):
        results_of(stream())[0].apply(function)


def test_two_results_of_one_record_are_both_written(tmp_path):
    first = results_of(stream())[0]
    second = first.changed(ensemble=first.ensemble[:3])
    reports = Results([first, second]).write(tmp_path, figures=False)
    assert [len(load(next(report.parent.rglob("result.nc"))).ensemble) for report in reports] == [6, 3]


def test_a_bridge_keeps_its_name_and_its_joint_measures(tmp_path):
    deck, pier = (
        Record(small_earthquake(seed), 0.01, name=name, component=name) for seed, name in enumerate(("deck", "pier"))
    )
    results = reconstruct(Recording((deck, pier), name="bridge"), measures="coherence")
    for same in (results, results[:], Results(replace(result, segment_s=2) for result in results)):
        assert same.recording.name == "bridge" and list(same.joint) == ["coherence_1_2"]
    assert results.write(tmp_path, figures=False) == [tmp_path / "bridge/report.html"]


def test_a_station_gives_its_recordings_as_they_were_put_together():
    fast, slow = (
        Recording((Record(small_earthquake(), dt_s),), name)
        for dt_s, name in zip((0.01, 0.02), ("deck", "pier"), strict=True)
    )
    assert [each.recording.name for each in reconstruct(Station((fast, slow))).recordings] == ["deck", "pier"]
