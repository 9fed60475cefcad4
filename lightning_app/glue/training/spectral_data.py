"""An endless stream of freshly simulated and damaged records, for the default method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from lightning_app.glue.simulation_sets import simulate_checked
from lightning_app.glue.training.data import CountedLoader, ImputerData, Split, split_whole
from lightning_app.networks.spectral.context import Scene
from lightning_app.networks.spectral.examples import example
from lightning_app.numerics.simulators.broad import Broad
from lightning_app.numerics.simulators.protocol import Simulation, Simulator
from lightning_app.reading.simulations import load_folder
from lightning_app.records import InputError

BUCKET = 12  # batches that are simulated together and sorted by length, so that little is cropped to make them even
_STREAMS = {"train": 0, "val": 1, "test": 2}


class Damaged:
    """A batch's recordings. Lightning leaves a plain class alone, so they stay float64 arrays on the CPU."""

    def __init__(self, scenes: tuple[Scene, ...]) -> None:
        self.scenes = scenes


class Batch(NamedTuple):
    damaged: Damaged
    log_spectrum: Tensor  # (channel, frame, knot), the channels of one recording after another
    seed: int  # of this batch's masks and probes


@dataclass
class Buckets(Dataset[Sequence[Batch | InputError]]):
    """Bucket k depends on the key (the seed, the split and the rank) and k alone, so any worker can make it."""

    source: "Prior"
    key: tuple[int, ...]
    batch_size: int
    max_samples: int
    lost_ends: float

    def __getitem__(self, number: int) -> Sequence[Batch | InputError]:
        try:
            return self._bucket(number)
        except InputError as error:  # raised in a worker, its message would come back as a whole traceback
            return [error] * BUCKET

    def _bucket(self, number: int) -> list[Batch]:
        rng, size = np.random.default_rng([*self.key, number]), self.batch_size
        simulations = sorted(self.source.sample(BUCKET * size, rng), key=lambda each: each.values.size)
        batches = []
        for first in rng.permutation(BUCKET) * size:
            samples = min(simulations[first].values.size, self.max_samples)
            examples = (example(each, samples, rng, self.lost_ends) for each in simulations[first:][:size])
            scenes, targets = zip(*examples, strict=True)
            truth = torch.tensor(np.concatenate(targets)).float()
            batches.append(Batch(Damaged(scenes), truth, int(rng.integers(2**62))))
        return batches


class Prior(NamedTuple):
    """Stored records or a simulator, and the share of simulations that come from `Broad` in their place."""

    origin: Simulator | list[Simulation]
    rehearsal: float

    def sample(self, count: int, rng: np.random.Generator) -> list[Simulation]:
        return [self._one(each) for each in rng.spawn(count)]

    def _one(self, rng: np.random.Generator) -> Simulation:
        if self.rehearsal and rng.random() < self.rehearsal:
            return Broad().simulate(rng)
        if isinstance(self.origin, list):
            return self.origin[rng.integers(len(self.origin))]
        return simulate_checked(self.origin, rng)


class Stream(CountedLoader):
    """The buckets' batches, one by one. Training carries on where it stopped; evaluation starts again each time."""

    def __init__(self, buckets: Buckets, batches: int, workers: int = 0, endless: bool = False) -> None:
        self.buckets, self.batches, self.workers, self.endless = buckets, batches, workers, endless

    def __len__(self) -> int:
        return self.batches

    def __iter__(self) -> Iterator[Batch]:
        if not self.endless:
            self.served = 0
        first, place = divmod(self.served, BUCKET)
        numbers = range(first, (self.served + self.batches - 1) // BUCKET + 1)
        loader = DataLoader(self.buckets, None, sampler=numbers, num_workers=self.workers, collate_fn=list)
        for batch in islice(chain.from_iterable(loader), place, place + self.batches):
            if isinstance(batch, InputError):
                raise batch
            self.served += 1
            yield batch


class SpectralData(ImputerData):
    """Simulations of any rates and lengths, with or without their true spectra.

    Args:
        simulator: Makes a new record for every example; none is used twice.
        folder: Your own complete records, used in place of the simulator's, with new damage each time.
        batch_size: Recordings in a step, on each device.
        epoch_batches: Steps that count as an epoch.
        held_out_count: Records for validation, and as many for testing. Of a folder, at most a tenth each.
        max_samples: Longer records are cropped at random to this length.
        seed: Of the simulations, the split, the damage and the masks.
        lost_ends: The chance that a recording loses its start besides its other damage, and likewise its end.
        rehearsal: The share of training records that come from `Broad` whatever the simulator or the folder, so that
            the network does not forget what yours lack.
        num_workers: Processes that simulate and damage records while the network trains. The batches stay the same.
    """

    def __init__(
        self,
        simulator: Simulator | None = None,
        folder: Path | None = None,
        batch_size: int = 3,
        epoch_batches: int = 300,
        held_out_count: int = 36,
        max_samples: int = 8400,
        seed: int = 0,
        lost_ends: float = 0.0,
        rehearsal: float = 0.5,
        num_workers: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if min(batch_size, epoch_batches, held_out_count, max_samples) < 1 or min(seed, num_workers) < 0:
            raise InputError(
                "batch_size, epoch_batches, held_out_count and max_samples must be positive, "
                "and seed and num_workers not negative"
            )
        if not (0 <= rehearsal < 1 and 0 <= lost_ends < 1):
            raise InputError("rehearsal and lost_ends must be at least 0 and below 1")
        self.simulator, self.folder, self.batch_size, self.epoch_batches = simulator, folder, batch_size, epoch_batches
        self.held_out_count, self.max_samples, self.seed = held_out_count, max_samples, seed
        self.lost_ends, self.rehearsal, self.num_workers = lost_ends, rehearsal, num_workers

    def held_out(self, split: Split) -> list[Simulation]:
        if self.folder is not None:
            return self._stored[split]
        return self._source(split).sample(self.held_out_count, np.random.default_rng([self.seed, _STREAMS[split]]))

    def record_count(self, steps: int) -> int:
        """N, the number of different records that `steps` steps over all devices train on."""
        drawn = steps * self.batch_size
        return drawn if self.folder is None else len(self._stored["train"]) + round(self.rehearsal * drawn)

    def train_dataloader(self) -> Stream:
        buckets = self._buckets("train", self.trainer.global_rank if self.trainer else 0)
        return self.resumed(Stream(buckets, self.epoch_batches, self.num_workers, endless=True))

    # Every rank takes the same held-out batches, so the logged loss does not depend on their number.

    def val_dataloader(self) -> Stream:
        return Stream(self._buckets("val", 0), -(-self.held_out_count // self.batch_size))

    def test_dataloader(self) -> Stream:
        return Stream(self._buckets("test", 0), -(-self.held_out_count // self.batch_size))

    def _buckets(self, split: Split, rank: int) -> Buckets:
        key = (self.seed, _STREAMS[split], rank)
        return Buckets(self._source(split), key, self.batch_size, self.max_samples, self.lost_ends)

    def _source(self, split: Split) -> Prior:
        origin = self.simulator if self.folder is None else self._stored[split]
        if origin is None:
            raise InputError("there is no training data; give --data.simulator or --data.folder")
        return Prior(origin, self.rehearsal if split == "train" and not isinstance(origin, Broad) else 0.0)

    @cached_property
    def _stored(self) -> dict[Split, list[Simulation]]:
        everything = load_folder(Path(self.folder or ""), dt_s=self.reading["dt_s"])
        held = min(self.held_out_count, max(1, len(everything) // 10))
        return split_whole(everything, held, self.seed)
