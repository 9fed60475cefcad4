"""What the callbacks need from every model's DataModule."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from pytorch_lightning import LightningDataModule

from lightning_app.analysis import Measuring, screened
from lightning_app.glue.results.results import Results
from lightning_app.glue.settings_files import check_reading
from lightning_app.numerics.simulators.protocol import Simulation, Simulator
from lightning_app.reading import read
from lightning_app.records import InputError, Recording, recordings, stations

Split = Literal["train", "val", "test"]


class CountedLoader:
    """A loader whose batch k depends on k alone, so the count served is all that a checkpoint needs."""

    served = 0

    def state_dict(self) -> dict[str, int]:
        return {"served": self.served}

    def load_state_dict(self, state: dict[str, int]) -> None:
        self.served = state["served"]


Loader = TypeVar("Loader", bound=CountedLoader)


def split_whole(everything: Sequence[Simulation], held: int, seed: int) -> dict[Split, list[Simulation]]:
    """`held` simulations for validation, as many for testing, and the rest for training."""
    if len(everything) <= 2 * held:
        raise InputError(f"{len(everything)} simulations are too few to train, validate and test on")
    # Shuffled, because a folder is often sorted by event or magnitude.
    shuffled = [everything[index] for index in np.random.default_rng(seed).permutation(len(everything))]
    return {"val": shuffled[:held], "test": shuffled[held : 2 * held], "train": shuffled[2 * held :]}


class PredictionBatch:
    """What `predict_step` takes and returns. Lightning leaves a plain class alone, but takes a dataclass apart."""

    def __init__(self, recording: Recording, results: Results | None = None) -> None:
        self.recording, self.results = recording, results or Results()


class ImputerData(LightningDataModule, ABC):
    """Complete simulations to score a model on, and the user's damaged files to complete.

    A subclass adds `held_out` and its three loaders, and passes its `**kwargs` on to this constructor.

    Args:
        files: The damaged files that `predict` completes: a path or a list.
        dt_s: The time step of files that do not state one.
        units: The units of files that do not state them, such as g, gal or m/s2.
        reading: Other keyword arguments of `lightning_app.read`, such as inventory.
    """

    simulator: Simulator | None = None
    folder: Path | None = None

    def __init__(
        self,
        files: list[Path] | Path | None = None,
        dt_s: float | None = None,
        units: str | None = None,
        reading: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.files = [Path(files)] if isinstance(files, str | Path) else [Path(file) for file in files or []]
        self.reading: dict[str, Any] = {"dt_s": dt_s, "units": units, **(reading or {})}
        self.recordings: list[Recording] = []
        self._loader: CountedLoader | None = None
        self._restored: dict[str, Any] = {}
        check_reading(self.reading)

    @abstractmethod
    def held_out(self, split: Split) -> Sequence[Simulation]:
        """The complete "val" or "test" simulations: never trained on, and the same in every process."""

    def scenario(self) -> dict[str, Any]:
        """What the training data are, in plain values for the weights to record."""
        if self.folder is not None:
            return {"folder": Path(self.folder).resolve().name}
        settings = getattr(self.simulator, "__dict__", {}).items()
        plain = {name: value for name, value in settings if type(value) in (str, int, float, bool)}
        return {"simulator": type(self.simulator).__name__, **plain}

    def setup(self, stage: str) -> None:
        if stage == "predict" and not self.recordings:
            if not self.files:
                raise InputError("there is nothing to complete; name the damaged files with --data.files")
            found = stations(recordings(read(self.files, **self.reading)))
            self.recordings = [recording for station in found for recording in screened(station, Measuring())]

    def resumed(self, loader: Loader) -> Loader:
        """Tie a training loader's `state_dict` to the checkpoint, and return the loader.

        Lightning means to do this, but restores nothing once `estimated_stepping_batches` has been read.
        """
        self._loader = loader
        if self._restored:
            self._loader.load_state_dict(self._restored)
        return loader

    def state_dict(self) -> dict[str, Any]:
        return self._restored if self._loader is None else self._loader.state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._restored = state_dict

    def predict_dataloader(self) -> Iterator[PredictionBatch]:
        """Every recording, in every process: the module shares out the draws."""
        return map(PredictionBatch, self.recordings)
