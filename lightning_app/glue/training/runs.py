"""What a run leaves in its folder, runs/NAME/version_N: the config, checkpoints and the trained weights."""

from pathlib import Path
from typing import Any

import torch
import yaml
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.cli import SaveConfigCallback
from pytorch_lightning.plugins.io import TorchCheckpointIO

from lightning_app.glue.atomic import written_whole
from lightning_app.networks.checkpoints import save_imputer


def run_folder(trainer: Trainer) -> Path:
    """Where this run writes. The first process broadcasts it, so every process must ask."""
    return Path(trainer.log_dir or trainer.default_root_dir)  # fast_dev_run has no log folder


def last_checkpoint(runs: Path) -> Path | None:
    """The last checkpoint that any run of this name wrote."""
    found = runs.glob("version_[0-9]*/checkpoints/last.ckpt")
    return max(found, key=lambda path: path.stat().st_mtime_ns, default=None)


class WholeCheckpointIO(TorchCheckpointIO):
    """Replaces a checkpoint in one step. Lightning's own way copies it from /tmp, and a kill can cut that short."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with written_whole(Path(path)) as draft:
            torch.save(checkpoint, draft)


class ExportWeights(Callback):
    """Writes weights.pt when training ends: the network without the optimiser, in the form that gapspec ships."""

    def on_fit_start(self, trainer: Any, pl_module: Any) -> None:
        self.path = run_folder(trainer) / "weights.pt"

    def on_fit_end(self, trainer: Any, pl_module: Any) -> None:
        if trainer.is_global_zero and not trainer.fast_dev_run:
            with written_whole(self.path) as draft:
                save_imputer(pl_module.network, draft)
            print(f"wrote {self.path}")


class LoggedConfig(SaveConfigCallback):
    """Writes config.yaml, and hands the same settings to the dashboards."""

    def save_config(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        settings = yaml.safe_load(self.parser.dump(self.config))
        for logger in trainer.loggers[1:]:  # the first is the CSV log, whose folder has config.yaml
            logger.log_hyperparams(settings)
