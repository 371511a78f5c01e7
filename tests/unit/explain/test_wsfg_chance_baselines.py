"""The random and untrained baselines of WSFG's branch attention maps."""

import numpy as np
import pytest
import torch

from rppg.explain.clips import AttributionClip
from rppg.explain.inputs import AttributionInput
from rppg.explain.scoring import ClipScorer
from tests.support.commands import build_test_model
from tests.support.training import SMALL_WSFG_OVERRIDES


@pytest.mark.parametrize("branch", ["nuisance", "cardiac", "attenuation"])
def test_branch_attention_has_chance_baselines(branch):
    model = build_test_model(*SMALL_WSFG_OVERRIDES).eval()
    features, label = torch.randn(1, 3, 32, 16, 16), torch.randn(1, 32)
    clip = AttributionClip(AttributionInput(model, features, label, (8, 8)))
    scorer = ClipScorer([f"{branch}_attention"], steps=2, common_frames=2, untrained_model=model)
    (row,), _ = scorer(clip, np.tri(16, dtype=bool), seed=0)
    assert 0 < row["random_coverage"] < 1
    assert row["untrained_coverage"] == pytest.approx(row["coverage"])  # the weights are equal
