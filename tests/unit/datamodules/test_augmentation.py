import pytest
import torch

from rppg.datamodules.augmentation import (
    FlipCropRotate,
    FrequencyRescaling,
    ROIDropout,
    SpeedAndFlip,
)
from rppg.preprocessing.inputs.clips import ClipInputSpec
from tests.support.commands import build_test_model

CLIP_SPEC = ClipInputSpec(160, 30.0, (2, 2), 3, "standardised", (40.0, 200.0))
ROW_INDEX_CLIPS = torch.arange(1.0, 49)[:, None].expand(6, 1, 4, 48, 128)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def create_clip_batch(rates_bpm):
    """Return clips whose pixels, label and IMU input are all the same sinusoid."""
    times_s = torch.arange(160) / 30
    labels = torch.sin(2 * torch.pi * torch.tensor(rates_bpm)[:, None] / 60 * times_s)
    return {
        "features": labels[:, None, :, None, None].repeat(1, 3, 1, 2, 2),
        "targets": {"ppg": labels},
        "auxiliary_inputs": {"imu": labels},
    }


def test_speed_change_moves_rates_towards_the_other_extreme():
    batch = SpeedAndFlip(1.0, 75, 90)(create_clip_batch([67.5, 80, 135]), CLIP_SPEC)
    peaks_bpm = torch.fft.rfft(batch["targets"]["ppg"], 1800).abs().argmax(dim=1)
    assert peaks_bpm.tolist() == pytest.approx([135, 80, 67.5], abs=1.5)


def test_speed_change_keeps_inputs_aligned_with_the_label():
    batch = SpeedAndFlip(1.0, 75, 90)(create_clip_batch([67.5, 80, 135]), CLIP_SPEC)
    assert torch.equal(batch["features"][:, 0, :, 0, 0], batch["targets"]["ppg"])
    assert torch.equal(batch["auxiliary_inputs"]["imu"], batch["targets"]["ppg"])


def test_speed_change_never_produces_a_constant_label():
    batch = create_clip_batch([130.0] * 40)
    batch["targets"]["ppg"][:, 25:] = 0
    labels = SpeedAndFlip(1.0, 75, 90)(batch, CLIP_SPEC)["targets"]["ppg"]
    assert (labels.std(dim=1) > 0).all()
    assert 5 < (labels == batch["targets"]["ppg"]).all(dim=1).sum() < 35


def test_crop_centres_a_random_half_of_the_rows():
    columns = FlipCropRotate(0)({"features": ROW_INDEX_CLIPS}, None)["features"][:, 0, 0, :, 0]
    assert not columns[:, :12].any()
    assert not columns[:, 36:].any()
    assert (columns[:, 12:36].diff().abs() == 1).all()
    assert len(columns[:, 12].unique()) > 2


def test_all_frames_of_a_clip_get_the_same_rotation():
    clips = FlipCropRotate(20)({"features": ROW_INDEX_CLIPS}, None)["features"]
    assert (clips == clips[:, :, :1]).all()


def test_rotation_is_limited_to_max_angle():
    clips = FlipCropRotate(20)({"features": ROW_INDEX_CLIPS}, None)["features"]
    masks = [(clips[:, 0, 0, :, column] > 0).float() for column in (44, 84)]
    left_row, right_row = (mask @ torch.arange(48.0) / mask.sum(dim=1) for mask in masks)
    assert 5 < ((right_row - left_row) / 40).atan().rad2deg().abs().max() < 21


def test_roi_dropout_drops_invalid_rois_first():
    mask = (torch.arange(16) < 12).expand(4, -1)
    batch = {
        "features": torch.ones(4, 16, 3, 10),
        "auxiliary_inputs": {"mask": mask, "motion": torch.ones(4, 4, 10)},
    }
    masks = [ROIDropout(0.25, 0, 0)(batch, None)["auxiliary_inputs"]["mask"] for _ in range(20)]
    assert len({mask.shape[1] for mask in masks}) > 3
    assert all((mask.sum(dim=1) == min(mask.shape[1], 12)).all() for mask in masks)


@pytest.fixture(scope="module")
def rescaling_batches():
    """Eight scalograms at 80 bpm before and after rescaling. All but the first are extra."""
    model = build_test_model("model=cwt_argmax")
    pulse = torch.sin(2 * torch.pi * 80 / 60 * torch.arange(600) / 60) + 0.1 * torch.randn(
        8, 3, 600
    )
    batch = {
        "features": model.represent(pulse),
        "targets": {"hr_bpm": torch.full((8,), 80.0)},
        "is_extra": torch.arange(8) > 0,
    }
    return batch, FrequencyRescaling(0.5, (55, 140))(batch, model.input)


def test_rescaling_moves_the_peak_to_the_new_target(rescaling_batches):
    _, rescaled = rescaling_batches
    rates_bpm = rescaled["targets"]["hr_bpm"]
    peaks_bpm = torch.linspace(45, 150, 300)[rescaled["features"].mean(dim=(1, 3)).argmax(dim=1)]
    assert (peaks_bpm / rates_bpm - 1).abs().max() < 0.03
    assert rates_bpm[1:].std() > 10


def test_rescaling_changes_only_extra_samples(rescaling_batches):
    original, rescaled = rescaling_batches
    assert rescaled["targets"]["hr_bpm"][0] == 80
    assert torch.equal(rescaled["features"][0], original["features"][0])
