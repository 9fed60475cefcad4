"""How fast the default method trains, beside another version: python benchmarks/default_training.py CHECKOUT

The rows with two threads or two cores are times on the clock, so they need an otherwise idle Linux machine.
Where CUDA is present, a last row gives the gain from the GPU and all the cores over one core alone.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from pytorch_lightning import Callback

HERE = Path(__file__).resolve().parents[1]
RECORDINGS = 144
WARM_UP, STEPS = 4, 48
LARGE_BATCH = 24


class Stopwatch(Callback):
    """Prints the recordings a second after the first few steps, and ends the process."""

    def on_train_batch_end(self, trainer, *_) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        if trainer.global_step == WARM_UP:
            self.start = time.perf_counter()
        if trainer.global_step == WARM_UP + STEPS:
            print(STEPS * trainer.datamodule.batch_size / (time.perf_counter() - self.start))
            sys.exit()


def print_evidence_seconds(batch_size: int) -> None:
    """The time of the forward passes outside the network: of the CPU with one thread, and on the clock with more."""
    from lightning_app.glue.training.spectral_data import SpectralData
    from lightning_app.networks.checkpoints import load_imputer
    from lightning_app.numerics.simulators import Broad

    clock = time.process_time if torch.get_num_threads() == 1 else time.perf_counter
    batches = list(SpectralData(Broad(), batch_size=batch_size, held_out_count=RECORDINGS).val_dataloader())
    network, marks = load_imputer("default"), []
    network.refiner.register_forward_pre_hook(lambda *_: marks.append(clock()))
    network.refiner.register_forward_hook(lambda *_: marks.append(clock()))
    for some in (batches[: 36 // batch_size], batches):  # the first round compiles the loops
        marks[:] = [clock()]
        with torch.no_grad():
            for batch in some:
                network(batch.damaged.scenes, np.random.default_rng(batch.seed))
    print(np.diff(marks)[::2].sum())


def measured(checkout: Path, cores: int, *arguments: str, **settings: str) -> float:
    """The number that Python prints last, when it runs that checkout's package on so many cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    settings |= {"PYTHONPATH": f"{checkout.resolve()}:{HERE / 'benchmarks'}", "OMP_NUM_THREADS": str(cores)}
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.check_output(
            [sys.executable, *arguments],
            cwd=folder,
            env=os.environ | settings,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
    return float(printed.split()[-1])


def evidence_s(checkout: Path, threads: int, batch_size: int = 3) -> float:
    from lightning_app.glue.commands import BRIEF_SPIN  # as the command runs it

    code = f"import default_training as d; d.print_evidence_seconds({batch_size})"
    return measured(checkout, threads, "-c", code, **BRIEF_SPIN)


def recordings_per_s(checkout: Path, cores: int, *options: str, accelerator: str = "cpu") -> float:
    quiet = "--trainer.enable_progress_bar=false", "--trainer.callbacks+=default_training.Stopwatch"
    fit = "-m", "lightning_app", "fit", "--config", "default", f"--trainer.accelerator={accelerator}"
    return measured(checkout, cores, *fit, *quiet, *options)


def row(name: str, ours: float, theirs: float, unit: str) -> None:
    print(f"| {name} | {ours:.2f} {unit} against {theirs:.2f} | {ours / theirs:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="of the other version")
    other = parser.parse_args().checkout
    print(f"The load beforehand is {os.getloadavg()[0]:.1f}.\n\n| Measure | Detail | Ratio |\n|---|---|---|")
    alone_s = evidence_s(HERE, 1)
    row("The evidence on one core, over the other version's", alone_s, evidence_s(other, 1), "s")
    row("The same with two threads, over one", evidence_s(HERE, 2), alone_s, "s")
    row(f"Likewise in batches of {LARGE_BATCH}", *(evidence_s(HERE, each, LARGE_BATCH) for each in (2, 1)), "s")
    row(
        "`fit` on two cores, over the other version's",
        *(recordings_per_s(each, 2) for each in (HERE, other)),
        "a second",
    )
    if torch.cuda.is_available():
        cores = len(os.sched_getaffinity(0))
        options = f"--data.batch_size={2 * LARGE_BATCH}", f"--data.num_workers={max(1, cores // 4)}"
        with_gpu = recordings_per_s(HERE, cores, *options, accelerator="cuda")
        row(f"`fit` on the GPU and {cores} cores, over one core alone", with_gpu, recordings_per_s(HERE, 1), "a second")


if __name__ == "__main__":
    main()
