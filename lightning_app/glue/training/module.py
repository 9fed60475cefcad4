"""What every model's LightningModule shares."""

from abc import abstractmethod
from typing import Any

from pytorch_lightning import LightningModule
from torch import Tensor

from lightning_app.networks.checkpoints import STAMP, stamp
from lightning_app.networks.imputer import Imputer


class ImputerModule(LightningModule):
    """Holds a network, and makes checkpoints from which `load_imputer` can rebuild it.

    A subclass adds `_elbo` and `configure_optimizers`. Imputation and its scores belong to the callbacks, which
    call `network.impute`.
    """

    def __init__(self, network: Imputer) -> None:
        super().__init__()
        self.network = network

    @abstractmethod
    def _elbo(self, stage: str, batch: Any) -> Tensor:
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
        terms = {f"{stage}/nll": nll, f"{stage}/kl": kl, f"{stage}/loss": loss}
        self.log_dict(terms, on_step=False, on_epoch=True, sync_dist=True, batch_size=batch_size)
        if stage == "train":
            self.log("train/step_loss", loss, prog_bar=True, batch_size=batch_size)
        return loss

    def adopt(self, network: Imputer) -> None:
        """Evaluate this trained network, as it was built, in place of the one that the config describes."""
        self.network = network

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        return self._elbo("train", batch)

    def validation_step(self, batch: Any, batch_idx: int) -> None:
        self._elbo("val", batch)

    def test_step(self, batch: Any, batch_idx: int) -> None:
        self._elbo("test", batch)

    def predict_step(self, batch: Any, batch_idx: int) -> int:
        """Pass the channel's index on to the callback that completes it."""
        return batch

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[STAMP] = stamp(self.network)
