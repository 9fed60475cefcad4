import json
import os
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import obspy
import pytest
from scipy import signal

from lightning_app import Record, Result, reconstruct, response_spectrum
from lightning_app.analysis.generation import generate
from lightning_app.glue.commands import main
from tests.made_up import made_up, small_earthquake


@pytest.mark.slow
def test_a_velocity_sensors_result_gives_accelerations_in_each_format(tmp_path):
    result, _ = made_up(units="m/s", quantity="velocity", name="../x")
    arguments = ["generate", str(result.save(tmp_path / "in")), "--out", str(tmp_path / "out")]
    assert main([*arguments, "--draws", "40"]) == 0
    assert main([*arguments, "--draws", "30", "--export", "txt,sac", "--export", "at2"]) == 0

    motions = np.array([np.loadtxt(path) for path in sorted(tmp_path.glob("out/*/*.txt"))])
    assert motions.shape == (30, 600)  # none is left of the first run
    ratio = np.median(response_spectrum(motions, 0.02), axis=0) / result.response.band.median[0]
    assert np.abs(ratio - 1).mean() < 0.15
    np.testing.assert_allclose(obspy.read(min(tmp_path.glob("out/*/*.sac")))[0].data, motions[0], atol=1e-4)
    sidecar = json.loads(next(tmp_path.glob("out/*txt/draws.json")).read_text())
    assert (sidecar["origin"], sidecar["units"]) == ("generated", "m/s2")


@pytest.mark.slow
@pytest.mark.parametrize("theirs", ["another record of that name", "model.tcl", "generated_000.txt"])
def test_a_rerun_replaces_nothing_but_its_own_untouched_motions(tmp_path, theirs):
    def run(seed):
        path = made_up(units="Pa", quantity="unknown", seed=seed)[0].save(tmp_path / "in")
        assert main(["generate", "--export", "txt", str(path), "--out", str(tmp_path / "out"), "--draws", "2"]) == 0

    run(0)
    (folder,) = (tmp_path / "out").iterdir()
    if "." in theirs:
        (folder / theirs).write_text("mine")
        os.utime(folder / theirs, (0, (folder / "draws.json").stat().st_mtime + 1))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for _ in range(2):
        run(0 if "." in theirs else 1)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert sorted(path.name for path in folder.parent.iterdir()) == [folder.name, f"{folder.name}-2"]


def test_another_process_keeps_its_mean_and_variance():
    result, _ = made_up(units="Pa", quantity="unknown", gap=slice(0, 0))
    motions = generate(Result(replace(result.record, values=result.record.values + 1000), result.ensemble + 1000), 200)
    assert motions.mean() == pytest.approx(1000, abs=0.01)
    assert motions.var() == pytest.approx(result.ensemble.var(), rel=0.05)


def test_a_raw_records_drift_does_not_become_shaking():
    shaking = small_earthquake()
    result = reconstruct(shaking + np.linspace(0, 2, shaking.size), dt_s=0.01, units="m/s2")
    assert np.mean(generate(result, 40) ** 2) == pytest.approx(np.mean(shaking**2), rel=0.1)


def test_two_channels_share_no_phases():
    first, second = (generate(made_up(seed=seed)[0], 10) for seed in (0, 1))
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.15


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--export", "at2"], "counts"), (["--export", "xls"], "mseed"), (["--draws", "0"], "number of draws")],
)
def test_bad_requests_get_one_line_and_write_nothing(tmp_path, capsys, options, cause):
    path = made_up(units="counts")[0].save(tmp_path)
    assert main(["generate", str(path), "--out", str(tmp_path / "out"), *options]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_stations_components_come_together_with_their_coherence_and_lag(tmp_path):
    north, up = small_earthquake(0), small_earthquake(1)
    start = datetime(2020, 1, 1, tzinfo=UTC)
    east = Record((np.roll(north, 2) + 0.1 * small_earthquake(2))[50:], 0.01, start_time=start + timedelta(seconds=0.5))
    records = [east, *(Record(values, 0.01, start_time=start) for values in (north, up))]
    about = {"units": "m/s2", "quantity": "acceleration"}
    results = reconstruct([replace(one, component=f"HN{c}", **about) for one, c in zip(records, "ENZ", strict=True)])
    (report,) = results.write(tmp_path / "in", figures=False)
    assert main(["generate", str(report.parent), "--out", str(tmp_path / "out")]) == 0

    written = [[np.loadtxt(path) for path in sorted(tmp_path.glob(f"out/*HN{c}*/*.txt"))] for c in "ENZ"]
    motions = generate(results)
    np.testing.assert_allclose(np.swapaxes(written, 0, 1), motions, atol=1e-4)
    east, north, up = (motions[:, channel].ravel() for channel in range(3))
    assert np.corrcoef(east, np.roll(north, 2))[0, 1] > 0.95
    assert signal.coherence(north, up, 100)[1][4:20].mean() < 0.15
    assert (up**2).sum() / 20 == pytest.approx((results[2].record.values ** 2).sum(), rel=0.15)


def test_two_gauges_keep_a_partial_coherence():
    sea, noise = np.random.default_rng(0).normal(size=(2, 20_000))
    gauges = [Record(values, 0.5, units="m", component=name) for values, name in [(sea, "a"), (sea + noise, "b")]]
    motions = generate(reconstruct(gauges), 2)
    assert signal.coherence(motions[:, 0], motions[:, 1])[1].mean() == pytest.approx(0.5, abs=0.04)
