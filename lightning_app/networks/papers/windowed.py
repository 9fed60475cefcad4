"""What the papers' four networks share, and the base of a researcher's own: the negative ELBO's terms, and drawing."""

import copy
import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lightning_app.networks.papers import both_sides, from_the_past
from lightning_app.networks.papers.envelope import offset_and_envelope
from lightning_app.networks.papers.predictor import Predictor, Scaled
from lightning_app.records import Floats, InputError, Progress, Record, silent

# Of the Student-t likelihood that goes with a predicted noise level. Under a Gaussian one, the rare sample that a
# burst puts far out would raise the level of all the others.
DEGREES_OF_FREEDOM = 8
RESCALINGS = 3  # of a clipped record


class WindowImputer(Predictor):
    """A network of the papers' kind. A subclass writes `build` and `forward`.

    Samples are in units of the record's RMS. `dt_s` is the time step of the training data, and None until trained.
    `WindowModule` explains the other arguments.

    Attributes:
        outputs: How many numbers `forward` gives for each sample: its mean and, if predicted, its ln noise level.
    """

    kind = ""  # the name of a supplied network

    def __init__(
        self,
        window: int,
        horizon: int,
        hidden: int = 128,
        layers: int = 4,
        dropout: float = 0.7,
        observation_noise: bool = False,
        dt_s: float | None = None,
        *,
        predicted_noise: bool = False,
        both_sides: bool = False,
        gate_masks: bool = False,
        local_scale: bool = True,
    ) -> None:
        super().__init__()
        sizes = {"window": window, "horizon": horizon, "hidden": hidden, "layers": layers}
        for name, size in sizes.items():
            if size < 1:
                raise InputError(f"{name} must be at least 1, not {size}")
        if not 0 <= dropout < 1:
            raise InputError(f"dropout must be at least 0 and below 1, not {dropout}")
        self.arguments: dict[str, Any] = sizes | {
            "dropout": dropout,
            "observation_noise": observation_noise,
            "dt_s": dt_s,
            "predicted_noise": predicted_noise,
            "both_sides": both_sides,
            "gate_masks": gate_masks,
            "local_scale": local_scale,
        }
        self.window, self.horizon, self.hidden, self.dropout = window, horizon, hidden, dropout
        self.gate_masks, self.outputs = gate_masks, 2 if predicted_noise else 1
        self.log_noise = nn.Parameter(torch.full((horizon,), -0.3))
        self.mask_count = self.build(layers)

    @abstractmethod
    def build(self, layers: int) -> int:
        """Make the layers, and return how many masks of `hidden` units they need."""

    def unmasked_weights(self) -> list[Tensor]:
        """The matrices whose input has no mask, and which so decay a little less."""
        return []

    def nll(self, context: Tensor, masks: Tensor, target: Tensor) -> Tensor:
        """(row,): the negative log-likelihood of each window's targets."""
        mean, log_noise = self.predict(context, masks, target)
        squares = ((target - mean) * torch.exp(-log_noise)).square()
        if not self.arguments["predicted_noise"]:
            return (squares / 2 + log_noise + math.log(2 * math.pi) / 2).sum(-1)
        nu = DEGREES_OF_FREEDOM
        constant = math.lgamma(nu / 2) - math.lgamma((nu + 1) / 2) + math.log(nu * math.pi) / 2
        return ((nu + 1) / 2 * torch.log1p(squares / nu) + log_noise + constant).sum(-1)

    def kl(self, length_scale: float) -> Tensor:
        """The divergence from a prior N(0, 1/l²), up to a constant: p·l²·‖φ‖²/2 for keep probability p.

        The masks here have mean 1, so the paper's φ is the stored weight over p. Unmasked parameters have p = 1.
        """
        unmasked = {id(weight) for weight in self.unmasked_weights()}
        by_keep_probability = defaultdict(list)
        for weight in self.parameters():
            if weight is not self.log_noise:
                keep = 1 if weight.ndim == 1 or id(weight) in unmasked else 1 - self.dropout
                by_keep_probability[keep].append(weight.flatten())
        squares = [torch.cat(weights).square().sum() / keep for keep, weights in by_keep_probability.items()]
        return length_scale**2 / 2 * torch.stack(squares).sum()

    def check_rate(self, dt_s: float) -> None:
        """Refuse a time step other than that of the training data."""
        trained_s, name = self.arguments["dt_s"], self.kind or type(self).__name__
        if trained_s is None:
            raise InputError(f"this {name} network has not been trained; train it with `gapspec fit`")
        if not math.isclose(dt_s, trained_s, rel_tol=1e-4):
            raise InputError(
                f"this {name} network was trained at {1 / trained_s:g} Hz and the record is at {1 / dt_s:g} Hz; "
                "use the default method, or train one for this record with "
                f"`gapspec fit --config {self.kind or 'YOUR_CONFIG'} --like FILE`"
            )

    def impute(self, record: Record, draws: Sequence[int], seed: int, progress: Progress = silent) -> Floats:
        self.check_rate(record.dt_s)
        ensemble = np.tile(record.values.astype(float), (len(draws), 1))
        lost = record.lost
        if not lost.any() or not len(draws):
            progress(1.0)
            return ensemble
        # Frozen, so that no gradient of the weights is formed, and in float32 whatever it was trained in.
        with torch.inference_mode(False), torch.no_grad():
            frozen, measured = copy.deepcopy(self).float().requires_grad_(False), record.values.copy()
            # Clipped samples understate the scale, and so do draws on that scale, but less each time.
            for _ in range(RESCALINGS if self.arguments["both_sides"] and record.clipped.any() else 0):
                (fill,) = frozen._fills(record, measured, [0], seed, silent)
                measured[record.clipped] = fill[record.clipped[lost]]
            ensemble[:, lost] = frozen._fills(record, measured, draws, seed, progress)
        return ensemble

    def _fills(self, record: Record, measured: Floats, draws: Sequence[int], seed: int, progress: Progress) -> Floats:
        """(draw, lost), on the scale of the samples `measured` (time,)."""
        offset, scale = offset_and_envelope(measured, self.arguments["local_scale"])
        lost, (low, high) = record.lost, record.rails
        lower, upper = np.where(record.values >= high, high, -np.inf), np.where(record.values <= low, low, np.inf)
        values = np.where(lost, np.nan, record.values - offset)
        scaled = Scaled(values / scale, (lower - offset) / scale, (upper - offset) / scale, partial(record.rng, seed))
        draw = both_sides.draw if self.arguments["both_sides"] else from_the_past.draw
        fills = draw(self, scaled, draws, progress).cpu().numpy()
        if not np.isfinite(fills).all():
            raise InputError("the network gives draws that are not finite; its training may have diverged")
        return (offset + fills * scale[lost]).clip(lower[lost], upper[lost])
