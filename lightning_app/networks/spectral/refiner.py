"""The network that corrects a trial ln S: a U-Net over time and frequency, round a two-way locked-mask LSTM.

Maps are (batch, frame, knot, channel), the layout in which small convolutions are fastest on a CPU. The batch holds
the channels of recordings, which all go through the same weights and meet only in weighted means.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lightning_app.networks.papers.locked import LockedLSTM
from lightning_app.networks.spectral.context import FRAME_FEATURES, OTHER_FEATURES
from lightning_app.networks.spectral.evidence import Evidence
from lightning_app.networks.spectral.features import OWN_FEATURES, RATIOS
from lightning_app.numerics.gaussian.fields import SCALES, Belief
from lightning_app.numerics.gaussian.grid import KNOTS

STRIDE = 8  # frames per step of the LSTM
HASTE = 2.5  # a gain on the weights that start at zero, so that they catch up with the others
SKEWS = (-0.45, 0.85)  # a heavier upper tail than this would be explosive


class Inputs(NamedTuple):
    """The first four arrays of `Evidence`."""

    own: Tensor
    others: Tensor
    frames: Tensor
    kinship: Tensor


class Refiner(nn.Module):
    """One pass. It keeps a memory from pass to pass, and so can tell how far earlier corrections got."""

    def __init__(self, channels: int, hidden: int, passes: int) -> None:
        super().__init__()
        top, middle, low, knots = channels, 3 * channels // 2, 2 * channels, KNOTS.size
        self.stem = nn.Linear(2 * OWN_FEATURES, top)
        self.place = nn.Parameter(0.3 * torch.randn(passes, knots, top))
        self.recall = nn.Linear(top, top, bias=False)
        self.encoders = nn.ModuleList([_Block(top, knots), _Block(middle, knots // 2), _Block(low, knots // 4)])
        self.downs = nn.ModuleList([nn.Linear(4 * top, middle), nn.Linear(4 * middle, low)])
        self.into = nn.Linear(low * knots // 4, hidden)
        self.onwards, self.backwards = LockedLSTM(hidden, hidden), LockedLSTM(hidden, hidden)
        self.out_of = nn.Linear(2 * hidden, low * knots // 4)
        self.bottom = _Block(low, knots // 4)
        self.ups = nn.ModuleList([nn.Linear(low, 4 * middle), nn.Linear(middle, 4 * top)])
        self.decoders = nn.ModuleList([_Block(middle, knots // 2), _Block(top, knots)])
        self.head = nn.Linear(top, 2 * (1 + RATIOS + len(SCALES) - 1))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.surroundings = _Surroundings(top, middle, low)

    def inputs(self, found: Evidence) -> Inputs:
        """The evidence on the network's device and in its precision."""
        arrays: list[np.ndarray] = [found.own, found.others, found.frames, found.kinship]
        return Inputs(*map(self.tensor, arrays))

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.place).contiguous()

    def forward(
        self, inputs: Inputs, index: int, masks: Tensor, memory: Tensor | None
    ) -> tuple[Belief[Tensor], Tensor]:
        """The belief about the error of the trial ln S, and the memory.

        Args:
            inputs: What the records say of the trial.
            index: Which pass this is.
            masks: (4, batch, hidden), for the inputs and the state of each direction.
            memory: What the pass before returned.
        """
        skips = self.encode(inputs, index, memory)
        return self.decode(inputs, skips, self.along_time(skips[-1], masks))

    def encode(self, inputs: Inputs, index: int, memory: Tensor | None) -> list[Tensor]:
        """The maps on the way down, which no mask has touched yet."""
        around = self.surroundings
        x = self.stem(_paired(inputs.own)) + self.place[index]
        x = x + around.cells(_paired(HASTE * inputs.others)) + around.frames(_paired(HASTE * inputs.frames[:, :, None]))
        if memory is not None:
            x = x + self.recall(memory)
        skips = [around.shared(0, self.encoders[0](x), inputs.kinship)]
        for depth, (down, encoder) in enumerate(zip(self.downs, self.encoders[1:], strict=True), 1):
            skips.append(around.shared(depth, encoder(down(_gathered(skips[-1], 2))), inputs.kinship))
        return skips

    def decode(self, inputs: Inputs, skips: list[Tensor], recurrent: Tensor) -> tuple[Belief[Tensor], Tensor]:
        x = self.bottom(skips[-1] + recurrent)
        x = self.surroundings.shared(3, x, inputs.kinship)
        for up, decoder, skip in zip(self.ups, self.decoders, skips[-2::-1], strict=True):
            x = decoder(skip + _scattered(up(x), 2))

        frames = inputs.own.shape[1]
        out, more = (
            _scattered(head(x).to(inputs.own.dtype), 1)[:, :frames] for head in (self.head, self.surroundings.head)
        )
        step, gates, spread = out.split([1, RATIOS, len(SCALES) - 1], -1)
        pull, skew, slowest, loading = more.split([1, 1, 1, len(SCALES)], -1)
        correction = ((0.3 + gates / 2) * inputs.own[..., :RATIOS]).sum(-1) + (step + pull * inputs.others[..., :1])[
            ..., 0
        ]
        # The offsets make zero weights mean no skew, and little of the slowest field.
        low, high = SKEWS
        skew = low + (high - low) * torch.sigmoid(2 * skew[..., 0] + math.log(-low / high))
        spread = 4 * torch.sigmoid(torch.cat([spread - 2, 2 * slowest - 3.5], -1))
        return Belief(correction, skew, spread, torch.sigmoid(loading)), torch.tanh(x / 2)

    def along_time(self, x: Tensor, masks: Tensor) -> Tensor:
        """What the LSTM adds to the lowest map."""
        steps = self.into(x.flatten(2))
        steps = functional.layer_norm(steps, steps.shape[-1:])
        onwards, _ = self.onwards(steps, masks[0], masks[1])
        backwards, _ = self.backwards(steps, masks[2], masks[3], reverse=True)
        return self.out_of(torch.cat([onwards, backwards], -1)).view_as(x)


