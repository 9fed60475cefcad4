"""The LightningModule of the papers' four networks."""

import math
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Trainer
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor

from lightning_app.glue.training.graphs import ElboTerms, GraphedElboTerms
from lightning_app.glue.training.module import ImputerModule
from lightning_app.glue.training.windows import MASK_STARTS, WindowBatch, WindowData
from lightning_app.networks.checkpoints import STAMP, class_named, kind_of
from lightning_app.networks.imputer import Imputer
from lightning_app.networks.muon import Muon
from lightning_app.networks.papers.architectures import NETWORKS
from lightning_app.networks.papers.locked import dropout_masks
from lightning_app.networks.papers.windowed import WindowImputer
from lightning_app.numerics.simulators import Recorded, Simulator
from lightning_app.records import InputError

WARM_UP_SHARE = 0.05
GRAPH_DEVICE = "cuda"
NARROW = 8  # a matrix with no more rows or columns than this takes samples in or gives them out


class WindowModule(ImputerModule):
    """Trains one of the papers' networks on the negative ELBO (Eq. 15 of the journal paper), per window.

    Args:
        architecture: lstm, autoencoder, tf_autoencoder or dense; or a subclass of WindowImputer, by its path or as
            class_path and init_args.
        window: L, the samples that a prediction sees.
        horizon: H, the samples predicted at once.
        hidden: Units in each layer.
        layers: Hidden layers. An autoencoder gives half to its encoder and half to its decoder.
        dropout: The probability that a mask drops a unit.
        observation_noise: Add the likelihood's noise to each sample that is drawn from the past. The papers do not.
        prior_length_scale: l in the weights' prior N(0, 1/l²), from which the weight decay follows.
        learning_rate: The peak rate. It rises over the first 5% of the steps and falls to zero as a cosine.
        predicted_noise: The network gives each sample's noise level as well, of a Student-t likelihood.
        both_sides: Draw from the samples after a gap as well as those before it, and always with noise.
        gate_masks: Give each gate its own masks, and mask the raw samples too.
        local_scale: Divide a record by its local RMS, and not by one RMS throughout.
        muon: Take Muon's orthogonal steps for the hidden matrices, in place of Adam's. It needs fewer.
        cuda_graph: On a CUDA device, replay each training step as a graph, which is about three times as fast. By
            default only the supplied networks do, since a graph freezes any branch that a network takes on its data.
    """

    network: WindowImputer

    def __init__(
        self,
        architecture: str | dict[str, Any] | type[WindowImputer] = "lstm",
        window: int = 10,
        horizon: int = 1,
        hidden: int = 128,
        layers: int = 4,
        dropout: float = 0.7,
        observation_noise: bool = False,
        prior_length_scale: float = 1.0,
        learning_rate: float = 0.004,
        predicted_noise: bool = False,
        both_sides: bool = False,
        gate_masks: bool = False,
        local_scale: bool = True,
        muon: bool = False,
        cuda_graph: bool | None = None,
    ) -> None:
        if not 0 < learning_rate < math.inf:
            raise InputError(f"learning_rate must be positive, not {learning_rate}")
        network_class, own = _chosen(architecture)
        network = network_class(
            *(window, horizon, hidden, layers, dropout, observation_noise),
            predicted_noise=predicted_noise,
            both_sides=both_sides,
            gate_masks=gate_masks,
            local_scale=local_scale,
            **own,
        )
        network.arguments |= own
        super().__init__(network)
        self.save_hyperparameters(logger=False)
        if isinstance(architecture, type):  # a checkpoint may hold plain values only
            self.hparams["architecture"] = kind_of(architecture)
        self.muon = muon
        self.cuda_graph = network_class in NETWORKS.values() if cuda_graph is None else cuda_graph
        self._graphed: GraphedElboTerms | None = None
        self._mask_pool: Tensor | None = None
        self.observation_noise = observation_noise
        self.prior_length_scale, self.learning_rate = prior_length_scale, learning_rate

    def adopt(self, network: Imputer) -> None:
        network.arguments["observation_noise"] |= self.observation_noise
        super().adopt(network)

    def wide_prior(self, start: Imputer) -> Simulator | None:
        dt_s = self.network.arguments["dt_s"]
        return Recorded(dt_s=dt_s) if dt_s == start.arguments["dt_s"] == Recorded.dt_s else None

    def on_fit_start(self) -> None:
        super().on_fit_start()
        self.network.arguments["dt_s"] = self._data.split("train")[0].dt_s

    def setup(self, stage: str) -> None:
        self._mask_pool = self._graphed = None  # of an earlier run, which may have had other data or another device

    def on_train_start(self) -> None:
        if self.cuda_graph and self.device.type == GRAPH_DEVICE:
            self._graphed = GraphedElboTerms(self.network, self.prior_length_scale)

    def on_train_end(self) -> None:
        self._graphed = None

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.network.arguments["dt_s"] = checkpoint[STAMP]["arguments"]["dt_s"]

    def configure_optimizers(self) -> OptimizerLRScheduler:
        steps = self.trainer.estimated_stepping_batches
        if math.isinf(steps):
            raise InputError("the learning rate's schedule needs an end; set the trainer's max_epochs or max_steps")

        def share(step: int) -> float:
            return min(1, (step + 1) / (WARM_UP_SHARE * steps)) * (1 + math.cos(math.pi * min(1, step / steps))) / 2

        optimizer: torch.optim.Optimizer = torch.optim.Adam(self.parameters(), self.learning_rate, betas=(0.9, 0.99))
        if self.muon:
            hidden = [weight for weight in self.parameters() if weight.ndim == 2 and min(weight.shape) > NARROW]
            others = [weight for weight in self.parameters() if not any(weight is each for each in hidden)]
            optimizer = Muon([{"params": hidden, "orthogonal": True}, {"params": others}], self.learning_rate)
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, share)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    @property
    def _data(self) -> WindowData:
        data = getattr(self.trainer, "datamodule", None)
        if not isinstance(data, WindowData):
            raise InputError("the papers' networks train on a WindowData; set it as the config's data")
        return data

    def elbo(self, stage: str, batch: WindowBatch) -> Tensor:
        size, processes = len(batch.target), self.trainer.world_size
        context, target, mask_starts = (part[self.global_rank :: processes] for part in batch)
        # A replay overwrites the gradients of the one before, so they cannot be accumulated.
        graphed = self._graphed if stage == "train" and self.trainer.accumulate_grad_batches == 1 else None
        terms = graphed or ElboTerms(self.network, self.prior_length_scale)
        nll, kl = terms(context, self._masks(mask_starts, context.dtype), target)
        windows = self._data.window_count(self.network.window, self.network.horizon)
        # Scaled so that the mean over processes is the mean over windows, however unevenly they divide.
        return self.log_elbo(stage, nll.sum() * (processes / size), kl / windows, size)

    def _masks(self, starts: Tensor, dtype: torch.dtype) -> Tensor:
        """(row, mask_count, hidden). They depend on the data's seed, and not on the kind or number of devices."""
        count, hidden = self.network.mask_count, self.network.hidden
        if self._mask_pool is None:
            uniform = np.random.default_rng(self._data.seed).random(MASK_STARTS + count * hidden, np.float32)
            pool = dropout_masks(torch.from_numpy(uniform), self.network.dropout).to(self.device, dtype)
            self._mask_pool = pool.as_strided((MASK_STARTS, count, hidden), (1, hidden, 1))
        return self._mask_pool[starts]


