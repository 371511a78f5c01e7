"""The `random_saco` column, which is the chance level of `saco`."""

import numpy as np
import torch

from rppg.explain.clips import AttributionClip
from rppg.explain.inputs import AttributionInput
from rppg.explain.scoring import ClipScorer


class WeightedSumModel(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weights = torch.rand(16, 16) ** 4

    def estimate(self, features):
        return (features[:, 0] * self.weights).sum(dim=(2, 3))


def test_saco_of_occlusion_exceeds_the_median_of_random_maps():
    torch.manual_seed(0)
    model, features = WeightedSumModel(), torch.ones(1, 1, 8, 16, 16)
    clip = AttributionClip(AttributionInput(model, features, torch.randn(1, 8), (8, 8)))
    scorer = ClipScorer(["occlusion"], steps=1, common_frames=1, untrained_model=model)
    rows = [scorer(clip, None, seed)[0][0] for seed in range(9)]
    assert rows[0]["saco"] > np.median([row["random_saco"] for row in rows])
