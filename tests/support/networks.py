"""Small configurations, inputs and comparisons for tests of the models."""

import pytest
import torch

from rppg.config.registry import find_config_file
from rppg.files import read_yaml

requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="requires a GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=requires_cuda)]

# All video models have one size, so that they share their cached crops.
SMALL_MODEL_ARGUMENTS = {
    "size_px": "[48,48]",
    "clip_frames": 32,
    "width": 8,
    "depth": 2,
    "top_k": 4,
    "n_bins": 50,
}


def get_small_model_overrides(model, **changes):
    """Return `model=NAME`, and those of SMALL_MODEL_ARGUMENTS and `changes` that it accepts."""
    model_keys = read_yaml(find_config_file("model", model))
    arguments = SMALL_MODEL_ARGUMENTS | changes
    return [
        f"model={model}",
        *(f"model.{key}={value}" for key, value in arguments.items() if key in model_keys),
    ]


def generate_bvp_windows(rates_bpm, roi_count=3):
    """Return a rate model's `pulse` and `mask`: one noisy sinusoid for each of `rates_bpm`."""
    times_s = torch.arange(600) / 60
    pulse = torch.sin(2 * torch.pi * torch.tensor(rates_bpm)[:, None, None] / 60 * times_s)
    pulse = pulse + 0.1 * torch.randn(len(rates_bpm), roi_count, 600)
    return pulse, torch.ones(pulse.shape[:2], dtype=torch.bool)


def compute_relative_error(actual, expected):
    """Return the relative L2 error between two sequences of tensors, each taken as one vector."""
    actual, expected = (
        torch.cat([tensor.detach().flatten().double() for tensor in tensors])
        for tensors in (actual, expected)
    )
    return float((actual - expected).norm() / expected.norm())
