"""The callback that completes the user's files in `predict`."""

from pathlib import Path
from typing import Any

import numpy as np
import torch.distributed as dist
from pytorch_lightning import Callback, Trainer
from tqdm import tqdm

from lightning_app.glue.new_folders import new_folder
from lightning_app.glue.reconstruction import check_size
from lightning_app.glue.results.result import Result
from lightning_app.glue.training import tracking
from lightning_app.glue.training.runs import run_folder
from lightning_app.networks.imputer import Imputer
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Floats, Record


class Prediction(Callback):
    """Writes OUT/<record>/<channel>/result.nc and the figures. Processes share out each channel's draws.

    Args:
        draws: How many complete records to draw.
        seed: A draw depends only on this, its index and the channel's data.
        out: The folder for the results; by default the run's own. Nothing in it is replaced.
        figures: Draw the figures too.
    """

    def __init__(self, draws: int = 500, seed: int = 0, out: Path | None = None, figures: bool = True) -> None:
        self.draws, self.seed, self.out, self.figures = draws, seed, out, figures
        self.method, self.model = "checkpoint", "unknown"  # what results say of the weights; the command fills them in

    def on_predict_start(self, trainer: Any, pl_module: Any) -> None:
        for _, record in trainer.datamodule.channels:
            check_size(record, self.draws, self.seed)
            if record.lost.all():
                raise InputError(f"nothing is observed in {record.name} {record.component}")
        self._root = Path(self.out or run_folder(trainer))
        self._homes: dict[tuple[Path, str], Path] = {}

    def on_predict_batch_end(
        self, trainer: Any, pl_module: Any, outputs: Any, batch: int, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        file, record = trainer.datamodule.channels[batch]
        ensemble = self._ensemble(trainer, pl_module.network, record)
        if ensemble is None:
            return
        # Files of one name in one folder are a record's components, as with K-NET's .EW, .NS and .UD.
        origin = file.parent.resolve(), record.name
        if origin not in self._homes:
            self._homes[origin] = new_folder(self._root, record.name)
        folder = new_folder(self._homes[origin], record.component)
        result = Result(record, ensemble, self.seed, self.method, self.model)
        result.save(folder / "result.nc")
        if self.figures:
            for png in result.save_figures(folder):
                tracking.log_figure(trainer, f"{folder.parent.name}/{folder.name}/{png.stem}", png)
        print(f"{file}, {record.component}: {record.lost.sum():,} samples filled; wrote {folder}")

    def _ensemble(self, trainer: Trainer, network: Imputer, record: Record) -> Floats | None:
        """All the draws, in order, on the first process, and None on the others."""
        mine = np.array_split(np.arange(self.draws), trainer.world_size)[trainer.global_rank].tolist()
        if mine and record.lost.any():
            hidden = None if trainer.is_global_zero else True
            layout = "{l_bar}{bar}| {elapsed}<{remaining}"
            # A hair over 1, since shares that add up to 1 may round above it.
            with tqdm(total=1 + 1e-6, desc=record.component, bar_format=layout, leave=False, disable=hidden) as bar:
                part = network.impute(record, mine, self.seed, bar.update)
        else:
            part = np.tile(record.values, (len(mine), 1))
        if trainer.world_size == 1:
            return part
        parts: Any = [None] * trainer.world_size if trainer.is_global_zero else None
        dist.gather_object(part, parts)
        return np.concatenate(parts) if trainer.is_global_zero else None
