"""`fit`, `validate`, `test` and `predict` through the real command line, cut short."""

import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from pytorch_lightning import Trainer

import lightning_app
from lightning_app.glue.commands import main
from lightning_app.glue.training.runs import best_checkpoint
from lightning_app.networks.checkpoints import identity, load_imputer
from lightning_app.networks.papers.architectures import Dense

PAPERS = ["lstm", "autoencoder", "tf_autoencoder", "dense"]
CPU = "--trainer.accelerator cpu"  # Lightning would take a GPU if there were one
SHORT = f"{CPU} --trainer.max_epochs 2 --trainer.limit_train_batches 3 --trainer.limit_val_batches 2"
SCORING = "--trainer.check_val_every_n_epoch 1 --scoring.draws 5 --scoring.figures false --scoring.records"
# An odd batch and three validation records, so that nothing divides between two processes.
TINY = (
    f"--config tf_autoencoder {SHORT} {SCORING} 3 --model.hidden 8 --model.window 6 --data.batch_size 33 "
    "--data.simulator own.Noise --data.count 12 --data.held_out_share 0.25"
)
TINY_DEFAULT = (
    f"--config default {SHORT} {SCORING} 3 --model.channels 4 --model.hidden 4 --model.passes 2 "
    "--data.batch_size 1 --data.held_out_count 3 --data.simulator own.Noise --data.simulator.samples 400"
)
OWN_CODE = """
import os, signal
from pytorch_lightning import Callback
from lightning_app.numerics.simulators import Simulation

class Noise:
    def __init__(self, samples: int = 80):
        self.samples = samples

    def simulate(self, rng):
        with open("calls.txt", "a") as calls:
            calls.write("x")
        return Simulation(rng.normal(size=self.samples).cumsum(), 0.02)

class Kill(Callback):
    def on_train_batch_start(self, trainer, *_):
        if trainer.global_step == 5:
            os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A user's working folder, with their own simulator and a damaged record at 50 Hz."""
    (tmp_path / "own.py").write_text(OWN_CODE)
    values = np.sin(2 * np.pi * 2 * np.arange(400) * 0.02 + 0.3) + np.random.default_rng(0).normal(0, 0.1, 400)
    values[[0, 50, 53, *range(200, 215), 399]] = np.nan
    np.save(tmp_path / "damaged.npy", values)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(lightning_app.__file__).parents[1]))
    monkeypatch.setenv("PL_GLOBAL_SEED", "0")  # so that what Lightning sets is undone after the test
    if sys.platform == "linux":
        monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    return tmp_path


def run(line):
    assert main(line.split()) == 0


def launch(line, launcher):
    """Run in two real processes, which Lightning starts or which are two torchrun nodes on loopback."""
    command = ["-m", "lightning_app", *line.split(), "--trainer.strategy=ddp"]
    commands = [[*command, "--trainer.devices=2"]]
    if launcher == "torchrun":
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        torchrun = f"-m torch.distributed.run --nnodes 2 --master-addr 127.0.0.1 --master-port {port} --node-rank"
        commands = [[*torchrun.split(), node, *command, "--trainer.num_nodes=2"] for node in "01"]
    processes = [subprocess.Popen([sys.executable, *arguments]) for arguments in commands]
    try:
        assert [process.wait(600) for process in processes] == [0] * len(processes)
    finally:
        for process in processes:
            process.terminate()


def logged(name, version=0):
    """Each scalar's last value."""
    return pd.read_csv(f"runs/{name}/version_{version}/metrics.csv").ffill().iloc[-1]


def weights(name, version=0):
    return load_imputer(f"runs/{name}/version_{version}/weights.pt").state_dict()


def predicting(name, source=None):
    files = "--data.files damaged.npy --data.dt_s 0.02 --prediction.figures false"
    return f"predict --config {name} --weights {source or name} {CPU} {files} --prediction.draws 7 --prediction.seed 3"


def ensemble(folder):
    (path,) = Path(folder).glob("*/*/result.nc")
    return lightning_app.load(path).ensemble


