"""What 0.2.0 stored still opens, resumes and reruns. make_0_2_0.py wrote the files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import lightning_app
from lightning_app.glue.commands import main
from lightning_app.writing.manifests import sha256

OPTIONS = "--out out --draws 40 --periods 0.1,0.5,2 --no-figures"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A copy to work in, as if it had been written there."""
    shutil.copytree(Path(__file__).with_name("0.2.0"), tmp_path, dirs_exist_ok=True)
    out = tmp_path / "out"
    for path in (*out.rglob(".gapspec.json"), out / "summary.csv"):
        path.write_bytes(path.read_bytes().replace(b"HOME", tmp_path.resolve().as_posix().encode()))
    hashes = json.loads((out / ".gapspec-overview.json").read_text())
    hashes["files"] |= {name: sha256(out / name) for name in ("summary.csv", "index.html")}
    (out / ".gapspec-overview.json").write_text(json.dumps(hashes))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PL_GLOBAL_SEED", "0")  # so that what Lightning sets is undone after the test


def run(line):
    assert main(line.split()) == 0


@pytest.mark.slow
@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_result_opens_with_all_that_its_summary_says(place, saved_again):
    stored = json.loads(Path("out/ABC/summary.json").read_text())["channels"][place]
    result = lightning_app.load(Path("out/ABC", stored["folder"]))
    result = lightning_app.load(result.save("again.nc")) if saved_again else result
    record = result.record
    assert (list(record.findings), list(record.faults)) == (stored["findings"], stored["faults"])
    assert record.metadata == stored["metadata"] and record.sensor.position.items() <= stored.items()
    assert (record.event.magnitude, record.site.station, result.ensemble.shape) == (4.5, "ABC", (40, 750))
    assert record.response.flat_band_hz[1] == 12.5 and result.verdict.status == stored["verdict"]
    medians = {name: measure.band.median for name, measure in result.measures.items()}
    assert medians == {name: measure["median"] for name, measure in stored["measures"].items()}


def test_loaded_results_give_the_rotd_that_was_stored():
    results = lightning_app.Results(map(lightning_app.load, sorted(Path("out/ABC").glob("*/result.nc"))))
    stored = pd.read_csv("out/ABC/rotd50.csv")["median"]
    np.testing.assert_allclose(results.rotd["rotd50"].band.median[0], stored, rtol=1e-5)


@pytest.mark.parametrize("hashes_kept", [True, False])
def test_the_flatfile_stays_in_use_and_keeps_its_rows(hashes_kept):
    before = pd.read_csv("out/flatfile.csv")
    if not hashes_kept:
        Path("out/.gapspec-overview.json").unlink()
    np.savetxt("whole.txt", lightning_app.read("download")[1].values[:200])
    run(f"reconstruct whole.txt --dt 0.04 --units m/s2 {OPTIONS}")
    assert not list(Path("out").glob("*-2*"))
    pd.testing.assert_frame_equal(pd.read_csv("out/flatfile.csv")[before.columns][:2], before, check_dtype=False)


@pytest.mark.slow
def test_a_rerun_takes_over_the_folder_and_the_rows():
    Path("out/ABC/notes.txt").write_text("mine")
    run(f"reconstruct download other {OPTIONS}")
    assert not list(Path("out").rglob("*-2*")) and Path("out/ABC/notes.txt").read_text() == "mine"
    assert pd.read_csv("out/flatfile.csv")["report"].tolist() == ["ABC/report.html", "DEF/report.html"]


@pytest.mark.parametrize("file", ["weights.pt", "checkpoints/last.ckpt"])
@pytest.mark.parametrize("name", ["lstm", "default"])
def test_a_network_still_draws_at_the_level_that_it_did(name, file):
    folder, east = Path("runs", name, "version_0"), lightning_app.read("download")[0].values
    fills = lightning_app.reconstruct(east, dt_s=0.02, draws=3, method=folder / file).ensemble[:, np.isnan(east)]
    assert 0.5 < fills.std() / np.load(folder / "fills.npy").std() < 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lstm", "default"])
def test_a_run_resumes_from_its_own_config(name):
    run(f"fit --config runs/{name}/version_0/config.yaml --ckpt_path last --trainer.max_epochs 2")
    assert torch.load(f"runs/{name}/version_1/checkpoints/last.ckpt")["global_step"] == 6
