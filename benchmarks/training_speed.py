"""Speed of the papers' networks, as ratios measured in one run: python benchmarks/training_speed.py [CHECKOUT]

It runs on a GPU where CUDA is present. With the CHECKOUT of another version, the count of torch operations is set
beside that version's.
"""

import argparse
import itertools
import logging
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import CSVLogger
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

import lightning_app as gapspec
from lightning_app.numerics.patterns import lose

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WINDOW, BATCH, LARGE_BATCH = 16, 128, 4096
WARM_UP, STEPS = 20, 50


def now() -> float:
    """CPU time or, with a GPU, the time on the clock once it has finished."""
    if DEVICE == "cpu":
        return time.process_time()
    torch.cuda.synchronize()
    return time.perf_counter()


class Stopwatch(Callback):
    def on_train_batch_end(self, trainer, *_) -> None:
        if trainer.global_step == WARM_UP:
            self.start = now()
        if trainer.global_step == WARM_UP + STEPS:
            self.step_s = (now() - self.start) / STEPS


class OperationCount(Callback):
    """Of a step after the warm-up, with its loading and logging, but without the ELBO's terms and the backward pass."""

    def __init__(self) -> None:
        self.total, self.counting, self.in_network = 0, False, False

    def on_fit_start(self, trainer, module) -> None:
        for owner, name in [(module.network, "nll"), (module.network, "kl"), (module, "backward")]:
            setattr(owner, name, self._uncounted(getattr(owner, name)))

    def on_train_batch_end(self, trainer, *_) -> None:
        self.counting = WARM_UP <= trainer.global_step < WARM_UP + STEPS

    def _uncounted(self, method):
        def call(*arguments, **options):
            self.in_network = True
            result = method(*arguments, **options)
            self.in_network = False
            return result

        return call


class Counting(TorchDispatchMode):
    def __init__(self, count: OperationCount) -> None:
        super().__init__()
        self.count = count

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.count.total += self.count.counting and not self.count.in_network
        return operation(*args, **kwargs or {})


class PlainLSTM(LightningModule):
    """`nn.LSTM` of the same size, with no masks, squared error and Adam."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(1, 128, 4, batch_first=True), nn.Linear(128, 1)

    def training_step(self, batch, batch_idx) -> torch.Tensor:
        outputs, _ = self.lstm(batch.context[..., None])
        return nn.functional.mse_loss(self.head(outputs[:, -1]), batch.target)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters())


def shipped_lstm(**settings) -> LightningModule:
    return gapspec.WindowModule("lstm", WINDOW, dropout=0.02, predicted_noise=True, muon=True, **settings)


def fit(module: LightningModule, callback: Callback, batch_size: int, device: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        simulator = gapspec.simulators.Sabetta2021(dt_s=0.02)
        # Enough windows that no short last batch comes.
        data = gapspec.WindowData(simulator, count=max(20, batch_size // 8), batch_size=batch_size, cache_dir=folder)
        trainer = Trainer(
            accelerator=device,
            devices=1,
            max_steps=WARM_UP + STEPS,
            gradient_clip_val=1.0,
            callbacks=[callback],
            logger=CSVLogger(folder),
            limit_val_batches=0,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        trainer.fit(module, data.windows("train", WINDOW, 1) if isinstance(module, PlainLSTM) else data)


def step_ms(module: LightningModule, batch_size: int) -> float:
    fit(module, stopwatch := Stopwatch(), batch_size, DEVICE)
    return 1e3 * stopwatch.step_s


def operations() -> float:
    with Counting(count := OperationCount()):
        fit(shipped_lstm(), count, 8, "cpu")  # the count does not depend on the batch
    return count.total / STEPS


def drawing_seconds(name: str, pattern: str, draws: int) -> list[float]:
    """25 s with 30% lost: as shipped, and from the past at L = 10, as in the papers."""
    shipped, rng = gapspec.load_imputer(name), np.random.default_rng(0)
    past = type(shipped)(10, shipped.horizon, dt_s=0.02)  # its weights play no part in the time
    values = gapspec.simulators.Sabetta2021(dt_s=0.02, scatter=False).simulate(rng).values[:1250]
    record, seconds = gapspec.Record(np.where(lose(values.size, pattern, 0.3, rng), np.nan, values), 0.02), []
    for network in (shipped.to(DEVICE), past.to(DEVICE)):
        start = now()
        network.impute(record, range(draws), 0)
        seconds.append(now() - start)
    return seconds


def row(measure: str, ours: float, theirs: float) -> None:
    print(f"| {measure} | {ours:.3g} | {theirs:.3g} | {ours / theirs:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, nargs="?")
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--count", action="store_true", help="print the count of operations alone")
    options = parser.parse_args()
    if options.count:
        return print(operations())
    print(f"| Measure, on {DEVICE} | Ours | The other | Ratio |\n|---|---|---|---|")
    if options.checkout:
        environment = os.environ | {"PYTHONPATH": str(options.checkout.resolve())}
        theirs = subprocess.check_output([sys.executable, __file__, "--count"], env=environment, text=True)
        row("Operations in a step outside the network, against the checkout", operations(), float(theirs.split()[-1]))
    for batch_size in (BATCH, LARGE_BATCH) if DEVICE == "cuda" else (BATCH,):
        ours = step_ms(shipped_lstm(), batch_size)
        row(f"A step of {batch_size} windows in ms, against `nn.LSTM`", ours, step_ms(PlainLSTM(), batch_size))
        if DEVICE == "cuda":
            row("The same, against no graph", ours, step_ms(shipped_lstm(cuda_graph=False), batch_size))
    for name, pattern in itertools.product(("lstm", "autoencoder", "tf_autoencoder", "dense"), ("random", "gaps")):
        measure = f"Draws of `{name}` with {pattern} loss in s, against draws from the past"
        row(measure, *drawing_seconds(name, pattern, options.draws))


if __name__ == "__main__":
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", ".*LeafSpec")
    main()
