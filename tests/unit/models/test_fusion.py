import torch

from rppg.models.fusion import CrossAttentionFusion


def compute_attention_entropy(feature_scale):
    torch.manual_seed(0)
    _, columns = CrossAttentionFusion(64).eval()(feature_scale * torch.randn(2, 3, 64, 50), None)
    return columns["attention_entropy"]


def test_attention_entropy_is_one_for_uniform_attention():
    torch.testing.assert_close(compute_attention_entropy(0), torch.ones(2))


def test_attention_entropy_is_near_zero_for_peaked_attention():
    assert compute_attention_entropy(30).max() < 0.1
