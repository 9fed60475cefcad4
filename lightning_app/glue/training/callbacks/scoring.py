"""The callback that damages held-out simulations, completes them and scores the result."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pytorch_lightning import Callback, Trainer
from tqdm import tqdm

from lightning_app.analysis import Drawing, check_draws
from lightning_app.analysis.validation.trials import Trial, run_trials
from lightning_app.glue.results.result import Result
from lightning_app.glue.training.callbacks import dashboards
from lightning_app.glue.training.data import Split
from lightning_app.glue.training.metrics import mean_scores
from lightning_app.glue.training.runs import run_folder
from lightning_app.networks.imputer import Imputer
from lightning_app.numerics.scoring.hiding import Hiding
from lightning_app.numerics.scoring.simple_fills import zero_fill
from lightning_app.numerics.simulators import Simulation
from lightning_app.records import InputError, Record, Recording
from lightning_app.writing.atomic import written_whole
from lightning_app.writing.figures.checks import calibration_figure

CALIBRATION_LEVELS = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95)

Scores = dict[str, float]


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
        check_draws(draws, seed)  # now, rather than after the first epoch
        self.records, self.draws, self.pattern, self.share = records, draws, pattern, share
        self.seed, self.figures = seed, figures

    def on_fit_start(self, trainer: Any, pl_module: Any) -> None:
        """Damage that cannot be done is refused now, and not after the training."""
        if self.records != 0:
            self._damaged(0, trainer.datamodule.held_out("val")[0])

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        if not trainer.sanity_checking:
            self._score(trainer, pl_module, "val")

    def on_test_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._score(trainer, pl_module, "test")

    def measure(
        self, trainer: Trainer, network: Imputer, simulations: Sequence[Simulation]
    ) -> tuple[Scores, Scores, list[Trial]]:
        """The network's scores and zero fill's over all processes, each of which must ask, and this one's trials."""
        in_float32 = copy.deepcopy(network).to(trainer.strategy.root_device).float().eval()
        drawing = Drawing(in_float32, self.draws, self.seed)
        mine = list(enumerate(simulations))[trainer.global_rank :: trainer.world_size]
        quiet = None if trainer.is_global_zero and trainer.progress_bar_callback else True
        trials = []
        for index, simulation in tqdm(mine, "scoring", unit="record", leave=False, disable=quiet):
            truth, damaged = self._damaged(index, simulation)
            trials += run_trials(Recording((truth,)), {truth: damaged}, drawing)
        zero = [Trial.of_fill(trial.truth, trial.damaged, zero_fill) for trial in trials]
        device = str(trainer.strategy.root_device) if trainer.world_size > 1 else "cpu"
        return mean_scores(trials, CALIBRATION_LEVELS, device), mean_scores(zero, device=device), trials

    def _damaged(self, index: int, simulation: Simulation) -> tuple[Record, Record]:
        truth = Record(simulation.values, simulation.dt_s, name="simulation", component=str(index))
        return truth, Hiding(self.pattern, self.share).of(truth, np.random.default_rng([self.seed, index]))

    def _score(self, trainer: Any, module: Any, split: Split) -> None:
        if self.records == 0:
            return
        scores, zero, trials = self.measure(trainer, module.network, trainer.datamodule.held_out(split)[: self.records])
        # Already reduced, so the mean over processes changes nothing; without it Lightning warns.
        module.log_dict({f"{split}/{name}": scores[name] for name in zero}, sync_dist=True)
        module.log_dict({f"{split}_zero_fill/{name}": value for name, value in zero.items()}, sync_dist=True)
        folder = run_folder(trainer) / split
        if trainer.is_global_zero and not trainer.fast_dev_run:
            table = pd.DataFrame({"score": list(zero), "model": [scores[k] for k in zero], "zero_fill": zero.values()})
            with written_whole(folder / "scores.csv") as draft:
                table.to_csv(draft, index=False)
            dashboards.log_table(trainer, f"{split}/scores", table)
            if self.figures:
                _write_figures(trainer, folder, scores, trials[0])


def _write_figures(trainer: Trainer, folder: Path, scores: Scores, example: Trial) -> None:
    result = Result(example.damaged, example.ensemble)
    curves = {
        label: {level: scores[f"p{100 * level:.0f}_{domain}"] for level in CALIBRATION_LEVELS}
        for domain, label in (("time", "samples"), ("frequency", "PSD"))
    }
    figures = {name: result.plot(name, example.truth.values) for name in ("record", "psd")}
    figures["calibration"] = calibration_figure("Held-out simulations", {folder.name: curves})
    for name, figure in figures.items():
        with written_whole(folder / f"{name}.png") as draft:
            figure.savefig(draft)
        dashboards.log_figure(trainer, f"{folder.name}/{name}", folder / f"{name}.png")