@pytest.mark.slow
@pytest.mark.parametrize(
    "config",
    [
        *PAPERS,
        "dense --config finite_fault",
        "lstm --config mixed_precision",
        "tf_autoencoder --config paper",
        "autoencoder --trainer.precision bf16-true",
    ],
)
def test_each_shipped_config_trains_and_is_scored_beside_zero_fill(config):
    small = "--data.count 3 --data.batch_size 16 --model.hidden 16"
    run(f"fit --config {config} {SHORT} {SCORING} 1 --scoring.share 0.05 {small}")
    name = config.split()[0]
    scalars = logged(name)
    assert np.isfinite(scalars).all()
    for stage in ("train", "val"):
        assert scalars[f"{stage}/loss"] == pytest.approx(
            scalars[f"{stage}/nll"] + scalars[f"{stage}/kl"], rel=0.02 if "true" in config else 1e-5
        )
    for score in ("e", "e_lost", "crps", "p95_time", "p95_frequency", "delta95", "w_f_hz", "psd_crps_db"):
        assert {f"val/{score}", f"val_zero_fill/{score}"} <= set(scalars.index)
    assert scalars["val/delta95"] > scalars["val_zero_fill/delta95"] == 0
    last = load_imputer(f"runs/{name}/version_0/checkpoints/last.ckpt")
    assert (last.kind, last.arguments["dt_s"]) == (name, 0.02)
    torch.testing.assert_close(last.state_dict(), weights(name), rtol=0, atol=0)


@pytest.mark.slow
def test_validate_and_test_run_the_checkpoint_as_it_was_built():
    run(f"fit {TINY} --model.window 4")
    run(f"validate {TINY} --ckpt_path last")
    run(f"test {TINY} --weights runs/tf_autoencoder/version_0/weights.pt")
    fitted, validated, tested = (logged("tf_autoencoder", version) for version in range(3))
    scores = validated.filter(like="val")
    pd.testing.assert_series_equal(scores, fitted[scores.index], check_names=False)
    table = pd.read_csv("runs/tf_autoencoder/version_2/test/scores.csv", index_col="score")
    assert table.model.crps == pytest.approx(tested["test/crps"]) != validated["val/crps"]


@pytest.mark.slow
def test_the_weights_that_a_run_started_from_give_way_to_its_checkpoint():
    run(f"fit --config dense {SHORT} {SCORING} 0 --data.count 3 --weights dense")
    line = "validate --config runs/dense/version_0/config.yaml --ckpt_path last"
    run(line)
    assert logged("dense", 1)["val/loss"] == pytest.approx(logged("dense")["val/loss"])
    assert main(f"{line} --weights dense".split()) == main(f"{line} --name untrained".split()) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "steps"), [("1", 1), ("1.0", 14)])
def test_a_limit_of_1_is_one_batch_and_of_1_0_is_all_and_the_runs_config_says_the_same(limit, steps):
    run(f"fit {TINY} --scoring.records 0 --trainer.max_epochs 1 --trainer.limit_train_batches {limit}")
    assert torch.load("runs/tf_autoencoder/version_0/checkpoints/last.ckpt")["global_step"] == steps
    assert f"limit_train_batches: {limit}\n" in Path("runs/tf_autoencoder/version_0/config.yaml").read_text()


def test_a_config_in_another_folder_finds_a_simulator_in_the_working_one(folder):
    (folder / "own.py").rename("not_yet_imported.py")
    Path("elsewhere").mkdir()
    Path("elsewhere/own.yaml").write_text("data: {init_args: {simulator: {class_path: not_yet_imported.Noise}}}")
    run(f"fit --config dense --config elsewhere/own.yaml {SHORT} {SCORING} 0 --data.count 3")
    assert Path("calls.txt").exists()


def test_a_fast_dev_run_leaves_no_weights():
    run(f"fit {TINY} --trainer.fast_dev_run true")
    assert not list(Path().rglob("*.pt")) + list(Path().rglob("*.ckpt"))


@pytest.mark.slow
def test_fit_starts_from_shipped_weights_with_another_dropout_rate():
    run(f"fit --config dense --weights dense {SHORT} {SCORING} 0 --data.count 3 --model.dropout 0.1 --name tuned")
    assert load_imputer("runs/tuned/version_0/weights.pt").dropout == 0.1
    torch.testing.assert_close(weights("tuned"), load_imputer("dense").state_dict(), atol=0.05, rtol=0)


