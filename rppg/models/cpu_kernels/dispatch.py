"""The conditions under which a CPU kernel runs, and chunked execution."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

CHUNK_ELEMENTS = 2**20  # of a layer's output, so that a chunk stays in the processor cache


def can_use_onednn(x: Tensor) -> bool:
    return (
        x.is_cpu
        and x.dtype != torch.float64
        and torch.backends.mkldnn.is_available()
        and not torch.compiler.is_exporting()
        # oneDNN rejects bfloat16 on processors without AVX-512, where torch's operators emulate it.
        and (not torch.is_autocast_enabled("cpu") or torch.ops.mkldnn._is_mkldnn_bf16_supported())
    )


def can_use_kernel(layer: nn.Module, x: Tensor) -> bool:
    """Return whether `layer` may skip its submodules or call them on chunks of `x`.

    A hook on a submodule forbids both, because the hook must run as it does on other devices.
    """
    return can_use_onednn(x) and not _has_submodule_hooks(layer)


def _has_submodule_hooks(layer: nn.Module) -> bool:
    return bool(nn.modules.module._has_any_global_hook()) or any(
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        for module in layer.modules()
        if module is not layer
    )


def apply_in_chunks[Output](
    function: Callable[..., Output], chunks: Iterable[tuple[Tensor, ...]], recompute: bool
) -> list[Output]:
    """Call `function` with each tuple of arguments in `chunks`.

    With `recompute`, intermediate activations are recomputed in the backward pass, not stored.
    """
    if recompute and torch.is_grad_enabled():
        return [checkpoint(function, *arguments, use_reentrant=False) for arguments in chunks]
    return [function(*arguments) for arguments in chunks]
