"""Ridge's symmetries, and the bundled weights on planted pulses."""

import pytest
import torch

from rppg.checkpoints.checkpoint import BUNDLED_CHECKPOINT_PATH, Checkpoint
from rppg.commands.composition import compose_config
from rppg.commands.overrides import parse_overrides
from rppg.models.ridge import BINS_PER_OCTAVE
from tests.support.commands import build_test_model
from tests.support.traces import make_traces


@pytest.fixture(scope="module")
def checkpoint():
    return Checkpoint.load(BUNDLED_CHECKPOINT_PATH)


@pytest.fixture(scope="module")
def bundled_model(checkpoint):
    return checkpoint.build_model().requires_grad_(False)


def create_window(hr_bpm, roi_count=3):
    traces = torch.tensor(make_traces(hr_bpm, 10, roi_count=roi_count)["rgb"]).float()
    mask = torch.ones(1, roi_count, dtype=bool)
    return {"pulse": traces.permute(1, 2, 0)[None], "mask": mask, "motion": torch.zeros(1, 4, 300)}


def test_bundled_checkpoint_is_at_most_2_mb():
    assert BUNDLED_CHECKPOINT_PATH.stat().st_size <= 2_000_000


def test_bundled_weights_are_trained_on_simulated_data_only(checkpoint):
    assert checkpoint.config["dataset"]["name"] == "varied"
    assert not checkpoint.ancestor_subjects


def test_bundled_model_matches_its_experiment(checkpoint):
    experiment = compose_config("train", parse_overrides(["experiment=ridge_shipped"]))
    assert checkpoint.config["model"] == experiment["model"]


@pytest.mark.parametrize("hr_bpm", [42, 46, 72, 118, 170, 195])
@pytest.mark.parametrize("roi_count", [1, 3, 64])
def test_planted_rate_is_estimated_from_any_roi_count(bundled_model, hr_bpm, roi_count):
    estimate = bundled_model(**create_window(hr_bpm, roi_count))
    assert estimate["hr_bpm"].item() == pytest.approx(hr_bpm, abs=1)


def test_close_rates_are_resolved(bundled_model):
    low_bpm, high_bpm = (bundled_model(**create_window(bpm))["hr_bpm"].item() for bpm in (71.6, 72))
    assert high_bpm - low_bpm == pytest.approx(0.4, abs=0.25)


def test_profile_is_invariant_to_the_order_of_rois(bundled_model):
    inputs = create_window(83, 5)
    actual = bundled_model(**inputs | {"pulse": inputs["pulse"].flip(1)})["profile"]
    torch.testing.assert_close(actual, bundled_model(**inputs)["profile"], atol=1e-4, rtol=0)


def test_profile_is_invariant_to_masked_rois(bundled_model):
    inputs = create_window(83, 5)
    padded = torch.cat([inputs["pulse"], 255 * torch.rand(1, 2, 3, 300)], dim=1)
    actual = bundled_model(padded, torch.arange(7)[None] < 5, motion=inputs["motion"])["profile"]
    torch.testing.assert_close(actual, bundled_model(**inputs)["profile"], atol=1e-4, rtol=0)


def test_network_is_shift_equivariant_along_the_rate_axis():
    model, shift = build_test_model("model=ridge").eval(), BINS_PER_OCTAVE // 4
    for block in model.judge[1:4]:  # the global maximum would depend on the ends of the axis
        block.rivals = None
    channels, outputs = torch.zeros(1, model.spectra.n_channels, 167), []
    channels[..., 65:70] = torch.randn(model.spectra.n_channels, 5)
    model.judge.register_forward_hook(lambda _, inputs, output: outputs.append(output[0]))
    model.spectra.register_forward_hook(lambda _, inputs, output: output | {"channels": channels})
    model(**create_window(80))
    channels = channels.roll(shift, -1)
    model(**create_window(80))
    expected, actual = outputs[0][22:36], outputs[1][22 + shift : 36 + shift]
    torch.testing.assert_close(actual, expected)
    assert expected.std(dim=0).min() > 0.01
