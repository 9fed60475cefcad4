"""Speed of the papers' networks, as ratios measured in one run: python benchmarks/training_speed.py [--device cuda]"""

import argparse
import logging
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from pytorch_lightning.profilers import SimpleProfiler
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from lightning_app.glue.training.window_module import WindowModule, train
from lightning_app.glue.training.windows import WindowData
from lightning_app.networks.checkpoints import load_imputer
from lightning_app.networks.locked import dropout_masks
from lightning_app.networks.papers import BayesianLSTM
from lightning_app.networks.windowed import schedule
from lightning_app.numerics.patterns import lose
from lightning_app.numerics.record import Record
from lightning_app.numerics.simulators import Sabetta2021

BATCH = 256


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def step_seconds(window: int, device: str) -> tuple[float, float]:
    """Forward, backward and Adam: the locked-mask network with its masks and ELBO, and nn.LSTM with squared error."""
    locked = BayesianLSTM(window, 1).to(device)
    plain, head = nn.LSTM(1, 128, 4, batch_first=True).to(device), nn.Linear(128, 1).to(device)
    context, target = torch.randn(BATCH, window, device=device), torch.randn(BATCH, 1, device=device)

    def locked_loss() -> torch.Tensor:
        masks = dropout_masks(torch.rand(BATCH, locked.mask_count, 128, device=device), locked.dropout)
        return locked.nll(context, masks, target).mean() + locked.kl(1) / 1e5

    def plain_loss() -> torch.Tensor:
        return nn.functional.mse_loss(head(plain(context[..., None])[0][:, -1]), target)

    def timed(loss: Callable[[], torch.Tensor], model: nn.Module) -> float:
        optimizer = torch.optim.Adam(model.parameters())
        return seconds(lambda: (optimizer.zero_grad(), loss().backward(), optimizer.step()), repeats=11)

    return timed(locked_loss, locked), timed(plain_loss, nn.ModuleList([plain, head]))


def imputation_rate(name: str, pattern: str, device: str) -> tuple[float, float]:
    """Seconds for 500 draws of 10 s with 30% lost, and the matrix-multiply operations per second among them."""
    network, rng = load_imputer(name).to(device), np.random.default_rng(0)
    values = Sabetta2021(dt_s=0.02, scatter=False).simulate(rng).values[:500]
    record = Record(np.where(lose(values.size, pattern, 0.3, rng), np.nan, values), 0.02)
    # Counted piece by piece, so that the padding of a batch never passes for useful work.
    cost = {steps: _operations(network, steps, device) for steps in range(1, network.horizon + 1)}
    pieces = np.concatenate(schedule(record.lost, network.window, network.horizon))
    operations = sum(cost[steps] for steps in pieces[:, 1])
    elapsed = seconds(lambda: network.impute(record, range(500), 0))
    return elapsed, 500 * operations / elapsed


def _operations(network: nn.Module, steps: int, device: str) -> int:
    shapes = (1, network.window), (1, network.mask_count, network.hidden), (1, steps)
    with FlopCounterMode(display=False) as counter:
        network.sample(*(torch.ones(shape, device=device) for shape in shapes))
    return counter.get_total_flops()


def loading_share(architecture: str, device: str) -> float:
    """The share of an epoch that goes to fetching batches and moving them to the device."""
    profiler = SimpleProfiler()
    with tempfile.TemporaryDirectory() as cache:
        data = WindowData(Sabetta2021(dt_s=0.02), count=20, batch_size=BATCH, cache_dir=Path(cache))
        module = WindowModule(architecture)
        train(module, data, max_epochs=1, profiler=profiler, accelerator=device)
    spent = {name.split(".")[-1]: sum(times) for name, times in profiler.recorded_durations.items()}
    return (spent["train_dataloader_next"] + spent["batch_to_device"]) / spent["run_training_epoch"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    device = parser.parse_args().device
    square = torch.randn(2048, 2048, device=device)
    peak = 2 * 2048**3 / seconds(lambda: square @ square, repeats=5)
    print(f"{device}, {torch.get_num_threads()} threads; a 2048² float32 product runs at {peak / 1e9:.0f} GFLOP/s\n")
    print("| Measure | Detail | Ratio |\n|---|---|---|")
    for window in (10, 30):
        locked, plain = step_seconds(window, device)
        detail = f"{1e3 * locked:.0f} ms against {1e3 * plain:.0f} ms"
        print(f"| Training step over `nn.LSTM`'s, L = {window} | {detail} | {locked / plain:.2f} |")
    for name, pattern in [
        ("lstm", "random"),
        ("lstm", "gaps"),
        ("autoencoder", "random"),
        ("tf_autoencoder", "random"),
    ]:
        elapsed, rate = imputation_rate(name, pattern, device)
        detail = f"{elapsed:.1f} s, {rate / 1e9:.0f} GFLOP/s"
        print(f"| Imputation over the matrix-multiply rate, `{name}`, {pattern} | {detail} | {rate / peak:.2f} |")
    for name in ("lstm", "dense"):
        print(f"| Data loading over the epoch, `{name}` | batches of {BATCH} | {loading_share(name, device):.3f} |")


if __name__ == "__main__":
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", ".*LeafSpec")
    main()
