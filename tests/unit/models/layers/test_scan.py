import pytest
import torch

from rppg.models.layers import scan

BATCH_SIZE, CHANNELS, STATE_COUNT = 2, 3, 4
SEGMENT_LENGTH = 11


def compute_recurrence(a, delta, x, b, c):
    state, outputs = 0, []
    for t in range(x.shape[1]):
        step = delta[:, t, :, None]
        state = (step * a).exp() * state + step * x[:, t, :, None] * b[:, t, None]
        outputs.append((state * c[:, t, None]).sum(dim=2))
    return torch.stack(outputs, dim=1)


@pytest.fixture(params=[1, 2, 7, 37], ids="{} tokens".format)
def inputs(request, monkeypatch):
    segment_elements = SEGMENT_LENGTH * BATCH_SIZE * CHANNELS * STATE_COUNT
    monkeypatch.setattr(scan, "CPU_SEGMENT_ELEMENTS", segment_elements)
    torch.manual_seed(0)
    a = -torch.rand(CHANNELS, STATE_COUNT, dtype=torch.float64)
    sequences = [
        torch.rand(BATCH_SIZE, request.param, size, dtype=torch.float64)
        for size in (CHANNELS, CHANNELS, STATE_COUNT, STATE_COUNT)
    ]
    return [tensor.requires_grad_() for tensor in (a, *sequences)]


def test_output_matches_the_recurrence(inputs):
    torch.testing.assert_close(scan.compute_selective_scan(*inputs), compute_recurrence(*inputs))


def test_gradient_matches_the_recurrence(inputs):
    actual, expected = scan.compute_selective_scan(*inputs), compute_recurrence(*inputs)
    grad_output = torch.randn_like(expected)
    torch.testing.assert_close(
        torch.autograd.grad(actual, inputs, grad_output),
        torch.autograd.grad(expected, inputs, grad_output),
    )
