"""`gapspec fit`, `validate`, `test` and `predict`: LightningCLI, with gapspec's callbacks and its kind of errors."""

import copy
import logging
import math
import re
import textwrap
import warnings
from argparse import ArgumentError
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.cli import ArgsType, LightningArgumentParser, LightningCLI
from pytorch_lightning.loggers import CSVLogger, Logger
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from lightning_app.glue.commands import like
from lightning_app.glue.settings_files import as_setting, resolved
from lightning_app.glue.training.callbacks import dashboards
from lightning_app.glue.training.callbacks.comparison import Comparison
from lightning_app.glue.training.callbacks.export import ExportWeights
from lightning_app.glue.training.callbacks.prediction import Prediction
from lightning_app.glue.training.callbacks.scoring import Scoring
from lightning_app.glue.training.data import ImputerData
from lightning_app.glue.training.module import ImputerModule
from lightning_app.glue.training.runs import (
    LoggedConfig,
    ModelCheckpoint,
    WholeCheckpointIO,
    best_checkpoint,
    check_resumable,
    last_checkpoint,
)
from lightning_app.glue.training.windows import WindowData
from lightning_app.networks import checkpoints
from lightning_app.networks.papers.windowed import WindowImputer
from lightning_app.records import InputError, spelled
from lightning_app.writing.names import safe_name

TRAINER_DEFAULTS = {
    "devices": 1,
    "default_root_dir": "runs",
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "use_distributed_sampler": False,
}
_LAST: dict[str, Any] = {"filename": "last", "enable_version_counter": False, "save_on_train_epoch_end": True}
_SHARED = ("dirpath", "every_n_train_steps", "train_time_interval", "every_n_epochs")  # by the best and the last
# Lightning's advice that does not apply here, and notices about its own use of other libraries.
_IRRELEVANT = (
    "LightningCLI's args parameter",
    ".*does not have many workers",
    "The number of training batches",
    "Couldn't infer the batch indices",
    ".*LeafSpec",
    "The ``compute`` method",  # of a metric, in a process that had no record to score
    ".*configure_optimizers` will be overridden",
    "The AccumulateGrad node's stream",  # torch's own capture of a CUDA graph leaves these nodes on another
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
    arguments, record = like.expanded(arguments) if command == "fit" else (arguments, [])
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    strict = {"exit_on_error": False}
    with warnings.catch_warnings(), spelled(_as_data_setting):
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
                parser_kwargs={"prog": "gapspec", **strict, "fit": {"epilog": like.HELP, **strict}},
                args=[command, *resolved(arguments)],
            )
        except (ArgumentError, MisconfigurationException) as error:
            raise InputError(f"{_gist(error)} (`gapspec {command} --help` lists the options)") from error
    dashboards.finish(cli.trainer)
    if record and cli.trainer.is_global_zero and cli.export.path.is_file():
        kind = checkpoints.kind_of(type(cli.model.network))
        line = like.reconstruct_command(record, cli.export.path, None if kind in checkpoints.KINDS else kind)
        print(f"To complete the record:\n  {line}")
    return 0


def _as_data_setting(name: str, value: object) -> str:
    """Here the reading options belong to the data, which takes two of them directly."""
    spelling = as_setting(name, value, "data.")
    return spelling.replace("reading.", "", 1) if name in ("dt_s", "units") else spelling


