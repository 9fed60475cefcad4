"""What every model's LightningModule shares."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from tqdm import tqdm

from lightning_app.analysis import Drawing, Measuring
from lightning_app.glue.reconstruction import analysed
from lightning_app.glue.results.results import Results
from lightning_app.glue.training.data import ImputerData, PredictionBatch
from lightning_app.networks.checkpoints import STAMP, stamp
from lightning_app.networks.imputer import Imputer
from lightning_app.numerics.simulators import Broad, Simulator
from lightning_app.records import InputError

LOG_STEPS = 10  # training steps whose terms are logged together, since a GPU would otherwise wait for the logging


class ImputerModule(LightningModule):
    """Holds a network, and makes checkpoints from which `load_imputer` can rebuild it.

    A subclass adds `elbo` and `configure_optimizers`.

    Attributes:
        drawing: How `predict_step` draws; by default as `reconstruct` does.
    """

    def __init__(self, network: Imputer) -> None:
        super().__init__()
        self.network = network
        self.drawing: Drawing | None = None
        self._unlogged: list[tuple[Tensor, Tensor, int]] = []  # training steps: nll, kl and batch size

    @abstractmethod
    def elbo(self, stage: str, batch: Any) -> Tensor:
        """The batch's negative ELBO, as `log_elbo` returns it."""

    def log_elbo(self, stage: str, nll: Tensor, kl: Tensor, batch_size: int) -> Tensor:
        """Log the negative ELBO and its two terms, each per data point, and return it.

        Args:
            stage: "train", "val" or "test".
            nll: The mean negative log-likelihood of this process's batch.
            kl: The weight decay: the divergence from the prior over the number of training points.
            batch_size: The weight of this batch in the epoch's mean.
        """
        loss = nll + kl
        if stage != "train":
            self._log_means(stage, nll, kl, batch_size)
            return loss
        self.log("train/step_loss", loss, batch_size=batch_size)
        self._unlogged.append((nll.detach(), kl.detach(), batch_size))
        trainer = self.trainer
        if len(self._unlogged) == LOG_STEPS or trainer.is_last_batch or trainer.global_step + 1 == trainer.max_steps:
            nlls, kls, sizes = zip(*self._unlogged, strict=True)
            shares = torch.tensor(sizes, device=self.device) / sum(sizes)
            mean_nll, mean_kl = ((torch.stack(terms) * shares).sum() for terms in (nlls, kls))
            self._log_means(stage, mean_nll, mean_kl, sum(sizes))
            self._unlogged.clear()
            # Not by `prog_bar=True`, for which Lightning would wait for the device at every step.
            trainer.progress_bar_metrics["train/step_loss"] = loss.item()
        return loss

    def _log_means(self, stage: str, nll: Tensor, kl: Tensor, batch_size: int) -> None:
        terms = {f"{stage}/nll": nll, f"{stage}/kl": kl, f"{stage}/loss": nll + kl}
        self.log_dict(terms, on_step=False, on_epoch=True, sync_dist=True, batch_size=batch_size)

    def adopt(self, network: Imputer) -> None:
        """Evaluate this trained network, as it was built, in place of the one that the config describes."""
        self.network = network

    def wide_prior(self, start: Imputer) -> Simulator | None:
        """What shipped weights know, and training that starts from `start` should not lose; None if nothing."""
        return Broad()

    def on_fit_start(self) -> None:
        self._unlogged.clear()  # of a fit that was stopped, perhaps on another device
        data = getattr(self.trainer, "datamodule", None)
        self.network.card = {"scenario": data.scenario() if isinstance(data, ImputerData) else {}}

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        return self.elbo("train", batch)

    def validation_step(self, batch: Any, batch_idx: int) -> None:
        self.elbo("val", batch)

    def test_step(self, batch: Any, batch_idx: int) -> None:
        self.elbo("test", batch)

    def predict_step(self, batch: PredictionBatch, batch_idx: int) -> PredictionBatch:
        """The recording with its results. Each process makes its share of the draws, and all return the whole."""
        recording, drawing = batch.recording, self.drawing or Drawing(self.network)
        mine = np.array_split(np.arange(drawing.draws), self.trainer.world_size)[self.global_rank].tolist()
        layout, hidden = "{l_bar}{bar}| {elapsed}<{remaining}", None if self.trainer.is_global_zero else True
        # A hair over 1, since shares that add up to 1 may round above it.
        bar = tqdm(total=1 + 1e-6, desc=recording.name, bar_format=layout, leave=False, disable=hidden)
        with bar, torch.autocast(self.device.type, enabled=False):
            parts = [drawing.fills(recording, bar.update, mine) if mine else None] * self.trainer.world_size
        if self.trainer.world_size > 1:
            torch.distributed.all_gather_object(parts, parts[0])
        fills = []
        for shares in zip(*filter(None, parts), strict=True):
            if isinstance(shares[0], InputError):
                raise shares[0]
            fills.append(np.concatenate(shares))
        results = Results.of([analysed(recording, fills, drawing, Measuring(), {})])
        return PredictionBatch(recording, results)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[STAMP] = stamp(self.network)
