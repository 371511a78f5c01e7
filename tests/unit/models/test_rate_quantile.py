import numpy as np
import pytest
import torch
from scipy import stats

from rppg.models.rate import compute_quantile


@pytest.mark.parametrize("probability", [0.05, 0.5, 0.95])
def test_quantile_matches_a_normal_distribution(probability):
    profile = torch.tensor(0.25 * stats.norm.pdf(np.linspace(40, 200, 641), 71.6, 2) + 1e-15)[None]
    actual_bpm = compute_quantile(profile, (40, 200), probability).item()
    assert actual_bpm == pytest.approx(stats.norm.ppf(probability, 71.6, 2), abs=0.02)
