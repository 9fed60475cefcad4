"""The callback that writes what `predict` completes."""

from pathlib import Path
from typing import Any

from pytorch_lightning import Callback

from lightning_app.analysis import Drawing, check_draws
from lightning_app.glue.training.callbacks import dashboards
from lightning_app.glue.training.data import PredictionBatch
from lightning_app.glue.training.runs import run_folder


class Prediction(Callback):
    """Writes each recording's results, tables and report, as `gapspec reconstruct` does.

    Args:
        draws: How many complete records to draw.
        seed: A draw depends only on this, its index, the model and the recording's data.
        out: The folder for the results; by default the run's own. No other result in it is replaced.
        figures: Draw the PNG figures too.
    """

    def __init__(self, draws: int = 500, seed: int = 0, out: Path | None = None, figures: bool = True) -> None:
        check_draws(draws, seed)
        self.draws, self.seed, self.out, self.figures = draws, seed, out, figures
        self.weights: str | None = None  # where the module's came from, for the results to say

    def on_predict_start(self, trainer: Any, pl_module: Any) -> None:
        pl_module.drawing = Drawing(pl_module.network, self.draws, self.seed, source=self.weights)
        self._folder = Path(self.out or run_folder(trainer))

    def on_predict_batch_end(self, trainer: Any, pl_module: Any, outputs: PredictionBatch, *_: Any, **__: Any) -> None:
        if trainer.is_global_zero:
            for report in outputs.results.write(self._folder, figures=self.figures):
                for png in sorted(report.parent.rglob("*.png")):
                    dashboards.log_figure(trainer, png.relative_to(self._folder).with_suffix("").as_posix(), png)
                print(f"{sum(record.lost.sum() for record in outputs.recording):,} samples filled; wrote {report}")
