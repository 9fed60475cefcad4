"""Replaying a network's forward and backward pass as a CUDA graph.

A recurrent network launches a few thousand small kernels in a step, and a GPU runs each faster than Python can launch
it. A graph records them once and launches them all together.
"""

import gc
from functools import partial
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
        self.weights = list(network.parameters())
        self.graphs: dict[tuple[int, ...], Any] = {}
        self.failed = False

    def __call__(self, context: Tensor, masks: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        rows = len(context)
        key = rows, *(weight.requires_grad for weight in self.weights)  # a callback may unfreeze some
        if rows and key not in self.graphs and not self.failed:  # a short last batch can leave a process no rows
            self._capture(key, context, masks, target)
        if key not in self.graphs or self.failed:
            return self.eager(context, masks, target)
        with torch.autocast(context.device.type, enabled=False):  # the graph has recorded its casts
            return self.graphs[key](context, masks, target)

    def _capture(self, key: tuple[int, ...], *inputs: Tensor) -> None:
        device, samples = inputs[0].device.type, tuple(part.clone() for part in inputs)
        terms: Any = ElboTerms(self.eager.network, self.eager.prior_length_scale)  # capture replaces its forward
        # Mixed precision covers the forward pass alone, as in an eager step, or it would round the gradients too.
        autocast = partial(torch.autocast, device, torch.get_autocast_dtype(device), cache_enabled=False)
        terms.forward = autocast(enabled=torch.is_autocast_enabled(device))(terms.forward)
        stream = torch.cuda.current_stream() if device == "cuda" else None
        gc.collect()  # an earlier fit's graphs refer to themselves, and destroying one during a capture spoils it
        try:
            # A failed capture leaves its own stream current, and the outer context puts ours back.
            with torch.cuda.stream(stream), autocast(enabled=False):
                self.graphs[key] = torch.cuda.make_graphed_callables(terms, samples, allow_unused_input=True)
        except (RuntimeError, AssertionError) as error:
            self.failed = True
            reason = str(error).strip().partition("\n")[0]
            rank_zero_only(print)(f"Training without a CUDA graph, since its capture failed: {reason}")
