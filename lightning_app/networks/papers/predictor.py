"""What the two ways of drawing need of a network that predicts from a window, and of the record."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from lightning_app.networks.imputer import Imputer
from lightning_app.networks.papers.locked import dropout_masks
from lightning_app.records import Floats

# Windows in one call. A CPU is fastest while the gates fit its cache; a GPU wants all it can get.
CPU_ROWS, GPU_ROWS = 384, 32_768


class Scaled(NamedTuple):
    """A record as a network sees it.

    Attributes:
        values: (time,), NaN where lost.
        lower: (time,), with `upper` where each sample must lie: beyond the clipping level if clipped, else anywhere.
        rng: The generator of a draw, or of a chain, by its index.
    """

    values: Floats
    lower: Floats
    upper: Floats
    rng: Callable[[int], np.random.Generator]


class Predictor(Imputer):
    """Predicts the next `horizon` samples from the last `window`, under one realisation of its weights per row."""

    window: int
    horizon: int
    hidden: int
    dropout: float
    mask_count: int
    log_noise: Tensor  # by steps ahead; a predicted level adds to it

    @abstractmethod
    def forward(self, context: Tensor, masks: Tensor, target: Tensor) -> Tensor:
        """(row, step, outputs), given context (row, window) and masks (row, mask_count, hidden).

        Only a teacher-forced network reads the values of `target` (row, step). Steps beyond its last are ignored.
        """

    def mean_and_log_noise(self, outputs: Tensor, first_step: int = 0) -> tuple[Tensor, Tensor]:
        """Each (row, step), from what `forward` returned."""
        outputs = torch.atleast_3d(outputs)
        return outputs[..., 0], self.log_noise[first_step:][: outputs.shape[1]] + outputs[..., 1:].sum(-1)

    def predict(self, context: Tensor, masks: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the ln noise level of each sample of `target`."""
        return self.mean_and_log_noise(self(context, masks, target)[:, : target.shape[1]])

    def sample(self, context: Tensor, masks: Tensor, noise: Tensor) -> Tensor:
        """The next samples when the true ones are unknown, given their `noise` (row, step) at a level of 1."""
        mean, log_noise = self.predict(context, masks, noise)
        return mean + noise * log_noise.exp()

    def masks(self, rngs: Sequence[np.random.Generator]) -> Tensor:
        """(realisation, mask_count, hidden): one realisation of the weights from each generator."""
        uniform = np.stack([rng.random((self.mask_count, self.hidden), dtype=np.float32) for rng in rngs])
        return dropout_masks(self.tensor(uniform), self.dropout)

    def tensor(self, array: ArrayLike, dtype: torch.dtype = torch.float32) -> Tensor:
        """Converted on the host, since Apple's GPUs have no float64, and sent to the device without waiting."""
        return torch.as_tensor(array).to(dtype).to(self.log_noise.device, non_blocking=self.log_noise.is_cuda)

    @property
    def rows_per_call(self) -> int:
        return CPU_ROWS if self.log_noise.is_cpu else GPU_ROWS
