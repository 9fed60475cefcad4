"""An LSTM layer whose dropout masks are locked over time (Gal and Ghahramani, 2016).

`nn.LSTM(dropout=...)` draws a new mask at each step and never masks the recurrent state, so it is not a sample
of the weights. Here the caller passes the masks, so `eval()` cannot turn them off and a draw can be repeated.
"""

from typing import Any

import torch
from torch import Tensor, nn

State = tuple[Tensor, Tensor]  # hidden and cell, each (batch, hidden)


def dropout_masks(uniform: Tensor, dropout: float) -> Tensor:
    """Bernoulli masks of mean 1 from uniform numbers on [0, 1), which the caller draws with its own generator."""
    return (uniform >= dropout).to(uniform.dtype) / (1 - dropout)


class LockedLSTM(nn.Module):
    """One LSTM layer in one direction. The gates are ordered as in `nn.LSTM`: input, forget, cell, output."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.inputs, self.hidden = inputs, hidden
        # Scaled by the fan-in, so that a signal survives a stack of layers from the first step of training.
        self.weight_ih = nn.Parameter(torch.randn(4 * hidden, inputs) / inputs**0.5)
        self.weight_hh = nn.Parameter(torch.randn(4 * hidden, hidden) / (2 * hidden**0.5))
        self.bias = nn.Parameter(torch.zeros(4 * hidden))

    def forward(
        self,
        x: Tensor,
        input_mask: Tensor | None,
        state_mask: Tensor,
        state: State | None = None,
        reverse: bool = False,
    ) -> tuple[Tensor, State]:
        """The outputs (batch, time, hidden), which are not masked, and the state after the last step.

        Args:
            x: (batch, time, inputs).
            input_mask: (batch, inputs), or None to keep every input.
            state_mask: (batch, hidden), applied to the hidden state where it is fed back. Gets no gradient.
            state: The state before the first step; zeros if None.
            reverse: Run from the last time to the first. The outputs stay in the order of `x`.
        """
        x = x.transpose(0, 1)  # time first, so that each step works on contiguous memory
        if reverse:
            x = x.flip(0)
        if input_mask is not None:
            x = x * input_mask
        drive = nn.functional.linear(x, self.weight_ih, self.bias)
        dtype = self.weight_hh.dtype
        hidden, cell = (None, None) if state is None else (state[0].to(dtype), state[1].to(dtype))
        # Under mixed precision the recurrence keeps the weights' type: rounding errors would add up over time.
        with torch.autocast(x.device.type, enabled=False):
            outputs, cell = _Recurrence.apply(drive.to(dtype), self.weight_hh, state_mask.to(dtype), hidden, cell)
        return (outputs.flip(0) if reverse else outputs).transpose(0, 1), (outputs[-1], cell)

    def with_gate_masks(
        self, x: Tensor, input_masks: Tensor, state_masks: Tensor, state: State | None = None
    ) -> tuple[Tensor, State]:
        """`forward` with masks for each gate: (batch, 4, inputs) on the input, and (batch, 4, hidden) on the state."""
        weight_ih, weight_hh = (part.view(4, self.hidden, -1).mT for part in (self.weight_ih, self.weight_hh))
        input_masks, state_masks = (part.transpose(0, 1).contiguous() for part in (input_masks, state_masks))
        outputs = []
        for step in x.unbind(1):
            gates = torch.baddbmm(self.bias.view(4, 1, -1), step * input_masks, weight_ih)
            if state is not None:
                gates = torch.baddbmm(gates, state[0] * state_masks, weight_hh)
            i, f, g, o = gates.to(self.bias.dtype)
            cell = i.sigmoid() * g.tanh()
            if state is not None:
                cell = cell + f.sigmoid() * state[1]
            state = o.sigmoid() * cell.tanh(), cell
            outputs.append(state[0])
        assert state is not None
        return torch.stack(outputs, dim=1), state

    @torch.no_grad()
    def infer(self, x: Tensor, state_mask: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """`forward` with no input mask and no gradient. Faster on wide batches: one step's gates stay in the cache."""
        x, size = x.transpose(0, 1).to(self.bias.dtype), self.hidden
        # Every tanh(x) is taken as 2σ(2x) - 1, which costs a CPU a third as much.
        doubled = self.bias.new_tensor([1, 1, 2, 1]).repeat_interleave(size)
        weight_ih, weight_hh, bias = (part * doubled for part in (self.weight_ih.t(), self.weight_hh.t(), self.bias))
        outputs = x.new_empty(*x.shape[:2], size)
        gates, scratch = x.new_empty(x.shape[1], 4 * size), torch.empty_like(outputs[0])
        i, f, g, o = gates.chunk(4, -1)
        hidden, cell = (None, torch.zeros_like(scratch)) if state is None else (state[0], state[1].clone())
        for step, output in zip(x, outputs, strict=True):
            torch.addmm(bias, step, weight_ih, out=gates)
            if hidden is not None:
                gates.addmm_(torch.mul(hidden, state_mask, out=scratch), weight_hh)
            gates.sigmoid_()
            cell.mul_(f).addcmul_(i, g, value=2).sub_(i)
            hidden = torch.mul(o, torch.add(cell, cell, out=scratch).sigmoid_().mul_(2).sub_(1), out=output)
        return outputs.transpose(0, 1), (outputs[-1], cell)


