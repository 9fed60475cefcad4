"""What a run leaves in its folder, runs/NAME/version_N: the config, checkpoints and the trained weights."""

from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import yaml
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.cli import SaveConfigCallback
from pytorch_lightning.plugins.io import TorchCheckpointIO

from lightning_app.glue.atomic import written_whole
from lightning_app.networks.checkpoints import save_imputer
from lightning_app.numerics.errors import InputError

_SETTINGS = "gapspec_settings"  # the key of a checkpoint's config
# What may change on resuming: where things are kept, and the files that only `predict` reads.
_FREE = ("cache_dir", "files", "dict_kwargs")


def run_folder(trainer: Trainer) -> Path:
    """Where this run writes. The first process broadcasts it, so every process must ask."""
    return Path(trainer.log_dir or trainer.default_root_dir)  # fast_dev_run has no log folder


def last_checkpoint(runs: Path) -> Path | None:
    """The last checkpoint that any run of this name wrote."""
    found = runs.glob("version_[0-9]*/checkpoints/last.ckpt")
    return max(found, key=lambda path: path.stat().st_mtime_ns, default=None)


def check_resumable(source: str | Path, checkpoint: dict[str, Any], config_yaml: str) -> None:
    """Refuse to resume with another model or other data, which would pass the old weights off as trained on them."""
    if "optimizer_states" not in checkpoint:
        raise InputError(f"{source} holds weights alone, so cannot resume; start from --weights")
    config = yaml.safe_load(config_yaml)
    then, now = (
        _flat({part: each[part] for part in ("model", "data")}) for each in (checkpoint.get(_SETTINGS, config), config)
    )
    for name in now | then:
        if then.get(name) != now.get(name):
            raise InputError(
                f"{source} was trained with {name} {then.get(name)}, not {now.get(name)}; resume with the same "
                "settings, start afresh under another --name, or give it as --weights to start from"
            )


def _flat(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their names on the command line."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        if name not in _FREE:
            inner = prefix if name == "init_args" else f"{prefix}{name}."
            flat |= _flat(value, inner) if isinstance(value, dict) else {f"{prefix}{name}": value}
    return flat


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
    """Writes config.yaml, and hands the same settings to the dashboards and the checkpoints."""

    @cached_property
    def settings(self) -> dict[str, Any]:
        return yaml.safe_load(self.parser.dump(self.config))

    def save_config(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        for logger in trainer.loggers[1:]:  # the first is the CSV log, whose folder has config.yaml
            logger.log_hyperparams(self.settings)

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint[_SETTINGS] = self.settings
