"""Figures and tables, sent to whichever dashboards the run has. Call these on the first process only."""

from pathlib import Path

import pandas as pd
from matplotlib.image import imread
from pytorch_lightning import Trainer
from pytorch_lightning.loggers import TensorBoardLogger, WandbLogger


def log_figure(trainer: Trainer, name: str, png: Path) -> None:
    for logger in trainer.loggers:
        if isinstance(logger, WandbLogger):
            logger.log_image(name, [str(png)], step=trainer.global_step)
        elif isinstance(logger, TensorBoardLogger):
            logger.experiment.add_image(name, imread(png)[..., :3], trainer.global_step, dataformats="HWC")


def log_table(trainer: Trainer, name: str, table: pd.DataFrame) -> None:
    for logger in trainer.loggers:
        if isinstance(logger, WandbLogger):
            logger.log_table(name, dataframe=table, step=trainer.global_step)


def finish(trainer: Trainer) -> None:
    """Close the wandb run, which would otherwise also take in the next command of this process."""
    for logger in trainer.loggers:
        if isinstance(logger, WandbLogger):
            logger.experiment.finish()