@pytest.mark.slow
def test_field_case_13_draws_vary_where_lost_after_the_retraining_that_the_refusal_names(capsys):
    values = np.sin(2 * np.pi * 2 * np.arange(1000) * 0.01 + 0.3)
    values[400:500] = np.nan
    np.save("damaged.npy", values)
    options = "--data.dt_s 0.01 --prediction.draws 20 --prediction.out out"
    assert main(f"{predicting('dense')} {options}".split()) == 1
    retrain = capsys.readouterr().err.split("`")[1].removeprefix("gapspec ").replace("FILE", "damaged.npy --dt 0.01")
    run(f"{retrain} {SHORT} {SCORING} 0 --data.count 3 --name retrained")
    source = "runs/retrained/version_0/checkpoints/last.ckpt"
    run(f"{predicting('dense', source)} {options}")
    spread = np.ptp(ensemble("out"), axis=0)
    assert (spread[400:500] > 0).all()
    assert (np.delete(spread, np.s_[400:500]) == 0).all()
    direct = lightning_app.reconstruct(values, dt_s=0.01, draws=20, seed=3, method=source)
    np.testing.assert_allclose(ensemble("out"), direct.ensemble, atol=1e-6)


@pytest.mark.slow
def test_predict_keeps_files_of_one_name_apart_and_records_the_model():
    Path("other").mkdir()
    np.save("other/damaged.npy", 2 * np.load("damaged.npy"))
    run(f"{predicting('dense')} --data.files [damaged.npy,other/damaged.npy]")
    first, second = (lightning_app.load(path) for path in sorted(Path("runs/dense/version_0").rglob("result.nc")))
    assert sorted(abs(result.ensemble[0, 1]) for result in (first, second)) == pytest.approx(
        abs(np.load("damaged.npy")[1]) * np.array([1, 2])
    )
    assert (first.model, first.seed) == (identity("dense"), 3)
    run(f"{predicting('dense')} --prediction.seed 4 --prediction.out runs/dense/version_0")
    seeds = {path.parts[-3]: lightning_app.load(path).seed for path in Path("runs").rglob("result.nc")}
    assert seeds == {"damaged": 3, "damaged-2": 3, "damaged-3": 4}


@pytest.mark.slow
def test_predict_writes_the_tables_and_the_report_with_its_verdict():
    run(f"{predicting('dense')} --prediction.out out --prediction.draws 40 --data.units m/s2")
    assert pd.read_csv("out/summary.csv")["record"].tolist() == ["damaged"]
    assert Path("out/damaged/channel/measures.csv").is_file()
    assert "19 of 400 samples" in Path("out/damaged/report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_plain_trainer_predicts_what_reconstruct_gives():
    module = lightning_app.WindowModule("dense")
    module.adopt(load_imputer("dense"))
    data = lightning_app.WindowData(files="damaged.npy", dt_s=0.02)
    (completion,) = Trainer(accelerator="cpu", logger=False, precision="bf16-mixed").predict(module, data)
    (direct,) = lightning_app.reconstruct("damaged.npy", dt_s=0.02, method="dense")
    np.testing.assert_allclose(completion.results[0].ensemble, direct.ensemble, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("fit --model.help WindowModule", "horizon"),
        ("fit --data.help SpectralData", "epoch_batches"),
        ("simulate --simulator.help Broad", "earthquake_share"),
    ],
)
def test_classes_are_known_by_their_short_names_in_a_new_process(line, word):
    assert word in subprocess.check_output([sys.executable, "-m", "lightning_app", *line.split()], text=True)


@pytest.mark.slow
def test_only_the_same_model_and_data_resume(capsys):
    line = f"fit --config dense {SHORT} {SCORING} 0 --data.count 3 --data.simulator Kaimal --ckpt_path last"
    line += " --data.simulator.dt_s 0.25"
    for more in (
        "",
        "--trainer.max_epochs 3",
        "--trainer.max_epochs 4 --data.cache_dir other --model.cuda_graph false",
    ):
        run(f"{line} {more}")
    assert torch.load("runs/dense/version_2/checkpoints/last.ckpt")["global_step"] == 12
    for name, value in [("data.simulator.dt_s", 0.5), ("model.hidden", 8)]:
        assert main(f"{line} --{name} {value}".split()) == 1
        assert f"was trained with {name} " in capsys.readouterr().err
    assert not Path("runs/dense/version_3").exists()


