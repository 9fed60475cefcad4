import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from lightning_app.glue.commands import main, study
from lightning_app.networks.checkpoints import save_imputer
from lightning_app.networks.papers.architectures import Dense
from lightning_app.numerics.simulators import Sabetta2021

CONFIGS = Path(__file__).parents[3] / "configs" / "study"
SMALL = {
    "dt_s": 0.02,
    "duration_s": 8,
    "missing": [0.2, 0.5],
    "draws": 6,
    "networks": [{"architecture": ["dense", "tf_autoencoder"], "window": [3, 6], "hidden": 8, "layers": 2}],
    "methods": ["zero_fill"],
    "simulator": {"class_path": "lightning_app.numerics.simulators.Sabetta2021"},
    "data": {"count": 4, "batch_size": 16},
    "trainer": {"max_steps": 5, "accelerator": "cpu"},
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("study")
    values = Sabetta2021(dt_s=0.01, scatter=False).simulate(np.random.default_rng(9)).values
    np.savetxt(home / "quake.txt", np.column_stack([np.arange(values.size) * 0.01, values]))
    (home / "small.yaml").write_text(yaml.safe_dump(SMALL, sort_keys=False))
    return home


def command(home, out, *options, config=None):
    config = config or home / "small.yaml"
    return ["study", "--config", str(config), "--records", str(home / "quake.txt"), "--out", str(out), *options]


@pytest.fixture(scope="module")
def whole(home):
    assert main(command(home, home / "whole")) == 0
    return home / "whole"


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(study.StudyFigures, "save", lambda self, out: None)


def scores(out):
    return pd.read_csv(out / "scores.csv")


def stamps(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("cells/*/*.npz")}


@pytest.mark.slow
def test_the_table_and_figures_cover_the_grid(whole):
    table = scores(whole)
    labels = ["dense L=3", "dense L=6", "tf_autoencoder L=3", "tf_autoencoder L=6", "zero_fill"]
    assert list(table["model"].unique()) == labels
    assert list(table["missing"]) == [0.2, 0.5] * 5
    assert list(table["e"]) == pytest.approx(list(table["e_lost"] * table["missing"]))
    zero = table[table["model"] == "zero_fill"]
    assert list(zero["energy_ratio"]) == pytest.approx([0.8, 0.5], abs=0.15)
    assert zero["p95_time"].isna().all()
    row = " | ".join(f"{value:.3f}" for value in table[table["missing"] == 0.5]["w_f_hz"])
    assert f"| 50% | W_f (Hz) | {row} |" in (whole / "table1.md").read_text(encoding="utf-8")
    assert sorted(path.name[:5] for path in whole.glob("figures/random/*")) == [f"fig{n:02}" for n in range(9, 14)]


@pytest.mark.slow
def test_a_killed_study_resumes_to_the_same_scores(home, whole, tmp_path, no_figures):
    process = subprocess.Popen([sys.executable, "-m", "lightning_app", *command(home, tmp_path)])
    while not stamps(tmp_path) and process.poll() is None:
        time.sleep(0.005)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    finished = stamps(tmp_path)
    assert 0 < len(finished) < 10

    assert main(command(home, tmp_path)) == 0
    assert finished.items() <= stamps(tmp_path).items()
    pd.testing.assert_frame_equal(scores(tmp_path), scores(whole), rtol=1e-4)


@pytest.mark.slow
def test_shards_share_the_work_and_the_last_one_reports(home, whole, tmp_path, no_figures):
    assert main(command(home, tmp_path, "--shard", "1", "--shards", "2")) == 0
    assert len(stamps(tmp_path)) == 4
    assert not (tmp_path / "scores.csv").exists()
    assert main(command(home, tmp_path, "--report")) == 0
    assert len(scores(tmp_path)) == 4
    assert main(command(home, tmp_path, "--shard", "0", "--shards", "2")) == 0
    pd.testing.assert_frame_equal(scores(tmp_path), scores(whole))


def test_new_weights_redo_their_own_cells_and_no_others(home, tmp_path, no_figures):
    options = command(home, tmp_path, "--networks", "[]", "--methods", f"[{tmp_path / 'mine.pt'}, linear_fill]")
    errors = []
    for cells in (4, 6):
        before = stamps(tmp_path)
        save_imputer(Dense(3, 1, hidden=4, dt_s=0.02), tmp_path / "mine.pt")
        assert main(options) == 0
        assert len(stamps(tmp_path)) == cells
        assert before.items() <= stamps(tmp_path).items()
        errors.append(scores(tmp_path)["e"])
    assert list(errors[0] == errors[1]) == [False, False, True, True]


@pytest.mark.slow
def test_the_conference_config_runs_cut_short(home, tmp_path):
    short = ["--draws=4", "--trainer.max_steps=2", "--data.count=4", "--missing=[0.1]", "--duration_s=8"]
    assert main(command(home, tmp_path, *short, "--methods=[]", config=CONFIGS / "conference.yaml")) == 0
    assert list(scores(tmp_path)["family"]) == ["lstm", "dense"]
    assert {"epsd.png", "motions.png"} < {path.name for path in tmp_path.glob("figures/gaps/*")}


@pytest.mark.parametrize(("name", "networks"), [("journal", 250), ("journal_cut", 9)])
def test_the_journal_grids_have_their_size(home, tmp_path, capsys, name, networks):
    assert main(command(home, tmp_path, "--report", "--methods=[]", config=name)) == 0
    assert f"0 of {7 * networks} cells" in capsys.readouterr().out


@pytest.mark.slow
def test_the_sweep_gives_each_model_a_run_that_logs_its_scores(home, tmp_path, monkeypatch):
    sweep = yaml.safe_load((CONFIGS / "wandb" / "sweep.yaml").read_text())
    models = 250 + len(yaml.safe_load((CONFIGS / "journal.yaml").read_text())["methods"])
    assert f"--shards={models}" in sweep["command"]
    assert (sweep["parameters"]["shard"]["min"], sweep["parameters"]["shard"]["max"]) == (0, models - 1)

    for name, value in {"MODE": "offline", "ERROR_REPORTING": "false"}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    for name in ("DATA_DIR", "CACHE_DIR", "CONFIG_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path))
    options = command(home, tmp_path, "--shards=5", "--wandb", "--shard=4")
    subprocess.run([sys.executable, "-m", "lightning_app", *options], check=True)
    (log,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    assert all(word.encode() in log.read_bytes() for word in (sweep["metric"]["name"], "zero_fill"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--shard=2", "--shards=2"], "counts from 0"),
        (["--missing=[30]"], "0.3 for 30%"),
        (["--patterns=[holes]"], "random or gaps"),
        (["--methods=[best]"], "no model 'best'"),
        (["--dt_s=null"], "add --dt_s 0.02"),
        (["--networks=[{architecture: gru}]"], "no architecture 'gru'"),
        (["--networks=[{architecture: dense, widow: 3}]"], "widow"),
        (["--trainer.max_stepz=3"], "max_stepz"),
        (["--records", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_settings_get_one_line(home, tmp_path, capsys, options, message):
    assert main(command(home, tmp_path, *options)) == 1
    error = capsys.readouterr().err
    assert message in error
    assert error.count("\n") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--reading", "{dt: 0.02}"], "no reading option 'dt'"),
        (["--reading", "{dt_s: fast}"], "dt_s cannot be"),
        (["--trainer.precision", "7"], "Precision 7"),
        (["--trainer.devices", "0"], "devices"),
        (["--networks", "[{architecture: dense, window: []}]"], "no values"),
        (["--duration_s", "0.001"], "too few samples"),
    ],
)
def test_mistyped_settings_get_one_line(home, tmp_path, capsys, options, message):
    assert main(command(home, tmp_path, *options)) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error


def test_a_report_spares_users_files_and_leaves_no_figure_of_other_settings(home, tmp_path, no_figures):
    line = command(home, tmp_path, "--networks", "[]", "--data.folder", "null")
    (tmp_path / "scores.csv").write_text("precious")
    assert main(line) == 1
    (tmp_path / "scores.csv").rename(tmp_path / "mine.csv")
    assert main(line) == 0
    figures = tmp_path / "figures" / "gaps"
    figures.mkdir(parents=True)
    for name in ("epsd.png", "mine.png"):
        (figures / name).touch()
    assert main(line) == 0
    assert [path.name for path in figures.iterdir()] == ["mine.png"]
    assert (tmp_path / "mine.csv").read_text() == "precious"
