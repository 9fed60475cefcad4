from dataclasses import dataclass

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback, seed_everything

from lightning_app.glue.training.window_module import WindowModule, train
from lightning_app.glue.training.windows import WindowData, Windows
from lightning_app.networks.papers.envelope import offset_and_envelope
from lightning_app.numerics.simulators import Simulation
from lightning_app.records import InputError, Record


@dataclass
class AR1:
    samples: int = 60

    def simulate(self, rng):
        values = rng.normal(size=self.samples)
        for t in range(1, self.samples):
            values[t] = 0.8 * values[t - 1] + 0.6 * values[t]
        return Simulation(values * 10 ** rng.uniform(-2, 2), 0.25)


def rows(batches):
    return [tuple(row.tolist()) for batch in batches for row in torch.cat([batch.context, batch.target], dim=1)]


def test_splits_share_no_simulation_and_no_window(tmp_path):
    data = WindowData(AR1(), count=20, cache_dir=tmp_path)
    assert [len(data.split(name)) for name in ("train", "val", "test")] == [16, 2, 2]
    everything = [row for name in ("train", "val", "test") for row in rows(data.windows(name, 5, 2))]
    assert len(set(everything)) == len(everything) == 20 * (60 - 7 + 1)
    assert data.window_count(5, 2) == 16 * (60 - 7 + 1)


def test_windows_are_consecutive_samples_of_one_simulation():
    simulations = [AR1(n).simulate(np.random.default_rng(n)) for n in (12, 3, 20)]
    expected = set()
    for simulation in simulations:
        offset, envelope = offset_and_envelope(simulation.values)
        scaled = ((simulation.values - offset) / envelope).astype(np.float32).tolist()
        expected |= {tuple(scaled[start : start + 6]) for start in range(len(scaled) - 5)}
    assert set(rows(Windows(simulations, 4, 2, batch_size=5, seed=0, endless=False))) == expected


def test_training_order_and_masks_change_each_epoch_and_validation_does_not(tmp_path):
    data = WindowData(AR1(), count=10, batch_size=32, cache_dir=tmp_path)
    training, validation = data.windows("train", 5, 1), data.windows("val", 5, 1)
    first, second = list(training), list(training)
    assert rows(first) != rows(second)
    assert sorted(rows(first)) == sorted(rows(second))
    assert len({tuple(batch.mask_starts.tolist()) for batch in first + second}) == 2 * len(training)
    assert rows(validation) == rows(validation)


def test_each_data_point_of_each_step_gets_its_own_masks(tmp_path, monkeypatch):
    module, seen = WindowModule("dense", hidden=32, layers=2, dropout=0.5), []
    nll = module.network.nll
    monkeypatch.setattr(module.network, "nll", lambda *arguments: seen.extend(arguments[1]) or nll(*arguments))
    train(module, WindowData(AR1(), count=5, batch_size=16, cache_dir=tmp_path), accelerator="cpu", max_steps=3)
    assert len({mask.numpy().tobytes() for mask in seen}) == len(seen) == 48
    masks = torch.stack(seen)
    assert masks.unique().tolist() == [0, 2] and masks.mean() == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("ending", [{"max_epochs": 1}, {"max_epochs": 1, "limit_train_batches": 13}, {"max_steps": 12}])
def test_an_epochs_loss_is_the_mean_over_all_of_its_windows(tmp_path, ending):
    losses, sizes = [], []

    class Steps(Callback):
        def on_train_batch_end(self, trainer, module, outputs, batch, index):
            losses.append(outputs["loss"].item())
            sizes.append(len(batch.target))

    class Stop(Callback):
        def on_train_batch_end(self, trainer, *_):
            trainer.should_stop = True

    module, data = (
        WindowModule("dense", hidden=4, layers=1),
        WindowData(AR1(), count=5, batch_size=11, cache_dir=tmp_path),
    )
    train(module, data, accelerator="cpu", callbacks=[Stop()], max_epochs=1)  # which must leave nothing behind
    train(module, data, accelerator="cpu", callbacks=[Steps()], **ending)
    assert module.trainer.callback_metrics["train/loss"] == pytest.approx(np.average(losses, weights=sizes), rel=1e-6)


@pytest.mark.slow
def test_training_learns_a_known_autoregression_with_its_noise_and_its_rate(tmp_path):
    seed_everything(0)
    module = WindowModule("lstm", 3, hidden=16, layers=1, dropout=0.02, observation_noise=True, learning_rate=0.02)
    network = train(module, WindowData(AR1(500), count=30, cache_dir=tmp_path), accelerator="cpu", max_steps=200)
    assert network.log_noise.exp().item() == pytest.approx(0.6, rel=0.1)
    truth = AR1(4000).simulate(np.random.default_rng(99)).values
    lost = np.arange(truth.size) % 5 == 4
    fills = network.impute(Record(np.where(lost, np.nan, truth), 0.25), range(100), 0)[:, lost]
    assert np.polyfit(truth[3::5], fills.mean(axis=0), 1)[0] == pytest.approx(0.8, abs=0.06)
    low, high = np.quantile(fills, [0.025, 0.975], axis=0, method="weibull")
    assert np.mean((low <= truth[lost]) & (truth[lost] <= high)) == pytest.approx(0.95, abs=0.03)


def test_a_folder_of_records_takes_the_simulators_place(tmp_path):
    for index in range(4):
        np.savetxt(tmp_path / f"{index}.txt", AR1().simulate(np.random.default_rng(index)).values)
    assert [s.dt_s for s in WindowData(AR1(), folder=tmp_path, dt_s=0.5).split("train")] == [0.5, 0.5]


def test_unusable_training_data_is_refused(tmp_path):
    class Mixed(AR1):
        def simulate(self, rng):
            return Simulation(rng.normal(size=50), rng.choice([0.01, 0.02]))

    for message, data in {
        "no training data": WindowData(),
        "too few": WindowData(AR1(), count=2, cache_dir=tmp_path),
        "as long as": WindowData(AR1(5), count=5, cache_dir=tmp_path),
        "different time steps": WindowData(Mixed(), count=20, cache_dir=tmp_path),
    }.items():
        with pytest.raises(InputError, match=message):
            data.windows("train", 10, 1)
