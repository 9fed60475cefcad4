"""The three recurrent networks of Chen et al. (2023), and the dense one of their conference paper.

Every layer's recurrent state and the output that it passes on have a Bernoulli mask. The raw samples have none: a
record has one feature, so a draw that dropped it would be blind. With `gate_masks`, as in the paper's Eq. 14, each
of a layer's four gates has masks of its own, and the raw samples are masked too.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from lightning_app.networks.papers.locked import LockedLSTM, State
from lightning_app.networks.papers.windowed import WindowImputer
from lightning_app.records import InputError


class Stack(nn.Module):
    """LSTM layers, which use the first `mask_count` of the masks that they are given."""

    def __init__(self, inputs: int, hidden: int, layers: int, gate_masks: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(LockedLSTM(hidden if above else inputs, hidden) for above in range(layers))
        self.gate_masks, self.masks_per_layer = gate_masks, 8 if gate_masks else 2
        self.mask_count = layers * self.masks_per_layer

    @property
    def input_weight(self) -> Tensor:
        return self.get_parameter("layers.0.weight_ih")

    def forward(self, x: Tensor, masks: Tensor, states: Sequence[State] | None = None) -> tuple[Tensor, list[State]]:
        """The top layer's outputs (row, time, hidden) and each layer's last state."""
        last = []
        for index, (layer, own) in enumerate(zip(self.layers, masks.split(self.masks_per_layer, 1), strict=False)):
            assert isinstance(layer, LockedLSTM)
            state = states[index] if states else None
            if self.gate_masks:
                x, state = layer.with_gate_masks(x, own[:, :4, : layer.inputs], own[:, 4:], state)
            else:
                fed_back, passed_on = own.unbind(1)
                if torch.is_grad_enabled():
                    x, state = layer(x, None, fed_back, state)
                else:
                    x, state = layer.infer(x, fed_back, state)
                x = x * passed_on[:, None]
            last.append(state)
        return x, last


class Recurrent(WindowImputer):
    """Stacks of LSTM layers under a linear one. With gate masks, the last mask is that of the linear layer."""

    head: nn.Linear

    def read_out(self, outputs: Tensor, masks: Tensor) -> Tensor:
        return self.head(outputs * masks[:, -1:] if self.gate_masks else outputs)


class BayesianLSTM(Recurrent):
    """A stack of LSTM layers, and a linear layer on its last output."""

    kind = "lstm"

    def build(self, layers: int) -> int:
        self.stack = Stack(1, self.hidden, layers, self.gate_masks)
        self.head = nn.Linear(self.hidden, self.horizon * self.outputs)
        return self.stack.mask_count + self.gate_masks

    def unmasked_weights(self) -> list[Tensor]:
        return [] if self.gate_masks else [self.stack.input_weight]

    def forward(self, context: Tensor, masks: Tensor, target: Tensor) -> Tensor:
        outputs, _ = self.stack(context[..., None], masks)
        return self.read_out(outputs[:, -1:], masks).view(len(context), self.horizon, self.outputs)


class Autoencoder(Recurrent):
    """The encoder's last output is the context vector, which the decoder is given at every step."""

    kind = "autoencoder"

    def build(self, layers: int) -> int:
        if layers % 2:
            raise InputError(f"an autoencoder needs an even number of layers, not {layers}")
        self.encoder = Stack(1, self.hidden, layers // 2, self.gate_masks)
        self.decoder = Stack(self.decoder_inputs(), self.hidden, layers // 2, self.gate_masks)
        self.head = nn.Linear(self.hidden, self.outputs)
        return self.encoder.mask_count + self.decoder.mask_count + self.gate_masks

    def decoder_inputs(self) -> int:
        return self.hidden

    def unmasked_weights(self) -> list[Tensor]:
        return [] if self.gate_masks else [self.encoder.input_weight]

    def decode(self, x: Tensor, masks: Tensor, states: Sequence[State] | None = None) -> tuple[Tensor, list[State]]:
        decoded, last = self.decoder(x, masks[:, self.encoder.mask_count :], states)
        return self.read_out(decoded, masks), last

    def forward(self, context: Tensor, masks: Tensor, target: Tensor) -> Tensor:
        encoded, _ = self.encoder(context[..., None], masks)
        return self.decode(encoded[:, -1:].expand(-1, target.shape[1], -1), masks)[0]


class TeacherForcedAutoencoder(Autoencoder):
    """The decoder starts from the encoder's state and is given the sample before: the true one in training."""

    kind = "tf_autoencoder"

    def decoder_inputs(self) -> int:
        return 1

    def unmasked_weights(self) -> list[Tensor]:
        return [] if self.gate_masks else [self.encoder.input_weight, self.decoder.input_weight]

    def forward(self, context: Tensor, masks: Tensor, target: Tensor) -> Tensor:
        _, states = self.encoder(context[..., None], masks)
        before = torch.cat([context[:, -1:], target[:, :-1]], dim=1)
        return self.decode(before[..., None], masks, states)[0]

    def sample(self, context: Tensor, masks: Tensor, noise: Tensor) -> Tensor:
        _, states = self.encoder(context[..., None], masks)
        samples = [context[:, -1:]]
        for step, step_noise in enumerate(noise.split(1, dim=1)):
            outputs, states = self.decode(samples[-1][..., None], masks, states)
            mean, log_noise = self.mean_and_log_noise(outputs, first_step=step)
            samples.append(mean + step_noise * log_noise.exp())
        return torch.cat(samples[1:], dim=1)


class Dense(WindowImputer):
    """Fully connected layers on the whole window. With gate masks, the window is masked too."""

    kind = "dense"

    def build(self, layers: int) -> int:
        self.layers = nn.ModuleList(nn.Linear(self.hidden if i else self.window, self.hidden) for i in range(layers))
        self.head = nn.Linear(self.hidden, self.horizon * self.outputs)
        return layers + (math.ceil(self.window / self.hidden) if self.gate_masks else 0)

    def unmasked_weights(self) -> list[Tensor]:
        return [] if self.gate_masks else [self.get_parameter("layers.0.weight")]

    def forward(self, context: Tensor, masks: Tensor, target: Tensor) -> Tensor:
        x = context * masks[:, len(self.layers) :].flatten(1)[:, : self.window] if self.gate_masks else context
        for layer, mask in zip(self.layers, masks.unbind(1), strict=False):
            # Bounded, so that a draw fed its own output through a long gap cannot overflow.
            x = torch.tanh(layer(x)) * mask
        return self.head(x).view(len(context), self.horizon, self.outputs)


NETWORKS: dict[str, type[WindowImputer]] = {
    network.kind: network for network in (BayesianLSTM, Autoencoder, TeacherForcedAutoencoder, Dense)
}
