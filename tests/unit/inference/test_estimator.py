"""The class attributes of a model decide how it is run, not its class."""

import numpy as np
import pytest
import torch

from rppg.inference.estimator import create_estimator
from rppg.inference.testing import predict_test_recording
from rppg.models.rate import RateModel, rate_axis
from rppg.preprocessing.inputs.bvp import BVPInputSpec
from tests.support.commands import build_test_model
from tests.support.networks import get_small_model_overrides
from tests.support.preprocessing import preprocess_traces
from tests.support.traces import make_traces


class NormalDistributionModel(RateModel):
    """Outputs a normal distribution with a standard deviation of 1 bpm, and no BVP."""

    outputs_distribution = True

    def __init__(self, mean_bpm):
        super().__init__(BVPInputSpec("pos", (40.0, 200.0)))
        self.mean_bpm = mean_bpm

    def represent(self, pulse):
        return pulse

    def estimate(self, features, mask):
        axis_bpm = rate_axis(self.input.band_bpm, torch.empty(641))
        profile = (-((axis_bpm - self.mean_bpm) ** 2) / 2).softmax(dim=0).expand(len(mask), -1)
        return {"hr_bpm": torch.full((len(mask),), self.mean_bpm), "profile": profile}


@pytest.fixture(scope="module")
def recording():
    return preprocess_traces(make_traces(72, 12))


def test_any_model_that_outputs_a_distribution_gets_an_interval(recording):
    windows, _ = predict_test_recording(
        create_estimator(NormalDistributionModel(72.0)),
        recording,
        abstain=True,
        is_waveform_protocol=False,
        diagnostics=False,
        show_faces=False,
    )
    radius_bpm = 1.645 * np.hypot(1, 0.003 * 72)  # the distribution's and the timestamps' error
    np.testing.assert_allclose(windows.low_bpm, 72 - radius_bpm, atol=0.02)
    np.testing.assert_allclose(windows.high_bpm, 72 + radius_bpm, atol=0.02)


def test_non_finite_output_gets_a_reason(recording):
    windows = create_estimator(NormalDistributionModel(np.inf)).predict_recording(recording).windows
    assert windows.hr_bpm.isna().all()
    assert set(windows.reason) == {"the model's output is not finite"}


@pytest.mark.parametrize(("name", "expected"), [("ridge", "32-true"), ("physnet", "bf16-mixed")])
def test_mixed_precision_applies_to_waveform_models_only(name, expected):
    model = build_test_model(*get_small_model_overrides(name))
    assert create_estimator(model, precision="bf16-mixed").precision == expected