@pytest.mark.slow
def test_observation_noise_can_be_turned_on_for_weights_that_draw_from_the_past():
    run(f"fit --config dense --config paper {SHORT} {SCORING} 0 --data.count 3 --model.hidden 8 --model.dropout 0.1")
    line = predicting("dense", "runs/dense/version_0/weights.pt")
    run(f"{line} --prediction.out plain")
    run(f"{line} --prediction.out noisy --model.observation_noise true")
    assert ensemble("noisy").var(axis=0).sum() > 1.3 * ensemble("plain").var(axis=0).sum()


@pytest.mark.slow
def test_like_trains_for_the_record_and_prints_a_command_whose_verdict_quotes_the_coverage(capsys):
    like = "--like damaged.npy --dt 0.01 --magnitude 5 --distance 12"
    short = f"{CPU} --data.count 3 --trainer.limit_train_batches 3"
    run(f"fit {like} --config dense {short} --data.simulator.vs30_m_s 300")
    command = capsys.readouterr().out.splitlines()[-1].strip().removeprefix("gapspec ")
    assert command.startswith("reconstruct damaged.npy --dt 0.01 --magnitude 5 --distance 12 --method runs")
    card = load_imputer("runs/dense/version_0/weights.pt").card
    assert card["scenario"].items() >= {"dt_s": 0.01, "magnitude": 5, "repi_km": 12, "vs30_m_s": 300}.items()
    table = pd.read_csv("runs/dense/version_0/comparison.csv", index_col="weights")
    assert table.cover["new"] == pytest.approx(card["measured"]["cover"])
    run(f"{command} --draws 5 --no-figures --device cpu")
    assert f"held {card['measured']['cover']:.0%} of the lost samples" in capsys.readouterr().out
    assert lightning_app.load("results/damaged/channel").card == card


@pytest.mark.slow
@pytest.mark.parametrize(("rate", "worse"), [(1e-7, False), (0.3, True)])
def test_fit_ends_by_scoring_the_new_weights_beside_those_that_it_started_from(rate, worse, capsys):
    data = "--data.simulator own.Noise --data.count 12"
    run(f"fit --config dense --weights dense {SHORT} {SCORING} 1 {data} --model.learning_rate {rate}")
    crps = pd.read_csv("runs/dense/version_0/comparison.csv", index_col=[0, 1]).crps
    assert len(crps) == 4
    assert (crps["wide prior", "new"] == pytest.approx(crps["wide prior", "starting"], rel=0.01)) != worse
    assert ("Warning: on wide prior records" in capsys.readouterr().out) == worse


@pytest.mark.slow
def test_the_docs_gru_trains_and_runs_wherever_its_class_is_named(capsys):
    page = (Path(__file__).parents[3] / "docs/training.md").read_text(encoding="utf-8")
    Path("mine.py").write_text(page.partition("# mine.py")[2].partition("```")[0])
    own = "--config dense --model.architecture mine.GRU --model.hidden 8 --model.window 4"
    run(f"fit {own} {SHORT} {SCORING} 0 --data.simulator own.Noise --data.count 12")
    source = "runs/dense/version_0/weights.pt"
    line = f"damaged.npy --dt 0.02 --method {source}"
    assert main(f"reconstruct {line} --out refused".split()) == 1
    assert "name its class with --network" in capsys.readouterr().err
    run(f"reconstruct {line} --network mine.GRU --draws 7 --seed 3 --no-figures --out direct")
    run(f"{predicting('dense', source)} {own} --prediction.out predicted")
    assert len(np.unique(ensemble("direct"), axis=0)) == 7
    np.testing.assert_allclose(ensemble("predicted"), ensemble("direct"), atol=1e-6)
    run(f"check {line} --network mine.GRU --device cpu --trials 1 --draws 40")


def test_a_class_with_arguments_of_its_own_is_rebuilt_from_its_checkpoint():
    class Wide(Dense):
        def __init__(self, *arguments, gain=1.0, **others):
            super().__init__(*arguments, **others)
            self.gain = gain

    module = lightning_app.WindowModule({"class_path": Wide, "init_args": {"gain": 2.0}}, hidden=4)
    lightning_app.save_imputer(module.network, Path("wide.pt"))
    assert load_imputer("wide.pt", Wide).gain == 2


