"""The LightningModule of the default method."""

import itertools
from typing import Any

import numpy as np
import torch
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor

from lightning_app.glue.training.module import ImputerModule
from lightning_app.glue.training.spectral_data import Batch, SpectralData
from lightning_app.networks.muon import Muon
from lightning_app.networks.spectral import SpectralImputer
from lightning_app.networks.spectral.likelihood import record_nll
from lightning_app.networks.spectral.summaries import summary_score
from lightning_app.numerics.gaussian.fields import Belief
from lightning_app.records import InputError

WARM_UP_SHARE, COOL_DOWN_SHARE = 0.02, 0.7
MIN_WARM_UP = 100  # steps; Muon takes full strides from the first, which would wreck trained weights


class SpectralModule(ImputerModule):
    """Trains the default method on the negative ELBO, per record. A step takes its records through every pass.

    Args:
        channels: The width of the network's finest map.
        hidden: The units of the LSTM in each direction.
        passes: How often the spectrum is corrected.
        dropout: The probability that a mask drops a unit.
        spread: A factor on the uncertainty of the spectrum when drawing. It plays no part in training.
        prior_length_scale: l in the weights' prior N(0, 1/l²), from which the weight decay follows.
        learning_rate: The peak rate. It is held for a while, and then falls to zero in a straight line.
        summary_weight: Of the score of the whole record's spectrum, energy and peaks, beside the cells' likelihood.
    """

    network: SpectralImputer

    def __init__(
        self,
        channels: int = 32,
        hidden: int = 96,
        passes: int = 6,
        dropout: float = 0.05,
        spread: float = 1.0,
        prior_length_scale: float = 0.8,
        learning_rate: float = 0.0028,
        summary_weight: float = 2.5,
    ) -> None:
        if min(channels, hidden, passes, learning_rate) <= 0 or not 0 <= dropout < 1:
            raise InputError("channels, hidden, passes and learning_rate must be positive, and dropout below 1")
        super().__init__(SpectralImputer(channels, hidden, passes, dropout, spread))
        self.save_hyperparameters(logger=False)
        self.prior_length_scale, self.learning_rate = prior_length_scale, learning_rate
        self.summary_weight = summary_weight

    def configure_optimizers(self) -> OptimizerLRScheduler:
        steps = self.trainer.estimated_stepping_batches

        def share(step: int) -> float:
            warm_up = max(WARM_UP_SHARE * steps, MIN_WARM_UP)
            return max(0, min((step + 1) / warm_up, 1, (steps - step) / (COOL_DOWN_SHARE * steps)))

        optimizer = Muon(self._groups(), self.learning_rate)
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, share)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """A run of gapspec 0.1.0 lacks the last weights of each group. They join its optimiser with no history."""
        for optimizer in checkpoint.get("optimizer_states", []):
            unused = itertools.count(sum(len(group["params"]) for group in optimizer["param_groups"]))
            for stored, group in zip(optimizer["param_groups"], self._groups(), strict=True):
                stored["params"] += itertools.islice(unused, len(group["params"]) - len(stored["params"]))

    def _groups(self) -> list[dict[str, Any]]:
        hidden = {name for name, _ in self.named_parameters() if "weight" in name and "head" not in name}
        return [
            {"params": [w for name, w in self.named_parameters() if (name in hidden) == kind], "orthogonal": kind}
            for kind in (True, False)
        ]

    def elbo(self, stage: str, batch: Batch) -> Tensor:
        data = getattr(self.trainer, "datamodule", None)
        if not isinstance(data, SpectralData):
            raise InputError("the default method trains on a SpectralData; set it as the config's data")
        scenes, rng = batch.damaged.scenes, np.random.default_rng(batch.seed)
        passes, seen = self.network(scenes, rng)
        # In half precision the loss's small margins round to zero, and its gradient is then not finite.
        dtype = torch.promote_types(seen.dtype, torch.float32)
        passes = [Belief(*(part.to(dtype) for part in belief)) for belief in passes]
        seen, truth = seen.to(dtype), batch.log_spectrum.to(dtype)
        nll = record_nll(passes, truth, scenes)
        counts = [len(scene.observations) for scene in scenes]
        nll = nll + self.summary_weight * summary_score(passes[-1], seen, truth, counts, rng)
        steps = (
            self.trainer.max_steps
            if self.trainer.max_steps > 0
            else (self.trainer.max_epochs or 1) * data.epoch_batches
        )
        records = data.record_count(max(1, steps) * self.trainer.world_size)
        return self.log_elbo(stage, nll, self.network.kl(self.prior_length_scale) / records, len(scenes))
