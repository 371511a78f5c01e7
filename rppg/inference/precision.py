"""The floating-point precision of a forward pass, under Lightning's names."""

from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress

import torch

from rppg.errors import UserError

CPU = torch.device("cpu")
FULL_PRECISION = "32-true"
AUTOCAST_DTYPES = {"bf16-mixed": torch.bfloat16, "16-mixed": torch.float16}
# The operations that have a float32 precision flag. The others inherit from "all", so it is first.
FP32_OPERATIONS = ("all", "conv", "rnn", "matmul")


def resolve_precision(precision: object, device: torch.device) -> str:
    """Return the precision to use on `device`. `auto` selects bfloat16 if the hardware has it."""
    if precision not in (choices := ("auto", FULL_PRECISION, *AUTOCAST_DTYPES)):
        raise UserError(f"precision is {precision!r}; choose from {', '.join(choices)}.")
    if precision == "16-mixed" and device.type == "cpu":
        return "bf16-mixed"  # as in Lightning
    if precision != "auto":
        return str(precision)
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        has_bfloat16 = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bf16-mixed" if has_bfloat16 else FULL_PRECISION


@contextmanager
def disable_tf32(device: torch.device) -> Generator[None]:
    """Compute float32 in IEEE precision on `device`, and restore torch's flags on exit.

    By default cuDNN rounds a convolution's inputs to a 10-bit mantissa, and a host program may
    have enabled the same rounding for other operations. A flag that inherits its value returns its
    parent's value, and writing the flag would end the inheritance. So a flag is written only if it
    is not "ieee" after its parent has been set.
    """
    backend, cudnn = "cuda" if device.type == "cuda" else "mkldnn", torch.backends.cudnn
    # The public `mkldnn.fp32_precision` writes the generic flag, so this uses the bindings.
    set_precision = torch._C._set_fp32_precision_setter
    with ExitStack() as stack:
        # `cudnn.flags()` reads the legacy flag, which raises unless it agrees with the new flags.
        with suppress(RuntimeError):
            if backend == "cuda" and cudnn.allow_tf32:
                stack.callback(setattr, cudnn, "allow_tf32", True)
                cudnn.allow_tf32 = False
        for operation in FP32_OPERATIONS:
            if (previous := torch._C._get_fp32_precision_getter(backend, operation)) == "ieee":
                continue
            parent = torch._C._get_fp32_precision_getter("generic", "all")
            is_inherited = operation == "all" and previous == parent
            stack.callback(set_precision, backend, operation, "none" if is_inherited else previous)
            set_precision(backend, operation, "ieee")
        yield


@contextmanager
def use_precision(precision: str, device: torch.device) -> Generator[None]:
    """Run forward passes in `precision`, a result of `resolve_precision`, with TF32 disabled.

    Do not enclose a training loop: autocast would reuse its cached casts of the weights after each
    optimizer step.
    """
    with (
        torch.autocast(device.type, AUTOCAST_DTYPES.get(precision), precision != FULL_PRECISION),
        disable_tf32(device),
    ):
        yield