@pytest.mark.slow
def test_another_optimizer_is_used_and_the_best_checkpoint_is_kept_beside_the_last():
    # Climbing the loss makes the first epoch the best.
    optimizer = "--optimizer SGD --optimizer.lr 0.05 --optimizer.maximize true"
    run(f"fit {TINY} --scoring.records 0 {optimizer} --checkpoint.monitor val/loss --trainer.max_epochs 3")
    best, last = (torch.load(f"runs/tf_autoencoder/version_0/checkpoints/{name}.ckpt") for name in ("best", "last"))
    assert (best["global_step"], last["global_step"]) == (3, 9)
    assert last["optimizer_states"][0]["param_groups"][0]["maximize"]
    run(f"validate {TINY} --scoring.records 0 --ckpt_path best")
    losses = pd.read_csv("runs/tf_autoencoder/version_0/metrics.csv")["val/loss"].dropna()
    assert logged("tf_autoencoder", 1)["val/loss"] == pytest.approx(losses.min()) != losses.iloc[-1]


@pytest.mark.slow
def test_the_best_checkpoint_is_remembered_through_a_resume():
    climb = "--optimizer SGD --optimizer.lr 0.05 --optimizer.maximize true --checkpoint.monitor val/loss"
    for epochs in (2, 4):
        seldom = f"--trainer.check_val_every_n_epoch 9 --trainer.max_epochs {epochs}"
        run(f"fit {TINY} --scoring.records 0 {climb} {seldom} --ckpt_path last")
    assert torch.load(best_checkpoint(Path("runs/tf_autoencoder")))["global_step"] == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"{TINY} --model.learning_rate 1e30 --scoring.records 0", "diverged"),
        (f"{TINY} --scoring.pattern gaps --scoring.share 0.999", "gaps"),
        (f"{TINY_DEFAULT} --data.max_samples 10 --data.num_workers 1", "too short or too flat"),
    ],
)
def test_a_run_that_cannot_succeed_gets_one_line_and_leaves_no_weights(options, message, capsys):
    assert main(f"fit {options} --trainer.enable_progress_bar false".split()) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error and "Traceback" not in error
    assert not list(Path("runs").rglob("weights.pt"))


@pytest.mark.slow
def test_resuming_imports_no_class_that_the_checkpoint_names():
    run(f"fit {TINY} --scoring.records 0")
    path = "runs/tf_autoencoder/version_0/checkpoints/last.ckpt"
    stored = torch.load(path)
    stored["hyper_parameters"]["_class_path"] = "stranger.Module"
    torch.save(stored, path)
    Path("stranger.py").write_text("open('imported', 'w').close()")
    run(f"fit {TINY} --scoring.records 0 --ckpt_path last --trainer.max_epochs 3")
    assert not Path("imported").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit", "--config"),
        ("predict --weights dense --data.files damaged.npy", "--config"),
        ("fit --config lstm --model.learning_rate -1", "learning_rate must be"),
        ("predict --config lstm --weights lstm --data.reading.missing 3", "missing cannot be"),
        ("fit --config nowhere.yaml", "no config 'nowhere.yaml'"),
        ("fit --config lstm --like damaged.npy", "with --dt"),
        ("fit --config lstm --model.architecture absent.GRU", "cannot import"),
        ("reconstruct damaged.npy --dt 0.02 --out runs --device abacus", "cannot use --device abacus"),
        ("check damaged.npy --dt 0.02 --out runs --device cuda:99", "cannot use --device cuda:99"),
        ("fit --config lstm --like damaged.npy --dt 0.02 --data.folder .", "leave out one"),
        ("fit --config lstm --lr_scheduler ExponentialLR --lr_scheduler.gamma 0.9", "needs --optimizer"),
        ("fit --config default --data.max_samples 0", "max_samples must be"),
        ("fit --config lstm --model.colour red", "colour"),
        ("fit --config lstm --model.dropout 1", "dropout must be"),
        ("fit --config lstm --data.simulator.magnitude 20", "magnitude"),
        ("fit --config lstm --ckpt_path damaged.npy", "not a checkpoint"),
        ("fit --config lstm --ckpt_path lstm", "cannot resume"),
        ("fit --config lstm --weights lstm --model.hidden 8", "do not fit"),
        ("predict --config lstm --data.files damaged.npy", "needs trained weights"),
        ("test --config lstm --ckpt_path last", "needs trained weights"),
        ("predict --config lstm --weights dense", "use its own config"),
        ("predict --config lstm --weights lstm", "--data.files"),
        ("predict --config lstm --weights lstm --data.files absent.csv", "absent.csv"),
        ("predict --config lstm --weights lstm --data.files damaged.npy", "--data.dt_s"),
        ("predict --config lstm --weights lstm --data.reading.magnitude 20", "--data.reading.magnitude must"),
        ("predict --config lstm --weights lstm --data.reading.colour red", "no reading option 'colour'"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_run(line, message, capsys):
    assert main(line.split()) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error
    assert not Path("runs").exists()


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["lightning", "torchrun"])
def test_two_processes_simulate_once_and_reach_the_weights_and_metrics_of_one(launcher):
    launch(f"fit {TINY} --name two", launcher)
    assert len(Path("calls.txt").read_text()) == 12 + 2  # each process makes one record to name the cache
    assert [path.name for path in Path("runs/two").iterdir()] == ["version_0"]
    run(f"fit {TINY} --name one")
    torch.testing.assert_close(weights("two"), weights("one"), atol=1e-5, rtol=0)
    one, two = (logged(name).drop("train/step_loss", errors="ignore") for name in ("one", "two"))
    pd.testing.assert_series_equal(two, one, rtol=1e-4)


