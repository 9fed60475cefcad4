"""The three recurrent networks of Chen et al. (2023), and the dense one of their conference paper.

Every layer's input and recurrent state has a Bernoulli mask, but for the raw samples themselves: a record has
one feature, so a draw that dropped it would be blind for the whole record.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from lightning_app.networks.locked import LockedLSTM, State
from lightning_app.networks.windowed import WindowImputer
from lightning_app.numerics.errors import InputError


class Stack(nn.Module):
    """LSTM layers that take two masks each: on the state that is fed back, and on the output that is passed up."""

    def __init__(self, inputs: int, hidden: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(LockedLSTM(hidden if above else inputs, hidden) for above in range(layers))

    @property
    def input_weight(self) -> Tensor:
        return self.get_parameter("layers.0.weight_ih")

    def forward(self, x: Tensor, masks: Tensor, states: Sequence[State] | None = None) -> tuple[Tensor, list[State]]:
        """The top layer's masked outputs (row, time, hidden) and each layer's last state."""
        last = []
        for index, layer in enumerate(self.layers):
            assert isinstance(layer, LockedLSTM)
            mask, state = masks[:, 2 * index], states[index] if states else None
            x, state = layer(x, None, mask, state) if torch.is_grad_enabled() else layer.infer(x, mask, state)
            x = x * masks[:, None, 2 * index + 1]
            last.append(state)
        return x, last


class BayesianLSTM(WindowImputer):
    """A stack of LSTM layers, and a linear layer on its last output."""

    kind = "lstm"

    def build(self, layers: int) -> int:
        self.stack = Stack(1, self.hidden, layers)
        self.head = nn.Linear(self.hidden, self.horizon)
        return 2 * layers

    def unmasked_weights(self) -> list[Tensor]:
        return [self.stack.input_weight]

    def forward(self, context: Tensor, masks: Tensor, target: Tensor) -> Tensor:
        outputs, _ = self.stack(context[..., None], masks)
        return self.head(outputs[:, -1])[:, : target.shape[1]]


class Autoencoder(WindowImputer):
    """The encoder's last output is the context vector, which the decoder is given at every step."""

    kind = "autoencoder"

    def build(self, layers: int) -> int:
        if layers % 2:
            raise InputError(f"an autoencoder needs an even number of layers, not {layers}")
        self.encoder = Stack(1, self.hidden, layers // 2)
        self.decoder = Stack(self.decoder_inputs(), self.hidden, layers // 2)
        self.head = nn.Linear(self.hidden, 1)
        return 2 * layers

    def decoder_inputs(self) -> int:
        return self.hidden

    def unmasked_weights(self) -> list[Tensor]:
        return [self.encoder.input_weight]

    def forward(self, context: Tensor, masks: Tensor, target: Tensor) -> Tensor:
        encoder_masks, decoder_masks = masks.chunk(2, dim=1)
        encoded, _ = self.encoder(context[..., None], encoder_masks)
        decoded, _ = self.decoder(encoded[:, -1:].expand(-1, target.shape[1], -1), decoder_masks)
        return self.head(decoded)[..., 0]


class TeacherForcedAutoencoder(Autoencoder):
    """The decoder starts from the encoder's state and is given the sample before: the true one in training."""

    kind = "tf_autoencoder"

    def decoder_inputs(self) -> int:
        return 1

    def unmasked_weights(self) -> list[Tensor]:
        return [self.encoder.input_weight, self.decoder.input_weight]

    def forward(self, context: Tensor, masks: Tensor, target: Tensor) -> Tensor:
        encoder_masks, decoder_masks = masks.chunk(2, dim=1)
        _, states = self.encoder(context[..., None], encoder_masks)
        before = torch.cat([context[:, -1:], target[:, :-1]], dim=1)
        decoded, _ = self.decoder(before[..., None], decoder_masks, states)
        return self.head(decoded)[..., 0]

    def sample(self, context: Tensor, masks: Tensor, noise: Tensor) -> Tensor:
        encoder_masks, decoder_masks = masks.chunk(2, dim=1)
        _, states = self.encoder(context[..., None], encoder_masks)
        samples = [context[:, -1:]]
        for step_noise in noise.split(1, dim=1):
            decoded, states = self.decoder(samples[-1][..., None], decoder_masks, states)
            samples.append(self.head(decoded[:, 0]) + step_noise)
        return torch.cat(samples[1:], dim=1)


class Dense(WindowImputer):
    """Fully connected layers on the whole window."""

    kind = "dense"

    def build(self, layers: int) -> int:
        self.layers = nn.ModuleList(nn.Linear(self.hidden if i else self.window, self.hidden) for i in range(layers))
        self.head = nn.Linear(self.hidden, self.horizon)
        return layers

    def unmasked_weights(self) -> list[Tensor]:
        return [self.get_parameter("layers.0.weight")]

    def forward(self, context: Tensor, masks: Tensor, target: Tensor) -> Tensor:
        x = context
        for layer, mask in zip(self.layers, masks.unbind(1), strict=True):
            # Bounded, so that a draw fed its own output through a long gap cannot overflow.
            x = torch.tanh(layer(x)) * mask
        return self.head(x)[:, : target.shape[1]]


NETWORKS: dict[str, type[WindowImputer]] = {
    network.kind: network for network in (BayesianLSTM, Autoencoder, TeacherForcedAutoencoder, Dense)
}