class _Recurrence(torch.autograd.Function):
    """The loop over time, with a backward pass that leaves in the loop only what is sequential.

    Autograd would record ten nodes a step and form the weight gradient once per step. Here the local derivatives
    and the weight gradient are each computed once, for all times together.
    """

    @staticmethod
    def forward(
        ctx: Any, drive: Tensor, weight: Tensor, mask: Tensor, hidden: Tensor | None, cell: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        steps, batch, size = len(drive), *mask.shape
        gates = torch.empty_like(drive, memory_format=torch.contiguous_format)
        cells = drive.new_empty(steps + 1, batch, size)
        squashed, fed, outputs = (drive.new_empty(steps, batch, size) for _ in range(3))
        cells[0] = 0 if cell is None else cell
        ctx.cold = hidden is None
        transposed, before = weight.t(), cells[0]
        for pushed, gate, i, f, g, o, c, tanh_c, masked, h in zip(
            drive, gates, *gates.chunk(4, -1), cells[1:], squashed, fed, outputs, strict=True
        ):
            if hidden is None:
                gate.copy_(pushed)
            else:
                torch.addmm(pushed, torch.mul(hidden, mask, out=masked), transposed, out=gate)
            # tanh(x) = 2σ(2x) - 1, so one pass over contiguous memory serves all four gates.
            g.add_(g)
            gate.sigmoid_()
            g.add_(g).sub_(1)
            before = torch.mul(f, before, out=c).addcmul_(i, g)
            hidden = torch.mul(o, torch.tanh(c, out=tanh_c), out=h)
        ctx.save_for_backward(weight, mask, gates, cells, squashed, fed, outputs)
        return outputs, before.clone()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_outputs: Tensor, d_cell: Tensor) -> tuple[Tensor | None, ...]:
        weight, mask, gates, cells, squashed, fed, outputs = ctx.saved_tensors
        steps, batch, size = outputs.shape
        i, f, g, o = gates.chunk(4, -1)
        # Each gate's gradient per unit gradient of the cell (for the output gate: of the output).
        d_gates = torch.addcmul(gates, gates, gates, value=-1)
        d_i, d_f, d_g, d_o = d_gates.chunk(4, -1)
        d_i.mul_(g)
        d_f.mul_(cells[:-1])
        torch.addcmul(i, torch.mul(i, g, out=d_g), g, value=-1, out=d_g)
        d_o.mul_(squashed)
        output_to_cell = torch.addcmul(o, outputs, squashed, value=-1)

        by_cell = d_gates.view(steps, batch, 4, size)[:, :, :3].transpose(1, 2)
        d_cell, d_fed = d_cell.clone(), torch.zeros_like(mask)
        slices = zip(d_outputs, d_gates, by_cell, d_o, output_to_cell, f, strict=True)
        for time, (d_output, d_gate, d_ifg, d_out_gate, to_cell, forget) in reversed(list(enumerate(slices))):
            d_hidden = torch.addcmul(d_output, d_fed, mask)
            d_cell.addcmul_(d_hidden, to_cell)
            d_ifg.mul_(d_cell)
            d_out_gate.mul_(d_hidden)
            d_cell.mul_(forget)
            if time or not ctx.cold:
                torch.mm(d_gate, weight, out=d_fed)
        first = int(ctx.cold)
        d_weight = d_gates[first:].flatten(0, 1).t() @ fed[first:].flatten(0, 1) if ctx.needs_input_grad[1] else None
        return d_gates, d_weight, None, *((None, None) if ctx.cold else (d_fed * mask, d_cell))
