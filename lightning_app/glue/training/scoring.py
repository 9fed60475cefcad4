"""The callback that damages held-out simulations, completes them and scores the result."""

import warnings
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from pytorch_lightning import Callback, Trainer
from tqdm import tqdm

from lightning_app.glue.atomic import written_whole
from lightning_app.glue.reconstruction import check_size
from lightning_app.glue.results.result import Result
from lightning_app.glue.training import tracking
from lightning_app.glue.training.data import Split
from lightning_app.glue.training.metrics import CALIBRATION_LEVELS, ScoreCard, coverage_name
from lightning_app.glue.training.runs import run_folder
from lightning_app.numerics.baselines import zero_fill
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.patterns import lose
from lightning_app.numerics.record import Floats, Record


class Scoring(Callback):
    """Scores the model, and zero fill beside it, after each validation or test pass.

    The damage and the draws' seeds are the same at every pass. Processes share out the records.

    Args:
        records: How many held-out simulations to score; all if null, none if 0.
        draws: Draws of each. A 95% band needs at least 39.
        pattern: Lose single samples at random, or ten gaps.
        share: The share of samples to lose.
        seed: Of the damage and the draws.
        figures: Draw the first record's bands, and the calibration.
    """

    def __init__(
        self,
        records: int | None = 4,
        draws: int = 40,
        pattern: Literal["random", "gaps"] = "random",
        share: float = 0.3,
        seed: int = 0,
        figures: bool = True,
    ) -> None:
        if not 0 < share < 1 or (records or 0) < 0:
            raise InputError(f"scoring needs a share between 0 and 1 and a count of records, not {share}, {records}")
        check_size(Record(np.zeros(1), 1.0), draws, seed)  # now, rather than after the first epoch
        self.records, self.draws, self.pattern, self.share = records, draws, pattern, share
        self.seed, self.figures = seed, figures

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        if not trainer.sanity_checking:
            self._score(trainer, pl_module, "val")

    def on_test_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._score(trainer, pl_module, "test")

    def _score(self, trainer: Any, module: Any, split: Split) -> None:
        if self.records == 0:
            return
        simulations = list(enumerate(trainer.datamodule.held_out(split)[: self.records]))
        # NCCL adds up tensors on the GPU only, and Apple's GPUs have no float64.
        device = module.device if module.device.type == "cuda" else "cpu"
        model, baseline = ScoreCard(CALIBRATION_LEVELS).to(device), ScoreCard().to(device)
        example = None
        mine = simulations[trainer.global_rank :: trainer.world_size]
        quiet = None if trainer.is_global_zero and trainer.progress_bar_callback else True
        for index, simulation in tqdm(mine, "scoring", unit="record", leave=False, disable=quiet):
            truth, dt_s = simulation.values, simulation.dt_s
            lost = lose(truth.size, self.pattern, self.share, np.random.default_rng([self.seed, index]))
            record = Record(np.where(lost, np.nan, truth), dt_s, name=split, component=str(index))
            ensemble = module.network.impute(record, range(self.draws), self.seed)
            model.update(ensemble, truth, lost, dt_s)
            baseline.update(zero_fill(record)[None], truth, lost, dt_s)
            example = example or (Result(record, ensemble, self.seed, type(module.network).__name__), truth)
        with warnings.catch_warnings():  # there may be more processes than records
            warnings.filterwarnings("ignore", ".*was called before the ``update`` method")
            scores, zero = model.compute(), baseline.compute()
        # Already reduced, so the mean over processes changes nothing; without it Lightning warns.
        module.log_dict({f"{split}/{name}": scores[name] for name in zero}, sync_dist=True)
        module.log_dict({f"{split}_zero_fill/{name}": value for name, value in zero.items()}, sync_dist=True)
        folder = run_folder(trainer) / split
        if trainer.is_global_zero and example and not trainer.fast_dev_run:
            self._publish(trainer, folder, scores, zero, *example)

    def _publish(
        self,
        trainer: Trainer,
        folder: Path,
        scores: dict[str, float],
        zero: dict[str, float],
        example: Result,
        truth: Floats,
    ) -> None:
        table = pd.DataFrame({"score": list(zero), "model": [scores[k] for k in zero], "zero_fill": zero.values()})
        with written_whole(folder / "scores.csv") as draft:
            table.to_csv(draft, index=False)
        tracking.log_table(trainer, f"{folder.name}/scores", table)
        if not self.figures:
            return
        figures = {name: example.plot(name, truth) for name in ("record", "psd")}
        for name, figure in (figures | {"calibration": calibration_figure(scores)}).items():
            with written_whole(folder / f"{name}.png") as draft:
                figure.savefig(draft)
            tracking.log_figure(trainer, f"{folder.name}/{name}", folder / f"{name}.png")


def calibration_figure(scores: dict[str, float]) -> Figure:
    """How often the intervals held the truth, against how often they claim to."""
    figure = Figure(figsize=(4.5, 4.5), layout="constrained")
    ax = figure.subplots()
    ax.plot([0, 1], [0, 1], color="0.6", linestyle="--", label="calibrated")
    for domain, label in (("time", "lost samples"), ("frequency", "PSD")):
        held = [scores[coverage_name(level, domain)] for level in CALIBRATION_LEVELS]
        ax.plot(CALIBRATION_LEVELS, held, "o-", label=label)
    ax.set(xlabel="Level of the interval", ylabel="Share of true values inside", xlim=(0, 1), ylim=(0, 1))
    ax.legend()
    return figure
