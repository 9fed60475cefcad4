"""What 0.1.0 stored still opens, resumes and reruns. make_0_1_0.py wrote the files."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import lightning_app
from lightning_app.glue.commands import main
from lightning_app.networks.checkpoints import load_imputer
from lightning_app.reading.simulations import load_folder

RECONSTRUCT = "reconstruct quake.mseed --units m/s2 --out out --draws 8 --periods 0.1,0.5,2 --no-figures"
RUNS = ["dense", "tf_autoencoder", "default"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A copy to work in, as if it had been written there."""
    shutil.copytree(Path(__file__).with_name("0.1.0"), tmp_path, dirs_exist_ok=True)
    for path in (tmp_path / "out/quake/.gapspec.json", tmp_path / "out/summary.csv"):
        path.write_bytes(path.read_bytes().replace(b"HOME", tmp_path.resolve().as_posix().encode()))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PL_GLOBAL_SEED", "0")  # so that what Lightning sets is undone after the test


def run(line):
    assert main(line.split()) == 0


def east():
    return lightning_app.read("quake.mseed", units="m/s2")[0]


@pytest.mark.slow
@pytest.mark.parametrize(("code", "missing", "clipped"), [("HNE", 25, 0), ("HNN", 0, 24), ("HNZ", 0, 0)])
def test_a_result_opens_with_its_draws_and_its_figures_as_they_were(code, missing, clipped):
    folder = Path("out/quake", f"XX.SYN..{code}")
    result = lightning_app.load(folder)
    record = result.record
    assert (record.missing.sum(), record.clipped.sum(), record.dt_s, record.units) == (missing, clipped, 0.02, "m/s2")
    assert (result.ensemble.shape, result.seed, result.method) == ((8, 400), 0, "default")
    assert (np.ptp(result.ensemble, axis=0) > 0).tolist() == record.lost.tolist()
    stored = pd.read_csv(folder / "measures.csv", index_col=0)
    for name in ("pga", "pgv", "arias"):
        (row,) = (row for row in stored.index if row.lower().startswith(name))
        (measure,) = (each for key, each in result.measures.items() if key.startswith(name))
        assert measure.band.median == pytest.approx(stored.loc[row, "median"], rel=1e-4)


def test_a_result_is_saved_again_without_loss():
    old = lightning_app.load("out/quake/XX.SYN..HNN")
    old.save("again.nc")
    new = lightning_app.load("again.nc")
    np.testing.assert_array_equal(new.ensemble, old.ensemble)
    np.testing.assert_allclose(new.psd.band, old.psd.band, rtol=1e-6)
    assert (new.model, new.record.clip) == (old.model, old.record.clip)


def test_motions_are_generated_from_a_result():
    assert np.shape(lightning_app.generate(lightning_app.load("out/quake/XX.SYN..HNE"), 2)) == (2, 400)


def test_a_rerun_takes_over_the_folder_and_keeps_the_users_files():
    Path("out/quake/notes.txt").write_text("mine")
    run(RECONSTRUCT)
    assert {path.name for path in Path("out").glob("[!.]*")} <= {"quake", "summary.csv", "flatfile.csv", "index.html"}
    assert Path("out/quake/notes.txt").read_text() == "mine"
    assert not list(Path("out").rglob("*-2*"))
    assert "Cut down" not in Path("out/quake/report.html").read_text(encoding="utf-8")
    assert len(pd.read_csv("out/summary.csv")) == 3


def test_a_run_on_another_file_keeps_the_old_rows_of_the_summary():
    run("reconstruct whole.txt --units m/s2 --out out --no-figures")
    assert pd.read_csv("out/summary.csv")["record"].tolist() == ["quake"] * 3 + ["whole"]
    old, _ = pd.read_csv("out/flatfile.csv").itertuples()
    assert (old.instrument, old.report) == ("quake", "quake/report.html") and "earlier release" in old.reason


@pytest.mark.parametrize("file", ["weights.pt", "checkpoints/last.ckpt"])
@pytest.mark.parametrize("name", RUNS[:2])
def test_the_papers_networks_draw_what_they_drew(name, file):
    folder, record = Path("runs", name, "version_0"), east()
    ensemble = load_imputer(folder / file).impute(record, range(3), 0)
    np.testing.assert_allclose(ensemble[:, record.lost], np.load(folder / "fills.npy"), atol=1e-6)


@pytest.mark.parametrize("file", ["weights.pt", "checkpoints/last.ckpt"])
def test_a_default_network_still_draws_at_the_level_that_it_did(file):
    folder, record = Path("runs/default/version_0"), east()
    fills = load_imputer(folder / file).impute(record, range(3), 0)[:, record.lost]
    assert 0.5 < fills.std() / np.load(folder / "fills.npy").std() < 2


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_a_run_resumes_from_its_own_config(name):
    run(f"fit --config runs/{name}/version_0/config.yaml --ckpt_path last --trainer.max_epochs 2")
    assert torch.load(f"runs/{name}/version_1/checkpoints/last.ckpt")["global_step"] == 6


@pytest.mark.slow
def test_todays_config_runs_old_weights_as_they_were_trained_and_refuses_to_resume_them(capsys):
    data = "--data.files quake.mseed --data.units m/s2 --data.reading.channels [HNE]"
    options = "--trainer.accelerator cpu --prediction.draws 3 --prediction.figures false"
    run(f"predict --config dense --ckpt_path last {data} {options}")
    (path,) = Path("runs/dense/version_1").rglob("result.nc")
    fills = lightning_app.load(path).ensemble[:, east().lost]
    np.testing.assert_allclose(fills, np.load("runs/dense/version_0/fills.npy"), atol=1e-6)
    line = "fit --config runs/dense/version_0/config.yaml --ckpt_path last --model.both_sides true"
    assert main(line.split()) == 1
    assert "was trained with model.both_sides" in capsys.readouterr().err


def test_a_simulation_set_opens_trains_and_is_replaced():
    members = load_folder("set")
    assert [np.abs(each.values).max() for each in members] == pytest.approx(
        pd.read_csv("set/parameters.csv")["peak"].tolist(), rel=1e-5
    )
    assert all(each.spectrum is not None and each.parameters["magnitude"] == 4.5 for each in members)
    run("fit --config runs/dense/version_0/config.yaml --data.folder set --name again")
    run("simulate --count 2 --simulator.magnitude 4.5 --out set")
    np.testing.assert_allclose(load_folder("set")[1].values, members[1].values, atol=1e-9)


@pytest.mark.slow
def test_a_finished_study_is_reported_with_no_training_and_no_new_cell(capsys):
    def work():
        return {path: path.read_bytes() for path in Path("study").rglob("*") if path.suffix in (".pt", ".npz")}

    before, scores = work(), pd.read_csv("study/scores.csv")
    run("study --config study.yaml")
    assert "2 of 2 cells" in capsys.readouterr().out
    assert sorted(work().values()) == sorted(before.values())
    assert pd.read_csv("study/scores.csv")["crps"].tolist() == scores["crps"].tolist()


@pytest.mark.slow
def test_a_study_grows_with_the_network_that_it_has_trained():
    (trained,) = Path("study/weights").iterdir()
    weights = trained.read_bytes()
    run("study --config study.yaml --missing [0.3,0.5]")
    assert [path.read_bytes() for path in Path("study/weights").iterdir()] == [weights]
    assert len(pd.read_csv("study/scores.csv")) == 4
