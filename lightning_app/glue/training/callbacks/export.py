"""The callback that leaves the trained network in the run's folder."""

import math
from typing import Any

from pytorch_lightning import Callback

from lightning_app.glue.training.runs import run_folder
from lightning_app.networks.checkpoints import save_imputer
from lightning_app.records import InputError
from lightning_app.writing.atomic import written_whole


class ExportWeights(Callback):
    """Writes weights.pt when training ends: the network without the optimiser, in the form that gapspec ships."""

    def on_fit_start(self, trainer: Any, pl_module: Any) -> None:
        self.path = run_folder(trainer) / "weights.pt"

    def on_train_end(self, trainer: Any, pl_module: Any) -> None:
        """Already now, so that a failure in the final scoring does not cost the weights."""
        self._write(trainer, pl_module)

    def on_fit_end(self, trainer: Any, pl_module: Any) -> None:
        if self._write(trainer, pl_module):
            print(f"wrote {self.path}")

    def _write(self, trainer: Any, pl_module: Any) -> bool:
        loss = float(trainer.callback_metrics.get("train/loss", 0))
        if not (math.isfinite(loss) and all(weight.isfinite().all() for weight in pl_module.network.parameters())):
            raise InputError("training has diverged, so no weights are written; lower --model.learning_rate")
        if not trainer.is_global_zero or trainer.fast_dev_run:
            return False
        with written_whole(self.path) as draft:
            save_imputer(pl_module.network, draft)
        return True
