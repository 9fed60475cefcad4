"""Muon (Jordan et al., 2024): momentum whose matrix steps are orthogonalised.

It needs far fewer steps than Adam on small networks. torch's own takes only 2-D weights and works in bfloat16,
which most CPUs emulate slowly.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """Orthogonal steps for groups with `orthogonal` set, and Adam-like steps of about the same size for the rest."""

    def __init__(self, groups: Iterable[dict[str, Any]], lr: float, momentum: float = 0.92) -> None:
        super().__init__(groups, {"lr": lr, "momentum": momentum, "orthogonal": False})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:  # type: ignore[override]
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                for weight in (weight for weight in group["params"] if weight.grad is not None):
                    weight.sub_(self._direction(weight, group), alpha=group["lr"])
        return loss

    def _direction(self, weight: Any, group: dict[str, Any]) -> Tensor:
        state, gradient = self.state[weight], weight.grad
        if not state:
            state.update(mean=torch.zeros_like(weight), square=gradient.square())
        ahead = gradient.lerp(state["mean"].lerp_(gradient, 1 - group["momentum"]), group["momentum"])
        if group["orthogonal"]:
            matrix = ahead.flatten(1)
            return (0.2 * max(matrix.shape) ** 0.5 * orthogonalised(matrix)).reshape(weight.shape)
        return ahead / (state["square"].lerp_(gradient.square(), 0.02).sqrt() + 1e-10)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by a quintic Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