@pytest.mark.slow
def test_the_default_method_trains_in_two_processes_and_one_finds_the_same_scores():
    launch(f"fit {TINY_DEFAULT}", "lightning")
    run(f"validate {TINY_DEFAULT} --ckpt_path last")
    two, one = (logged("default", version).filter(regex="^val(?!/kl|/loss)") for version in (0, 1))
    assert len(one) > 10
    pd.testing.assert_series_equal(two[one.index], one, rtol=1e-4, check_names=False)


@pytest.mark.slow
def test_the_default_config_fine_tunes_its_shipped_weights():
    run(f"fit --config default --weights default {SHORT} {SCORING} 1 --data.batch_size 1 --data.max_samples 600")
    assert np.isfinite(logged("default")[["train/nll", "train/kl", "val/nll", "val/crps"]]).all()
    torch.testing.assert_close(weights("default"), load_imputer("default").state_dict(), atol=0.1, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "launcher"), [("tf_autoencoder", "torchrun"), ("default", "lightning")])
def test_two_processes_draw_the_ensemble_of_one(name, launcher):
    launch(f"{predicting(name)} --prediction.out two", launcher)
    run(f"{predicting(name)} --prediction.out one")
    assert len(np.unique(ensemble("two"), axis=0)) == 7
    np.testing.assert_allclose(ensemble("two"), ensemble("one"), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "saved_step"),
    [(TINY, 3), (f"{TINY} --checkpoint.every_n_train_steps 2", 4), (TINY_DEFAULT, 3)],
    ids=["after an epoch", "within an epoch", "default"],
)
def test_a_killed_fit_resumes_to_the_weights_of_an_unbroken_one(options, saved_step):
    line = f"fit {options} --trainer.max_epochs 3 --scoring.records 0 --name broken --ckpt_path last"
    killed = subprocess.run([sys.executable, "-m", "lightning_app", *line.split(), "--trainer.callbacks+=own.Kill"])
    assert killed.returncode == -signal.SIGKILL
    assert torch.load("runs/broken/version_0/checkpoints/last.ckpt")["global_step"] == saved_step
    run(f"{line} --seed_everything 1")  # a fresh start would now end elsewhere
    run(f"{line} --name unbroken")
    torch.testing.assert_close(weights("broken", 1), weights("unbroken"), rtol=0, atol=0)


@pytest.mark.slow
def test_wandb_offline_and_tensorboard_get_the_metrics_and_figures(folder, monkeypatch):
    import wandb
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(folder / "home"))
    run(f"fit {TINY} --trainer.max_epochs 1 --scoring.figures true --config wandb --config tensorboard")
    wandb.teardown()

    (offline,) = Path("runs/wandb").glob("offline-run-*")
    history = next(offline.glob("*.wandb")).read_bytes()
    for key in ("train/nll", "train/kl", "val/p95_time", "val/w_f_hz", "val_zero_fill/e", "own.Noise", "model.ckpt"):
        assert key.encode() in history
    staged = [path.read_bytes() for path in (folder / "home").rglob("*") if path.is_file()]
    assert Path("runs/tf_autoencoder/version_0/checkpoints/last.ckpt").read_bytes() in staged
    assert {path.name.split("_")[0] for path in offline.rglob("*.png")} == {"record", "psd", "calibration"}
    tables = [json.loads(path.read_text())["columns"] for path in offline.rglob("*.table.json")]
    assert ["score", "model", "zero_fill"] in tables

    events = EventAccumulator("runs/tensorboard/version_0").Reload()
    assert set(events.Tags()["images"]) == {"val/record", "val/psd", "val/calibration"}
    assert events.Scalars("val/crps")[-1].value == pytest.approx(logged("tf_autoencoder")["val/crps"])


