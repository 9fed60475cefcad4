"""What the papers' four networks share: the negative ELBO's terms, and recursive imputation."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lightning_app.networks.imputer import Imputer, Progress, silent
from lightning_app.networks.locked import dropout_masks
from lightning_app.numerics.envelope import offset_and_envelope
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Floats, Mask, Record, spans

# Windows in one call. A CPU is fastest while the gates fit its cache; a GPU wants all it can get.
CPU_ROWS, GPU_ROWS = 512, 32_768


class WindowImputer(Imputer):
    """Predicts the next `horizon` samples from the last `window`, under one realisation of its weights per row.

    A subclass makes its layers in `build`. Samples are in units of the record's local RMS.

    `dt_s` is the time step of the training data, and None until trained. `WindowModule` explains the other arguments.
    """

    kind: str

    def __init__(
        self,
        window: int,
        horizon: int,
        hidden: int = 128,
        layers: int = 4,
        dropout: float = 0.7,
        observation_noise: bool = False,
        dt_s: float | None = None,
    ) -> None:
        super().__init__()
        sizes = {"window": window, "horizon": horizon, "hidden": hidden, "layers": layers}
        for name, size in sizes.items():
            if size < 1:
                raise InputError(f"{name} must be at least 1, not {size}")
        if not 0 <= dropout < 1:
            raise InputError(f"dropout must be at least 0 and below 1, not {dropout}")
        self.arguments = {**sizes, "dropout": dropout, "observation_noise": observation_noise, "dt_s": dt_s}
        self.window, self.horizon, self.hidden, self.dropout = window, horizon, hidden, dropout
        self.log_noise = nn.Parameter(torch.full((horizon,), -0.3))  # ln σ of the likelihood, by steps ahead
        self.mask_count = self.build(layers)

    @abstractmethod
    def build(self, layers: int) -> int:
        """Make the layers, and return how many masks of `hidden` units they need."""

    @abstractmethod
    def unmasked_weights(self) -> list[Tensor]:
        """The matrices that take raw samples, and so have no mask."""

    @abstractmethod
    def forward(self, context: Tensor, masks: Tensor, target: Tensor) -> Tensor:
        """The means (row, step) given context (row, window) and masks (row, mask_count, hidden).

        Only a teacher-forced network reads `target` (row, step); the others take the number of steps from it.
        """

    def sample(self, context: Tensor, masks: Tensor, noise: Tensor) -> Tensor:
        """The next samples, shaped like `noise` (row, step), when the true ones are unknown."""
        return self(context, masks, noise) + noise

    def nll(self, context: Tensor, masks: Tensor, target: Tensor) -> Tensor:
        """(row,): the Gaussian negative log-likelihood of each window's targets."""
        standardised = (target - self(context, masks, target)) * torch.exp(-self.log_noise)
        return (standardised.square() / 2 + self.log_noise + math.log(2 * math.pi) / 2).sum(-1)

    def kl(self, length_scale: float) -> Tensor:
        """The divergence from a prior N(0, 1/l²), up to a constant: p·l²·‖φ‖²/2 for keep probability p.

        The masks here have mean 1, so the paper's φ is the stored weight over p. Unmasked parameters have p = 1.
        """
        unmasked = {id(weight) for weight in self.unmasked_weights()}
        squares = [
            weight.square().sum() / (1 if weight.ndim == 1 or id(weight) in unmasked else 1 - self.dropout)
            for weight in self.parameters()
            if weight is not self.log_noise
        ]
        return length_scale**2 / 2 * torch.stack(squares).sum()

    def check_rate(self, dt_s: float) -> None:
        """Refuse a time step other than that of the training data."""
        trained_s = self.arguments["dt_s"]
        if trained_s is None:
            raise InputError(f"this {self.kind} network has not been trained; run `gapspec fit --config {self.kind}`")
        if not math.isclose(dt_s, trained_s, rel_tol=1e-4):
            raise InputError(
                f"this {self.kind} network was trained at {1 / trained_s:g} Hz and the record is at {1 / dt_s:g} Hz; "
                f"use the default method, or retrain with `gapspec fit --config {self.kind} "
                f"--data.simulator.dt_s {dt_s:g}`"
            )

    @torch.inference_mode()
    def impute(self, record: Record, draws: Sequence[int], seed: int, progress: Progress = silent) -> Floats:
        """Fill the lost samples from left to right, each draw with its own weights and its own earlier fills.

        Before the record starts, the signal is taken to be at rest. A clipped sample is predicted like a
        missing one, and moved to its rail if it falls short.
        """
        self.check_rate(record.dt_s)
        ensemble = np.tile(record.values.astype(float), (len(draws), 1))
        lost = record.lost
        if not lost.any() or not len(draws):
            progress(1.0)
            return ensemble
        offset, envelope = offset_and_envelope(record.values)
        low, high = record.clip or (-np.inf, np.inf)
        bounds = np.where(record.values >= high, high, -np.inf), np.where(record.values <= low, low, np.inf)
        known, lower, upper = (
            self._tensor(np.pad((part - offset) / envelope, (self.window, self.horizon)))
            for part in (np.where(lost, offset, record.values), *bounds)
        )
        rounds = schedule(lost, self.window, self.horizon)
        rows = CPU_ROWS if known.is_cpu else GPU_ROWS
        places = torch.as_tensor(np.flatnonzero(lost) + self.window, device=known.device)
        for first in range(0, len(draws), rows):
            rngs = [record.rng(seed, draw) for draw in draws[first : first + rows]]
            uniform = np.stack([rng.random((self.mask_count, self.hidden), dtype=np.float32) for rng in rngs])
            masks = dropout_masks(self._tensor(uniform), self.dropout)
            series = known.repeat(len(rngs), 1)
            if self.arguments["observation_noise"]:  # each lost place holds its unit noise until it is filled
                series[:, places] = self._tensor(np.stack([rng.standard_normal(len(places)) for rng in rngs]))
            for pieces in rounds:
                for batch in np.array_split(pieces, math.ceil(len(pieces) / (rows // len(rngs)))):
                    self._fill(series, batch, masks, lower, upper)
                    progress(float(batch[:, 1].sum()) / len(places) * len(rngs) / len(draws))
            filled = offset + series[:, places].cpu().double().numpy() * envelope[lost]
            ensemble[first : first + rows, lost] = filled.clip(bounds[0][lost], bounds[1][lost])
        return ensemble

    def _fill(self, series: Tensor, pieces: NDArray[np.intp], masks: Tensor, lower: Tensor, upper: Tensor) -> None:
        """Fill these independent pieces in every row of `series` (draw, padded time), in one batch."""
        steps = int(pieces[:, 1].max())
        start, length = torch.as_tensor(pieces, device=series.device).T[..., None]
        ahead = torch.arange(steps, device=series.device)
        at = start + self.window + ahead
        context = series[:, start + torch.arange(self.window, device=series.device)]
        wanted = ahead < length
        noise = series[:, at] * wanted * self.log_noise[:steps].exp()
        values = self.sample(context.flatten(0, 1), masks.repeat_interleave(len(pieces), 0), noise.flatten(0, 1))
        series[:, at[wanted]] = values.view_as(noise).clamp(lower[at], upper[at])[:, wanted]

    def _tensor(self, array: NDArray[np.floating]) -> Tensor:
        return torch.as_tensor(array, dtype=self.log_noise.dtype, device=self.log_noise.device)


def schedule(lost: Mask, window: int, horizon: int) -> list[NDArray[np.intp]]:
    """Cut the lost runs into pieces (start, length) of at most `horizon`, and group them into rounds.

    A piece waits for the one before only if that lies in its window, so a round's pieces can share a batch.
    """
    rounds: list[list[tuple[int, int]]] = []
    depth, filled_to = 0, -window
    for first, stop in spans(lost).tolist():
        for start in range(first, stop, horizon):
            depth = depth + 1 if start - filled_to < window else 0
            if depth == len(rounds):
                rounds.append([])
            filled_to = min(start + horizon, stop)
            rounds[depth].append((start, filled_to - start))
    return [np.array(pieces) for pieces in rounds]
