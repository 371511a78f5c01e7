import pytest
import torch

from rppg.models.factory import count_parameters
from tests.support.commands import build_test_model


@pytest.mark.parametrize(
    ("overrides", "expected_count"),
    [
        ([], 119_921),
        (["model.n_bins=100"], 119_921),
        (["model.n_bins=50"], 119_921),
        (["readout=gap"], 122_001),
        (["readout=bounded_gap"], 122_001),
        (["model.fusion=cross_attention"], 170_609),
    ],
)
def test_parameter_count_matches_the_paper(overrides, expected_count):
    """The paper's counts are from Keras, which includes batch norm's running statistics."""
    model = build_test_model(*overrides)
    statistic_count = sum(
        buffer.numel() for name, buffer in model.named_buffers() if "running" in name
    )
    assert statistic_count == 448
    assert count_parameters(model) + statistic_count == expected_count


@pytest.mark.parametrize("bin_count", [300, 100, 50])
def test_backbone_reduces_only_the_time_axis_to_one(bin_count):
    features, shapes = torch.randn(1, 100, 300), []
    for layer in build_test_model(f"model.n_bins={bin_count}").backbone:
        features = layer(features)
        shapes.append(features.shape)
    assert [shape[-2] for shape in shapes[1:-1]] == [50, 50, 25, 25, 5, 1]
    assert shapes[-1] == (1, 64, bin_count)


@pytest.fixture(scope="module")
def paper_model():
    return build_test_model("experiment=cwt_paper", "readout=gap")


def test_paper_preset_uses_keras_batch_norm_constants(paper_model):
    norm = paper_model.backbone[3][1]
    assert (norm.eps, norm.momentum) == (1e-3, 0.01)


def test_paper_preset_uses_keras_initialisation(paper_model):
    conv, glorot_limit = paper_model.backbone[3][0], (6 / (9 * (16 + 32))) ** 0.5
    assert not conv.bias.any()
    assert conv.weight.abs().max().item() == pytest.approx(glorot_limit, rel=0.01)


def test_paper_preset_does_not_centre_the_regression(paper_model):
    assert paper_model.readout.centred is False
