"""What a run leaves in its folder, runs/NAME/version_N: the config, checkpoints and the trained weights."""

import inspect
import pkgutil
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import yaml
from pytorch_lightning import LightningModule, Trainer, callbacks
from pytorch_lightning.cli import SaveConfigCallback
from pytorch_lightning.plugins.io import TorchCheckpointIO

from lightning_app.networks.checkpoints import read_checkpoint
from lightning_app.records import InputError
from lightning_app.writing.atomic import written_whole

_SETTINGS = "gapspec_settings"  # the key of a checkpoint's config
_TRAINING = ("model", "data", "optimizer", "lr_scheduler")
# What may change on resuming: where things are kept, how the work is run, and the files that only `predict` reads.
_FREE = ("cache_dir", "num_workers", "cuda_graph", "files", "dict_kwargs")


def run_folder(trainer: Trainer) -> Path:
    """Where this run writes. The first process broadcasts it, so every process must ask."""
    return Path(trainer.log_dir or trainer.default_root_dir)  # fast_dev_run has no log folder


def last_checkpoint(runs: Path) -> Path | None:
    """The last checkpoint that any run of this name wrote."""
    found = runs.glob("version_[0-9]*/checkpoints/last.ckpt")
    return max(found, key=lambda path: path.stat().st_mtime_ns, default=None)


def best_checkpoint(runs: Path) -> Path | None:
    """The one that the newest run of this name found best; its last, if it monitored nothing."""
    if (last := last_checkpoint(runs)) is None:
        return None
    states = read_checkpoint(last).get("callbacks", {}).values()
    named = (Path(state["best_model_path"]) for state in states if state.get("monitor") and state["best_model_path"])
    best = next(named, last)
    moved = last.parents[2].joinpath(*best.parts[-3:])  # the folder of runs may have been moved since
    return next((path for path in (moved, best) if path.is_file()), None)


def check_resumable(source: str | Path, checkpoint: dict[str, Any], config_yaml: str) -> None:
    """Refuse to resume with another model or other data, which would pass the old weights off as trained on them."""
    if "optimizer_states" not in checkpoint:
        raise InputError(f"{source} holds weights alone, so cannot resume; start from --weights")
    config = yaml.safe_load(config_yaml)
    then, now = (
        _flat({part: each.get(part) for part in _TRAINING}) for each in (checkpoint.get(_SETTINGS, config), config)
    )
    # A setting that the checkpoint's version did not have counts as left at its default.
    for name in then | _flat({part: _changed(config.get(part)) for part in _TRAINING}):
        if then.get(name) != now.get(name):
            raise InputError(
                f"{source} was trained with {name} {then.get(name)}, not {now.get(name)}; resume with the same "
                "settings, start afresh under another --name, or give it as --weights to start from"
            )


def _changed(settings: Any) -> Any:
    """Settings without the arguments that are at their class's default."""
    if not (isinstance(settings, dict) and "init_args" in settings):
        return settings
    parameters = inspect.signature(pkgutil.resolve_name(settings["class_path"])).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    return {name: _changed(value) for name, value in settings["init_args"].items() if value != defaults.get(name)}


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


class ModelCheckpoint(callbacks.ModelCheckpoint):  # checkpoints hold its state under this name
    """Remembers the best score on resuming. Each run has a folder of its own, for which Lightning would forget it."""

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if self.monitor:
            super().load_state_dict({**state_dict, "dirpath": self.dirpath})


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
