"""The unknown samples of autoregressions that change in time, drawn exactly, in batches and on any device."""

import torch
from torch import Tensor
from torch.linalg import cholesky_ex, solve_triangular
from torch.nn.functional import pad

BLOCK = 32  # samples; smaller blocks mean more calls, and larger ones more arithmetic on zeros


class BlockConditional:
    """The Gaussian exp(-|A·x|²/2 - precision·x²/2 + pull·x) over the unknown samples of x, given the others.

    Cut into blocks of time, its precision matrix is tridiagonal, so the cost is linear in the length.

    Args:
        taps: (batch, time, order + 1): row t of A, which ends on the diagonal. Taps before the start are ignored.
        known: (time,), with zeros where unknown.
        unknown: (time,).
        precision: (time,), with `pull` a Gaussian factor on each unknown sample.
    """

    def __init__(self, taps: Tensor, known: Tensor, unknown: Tensor, precision: Tensor, pull: Tensor) -> None:
        self.known, self.unknown, self.size = known, unknown, max(BLOCK, taps.shape[-1] - 1)
        # Each block of rows, across the block of columns before its own and its own.
        row = torch.arange(self.size, device=taps.device)[:, None]
        blocked = self._blocks(taps)
        matrix = taps.new_zeros(*blocked.shape[:3], 2 * self.size)
        matrix[..., row, self.size + row + torch.arange(1 - taps.shape[-1], 1, device=taps.device)] = blocked
        given, free = (self._blocks(part[None, :, None].to(taps.dtype)) for part in (known, unknown))
        residual = matrix @ torch.cat([_shifted(given, 1), given], dim=2)
        earlier, own = (matrix * torch.cat([_shifted(free, 1), free], dim=2).mT).split(self.size, dim=-1)

        # A known sample keeps its place as an unknown that nothing depends on, so that all blocks are alike.
        extra, pulled = (self._blocks(part[None, :, None]) * free for part in (precision, pull))
        diagonal = own.mT @ own + _shifted(earlier.mT @ earlier, -1)
        diagonal.diagonal(dim1=-2, dim2=-1).mul_(1 + 8 * torch.finfo(taps.dtype).eps).add_((extra + 1 - free)[..., 0])
        right = pulled - own.mT @ residual - _shifted(earlier.mT @ residual, -1)

        # Block by block: the Cholesky factor's diagonal, its transpose's superdiagonal, and L⁻¹·right.
        self.steps: list[tuple[Tensor, Tensor, Tensor]] = []
        couplings = _shifted(earlier.mT @ own, -1)
        above, whitened = torch.zeros_like(diagonal[:, 0]), torch.zeros_like(right[:, 0])
        for block, coupling, side in zip(diagonal.unbind(1), couplings.unbind(1), right.unbind(1), strict=True):
            factor, _ = cholesky_ex(block - above.mT @ above)  # unchecked, since a check would wait for the device
            solved = solve_triangular(factor, torch.cat([coupling, side - above.mT @ whitened], dim=-1), upper=False)
            above, whitened = solved.split(self.size, dim=-1)
            self.steps.append((factor, above, whitened))

    def draws(self, noise: Tensor) -> Tensor:
        """Whole series (batch, draw, time), from standard normal numbers of that shape."""
        blocks = self._blocks(noise.mT).unbind(1)
        drawn = [torch.zeros_like(blocks[0])]
        for (factor, above, whitened), block in zip(self.steps[::-1], blocks[::-1], strict=True):
            drawn.append(solve_triangular(factor.mT, whitened + block - above @ drawn[-1], upper=True))
        series = torch.cat(drawn[::-1], dim=1)[:, : len(self.known)].mT
        return torch.where(self.unknown, series, self.known)

    def _blocks(self, series: Tensor) -> Tensor:
        """(batch, time, column) as (batch, block, time in block, column), with zeros after the end."""
        return pad(series, (0, 0, 0, -series.shape[1] % self.size)).unflatten(1, (-1, self.size))


def _shifted(blocks: Tensor, by: int) -> Tensor:
    """Each block moved `by` places later, with zeros coming in."""
    return pad(blocks, (0, 0, 0, 0, by, -by))
