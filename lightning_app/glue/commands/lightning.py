"""`gapspec fit`, `validate`, `test` and `predict`: LightningCLI, with gapspec's callbacks and its kind of errors."""

import logging
import re
import textwrap
import warnings
from argparse import ArgumentError
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.cli import ArgsType, LightningArgumentParser, LightningCLI
from pytorch_lightning.loggers import CSVLogger
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from lightning_app.glue.results.names import safe_name
from lightning_app.glue.settings_files import resolved
from lightning_app.glue.training import tracking
from lightning_app.glue.training.data import ImputerData
from lightning_app.glue.training.module import ImputerModule
from lightning_app.glue.training.prediction import Prediction
from lightning_app.glue.training.runs import (
    ExportWeights,
    LoggedConfig,
    WholeCheckpointIO,
    check_resumable,
    last_checkpoint,
)
from lightning_app.glue.training.scoring import Scoring
from lightning_app.networks import checkpoints
from lightning_app.numerics.errors import InputError

TRAINER_DEFAULTS = {
    "devices": 1,
    "default_root_dir": "runs",
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "use_distributed_sampler": False,
}
# Lightning's advice that does not apply here, and notices about its own use of other libraries.
_IRRELEVANT = (
    "LightningCLI's args parameter",
    ".*does not have many workers",
    "The number of training batches",
    "Couldn't infer the batch indices",
    "The dirpath has changed",
    ".*LeafSpec",
)
_TRIED = (
    "Does not validate against any",
    "Subtypes:",
    "Errors:",
    "Problem with given class_path",
    "Expected a path but",
    "Expected a <class 'NoneType'>",
    "Given value type:",
    "Given value: NestedArg",
    "Given value: Namespace",
    "Given value: {",
)


def main(command: str, arguments: Sequence[str]) -> int:
    if not any(re.match(r"-[ch]|--(config|model|print_config)|--.*help", word) for word in arguments):
        raise InputError(f"give a model's config with --config: a path, or one of {', '.join(checkpoints.SHIPPED)}")
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        for message in _IRRELEVANT:
            warnings.filterwarnings("ignore", message)
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="pytorch_lightning")
        try:
            cli = Command(
                ImputerModule,
                ImputerData,
                subclass_mode_model=True,
                subclass_mode_data=True,
                save_config_callback=LoggedConfig,
                trainer_defaults=TRAINER_DEFAULTS,
                seed_everything_default=0,
                auto_configure_optimizers=False,
                parser_kwargs={"prog": "gapspec", "exit_on_error": False},
                args=[command, *resolved(arguments)],
            )
        except (ArgumentError, MisconfigurationException) as error:
            raise InputError(f"{_gist(error)} (`gapspec {command} --help` lists the options)") from error
        except InputError as error:
            raise InputError(_with_own_flags(str(error))) from error
    tracking.finish(cli.trainer)
    return 0


def _with_own_flags(message: str) -> str:
    """The readers' messages name the flags of `gapspec reconstruct`; here those options belong to the data."""
    message = re.sub(r"--units\b", "--data.units", re.sub(r"--dt\b", "--data.dt_s", message))
    message = re.sub(r"--channel\b", "--data.reading.channels", message).replace("--no-detect", "--detect false")
    flags = r"--(quantity|inventory|start|end|missing|fill-value|clip|detect|blank-lines)\b"
    return re.sub(flags, lambda flag: f"--data.reading.{flag[1].replace('-', '_')}", message)


def _gist(error: BaseException) -> str:
    """A parsing error without the list of types that jsonargparse tried."""
    lines = (line.strip(" -") for line in str(error).splitlines())
    return textwrap.shorten(" ".join(dict.fromkeys(line for line in lines if not line.startswith(_TRIED))), 500)