@pytest.mark.slow
def test_with_no_logger_config_nothing_opens_a_connection_or_starts_a_process(monkeypatch):
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("refused by the test")

    for owner, name in [(socket.socket, "connect"), (socket.socket, "connect_ex"), (socket.socket, "sendto")]:
        monkeypatch.setattr(owner, name, refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(subprocess.Popen, "__init__", refuse)  # wandb would connect from a process of its own
    run(f"fit {TINY}")
    run(predicting("dense"))
    assert not attempts


def test_the_multi_gpu_config_stacks_on_a_models(capsys):
    with pytest.raises(SystemExit):
        main(["fit", "--config", "lstm", "--config", "multi_gpu", "--config", "mixed_precision", "--print_config"])
    trainer = yaml.safe_load(capsys.readouterr().out)["trainer"]
    assert (trainer["strategy"], trainer["precision"], trainer["gradient_clip_val"]) == ("ddp", "bf16-mixed", 1)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["tf_autoencoder", "default"])
def test_cuda_predicts_the_cpus_ensemble(name):
    for accelerator in ("cpu", "cuda"):
        options = f"--config mixed_precision --trainer.accelerator {accelerator} --prediction.out {accelerator}"
        run(f"{predicting(name)} {options}")
    np.testing.assert_allclose(ensemble("cuda"), ensemble("cpu"), atol=0.01)


@pytest.mark.parametrize(
    ("accelerator", "precision"),
    [
        pytest.param("cpu", "bf16-true", marks=pytest.mark.slow),
        *(pytest.param("cuda", each, marks=pytest.mark.gpu) for each in ("32", "16-mixed", "bf16-mixed", "bf16-true")),
    ],
)
def test_the_default_methods_loss_stays_finite_in_any_precision(accelerator, precision):
    data = "--data.held_out_count 3 --data.max_samples 600 --data.epoch_batches 2 --trainer.max_epochs 1"
    device = f"--trainer.accelerator {accelerator} --trainer.precision {precision}"
    run(f"fit --config default --weights default {SCORING} 0 {data} {device}")
    assert np.isfinite(logged("default")[["train/nll", "train/kl", "val/nll"]]).all()


@pytest.mark.slow
def test_scale_batch_gives_each_process_a_whole_batch_and_the_run_records_it(capsys):
    line = f"fit {TINY} --scoring.records 1 --trainer.limit_train_batches 4"  # one process has no record to score
    launch(f"{line} --config multi_gpu {CPU} --name two", "lightning")
    config = yaml.safe_load(Path("runs/two/version_0/config.yaml").read_text())
    assert (config["data"]["init_args"]["batch_size"], config["trainer"]["limit_train_batches"]) == (66, 2)
    run("fit --config runs/two/version_0/config.yaml --trainer.devices 1 --trainer.strategy auto --name one")
    torch.testing.assert_close(weights("two"), weights("one"), atol=1e-5, rtol=0)
    assert logged("two")["val/crps"] == pytest.approx(logged("one")["val/crps"], rel=1e-4)
    assert main(f"{line} --name two --ckpt_path last".split()) == 1
    assert "was trained with data.batch_size 66, not 33" in capsys.readouterr().err


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_every_gpu_trains_with_a_graph_as_without_one(precision):
    for graph in ("true", "false"):
        line = f"fit {TINY} --config multi_gpu --trainer.precision {precision} --model.cuda_graph {graph}"
        line += f" --name graph_{graph}"
        printed = subprocess.check_output([sys.executable, "-m", "lightning_app", *line.split()], text=True)
        assert "without a CUDA graph" not in printed
    assert np.isfinite(logged("graph_true")).all()
    assert logged("graph_true")["val/loss"] == pytest.approx(logged("graph_false")["val/loss"], rel=2e-3)
