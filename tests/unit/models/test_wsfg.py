import numpy as np
import pytest
import torch
from torch import nn

from rppg.models.wsfg import LogRatio, LowRank, Sparse
from tests.support.commands import build_test_model
from tests.support.networks import get_small_model_overrides


class ConstantBranch(nn.Module):
    def __init__(self, value):
        super().__init__()
        self.value = value

    def forward(self, features, appearance):
        return self.value


@pytest.fixture(scope="module")
def paper_model():
    return build_test_model("model=wsfg", "dataset=egoppg")


def test_input_size_matches_the_paper(paper_model):
    spec = paper_model.input
    assert (spec.clip_frames, spec.size_px, spec.channels) == (128, (48, 128), 1)


def test_initial_residual_scales_match_the_paper(paper_model):
    scales = [row["scale"] for row in paper_model.get_learned_values()]
    assert scales == pytest.approx([0.12, 0.15, 0.18, 0.20])


def test_initial_band_gains_match_the_paper(paper_model):
    branches = paper_model.gating_modules[0].branches.values()
    gains = [branch.gate.logits.sigmoid()[0].tolist() for branch in branches]
    expected = [[0.18, 0.73, 0.73], [0.82, 0.27, 0.18], [0.5, 0.5, 0.5]]
    np.testing.assert_allclose(gains, expected, atol=0.005)


def test_gating_module_computes_the_signed_weighted_sum_of_its_branches():
    module = build_test_model(*get_small_model_overrides("wsfg")).gating_modules[3]
    outputs = {"nuisance": 1.0, "cardiac": 10.0, "attenuation": 100.0}
    module.branches.update({name: ConstantBranch(value) for name, value in outputs.items()})
    # At a temperature of 0.5, these logits give the weights 1/8, 2/8 and 5/8.
    module.branch_logits.data = torch.tensor([1.0, 2, 5]).log() / 2
    assert module(torch.ones(1, 1, 1, 1, 1)).item() == pytest.approx(1 + 0.2 * (-1 + 20 + 500) / 8)


@pytest.mark.parametrize(
    ("branches", "expected_branch"),
    [("[nuisance,cardiac]", "cardiac"), ("[attenuation,nuisance]", "nuisance")],
)
def test_attention_maps_default_to_the_cardiac_or_first_branch(branches, expected_branch):
    model = build_test_model(*get_small_model_overrides("wsfg", branches=branches)).eval()
    features = torch.randn(1, 3, 32, 16, 16)
    torch.testing.assert_close(
        model.compute_attention_maps(features),
        model.compute_attention_maps(features, expected_branch),
    )


def test_low_rank_output_has_the_requested_rank():
    torch.manual_seed(0)
    output = LowRank(8, 4)(torch.randn(1, 8, 32, 5, 6), torch.randn(1, 8, 5, 6))
    assert torch.linalg.matrix_rank(output.reshape(8 * 32, 30), rtol=1e-5) == 4


def test_sparse_zeroes_values_within_half_a_standard_deviation():
    torch.manual_seed(0)
    output = Sparse(8)(torch.randn(1, 8, 32, 5, 6), None)
    assert (output == 0).float().mean().item() == pytest.approx(0.383, abs=0.03)


def test_log_ratio_measures_attenuation_independently_of_intensity():
    attenuation = 0.01 * torch.sin(2 * torch.pi * torch.arange(63) / 21)[:, None, None]
    features = (torch.tensor([30.0, 300]) * (1 - attenuation))[None, None]
    actual = LogRatio(63, 20)(features)[0, 0, 10:-10]
    torch.testing.assert_close(actual, attenuation[10:-10].expand(-1, 1, 2), atol=2e-4, rtol=0)
