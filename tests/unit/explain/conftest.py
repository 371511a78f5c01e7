import pytest
import torch

from rppg.explain.inputs import AttributionInput
from tests.support.commands import build_test_model


@pytest.fixture(scope="session")
def rhythmformer_input():
    """A random clip for an untrained RhythmFormer with the published 8×8 tokens."""
    model = build_test_model(
        "model=rhythmformer", "model.clip_frames=32", "model.width=8", "model.top_k=9"
    )
    features, label = torch.randn(1, 3, 32, 128, 128), torch.randn(1, 32)
    for layer in model.modules():
        if hasattr(layer, "momentum"):
            layer.momentum = 1.0
    with torch.no_grad():  # calibrates batch norm, so that activations have a realistic scale
        model.estimate(features)
    return AttributionInput(model.eval().requires_grad_(False), features, label, (8, 8))
