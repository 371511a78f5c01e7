"""Convolution, batch norm and ReLU, reordered to reduce memory traffic."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from rppg.models.cpu_kernels.convolution import convolve_with_onednn
from rppg.models.cpu_kernels.dispatch import CHUNK_ELEMENTS, apply_in_chunks, can_use_kernel
from rppg.models.layers.convolution import ConvBlock

MAX_STORED_CHUNKS = 16  # up to this size, storing the convolution's output beats recomputing it


class FusedConvBlock(ConvBlock):
    """Folds batch norm into the convolution in evaluation, and applies max pooling before ReLU.

    A block that processes frames independently and ends in max pooling has a large intermediate
    output for little arithmetic. It runs on chunks of frames, and only the pooled output is stored.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not can_use_kernel(self, input):
            return super().forward(input)
        layers: list[Any] = list(self)
        conv, norm, relu, *appended = layers
        has_pool = len(appended) == 1 and isinstance(appended[0], nn.MaxPool2d | nn.MaxPool3d)
        tail = nn.Sequential(*appended, relu) if has_pool else nn.Sequential(relu, *appended)
        is_per_frame = has_pool and (
            input.ndim == 4 or conv.kernel_size[0] == appended[0].kernel_size[0] == 1
        )
        chunks = _split_frames(input, conv) if is_per_frame else [input]
        if not norm.training:
            scale, shift = _compute_affine(norm, norm.running_mean - conv.bias, norm.running_var)
            weight = conv.weight * _broadcast_channels(scale, input)[:, None]
            outputs = [tail(convolve_with_onednn(chunk, conv, weight, shift)) for chunk in chunks]
            return torch.cat(outputs, _get_frame_axis(input)) if len(outputs) > 1 else outputs[0]
        if len(chunks) > MAX_STORED_CHUNKS:
            return relu(_pool_before_norm(chunks, conv, norm, appended[0]))
        return tail(norm(convolve_with_onednn(input, conv, conv.weight, conv.bias)))


def _get_frame_axis(x: Tensor) -> int:
    """`x` is (frames, channels, height, width) or (batch, channels, frames, height, width)."""
    return 0 if x.ndim == 4 else 2


def _split_frames(x: Tensor, conv: Any) -> Sequence[Tensor]:
    """Split `x` into chunks for which `conv` outputs about CHUNK_ELEMENTS values."""
    axis = _get_frame_axis(x)
    pixels_per_frame = x.numel() // x.shape[axis] // x.shape[1]
    outputs_per_frame = pixels_per_frame * conv.out_channels // conv.stride[-1] ** 2
    return x.split(max(1, CHUNK_ELEMENTS // outputs_per_frame), axis)


def _broadcast_channels(values: Tensor, like: Tensor) -> Tensor:
    """View `values` (channels,) so that it broadcasts along the channel axis of `like`."""
    return values.view(-1, *[1] * (like.ndim - 2))


def _apply_affine(x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    shift, scale = _broadcast_channels(shift, x).to(x), _broadcast_channels(scale, x).to(x)
    return torch.addcmul(shift, scale, x)


def _compute_affine(norm: Any, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
    """Return the per-channel scale and shift that equal `norm` with these statistics."""
    scale = norm.weight * (variance + norm.eps).rsqrt()
    return scale, norm.bias - mean * scale


def _pool_before_norm(chunks: Sequence[Tensor], conv: Any, norm: Any, pool: nn.Module) -> Tensor:
    """Return pool(norm(conv(x))) in training mode, and update the running statistics of `norm`.

    Max pooling commutes with batch norm if the channels with a negative weight are negated first.
    """
    signs = torch.where(norm.weight < 0, -1.0, 1.0)
    weight, bias = conv.weight * _broadcast_channels(signs, chunks[0])[:, None], conv.bias * signs

    def process_chunk(x: Tensor) -> tuple[Tensor, Tensor, int]:
        y = convolve_with_onednn(x, conv, weight, bias)
        return pool(y), _ChannelMoments.apply(y), y.numel() // y.shape[1]

    results = apply_in_chunks(process_chunk, zip(chunks, strict=True), recompute=True)
    pooled_chunks, moments, counts = zip(*results, strict=True)
    total_count = sum(counts)
    fractions = torch.tensor(counts)[:, None] / total_count
    means, variances = torch.stack(moments, 1)
    mean = (fractions * means).sum(dim=0)
    variance = (fractions * (variances + (means - mean).square())).sum(dim=0)
    with torch.no_grad():
        norm.running_mean.lerp_(mean * signs, norm.momentum)
        norm.running_var.lerp_(variance * total_count / (total_count - 1), norm.momentum)
        norm.num_batches_tracked += 1
    scale, shift = _compute_affine(norm, mean * signs, variance)
    return _apply_affine(torch.cat(pooled_chunks, _get_frame_axis(chunks[0])), scale * signs, shift)


class _ChannelMoments(torch.autograd.Function):
    """Each channel's mean and variance, (2, channels). `torch.var_mean` takes 25 times as long."""

    @staticmethod
    def forward(ctx: Any, y: Tensor) -> Tensor:
        # The running statistics are discarded. Their dtype makes the moments float32.
        running_mean, running_var = torch.zeros(2, y.shape[1])
        moments = torch.stack(torch.batch_norm_update_stats(y, running_mean, running_var, 0.0))
        ctx.save_for_backward(y, moments[0])
        return moments

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> Tensor:
        y, mean = ctx.saved_tensors
        grad_mean, grad_variance = grad_outputs[0] * (y.shape[1] / y.numel())
        return _apply_affine(y, 2 * grad_variance, grad_mean - 2 * grad_variance * mean)
