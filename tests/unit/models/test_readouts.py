import numpy as np
import pytest
import torch
from torch import nn

from rppg.commands.composition import list_group_options
from rppg.models.readouts import FeatureShape, SoftArgmax
from tests.support.commands import build_test_model
from tests.support.networks import generate_bvp_windows


@pytest.mark.parametrize("readout", list_group_options("readout"), scope="class")
@pytest.mark.parametrize("conv1d", [True, False], scope="class")
class TestEveryReadout:
    @pytest.fixture(scope="class")
    @classmethod
    def model(cls, readout, conv1d):
        return build_test_model(
            f"readout={readout}", f"readout.conv1d={str(conv1d).lower()}", "model.n_bins=50"
        )

    def test_every_weight_gets_a_gradient(self, model):
        hr_bpm = model(*generate_bvp_windows([60.0, 120.0], roi_count=1))["hr_bpm"]
        assert hr_bpm.shape == (2,)
        nn.functional.huber_loss(hr_bpm, torch.tensor([60.0, 120.0])).backward()
        weights = [weight for name, weight in model.named_parameters() if "weight" in name]
        assert all(weight.grad.abs().sum() > 0 for weight in weights)

    def test_conv1d_controls_the_input_convolution(self, model, conv1d):
        assert any("readout.conv" in key for key in model.state_dict()) == conv1d


def test_soft_argmax_returns_the_expected_value_of_the_rate():
    readout = SoftArgmax(FeatureShape(1, 300, (45, 150)), conv1d=False, dropout=0, temperature=2)
    readout.score.weight.data = torch.tensor([[[0.0, 1, 0]]])
    readout.score.bias.data = torch.zeros(1)
    scores = torch.full((1, 1, 300), -1e4)
    scores[..., 0], scores[..., 299] = 0, 2 * np.log(3)
    assert readout(scores)["hr_bpm"].item() == pytest.approx(0.25 * 45 + 0.75 * 150)


@pytest.mark.parametrize(("bias", "expected_bpm"), [(-1e3, 45), (1e3, 150)])
def test_bounded_gap_saturates_at_the_band_limits(bias, expected_bpm):
    model = build_test_model("readout=bounded_gap", "model.n_bins=50")
    model.readout.regress[-1].bias.data.fill_(bias)
    assert model(*generate_bvp_windows([80.0]))["hr_bpm"].item() == expected_bpm