class Command(LightningCLI):
    """Adds the run's name, --weights, and the callbacks that every model gets."""

    model: ImputerModule

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--name", type=str, default="model", help="The run writes to runs/NAME/version_N.")
        parser.add_argument(
            "--weights",
            type=str | None,
            help="A shipped model's name, a weights.pt or a checkpoint: what `fit` starts from, or the others run.",
        )
        parser.add_lightning_class_args(Scoring, "scoring")
        parser.add_lightning_class_args(Prediction, "prediction")
        parser.add_lightning_class_args(ModelCheckpoint, "checkpoint")
        parser.set_defaults(
            {
                "checkpoint.filename": "last",
                "checkpoint.enable_version_counter": False,
                "checkpoint.save_on_train_epoch_end": True,
            }
        )

    def parse_arguments(self, parser: LightningArgumentParser, args: ArgsType) -> None:
        """Settle where the weights come from, before Lightning opens any file."""
        super().parse_arguments(parser, args)
        command = self.config.subcommand
        options = self.config[command]
        if options.ckpt_path == "last":
            options.ckpt_path = last_checkpoint(self._runs(options))
        if command == "fit":
            if options.ckpt_path:
                stored = checkpoints.read_checkpoint(options.ckpt_path)
                check_resumable(options.ckpt_path, stored, self._parser(command).dump(options))
            return
        if bool(options.weights) == bool(options.ckpt_path):
            raise InputError(
                f"`{command}` needs trained weights: give either --weights, with a path or one of "
                f"{', '.join(checkpoints.SHIPPED)}, or --ckpt_path"
            )
        options.weights, options.ckpt_path = str(options.weights or options.ckpt_path), None

    def instantiate_classes(self) -> None:
        try:
            super().instantiate_classes()
        except (ValueError, ArgumentError) as error:
            # jsonargparse buries a constructor's message in a list of the types that it tried.
            cause: BaseException | None = error
            while cause and not isinstance(cause, InputError):
                cause = cause.__cause__ or cause.__context__
            raise InputError(_gist(cause or error)) from error

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        options = self.config_init[str(self.subcommand)]
        runs, loggers = self._runs(options), options.trainer.logger
        dashboards = loggers if isinstance(loggers, list) else [] if loggers in (None, True, False) else [loggers]
        settings = {**options.trainer, "logger": [CSVLogger(runs.parent, runs.name), *dashboards], **kwargs}
        callbacks: list[Callback] = [options.scoring, options.prediction, ExportWeights()]
        if settings["enable_checkpointing"] is not False:
            callbacks.append(options.checkpoint)
        if self.subcommand == "predict":
            settings["enable_progress_bar"] = False  # the callback has a finer one
        trainer = self._instantiate_trainer(settings, callbacks)
        trainer.strategy.checkpoint_io = WholeCheckpointIO()
        return trainer

    def after_instantiate_classes(self) -> None:
        options = self.config_init[str(self.subcommand)]
        if options.ckpt_path:
            if self.trainer.is_global_zero:
                print(f"resuming from {options.ckpt_path}")
        elif options.weights:
            self._load(options.weights)
            options.prediction.method, options.prediction.model = options.weights, checkpoints.identity(options.weights)
        if self.subcommand == "predict":
            self.datamodule.channels  # noqa: B018  (a bad file is refused before a run's folder is made)

    def _load(self, source: str) -> None:
        stored = checkpoints.read_checkpoint(source)
        theirs, ours = stored[checkpoints.STAMP]["kind"], checkpoints.stamp(self.model.network)["kind"]
        if theirs != ours:
            raise InputError(
                f"{source} holds a network of kind {theirs}, but the config's is {ours}; use its own config"
            )
        if self.subcommand != "fit" and theirs in checkpoints.KINDS:
            self.model.adopt(checkpoints.load_imputer(source))
        else:  # the config's network, which may differ in what is not a weight, such as the dropout rate
            checkpoints.load_weights(self.model.network, stored, source)

    @staticmethod
    def _runs(options: Any) -> Path:
        return Path(options.trainer.default_root_dir or ".", safe_name(options.name))