def _gist(error: BaseException) -> str:
    """A parsing error without the list of types that jsonargparse tried."""
    lines = (line.strip().removeprefix("- ") for line in str(error).splitlines())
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
        parser.add_argument(
            "--scale_batch",
            type=bool,
            default=False,
            help="Give each device a whole batch of windows, and shorten each epoch to as many windows as before.",
        )
        parser.add_lightning_class_args(Scoring, "scoring")
        parser.add_lightning_class_args(Prediction, "prediction")
        parser.add_lightning_class_args(ModelCheckpoint, "checkpoint")
        parser.set_defaults({f"checkpoint.{name}": value for name, value in _LAST.items()})
        # Python's cache of unions can put float first in these types, and 1 batch would become 1.0, which means all.
        for action in parser._actions:
            if action.dest.startswith("trainer.limit_"):
                action._typehint = int | float | None  # type: ignore[attr-defined]

    def parse_arguments(self, parser: LightningArgumentParser, args: ArgsType) -> None:
        """Settle where the weights come from, before Lightning opens any file."""
        super().parse_arguments(parser, args)
        command = self.config.subcommand
        options = self.config[command]
        if find := {"last": last_checkpoint, "best": best_checkpoint}.get(str(options.ckpt_path)):
            options.ckpt_path = find(self._runs(options))
        if (monitor := options.checkpoint.monitor) and options.checkpoint.filename == "last":
            options.checkpoint.filename = "best"
            options.checkpoint.save_on_train_epoch_end = None if monitor.startswith("val") else True
        if command == "fit":
            if monitor and monitor.startswith("val") and options.trainer.check_val_every_n_epoch:
                options.trainer.check_val_every_n_epoch = 1  # the shipped configs validate too seldom to find a best
            if options.get("lr_scheduler") and not options.get("optimizer"):
                raise InputError("--lr_scheduler needs --optimizer; the module's own comes with its own schedule")
            return
        # A run's config.yaml names what that run started from, which gives way to what is typed.
        sources = {"weights", "ckpt_path"}
        words = args if isinstance(args, list) else []
        if typed := sources & {word.partition("=")[0][2:] for word in words if word.startswith("--")}:
            for name in sources - typed:
                options[name] = None
        if bool(options.weights) == bool(options.ckpt_path):
            raise InputError(
                f"`{command}` needs trained weights: give either --weights, with a path or one of "
                f"{', '.join(checkpoints.SHIPPED)}, or --ckpt_path"
            )
        options.weights, options.ckpt_path = str(options.weights or options.ckpt_path), None
        if command == "predict":
            options.return_predictions = False  # each is written, and then let go

    def _parse_ckpt_path(self) -> None:
        """Lightning would import the class that a checkpoint names. The config has been checked against it instead."""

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
        listed = loggers if isinstance(loggers, list) else [loggers]
        others = [logger for logger in listed if isinstance(logger, Logger)]  # not true, false or null
        settings = {**options.trainer, "logger": [CSVLogger(runs.parent, runs.name), *others], **kwargs}
        self.comparison, self.export = Comparison(options.scoring), ExportWeights()
        callbacks: list[Callback] = [options.scoring, options.prediction, self.comparison, self.export]
        if settings["enable_checkpointing"] is not False:
            callbacks.append(options.checkpoint)
            if options.checkpoint.monitor:  # it saves only on an improvement, so another must keep the last
                given = self.config[str(self.subcommand)].checkpoint
                callbacks.append(ModelCheckpoint(**_LAST, **{name: given[name] for name in _SHARED}))
        if self.subcommand == "predict":
            # The module has a finer progress bar, and draws are made in full precision.
            settings |= {"enable_progress_bar": False, "precision": "32-true"}
        trainer = self._instantiate_trainer(settings, callbacks)
        trainer.strategy.checkpoint_io = WholeCheckpointIO()
        return trainer

    def after_instantiate_classes(self) -> None:
        options = self.config_init[str(self.subcommand)]
        if options.scale_batch and isinstance(self.datamodule, WindowData):
            self._scale_batch(self.trainer.num_devices * self.trainer.num_nodes)
        if options.ckpt_path:
            settings = self._parser(self.subcommand).dump(self.config[str(self.subcommand)])
            check_resumable(options.ckpt_path, checkpoints.read_checkpoint(options.ckpt_path), settings)
            if self.trainer.is_global_zero:
                print(f"resuming from {options.ckpt_path}")
        if options.weights:
            self._load(options.weights)
            if self.trainer.is_global_zero:  # a run's config.yaml names those that it started from, not its own
                print(f"{'starting from' if self.subcommand == 'fit' else 'running'} the weights {options.weights}")
            options.prediction.weights = options.weights
        if self.subcommand == "predict":
            self.datamodule.setup("predict")  # so that a bad file is refused before a run's folder is made

    def _scale_batch(self, devices: int) -> None:
        """The run's config.yaml and its checkpoints get the outcome, so that it repeats on any number of devices."""
        config = self.config[str(self.subcommand)]
        config.scale_batch = False
        config.data.init_args.batch_size = self.datamodule.batch_size = devices * self.datamodule.batch_size
        if isinstance(steps := self.trainer.limit_train_batches, int):  # a float is a share of the windows
            config.trainer.limit_train_batches = self.trainer.limit_train_batches = math.ceil(steps / devices)

    def _load(self, source: str) -> None:
        stored, network = checkpoints.read_checkpoint(source), self.model.network
        theirs, ours = stored[checkpoints.STAMP]["kind"], checkpoints.kind_of(type(network))
        if not checkpoints.is_of_kind(type(network), theirs):
            raise InputError(
                f"{source} holds a network of kind {theirs}, but the config's is {ours}; use its own config"
            )
        rebuilt = theirs in checkpoints.KINDS or isinstance(network, WindowImputer)
        if self.subcommand == "fit" or not rebuilt:
            # The config's network, which may differ in what is not a weight, such as the dropout rate.
            checkpoints.load_weights(network, stored, source)
        trained = checkpoints.load_imputer(source, type(network)) if rebuilt else copy.deepcopy(network)
        if self.subcommand == "fit":
            self.comparison.start = trained
        else:
            self.model.adopt(trained)

    @staticmethod
    def _runs(options: Any) -> Path:
        return Path(options.trainer.default_root_dir or ".", safe_name(options.name))
