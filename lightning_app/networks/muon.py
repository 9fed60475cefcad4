"""Muon (Jordan et al., 2024): momentum whose matrix steps are orthogonalised.

It needs far fewer steps than Adam on small networks. torch's own takes only 2-D weights and works in bfloat16,
which most CPUs emulate slowly. On a GPU a step costs what its calls cost, so each call here serves many weights.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

STEP_RMS = 0.2  # of an orthogonal step at a rate of 1; about that of Adam's, so that one rate serves both
SQUARE_RATE = 0.02  # at which the mean square of a gradient forgets


class Muon(torch.optim.Optimizer):
    """Orthogonal steps for groups with `orthogonal` set, and Adam-like steps of about the same size for the rest."""

    def __init__(self, groups: Iterable[dict[str, Any]], lr: float, momentum: float = 0.92) -> None:
        super().__init__(groups, {"lr": lr, "momentum": momentum, "orthogonal": False})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:  # type: ignore[override]
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                if weights := [weight for weight in group["params"] if weight.grad is not None]:
                    self._step(weights, group)
        return loss

    def _step(self, weights: list[Any], group: dict[str, Any]) -> None:
        for weight in weights:
            if not self.state[weight]:
                self.state[weight].update(mean=torch.zeros_like(weight), square=weight.grad.square())
        gradients = [weight.grad for weight in weights]
        means, squares = ([self.state[weight][name] for weight in weights] for name in ("mean", "square"))
        torch._foreach_lerp_(means, gradients, 1 - group["momentum"])
        ahead = torch._foreach_lerp(gradients, means, group["momentum"])  # Nesterov's momentum
        if group["orthogonal"]:
            _orthogonal_step(weights, ahead, group["lr"])
        else:
            torch._foreach_lerp_(squares, torch._foreach_mul(gradients, gradients), SQUARE_RATE)
            roots = torch._foreach_add(torch._foreach_sqrt(squares), 1e-10)
            torch._foreach_addcdiv_(weights, ahead, roots, -group["lr"])


def _orthogonal_step(weights: list[Tensor], directions: Sequence[Tensor], rate: float) -> None:
    """Weights of one shape are orthogonalised as one batch."""
    places_by_shape = defaultdict(list)
    for place, weight in enumerate(weights):
        places_by_shape[weight.shape].append(place)
    for shape, places in places_by_shape.items():
        matrices = torch.stack([directions[place] for place in places]).flatten(2)
        steps = orthogonalised(matrices).contiguous().view(-1, *shape).unbind()
        length = rate * STEP_RMS * max(matrices.shape[1:]) ** 0.5
        torch._foreach_sub_([weights[place] for place in places], steps, alpha=length)


def orthogonalised(matrices: Tensor) -> Tensor:
    """(batch, row, column) with their singular values brought near 1, by a quintic Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    x = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    for _ in range(5):
        gram = torch.bmm(x, x.mT)
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
