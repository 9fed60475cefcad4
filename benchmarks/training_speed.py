"""Speed of the papers' networks, as ratios measured in one run: python benchmarks/training_speed.py [--device cuda]"""

import argparse
import itertools
import logging
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from pytorch_lightning.profilers import SimpleProfiler
from torch import nn

from lightning_app.glue.training.window_module import WindowModule, train
from lightning_app.glue.training.windows import WindowData
from lightning_app.networks.checkpoints import load_imputer
from lightning_app.networks.papers.architectures import NETWORKS, BayesianLSTM
from lightning_app.networks.papers.locked import dropout_masks
from lightning_app.numerics.patterns import lose
from lightning_app.numerics.simulators import Sabetta2021
from lightning_app.records import Record

BATCH = 256


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """CPU time or, with a GPU, time on the clock."""
    times, clock = [], time.perf_counter if torch.cuda.is_available() else time.process_time
    for _ in range(repeats):
        start = clock()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(clock() - start)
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


def drawing_seconds(name: str, pattern: str, device: str, draws: int) -> tuple[float, float]:
    """25 s with 30% lost: as shipped, and from the past at L = 10, which is how 0.1.0 drew."""
    shipped, rng = load_imputer(name), np.random.default_rng(0)
    past = type(shipped)(10, shipped.horizon, dt_s=0.02)  # its weights play no part in the time
    values = Sabetta2021(dt_s=0.02, scatter=False).simulate(rng).values[:1250]
    record = Record(np.where(lose(values.size, pattern, 0.3, rng), np.nan, values), 0.02)
    ours, theirs = (seconds(partial(each.to(device).impute, record, range(draws), 0)) for each in (shipped, past))
    return ours, theirs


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
    parser.add_argument("--draws", type=int, default=500)
    options = parser.parse_args()
    device = options.device
    print("| Measure | Detail | Ratio |\n|---|---|---|")
    for window in (10, 30):
        locked, plain = step_seconds(window, device)
        detail = f"{1e3 * locked:.0f} ms against {1e3 * plain:.0f} ms"
        print(f"| Training step over `nn.LSTM`'s, L = {window} | {detail} | {locked / plain:.2f} |")
    for name, pattern in itertools.product(NETWORKS, ("random", "gaps")):
        ours, theirs = drawing_seconds(name, pattern, device, options.draws)
        detail = f"{ours:.1f} s against {theirs:.1f} s"
        print(
            f"| Draws from both sides over draws from the past, `{name}`, {pattern} | {detail} | {ours / theirs:.2f} |"
        )
    for name in ("lstm", "dense"):
        print(f"| Data loading over the epoch, `{name}` | batches of {BATCH} | {loading_share(name, device):.3f} |")


if __name__ == "__main__":
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", ".*LeafSpec")
    main()
