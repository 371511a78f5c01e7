"""`ClipScorer` with a model that reads a single patch."""

import numpy as np
import pytest
import torch

from rppg.explain.clips import AttributionClip
from rppg.explain.inputs import AttributionInput
from rppg.explain.scoring import ClipScorer

PATCH = np.s_[4:6, 10:12]  # row 2 and column 5 of the 8×8 grid


class SinglePatchModel(torch.nn.Module):
    def estimate(self, features):
        return features[:, 0, :, *PATCH].mean(dim=(2, 3))


@pytest.fixture
def patch_mask():
    mask = np.zeros((16, 16), bool)
    mask[PATCH] = True
    return mask


def score_clip(method, skin_mask, feature_scale=1.0):
    torch.manual_seed(0)
    features, label = feature_scale * torch.randn(1, 1, 8, 16, 16), torch.randn(1, 8)
    clip = AttributionClip(AttributionInput(SinglePatchModel(), features, label, (8, 8)))
    scorer = ClipScorer([method], steps=5, common_frames=20, untrained_model=None)
    (row,), maps = scorer(clip, skin_mask, seed=0)
    return row, maps


def test_integrated_gradients_lie_entirely_on_the_patch(patch_mask):
    row, _ = score_clip("integrated_gradients", patch_mask)
    assert (row["coverage"], row["uniform_coverage"]) == (1, 1 / 64)


def test_occlusion_finds_the_patch(patch_mask):
    row, maps = score_clip("occlusion", patch_mask)
    assert np.argwhere(maps["occlusion/map"]).tolist() == [[2, 5]]
    assert row["saco"] == 1


def test_clip_without_skin_has_no_coverage():
    row, _ = score_clip("occlusion", skin_mask=None)
    assert np.isnan(row["coverage"])
    assert row["reason"] == "no skin in the clip"


def test_constant_map_has_no_scores(patch_mask):
    row, _ = score_clip("occlusion", patch_mask, feature_scale=0)
    assert np.isnan([row["coverage"], row["saco"]]).all()
    assert row["reason"] == "constant or not finite: map"
