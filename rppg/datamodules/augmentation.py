"""Augmentations, which run on the training device between a model's `represent` and `estimate`."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from rppg.datamodules.batch import FeatureBatch
from rppg.datamodules.spectra import find_peak_bins
from rppg.errors import UserError
from rppg.models.layers.scalogram import standardise_scalograms
from rppg.preprocessing.inputs.bvp import BVPInputSpec
from rppg.preprocessing.inputs.clips import ClipInputSpec
from rppg.preprocessing.inputs.rgb_traces import RGBTraceInputSpec
from rppg.preprocessing.inputs.spec import InputKind

MIN_LABEL_SD = 1e-8
MIN_DROPOUT_ROI_COUNT = 8  # with fewer ROIs, `ROIDropout` keeps all of them


class Augmentation:
    """A random transform of a training batch. It draws from torch's global generators.

    Attributes:
        input_kind: the `InputSpec.kind` of the models whose features it can transform.
    """

    input_kind: ClassVar[InputKind]

    @property
    def extra_fraction(self) -> float:
        """The fraction of samples that each epoch duplicates, with `is_extra` set."""
        return 0.0

    def __call__(self, batch: FeatureBatch, input_spec: Any) -> FeatureBatch:
        """Return a transformed batch, without modifying `batch`."""
        raise NotImplementedError


@dataclass(frozen=True)
class SpeedAndFlip(Augmentation):
    """RhythmFormer's augmentation of `features` (batch, channels, frames, height, width).

    With `probability`, a clip below `slow_bpm` is resampled to double speed, and a clip above
    `fast_bpm` to half speed, together with its label and auxiliary inputs (batch, frames). The
    whole batch is then flipped horizontally with probability 0.5.
    """

    probability: float
    slow_bpm: float
    fast_bpm: float
    input_kind = "clips"

    def __call__(self, batch: FeatureBatch, input_spec: ClipInputSpec) -> FeatureBatch:
        features, labels = batch["features"].clone(), batch["targets"]["ppg"].clone()
        auxiliary_inputs = {
            name: value.clone() for name, value in batch["auxiliary_inputs"].items()
        }
        frame_count = labels.shape[1]
        frequencies_hz, peak_bins = find_peak_bins(
            labels, input_spec.fps, input_spec.is_differenced
        )
        for index, hr_bpm in enumerate(60 * frequencies_hz[peak_bins]):
            is_selected = torch.rand(()) < self.probability
            offset = torch.randint(frame_count // 2, ())
            if not is_selected or self.slow_bpm <= hr_bpm <= self.fast_bpm:
                continue
            frames = torch.arange(frame_count)
            # Source positions in half frames: an odd position is the mean of two frames.
            positions = (
                offset + frames if hr_bpm > self.fast_bpm else 4 * (frames % (frame_count // 2))
            )
            lower, upper = positions // 2, (positions + 1) // 2
            label = (labels[index, lower] + labels[index, upper]) / 2
            # A constant segment of the label has no training signal.
            if label.std() > MIN_LABEL_SD:
                labels[index] = label
                features[index] = (features[index][:, lower] + features[index][:, upper]) / 2
                for values in auxiliary_inputs.values():
                    values[index] = (values[index, lower] + values[index, upper]) / 2
        return batch | {
            "features": features.flip(-1) if torch.rand(()) < 0.5 else features,
            "auxiliary_inputs": auxiliary_inputs,
            "targets": batch["targets"] | {"ppg": labels},
        }


@dataclass(frozen=True)
class FlipCropRotate(Augmentation):
    """egoPPG's augmentation of `features` (batch, channels, frames, height, width).

    Each clip is flipped along each spatial axis with probability 0.5, cropped to a random half of
    its rows, centred with zero padding, and rotated by up to `max_angle_deg`.
    """

    max_angle_deg: float
    input_kind = "clips"

    def __call__(self, batch: FeatureBatch, input_spec: ClipInputSpec) -> FeatureBatch:
        clips = [self._transform_clip(clip) for clip in batch["features"]]
        return batch | {"features": torch.stack(clips)}

    def _transform_clip(self, clip: Tensor) -> Tensor:
        height, width = clip.shape[-2:]
        clip = clip.flip([axis for axis in (-1, -2) if torch.rand(()) < 0.5])
        top = int(torch.randint(height // 2 + 1, ()))
        padding = (0, 0, height // 4, height - height // 2 - height // 4)
        clip = nn.functional.pad(clip[..., top : top + height // 2, :], padding)
        angle = math.radians(self.max_angle_deg * (2 * float(torch.rand(())) - 1))
        # Grid coordinates are normalised per axis, so a rigid rotation needs the aspect ratio.
        cos, sin, aspect_ratio = math.cos(angle), math.sin(angle), width / height
        rotation = clip.new_tensor([[cos, -sin / aspect_ratio, 0], [sin * aspect_ratio, cos, 0]])
        grid = nn.functional.affine_grid(
            rotation.expand(len(clip), 2, 3), list(clip.shape), align_corners=False
        )
        return nn.functional.grid_sample(clip, grid, "nearest", align_corners=False)


@dataclass(frozen=True)
class ROIDropout(Augmentation):
    """Drops ROIs from `features` (batch, rois, 3, samples), and jitters the white balance.

    Attributes:
        least_share: the minimum fraction of the ROIs to keep.
        colour_sd: the standard deviation of each channel's log gain.
        hide_motion: the probability of setting a sample's `motion` input to zero.
    """

    least_share: float
    colour_sd: float
    hide_motion: float
    input_kind = "rgb_traces"

    def __call__(self, batch: FeatureBatch, input_spec: RGBTraceInputSpec) -> FeatureBatch:
        traces, auxiliary_inputs = batch["features"], batch["auxiliary_inputs"]
        mask, motion = auxiliary_inputs["mask"], auxiliary_inputs["motion"]
        sample_count, roi_count = mask.shape
        if roi_count >= MIN_DROPOUT_ROI_COUNT:
            min_count = max(1, round(self.least_share * roi_count))
            selected_count = int(torch.randint(min_count, roi_count + 1, ()))
            priorities = torch.rand_like(traces[:, :, 0, 0]) + mask  # valid ROIs rank first
            roi_indices = priorities.topk(selected_count).indices
            sample_indices = torch.arange(sample_count, device=mask.device)[:, None]
            traces, mask = traces[sample_indices, roi_indices], mask[sample_indices, roi_indices]
        gains = (self.colour_sd * torch.randn_like(traces[:, :1, :, :1])).exp()
        motion = motion * (torch.rand_like(motion[:, :1, :1]) >= self.hide_motion)
        return batch | {
            "features": traces * gains,
            "auxiliary_inputs": auxiliary_inputs | {"mask": mask, "motion": motion},
        }


@dataclass(frozen=True)
class FrequencyRescaling(Augmentation):
    """The CWT paper's augmentation of scalograms: `features` (batch, rois, bins, steps).

    Attributes:
        extra_share: the fraction of samples to add to each epoch. Only those are transformed.
        target_bpm: [low, high]; each extra sample is rescaled to a uniform draw from this range.
    """

    extra_share: float
    target_bpm: tuple[float, float]
    input_kind = "bvp"

    def __post_init__(self) -> None:
        if self.extra_share < 0:
            raise UserError(
                f"augmentation.extra_share is {self.extra_share}; it must be 0 or more."
            )
        if len(self.target_bpm) != 2 or min(self.target_bpm) <= 0:
            raise UserError(
                f"augmentation.target_bpm is {list(self.target_bpm)}; it must be [low,high], with "
                "both above 0."
            )

    @property
    def extra_fraction(self) -> float:
        return self.extra_share

    def __call__(self, batch: FeatureBatch, input_spec: BVPInputSpec) -> FeatureBatch:
        is_extra = batch["is_extra"]
        if not is_extra.any():
            return batch
        features, rates_bpm = batch["features"].clone(), batch["targets"]["hr_bpm"].clone()
        new_rates_bpm = torch.empty(int(is_extra.sum())).uniform_(*self.target_bpm).to(rates_bpm)
        features[is_extra] = rescale_scalograms(
            features[is_extra], new_rates_bpm / rates_bpm[is_extra], input_spec.band_bpm
        )
        rates_bpm[is_extra] = new_rates_bpm
        return batch | {"features": features, "targets": batch["targets"] | {"hr_bpm": rates_bpm}}


def rescale_scalograms(
    scalograms: Tensor, factors: Tensor, band_bpm: tuple[float, float]
) -> Tensor:
    """Multiply the frequency axis of `scalograms` (batch, rois, bins, steps) by `factors` (batch,).

    Bins whose source is outside `band_bpm` get zero magnitude. The result is standardised.
    """
    bin_count, (low_bpm, high_bpm) = scalograms.shape[2], band_bpm
    axis_bpm = torch.linspace(low_bpm, high_bpm, bin_count, device=factors.device)
    source_bpm = axis_bpm / factors[:, None]
    positions = (source_bpm - low_bpm) / (high_bpm - low_bpm) * (bin_count - 1)
    distances = positions[:, :, None] - torch.arange(bin_count, device=factors.device)
    weights = (1 - distances.abs()).clamp(min=0)  # (batch, output bins, input bins)
    magnitudes = scalograms - scalograms.amin(dim=(2, 3), keepdim=True)
    return standardise_scalograms(weights[:, None] @ magnitudes)
