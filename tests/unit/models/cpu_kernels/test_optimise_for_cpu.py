from collections import Counter
from copy import deepcopy

import pytest
import torch
from torch import nn

from rppg.models import factory
from rppg.models.cpu_kernels import KERNELS, chunking, conv_block, optimise_for_cpu
from rppg.models.layers.blocks import Float32Sequential
from tests.support.commands import build_test_model
from tests.support.networks import compute_relative_error, get_small_model_overrides

NETWORK_NAMES = ["rhythmformer", "tscan", "efficientphys", "physnet", "physformer", "factorizephys"]


def build_plain_model(name):
    """Return a small model without CPU kernels or dropout, and a batch of its features."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(factory, "optimise_for_cpu", lambda model: model)
        model = build_test_model(*get_small_model_overrides(name, fsam="false"))
    torch.manual_seed(0)
    for layer in model.modules():
        if isinstance(layer, nn.Dropout | nn.Dropout3d):
            layer.p = 0.0
        if isinstance(layer, nn.BatchNorm2d | nn.BatchNorm3d):
            layer.weight.data.normal_()  # a negative weight turns a maximum into a minimum
    return model, 1 + torch.randn(2, 6 if name == "tscan" else 3, 32, 48, 48)


def compute_results(model, features, grad_output):
    """Run a training step and then an evaluation, and return lists of tensors by quantity."""
    output = model.train().estimate(features)
    gradients = torch.autograd.grad((output * grad_output).sum(), list(model.parameters()))
    with torch.no_grad():
        return {
            "training output": [output],
            "gradients": gradients,
            # `grad_output` keeps the list non-empty for a model without buffers.
            "running statistics": [grad_output, *model.buffers()],
            "evaluation output": [model.eval().estimate(features)],
        }


def record_hook_calls(model, features, register_hook):
    """Return each module's output shapes, as seen by the hooks that `register_hook` installs."""
    names = {module: name for name, module in model.named_modules()}
    calls = Counter()

    def record_call(module, inputs, output):
        calls[names[module], output.shape] += 1

    handles = register_hook(model, record_call)
    try:
        with torch.no_grad():
            model.eval().estimate(features)
    finally:
        for handle in handles:
            handle.remove()
    return calls


def register_on_convolutions(model, hook):
    convolutions = (layer for layer in model.modules() if isinstance(layer, nn.Conv2d | nn.Conv3d))
    return [layer.register_forward_hook(hook) for layer in convolutions]


def register_globally(model, hook):
    return [nn.modules.module.register_module_forward_hook(hook)]


@pytest.fixture(scope="module", params=NETWORK_NAMES)
def case(request):
    """A plain model, its optimised copy, and features. Tests must not modify them."""
    unoptimised_model, features = build_plain_model(request.param)
    return unoptimised_model, optimise_for_cpu(deepcopy(unoptimised_model)), features


@pytest.fixture(scope="module")
def relative_errors(case):
    """The errors of the optimised float32 model against the plain float64 model, by quantity."""
    unoptimised_model, optimised_model, features = deepcopy(case)
    grad_output = torch.randn(2, 32, generator=torch.Generator().manual_seed(0))
    with pytest.MonkeyPatch.context() as monkeypatch:
        # With these limits, a small model takes the chunked and recomputing code paths.
        monkeypatch.setattr(conv_block, "CHUNK_ELEMENTS", 50_000)
        monkeypatch.setattr(conv_block, "MAX_STORED_CHUNKS", 1)
        monkeypatch.setattr(chunking, "CHUNK_ELEMENTS", 5_000)
        monkeypatch.setattr(Float32Sequential, "forward", nn.Sequential.forward)
        actual = compute_results(optimised_model, features, grad_output)
        expected = compute_results(unoptimised_model.double(), features.double(), grad_output)
    return {key: compute_relative_error(actual[key], expected[key]) for key in expected}


@pytest.mark.parametrize(
    ("quantity", "tolerance"),
    [
        ("training output", 1e-4),
        ("running statistics", 1e-4),
        ("evaluation output", 1e-4),
        ("gradients", 1e-2),  # rounding can change the argmax of a near tie in max pooling
    ],
)
def test_optimised_model_matches_the_plain_model(relative_errors, quantity, tolerance):
    assert relative_errors[quantity] < tolerance


def test_state_dict_is_unchanged(case):
    unoptimised_model, optimised_model, _ = case
    torch.testing.assert_close(
        optimised_model.state_dict(), unoptimised_model.state_dict(), atol=0, rtol=0
    )


@pytest.mark.parametrize("register_hook", [register_on_convolutions, register_globally])
def test_forward_hooks_run_as_in_the_plain_model(case, register_hook):
    unoptimised_model, optimised_model, features = case
    expected = record_hook_calls(unoptimised_model, features, register_hook)
    assert expected
    assert record_hook_calls(optimised_model, features, register_hook) == expected


def test_factory_applies_the_kernels():
    model = build_test_model(*get_small_model_overrides("rhythmformer"))
    layer_types = {type(layer) for layer in model.modules()}
    assert layer_types & set(KERNELS.values())
    assert not layer_types & set(KERNELS)
