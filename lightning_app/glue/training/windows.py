"""Cutting simulations into (L, H) windows, and serving them in batches."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import Tensor

from lightning_app.glue.simulation_sets import CACHE_DIR, simulations
from lightning_app.glue.training.data import CountedLoader, ImputerData, Split, split_whole
from lightning_app.networks.papers.envelope import offset_and_envelope
from lightning_app.numerics.simulators.protocol import Simulation, Simulator
from lightning_app.reading.simulations import load_folder
from lightning_app.records import InputError

# Fresh masks would cost more than a GPU's whole step if the CPU drew them, and would differ by device if the device
# did. So a window's masks are a stretch of one long pool of Bernoulli values, from one of this many places.
MASK_STARTS = 2**20


class WindowBatch(NamedTuple):
    """Windows for all processes together; each takes its own rows."""

    context: Tensor  # (row, L)
    target: Tensor  # (row, H)
    mask_starts: Tensor  # (row,), where in the pool each window's masks begin


class Windows(CountedLoader):
    """Every window of some simulations, as an iterable of batches.

    Batch k depends on the seed and k alone, so the count served is all that a checkpoint needs to resume
    exactly, even within an epoch or on another number of devices. One gather makes a batch, which is far
    cheaper than a DataLoader's collation, so there are no workers.
    """

    def __init__(
        self,
        records: Sequence[Simulation],
        window: int,
        horizon: int,
        batch_size: int,
        seed: int,
        endless: bool,
        local_scale: bool = True,
    ) -> None:
        length = window + horizon
        series, starts, end = [], [], 0
        for record in records:
            offset, envelope = offset_and_envelope(record.values, local_scale)
            series.append((record.values - offset) / envelope)
            starts.append(end + np.arange(record.values.size - length + 1))  # none spans two simulations
            end += record.values.size
        self.starts = np.concatenate(starts)
        if not self.starts.size:
            raise InputError(f"no simulation is as long as one window and horizon, {length} samples")
        self.view = sliding_window_view(np.concatenate(series, dtype=np.float32), length)
        self.window, self.batch_size, self.seed, self.endless = window, batch_size, seed, endless

    def __len__(self) -> int:
        return math.ceil(self.starts.size / self.batch_size)

    def __iter__(self) -> Iterator[WindowBatch]:
        """Training carries on where it stopped; evaluation starts again, so that epochs are comparable."""
        if not self.endless:
            self.served = 0
        order = None
        for _ in range(len(self)):
            sweep, index = divmod(self.served, len(self))
            if order is None or index == 0:
                order = np.random.default_rng([self.seed, sweep]).permutation(self.starts)
            starts = order[index * self.batch_size :][: self.batch_size]
            rows = self.view[starts]
            mask_starts = np.random.default_rng([self.seed, sweep, index + 1]).integers(MASK_STARTS, size=starts.size)
            self.served += 1
            yield WindowBatch(*map(torch.from_numpy, (rows[:, : self.window], rows[:, self.window :], mask_starts)))


class WindowData(ImputerData):
    """Simulations, split whole into training, validation and test sets, and cut to the model's window and horizon.

    Args:
        simulator: Generates the simulations.
        folder: Your own complete records, used in place of the simulator's.
        count: How many simulations to generate.
        seed: Of the simulations, the split, the order of the windows and their masks.
        held_out_share: The share of simulations kept for validation; as many again are kept for testing.
        batch_size: Windows in a step, over all devices together unless the command has --scale_batch.
        cache_dir: Where generated simulations are kept. On a cluster, a folder that every node sees.
    """

    def __init__(
        self,
        simulator: Simulator | None = None,
        folder: Path | None = None,
        count: int = 100,
        seed: int = 0,
        held_out_share: float = 0.1,
        batch_size: int = 128,
        cache_dir: Path = Path(CACHE_DIR),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not 0 < held_out_share < 0.5:
            raise InputError(f"held_out_share must be between 0 and 0.5, not {held_out_share}")
        if batch_size < 1 or seed < 0:
            raise InputError(f"batch_size must be positive and seed not negative, not {batch_size} and {seed}")
        self.simulator, self.folder, self.count, self.seed = simulator, folder, count, seed
        self.held_out_share, self.batch_size, self.cache_dir = held_out_share, batch_size, cache_dir
        self._splits: dict[Split, list[Simulation]] = {}

    def prepare_data(self) -> None:
        """Fill the cache. Lightning has one process on each node do this while the others wait."""
        if not (self.trainer and self.trainer.predicting):
            self.split("train")

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage != "predict":
            self.split("train")

    def split(self, name: Split) -> list[Simulation]:
        """The complete simulations of one set. The first call loads and splits them all."""
        if not self._splits:
            everything = self._load()
            if len({f"{simulation.dt_s:.5g}" for simulation in everything}) > 1:
                raise InputError("the simulations have different time steps; a network learns one rate")
            held = max(1, round(self.held_out_share * len(everything)))
            self._splits = split_whole(everything, held, self.seed)
        return self._splits[name]

    def held_out(self, split: Split) -> list[Simulation]:
        return self.split(split)

    def window_count(self, window: int, horizon: int) -> int:
        """N, the number of training windows."""
        return int((self._training_lengths - window - horizon + 1).clip(0).sum())

    @cached_property
    def _training_lengths(self) -> NDArray[np.intp]:
        return np.array([simulation.values.size for simulation in self.split("train")])

    def windows(self, split: Split, window: int, horizon: int, local_scale: bool = True) -> Windows:
        return Windows(self.split(split), window, horizon, self.batch_size, self.seed, split == "train", local_scale)

    def train_dataloader(self) -> Windows:
        return self.resumed(self._for_model("train"))

    def val_dataloader(self) -> Windows:
        return self._for_model("val")

    def test_dataloader(self) -> Windows:
        return self._for_model("test")

    def _for_model(self, split: Split) -> Windows:
        trainer: Any = self.trainer
        network = trainer.lightning_module.network
        return self.windows(split, network.window, network.horizon, network.arguments["local_scale"])

    def _load(self) -> list[Simulation]:
        if self.folder is not None:
            return load_folder(Path(self.folder), dt_s=self.reading["dt_s"])
        if self.simulator is None:
            raise InputError("there is no training data; give --data.simulator or --data.folder")
        # The cache is locked, so of several nodes one generates and the others read.
        return simulations(self.simulator, self.count, self.seed, Path(self.cache_dir))
