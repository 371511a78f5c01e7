import pytest
import torch
from torch import nn

from tests.support.commands import build_test_model
from tests.support.networks import generate_bvp_windows


@pytest.mark.parametrize("name", ["cwt_cnn", "gap_cnn", "cwt_argmax", "chrom_fft"])
def test_masked_rois_do_not_affect_the_estimate_in_training(name):
    model = build_test_model(f"model={name}").train()
    pulse, mask = generate_bvp_windows([70.0, 110.0], roi_count=1)
    padded_pulse = torch.cat([pulse, torch.randn(2, 2, 600)], dim=1)
    torch.manual_seed(0)
    expected = model(pulse, mask)["hr_bpm"]
    torch.manual_seed(0)
    actual = model(padded_pulse, nn.functional.pad(mask, (0, 2)))["hr_bpm"]
    torch.testing.assert_close(actual, expected)