def _chosen(architecture: str | dict[str, Any] | type[WindowImputer]) -> tuple[type[WindowImputer], dict[str, Any]]:
    """The class, and the arguments that are its own."""
    spec: Any = architecture if isinstance(architecture, dict) else {"class_path": architecture}
    found = spec.get("class_path")
    if isinstance(found, str) and (found in NETWORKS or "." in found):
        found = class_named(found)
    if not (isinstance(found, type) and issubclass(found, WindowImputer)) or spec.keys() - {"class_path", "init_args"}:
        raise InputError(
            f"no architecture {architecture!r}; choose from {', '.join(NETWORKS)}, or give the path of a subclass of "
            "WindowImputer, as in mine.GRU"
        )
    return found, dict(spec.get("init_args") or {})


def train(module: WindowModule, data: WindowData, **trainer_arguments: Any) -> WindowImputer:
    """Train quietly on one device, writing nothing, and return the network.

    Call `seed_everything` before making the module, for a repeatable run. `trainer_arguments` go to the
    Trainer, and should hold `max_epochs` or `max_steps`.
    """
    quiet: dict[str, Any] = {
        "devices": 1,
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "limit_val_batches": 0,
        "gradient_clip_val": 1.0,
    }
    # Lightning keeps the mode that an earlier call left, and cuDNN's recurrent layers give no gradients in that one.
    Trainer(**quiet | trainer_arguments).fit(module.train(), data)
    return module.network.eval()