class _Surroundings(nn.Module):
    """The weights for what lies beyond a channel's own evidence: the other channels, the ends, and the gaps.

    They start at zero, where they change nothing. So a network that was trained without them keeps what it knew.
    """

    def __init__(self, top: int, middle: int, low: int) -> None:
        super().__init__()
        self.cells = nn.Linear(2 * OTHER_FEATURES, top, bias=False)
        self.frames = nn.Linear(2 * FRAME_FEATURES, top, bias=False)
        self.kin = nn.ModuleList(nn.Linear(width, width, bias=False) for width in (top, middle, low, low))
        self.head = nn.Linear(top, 2 * (3 + len(SCALES)))
        for weight in self.parameters():
            nn.init.zeros_(weight)

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *args: Any) -> None:
        """The weights of gapspec 0.1.0 have no such part, and get zeros for it."""
        if not any(name.startswith(prefix) for name in state_dict):
            state_dict.update({prefix + name: torch.zeros_like(weight) for name, weight in self.named_parameters()})
        super()._load_from_state_dict(state_dict, prefix, *args)

    def shared(self, depth: int, x: Tensor, kinship: Tensor) -> Tensor:
        """The maps, with what the weighted mean of the other channels' maps adds to each."""
        if len(x) == 1 and not self.training:
            return x
        return x + self.kin[depth]((HASTE * kinship.to(x.dtype) @ x.flatten(1)).view_as(x))


class _Block(nn.Module):
    """A residual step that sees its neighbours, its whole frame, and its frequency over the whole record."""

    def __init__(self, channels: int, knots: int) -> None:
        super().__init__()
        self.near = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.frame, self.record = nn.Linear(5 * channels, channels), nn.Linear(5 * channels, channels)
        self.place = nn.Parameter(torch.zeros(knots, channels))
        self.mix = nn.Linear(channels, channels, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        near = self.near(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        frame = self.frame(_five_wide(x.sum(2) / x.shape[2]))
        record = self.record(_five_wide(x.sum(1) / x.shape[1])) + self.place
        return x + self.mix(functional.silu(near + frame[:, :, None] + record[:, None]))


def _five_wide(line: Tensor) -> Tensor:
    """Each place of (batch, place, channel) with two neighbours on either side."""
    return functional.pad(line, (0, 0, 2, 2)).unfold(1, 5, 1).flatten(2)


def _paired(features: Tensor) -> Tensor:
    """Features on the finest map, with the last frame repeated up to a whole step of the LSTM."""
    return _gathered(torch.cat([features, features[:, -1:].expand(-1, -features.shape[1] % STRIDE, -1, -1)], 1), 1)


def _gathered(x: Tensor, knots: int) -> Tensor:
    """Cells of two frames by `knots`, side by side in the channels."""
    return x.flatten(2).unflatten(2, (x.shape[2] // knots, -1)).unflatten(1, (-1, 2)).transpose(2, 3).flatten(3)


def _scattered(x: Tensor, knots: int) -> Tensor:
    """The inverse of `_gathered`."""
    return x.unflatten(3, (2, -1)).transpose(2, 3).reshape(len(x), 2 * x.shape[1], knots * x.shape[2], -1)
