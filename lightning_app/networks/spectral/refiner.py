"""The network that corrects a trial ln S: a U-Net over time and frequency, round a two-way locked-mask LSTM.

Maps are (batch, frame, knot, channel), the layout in which small convolutions are fastest on a CPU.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lightning_app.networks.locked import LockedLSTM
from lightning_app.numerics.gaussian.evidence import FEATURES, RATIOS
from lightning_app.numerics.gaussian.fields import SCALES
from lightning_app.numerics.gaussian.grid import KNOTS

STRIDE = 8  # frames per step of the LSTM


class Refiner(nn.Module):
    """One pass. It keeps a memory from pass to pass, and so can tell how far earlier corrections got."""

    def __init__(self, channels: int, hidden: int, passes: int) -> None:
        super().__init__()
        top, middle, low, knots = channels, 3 * channels // 2, 2 * channels, KNOTS.size
        self.stem = nn.Linear(2 * FEATURES, top)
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
        self.head = nn.Linear(top, 2 * (1 + RATIOS + len(SCALES)))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(
        self, features: Tensor, index: int, masks: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The correction (batch, frame, knot), each error field's spread (batch, frame, knot, field), the memory.

        Args:
            features: (batch, frame, knot, feature), from `evidence`.
            index: Which pass this is.
            masks: (4, batch, hidden), for the inputs and the state of each direction.
            memory: What the pass before returned.
        """
        frames = features.shape[1]
        padded = torch.cat([features, features[:, -1:].expand(-1, -frames % STRIDE, -1, -1)], 1)
        x = self.stem(_gathered(padded, 1)) + self.place[index]
        if memory is not None:
            x = x + self.recall(memory)
        skips = [self.encoders[0](x)]
        for down, encoder in zip(self.downs, self.encoders[1:], strict=True):
            skips.append(encoder(down(_gathered(skips[-1], 2))))
        x = skips.pop()
        x = self.bottom(x + self._along_time(x, masks))
        for up, decoder in zip(self.ups, self.decoders, strict=True):
            x = decoder(skips.pop() + _scattered(up(x), 2))

        out = _scattered(self.head(x).to(features.dtype), 1)[:, :frames]
        step, gates, spread = out.split([1, RATIOS, len(SCALES)], -1)
        correction = step[..., 0] + ((0.3 + gates / 2) * features[..., :RATIOS]).sum(-1)
        return correction, 4 * torch.sigmoid(spread - 2), torch.tanh(x / 2)

    def _along_time(self, x: Tensor, masks: Tensor) -> Tensor:
        steps = self.into(x.flatten(2))
        steps = functional.layer_norm(steps, steps.shape[-1:])
        onwards, _ = self.onwards(steps, masks[0], masks[1])
        backwards, _ = self.backwards(steps, masks[2], masks[3], reverse=True)
        return self.out_of(torch.cat([onwards, backwards], -1)).view_as(x)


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


def _gathered(x: Tensor, knots: int) -> Tensor:
    """Cells of two frames by `knots`, side by side in the channels."""
    return x.flatten(2).unflatten(2, (x.shape[2] // knots, -1)).unflatten(1, (-1, 2)).transpose(2, 3).flatten(3)


def _scattered(x: Tensor, knots: int) -> Tensor:
    """The inverse of `_gathered`."""
    return x.unflatten(3, (2, -1)).transpose(2, 3).reshape(len(x), 2 * x.shape[1], knots * x.shape[2], -1)
