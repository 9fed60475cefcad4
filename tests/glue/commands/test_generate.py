import json
import os

import numpy as np
import obspy
import pytest

from lightning_app import Result, response_spectrum
from lightning_app.glue.commands import main
from lightning_app.glue.generation import generate
from tests.glue.results.made_up import made_up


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
    motions = generate(Result(result.record, result.ensemble + 1000), 200)
    assert motions.mean() == pytest.approx(1000, abs=0.01)
    assert motions.var() == pytest.approx(result.ensemble.var(), rel=0.05)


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
