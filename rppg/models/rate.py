"""The base class and tensor operations of models that estimate a heart rate per window."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from rppg.models.base import BaseModel
from rppg.preprocessing.inputs.bvp import BVPInputSpec
from rppg.preprocessing.inputs.rgb_traces import RGBTraceInputSpec

Estimate = dict[str, Tensor]


class RateModel(BaseModel):
    """A subclass implements `represent` and `estimate`. Augmentation runs between the two.

    An estimate has `hr_bpm` (batch,), and optionally a `profile` (batch, bins): a weight for each
    of `bins` evenly spaced rates across the band. Any other entry of shape (batch,) becomes a
    column of windows.csv.

    Attributes:
        input: the spec of the windows that the model takes.
        cpu_batch_size: windows per inference batch on a CPU, limited by the processor cache.
    """

    cpu_batch_size: ClassVar[int] = 16

    def __init__(self, model_input: BVPInputSpec | RGBTraceInputSpec) -> None:
        super().__init__()
        self.input = model_input

    def represent(self, pulse: Tensor) -> Tensor:
        """Convert `pulse` to features (batch, rois, ...), without parameters.

        `pulse` is the BVP (batch, rois, samples) for a `BVPInputSpec`, and the raw RGB traces
        (batch, rois, 3, samples) for an `RGBTraceInputSpec`.
        """
        raise NotImplementedError

    def estimate(self, features: Tensor, mask: Tensor) -> Estimate:
        """Estimate the heart rate from the ROIs for which `mask` (batch, rois) is True."""
        raise NotImplementedError

    def forward(self, pulse: Tensor, mask: Tensor, **auxiliary_inputs: Tensor) -> Estimate:
        return self.estimate(self.represent(pulse), mask, **auxiliary_inputs)


def rate_axis(band_bpm: tuple[float, float], like: Tensor) -> Tensor:
    """Return the float32 heart rates, in bpm, of the bins along the last axis of `like`."""
    return torch.linspace(*band_bpm, like.shape[-1], device=like.device)


def compute_quantile(profile: Tensor, band_bpm: tuple[float, float], probability: float) -> Tensor:
    """Return the quantile (batch,), in bpm, of a positive, normalised `profile` (batch, bins)."""
    mass_below = profile.cumsum(dim=-1) - profile
    bin_position = ((probability - mass_below) / profile).clamp(0, 1).sum(dim=-1)
    step_bpm = (band_bpm[1] - band_bpm[0]) / (profile.shape[-1] - 1)
    return band_bpm[0] + (bin_position - 0.5) * step_bpm


def average_rois(values: Tensor, mask: Tensor) -> Tensor:
    """Average `values` (batch, rois, ...) over the ROIs for which `mask` (batch, rois) is True."""
    weights = mask / mask.sum(dim=1, keepdim=True)
    return (values * weights.view(*mask.shape, *[1] * (values.ndim - 2))).sum(dim=1)


def apply_to_valid_rois(layer: nn.Module, features: Tensor, mask: Tensor) -> Tensor:
    """Apply `layer` to the valid ROIs only, so that padding does not enter batch statistics."""
    if torch.compiler.is_exporting():  # an exported graph cannot have data-dependent shapes
        return layer(features.flatten(0, 1)).unflatten(0, mask.shape)
    valid_outputs = layer(features[mask])
    outputs = valid_outputs.new_zeros(*mask.shape, *valid_outputs.shape[1:])
    outputs[mask] = valid_outputs
    return outputs
