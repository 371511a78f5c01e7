"""A convolution fused with its tanh, which oneDNN applies as it writes the output."""

from typing import Any

import torch
from torch import Tensor

from rppg.models.cpu_kernels.convolution import cast_operands
from rppg.models.cpu_kernels.dispatch import can_use_kernel
from rppg.models.layers.convolution import ConvTanh


class _ConvTanhFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, conv: Any) -> Tensor:
        options = conv.padding, conv.stride, conv.dilation, conv.groups
        y = torch.ops.mkldnn._convolution_pointwise(x, weight, bias, *options, "tanh", [], None)
        ctx.conv = conv
        ctx.save_for_backward(x, weight, y)
        return y

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight, y), conv = ctx.saved_tensors, ctx.conv
        options = conv.stride, conv.padding, conv.dilation, False, conv.output_padding, conv.groups
        grad_convolved = torch.ops.aten.tanh_backward(grad_outputs[0], y)
        grads = torch.ops.aten.convolution_backward(
            grad_convolved, x, weight, [len(weight)], *options, ctx.needs_input_grad[:3]
        )
        return *grads, None


class FusedConvTanh(ConvTanh):
    def forward(self, input: Tensor) -> Tensor:
        if not can_use_kernel(self, input):
            return super().forward(input)
        conv: Any = self[0]
        return _ConvTanhFunction.apply(*cast_operands(input, conv.weight, conv.bias), conv)
