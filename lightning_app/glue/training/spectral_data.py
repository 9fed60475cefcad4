"""An endless stream of freshly simulated and damaged records, for the default method."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from lightning_app.glue.simulation_sets import load_folder, simulate_checked
from lightning_app.glue.training.data import CountedLoader, ImputerData, Split, split_whole
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.gaussian.conditioning import Observation
from lightning_app.numerics.gaussian.examples import example
from lightning_app.numerics.simulators.protocol import Simulation, Simulator

BUCKET = 6  # batches that are simulated together and sorted by length, so that little is cropped to make them even
_STREAMS = {"train": 0, "val": 1, "test": 2}


class Damaged:
    """A batch's observations. Lightning leaves a plain class alone, so they stay float64 arrays on the CPU."""

    def __init__(self, observations: tuple[Observation, ...]) -> None:
        self.observations = observations


class Batch(NamedTuple):
    damaged: Damaged
    log_spectrum: Tensor  # (record, frame, knot)
    seed: int  # of this batch's masks and probes


class Stream(CountedLoader):
    """Batch k depends on the seed, the rank and k alone."""

    def __init__(self, data: "SpectralData", split: Split, rank: int, batches: int) -> None:
        self.data, self.split, self.rank, self.batches = data, split, rank, batches

    def __len__(self) -> int:
        return self.batches

    def __iter__(self) -> Iterator[Batch]:
        """Training carries on where it stopped; evaluation starts again, so that epochs are comparable."""
        if self.split != "train":
            self.served = 0
        bucket: list[Batch] = []
        for _ in range(self.batches):
            number, place = divmod(self.served, BUCKET)
            if place == 0 or not bucket:
                bucket = self._bucket(np.random.default_rng([self.data.seed, _STREAMS[self.split], self.rank, number]))
            self.served += 1
            yield bucket[place]

    def _bucket(self, rng: np.random.Generator) -> list[Batch]:
        size = self.data.batch_size
        simulations = sorted(self.data.sample(self.split, BUCKET * size, rng), key=lambda each: each.values.size)
        batches = []
        for first in rng.permutation(BUCKET) * size:
            samples = min(simulations[first].values.size, self.data.max_samples)
            observations, targets = zip(
                *(example(each, samples, rng) for each in simulations[first:][:size]), strict=True
            )
            batches.append(
                Batch(Damaged(observations), torch.tensor(np.stack(targets)).float(), int(rng.integers(2**62)))
            )
        return batches


class SpectralData(ImputerData):
    """Simulations of any rates and lengths, with or without their true spectra.

    Args:
        simulator: Makes a new record for every example; none is used twice.
        folder: Your own complete records, used in place of the simulator's, with new damage each time.
        batch_size: Records in a step, on each device.
        epoch_batches: Steps that count as an epoch.
        held_out_count: Records for validation, and as many for testing. Of a folder, at most a tenth each.
        max_samples: Longer records are cropped at random to this length.
        seed: Of the simulations, the split, the damage and the masks.
    """

    def __init__(
        self,
        simulator: Simulator | None = None,
        folder: Path | None = None,
        batch_size: int = 3,
        epoch_batches: int = 300,
        held_out_count: int = 36,
        max_samples: int = 5200,
        seed: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if min(batch_size, epoch_batches, held_out_count) < 1 or seed < 0:
            raise InputError("batch_size, epoch_batches and held_out_count must be positive, and seed not negative")
        self.simulator, self.folder, self.batch_size, self.epoch_batches = simulator, folder, batch_size, epoch_batches
        self.held_out_count, self.max_samples, self.seed = held_out_count, max_samples, seed

    def sample(self, split: Split, count: int, rng: np.random.Generator) -> list[Simulation]:
        if self.folder is not None:
            return [self._stored[split][index] for index in rng.integers(len(self._stored[split]), size=count)]
        if self.simulator is None:
            raise InputError("there is no training data; give --data.simulator or --data.folder")
        return [simulate_checked(self.simulator, each) for each in rng.spawn(count)]

    def held_out(self, split: Split) -> list[Simulation]:
        if self.folder is not None:
            return self._stored[split]
        return self.sample(split, self.held_out_count, np.random.default_rng([self.seed, _STREAMS[split]]))

    def record_count(self, steps: int) -> int:
        """N, the number of different records that `steps` steps over all devices train on."""
        return steps * self.batch_size if self.folder is None else len(self._stored["train"])

    def train_dataloader(self) -> Stream:
        return self.resumed(Stream(self, "train", self.trainer.global_rank if self.trainer else 0, self.epoch_batches))

    # Every rank takes the same held-out batches, so the logged loss does not depend on their number.

    def val_dataloader(self) -> Stream:
        return Stream(self, "val", 0, -(-self.held_out_count // self.batch_size))

    def test_dataloader(self) -> Stream:
        return Stream(self, "test", 0, -(-self.held_out_count // self.batch_size))

    @cached_property
    def _stored(self) -> dict[Split, list[Simulation]]:
        everything = load_folder(Path(self.folder or ""), dt_s=self.reading["dt_s"])
        held = min(self.held_out_count, max(1, len(everything) // 10))
        return split_whole(everything, held, self.seed)
