"""Mamba's selective scan in torch operators, for any device. Symbols follow the Mamba paper.

A PhysMamba clip has 65,536 tokens with 1,024 state values each. The scan therefore runs in
segments, each in a logarithmic number of steps, and saves only each segment's initial state for
the backward pass. Internal sequences are time-major: (tokens, batch, channels or states).
"""

from typing import Any

import torch
from torch import Tensor

# State values per segment. The CPU's limit keeps a segment in the processor cache.
CPU_SEGMENT_ELEMENTS = 2**19
ACCELERATOR_SEGMENT_ELEMENTS = 2**26


def compute_selective_scan(a: Tensor, delta: Tensor, x: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """Return y = Σₖ c[k]·h[k] per token, where h ← exp(delta·a)·h + delta·x·b from h = 0.

    Args:
        a: (channels, states), negative.
        delta, x: (batch, tokens, channels), which is also the shape of the result.
        b, c: (batch, tokens, states).
    """
    with torch.autocast(a.device.type, enabled=False):  # long sums need float32
        delta, x, b, c = (
            sequence.to(a.dtype).transpose(0, 1).contiguous() for sequence in (delta, x, b, c)
        )
        scan = _scan_sequentially if torch.compiler.is_exporting() else _SegmentedScan.apply
        return scan(a.T.contiguous(), delta, delta * x, b, c).transpose(0, 1)


def _accumulate_states(decay: Tensor, states: Tensor) -> None:
    """Apply states[t] += decay[t] · states[t − 1] in place for all t, as a parallel prefix scan."""
    if len(states) > 1:
        states[1::2].addcmul_(decay[1::2], states[:-1:2])
        _accumulate_states(decay[1::2] * decay[:-1:2], states[1::2])
        states[2::2].addcmul_(decay[2::2], states[1:-1:2])


def _scan_segment(
    initial_state: Tensor, a: Tensor, delta: Tensor, delta_x: Tensor, b: Tensor
) -> tuple[Tensor, Tensor]:
    """Return each token's decay and state, both (tokens, batch, states, channels)."""
    decay = (delta[:, :, None] * a).exp_()
    states = b[..., None] * delta_x[:, :, None]
    states[0].addcmul_(decay[0], initial_state)
    _accumulate_states(decay, states)
    return decay, states


class _SegmentedScan(torch.autograd.Function):
    """Takes `a` as (states, channels), and the sequences delta, delta·x, b and c."""

    @staticmethod
    def forward(ctx: Any, a: Tensor, *sequences: Tensor) -> Tensor:
        initial_states = [a.new_zeros(sequences[0].shape[1], *a.shape)]
        element_limit = CPU_SEGMENT_ELEMENTS if a.is_cpu else ACCELERATOR_SEGMENT_ELEMENTS
        ctx.segment_length = max(1, element_limit // initial_states[0].numel())
        segments = zip(*(sequence.split(ctx.segment_length) for sequence in sequences), strict=True)
        outputs = []
        for delta, delta_x, b, c in segments:
            _, states = _scan_segment(initial_states[-1], a, delta, delta_x, b)
            outputs.append((c[:, :, None] @ states)[:, :, 0])
            initial_states.append(states[-1].clone())
        ctx.save_for_backward(a, torch.stack(initial_states[:-1]), *sequences)
        return torch.cat(outputs)

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor, ...]:
        a, initial_states, *sequences = ctx.saved_tensors
        splits = (sequence.split(ctx.segment_length) for sequence in (*sequences, *grad_outputs))
        segments = list(zip(initial_states, *splits, strict=True))
        grad_final_state, grad_a = torch.zeros_like(initial_states[0]), torch.zeros_like(a)
        segment_grads = []
        for initial_state, delta, delta_x, b, c, grad_y in reversed(segments):
            decay, states = _scan_segment(initial_state, a, delta, delta_x, b)
            # The state gradients follow the same recurrence, in reverse time.
            grad_states = c.flip(0)[..., None] * grad_y.flip(0)[:, :, None]
            grad_states[0] += grad_final_state
            _accumulate_states(decay[-torch.arange(len(decay))], grad_states)
            grad_states = grad_states.flip(0)
            grad_final_state = decay[0] * grad_states[0]
            grad_c = (grad_y[:, :, None] @ states.mT)[:, :, 0]
            grad_log_decay = states.addcmul_(b[..., None], delta_x[:, :, None], value=-1)
            grad_log_decay *= grad_states
            grad_a += (grad_log_decay * delta[:, :, None]).sum(dim=(0, 1))
            grad_delta_x = (b[:, :, None] @ grad_states)[:, :, 0]
            grad_b = (delta_x[:, :, None] @ grad_states.mT)[:, :, 0]
            segment_grads.append(((grad_log_decay * a).sum(dim=2), grad_delta_x, grad_b, grad_c))
        return grad_a, *(torch.cat(grads[::-1]) for grads in zip(*segment_grads, strict=True))


def _scan_sequentially(a: Tensor, *sequences: Tensor) -> Tensor:
    """Scan with a loop operator, which ONNX stores as one node. An unrolled export takes hours."""
    from torch._higher_order_ops.scan import scan

    def update_state(state: Tensor, token: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
        delta, delta_x, b, c = (value[None] for value in token)
        (state,) = _scan_segment(state, a, delta, delta_x, b)[1]
        return state, (state * c[0, :, :, None]).sum(dim=1)

    return scan(update_state, a.new_zeros(sequences[0].shape[1], *a.shape), sequences)[1]
