"""Replaying a network's forward and backward pass as a CUDA graph.

A recurrent network launches a few thousand small kernels in a step, and a GPU runs each faster than Python can launch
it. A graph records them once and launches them all together.
"""

from typing import Any

import torch
from pytorch_lightning.utilities import rank_zero_only
from torch import Tensor, nn

from lightning_app.networks.papers.windowed import WindowImputer


class ElboTerms(nn.Module):
    """The negative log-likelihood of each window, and the divergence from the prior: all that a graph records."""

    def __init__(self, network: WindowImputer, prior_length_scale: float) -> None:
        super().__init__()
        self.network, self.prior_length_scale = network, prior_length_scale

    def forward(self, context: Tensor, masks: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.nll(context, masks, target), self.network.kl(self.prior_length_scale)


class GraphedElboTerms:
    """`ElboTerms` for training, with a graph for each batch size, which is captured when that size first comes.

    It is not a Module, so that it stays out of checkpoints. A graph holds the addresses of the weights, so it must be
    let go before they move to another device.
    """

    def __init__(self, network: WindowImputer, prior_length_scale: float) -> None:
        self.eager = ElboTerms(network, prior_length_scale)
        self.graphs: dict[int, Any] = {}
        self.failed = False

    def __call__(self, context: Tensor, masks: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        rows = len(context)
        if rows and rows not in self.graphs and not self.failed:  # a short last batch can leave a process no rows
            self._capture(context, masks, target)
        if rows not in self.graphs or self.failed:
            return self.eager(context, masks, target)
        with torch.autocast(context.device.type, enabled=False):  # the graph has recorded its casts
            return self.graphs[rows](context, masks, target)

    def _capture(self, *inputs: Tensor) -> None:
        device, samples = inputs[0].device, tuple(part.clone() for part in inputs)
        terms = ElboTerms(self.eager.network, self.eager.prior_length_scale)  # a new one: capture replaces its forward
        dtype, mixed = torch.get_autocast_dtype(device.type), torch.is_autocast_enabled(device.type)
        stream = torch.cuda.current_stream() if device.type == "cuda" else None
        try:
            # A failed capture leaves its own stream current, and the outer context puts ours back.
            with torch.cuda.stream(stream), torch.autocast(device.type, dtype, enabled=mixed, cache_enabled=False):
                self.graphs[len(inputs[0])] = torch.cuda.make_graphed_callables(terms, samples, allow_unused_input=True)
        except (RuntimeError, AssertionError) as error:
            self.failed = True
            reason = str(error).strip().partition("\n")[0]
            rank_zero_only(print)(f"Training without a CUDA graph, since its capture failed: {reason}")
