"""SaCo removes complete patches in groups of equal size, as in the XAI paper."""

from itertools import combinations

import numpy as np
import pytest
import torch

from rppg.explain.clips import AttributionClip
from rppg.explain.inputs import AttributionInput
from rppg.explain.methods import Attribution, Explainer
from rppg.explain.scores import compute_saco, expand_patches
from rppg.explain.scoring import ClipScorer


class WeightedSumModel(torch.nn.Module):
    def __init__(self, weights):
        super().__init__()
        self.weights = weights

    def estimate(self, features):
        return (features[:, 0] * self.weights).sum(dim=(2, 3))


def compute_reference_saco(salience, model, features):
    """Equations 15 and 16 of the XAI paper, for 8 groups of patches."""
    side_px = features.shape[-1] // len(salience)
    patches = sorted(np.ndindex(salience.shape), key=lambda patch: -salience[patch])
    group_size, groups = len(patches) // 8, []
    for start in range(0, len(patches), group_size):
        group, masked = patches[start : start + group_size], features.clone()
        for top, left in side_px * np.array(group):
            masked[..., top : top + side_px, left : left + side_px] = 0
        impact = (model.estimate(masked) - model.estimate(features)).abs().mean()
        groups.append((sum(salience[patch] for patch in group), impact))
    weights = [
        (salience_i - salience_j) * (1 if impact_i >= impact_j else -1)
        for (salience_i, impact_i), (salience_j, impact_j) in combinations(groups, 2)
    ]
    return sum(weights) / np.abs(weights).sum()


@pytest.mark.parametrize("patch_count", [4, 8])
@pytest.mark.parametrize("seed", range(3))
def test_saco_matches_the_paper_equations(monkeypatch, patch_count, seed):
    torch.manual_seed(seed)
    salience = np.random.default_rng(seed).random((patch_count, patch_count))
    model, features = WeightedSumModel(torch.rand(64, 64) ** 4), torch.randn(1, 1, 8, 64, 64)
    monkeypatch.setattr(Explainer, "attribute", lambda *_: Attribution({"map": salience}))
    clip = AttributionClip(AttributionInput(model, features, torch.randn(1, 8), (8, 8)))
    (row,), _ = ClipScorer(["occlusion"], 1, 1, None)(clip, None, 0)
    assert row["saco"] == pytest.approx(compute_reference_saco(salience, model, features))


@pytest.mark.parametrize(("shape", "expected_sizes"), [((3, 30), [11] * 8), ((2, 2), [1] * 4)])
def test_saco_groups_have_equal_sizes(shape, expected_sizes):
    heatmap, group_sizes = np.random.default_rng(0).random(shape), []

    def measure_impact(mask):
        group_sizes.append(mask.sum())
        return heatmap[mask].sum()

    assert compute_saco(heatmap, measure_impact) == 1
    assert group_sizes == expected_sizes


def test_expanded_patches_match_an_occlusion_grid_that_does_not_divide_the_map():
    weights = torch.zeros(10, 4)
    weights[8] = 1  # in the third patch of 3 rows; proportional scaling would select the fourth
    model, features = WeightedSumModel(weights), torch.ones(1, 1, 2, 10, 4)
    clip_input = AttributionInput(model, features, torch.randn(1, 2), (4, 1))
    salience = Explainer(clip_input, 1, 1, "zero").attribute("occlusion").maps["map"]
    assert np.flatnonzero(expand_patches(salience > 0, (10, 4))[:, 0]).tolist() == [6, 7, 8]
