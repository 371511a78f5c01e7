"""A model with one input, behind the interface that all attribution methods and scores use."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, override

import numpy as np
import torch
from torch import Tensor

from rppg.preprocessing.inputs.rgb_traces import RGB_TRACE_HZ

FFT_LENGTH = 900  # gives bins that are 2 bpm apart


@dataclass(frozen=True)
class AttributionInput:
    """A waveform model with one clip. Subclasses adapt rate models to the same interface.

    An attribution map covers the last two axes of `features`: a frame's height and width, or ROIs
    and heart rates. A feature is removed by setting it to 0, the mean of standardised data.

    Attributes:
        features: (1, channels, time, rows, columns).
        label: the reference PPG (1, frames), or the reference heart rate (1,).
        occlusion_grid: the number of patches along the rows and the columns, for occlusion.
        fixed_inputs: the model's other arguments, which are not attributed.
    """

    model: Any
    features: Tensor
    label: Tensor
    occlusion_grid: tuple[int, int]
    fixed_inputs: dict[str, Tensor] = field(default_factory=dict)

    @property
    def map_shape(self) -> tuple[int, int]:
        return self.features.shape[-2], self.features.shape[-1]

    @property
    def pulseless_features(self) -> Tensor:
        """The integration baseline for `baseline=still`: the clip's mean frame."""
        return self.features.mean(dim=2, keepdim=True)

    @cached_property
    def output(self) -> Tensor:
        """The prediction for the unperturbed `features`."""
        with torch.no_grad():
            return self.predict(self.features)

    def predict(self, features: Tensor) -> Tensor:
        """Return the waveform (1, frames)."""
        return self.model.estimate(features, **self.fixed_inputs)

    def compute_objective(self, output: Tensor) -> Tensor:
        """Return the scalar to differentiate: the negative mean squared error against `label`.

        `output` is scaled by the standard deviation of the unperturbed output, not by its own. The
        training losses are scale-invariant, so their gradients diverge near the zero baseline and
        would dominate the path integral.
        """
        scaled = (output - output.mean()) / self.output.std().clamp(min=1e-12)
        return -(scaled - (self.label - self.label.mean()) / self.label.std()).square().mean()

    def compute_output_change(self, features: Tensor) -> Tensor:
        """Return the mean absolute difference (1,) of the output for `features` from `output`."""
        return (self.predict(features) - self.output).abs().mean(dim=1)

    @torch.no_grad()
    def measure_impact(self, removal_mask: np.ndarray) -> float:
        """Return the output's change when the features in `removal_mask` (rows, columns) are 0."""
        is_retained = torch.from_numpy(~removal_mask).to(self.features)
        return float(self.compute_output_change(self.features * is_retained))


@dataclass(frozen=True)
class ScalogramAttributionInput(AttributionInput):
    """A rate model with the scalograms of one window, as (1, 1, steps, rois, rates)."""

    @property
    @override
    def pulseless_features(self) -> Tensor:
        """Zeros, because a scalogram's mean over time still has a peak at the heart rate."""
        return torch.zeros_like(self.features)

    @override
    def predict(self, features: Tensor) -> Tensor:
        """Return the heart rate (1, 1)."""
        scalograms = features[:, 0].permute(0, 2, 3, 1)
        return self.model.estimate(scalograms, **self.fixed_inputs)["hr_bpm"][:, None]

    @override
    def compute_objective(self, output: Tensor) -> Tensor:
        """Return the heart rate itself; `label` is not used."""
        return output.sum()


@dataclass(frozen=True)
class SpectralGainAttributionInput(AttributionInput):
    """A rate model with the RGB traces of one window, which are in `fixed_inputs`.

    `features` (1, 1, 1, rois, bands) are the gains of a filter bank on each ROI's trace. The output
    is the heart rate distribution, because its median changes only once its peak is removed.
    """

    @property
    @override
    def pulseless_features(self) -> Tensor:
        return torch.zeros_like(self.features)

    @override
    def predict(self, features: Tensor) -> Tensor:
        """Return the distribution (1, bins) for the traces filtered by the gains in `features`."""
        traces, band_count = self.fixed_inputs["pulse"], self.map_shape[1]
        rates_bpm = 60 * torch.fft.rfftfreq(FFT_LENGTH, 1 / RGB_TRACE_HZ, device=traces.device)
        low_bpm, high_bpm = self.model.input.band_bpm
        band_indices = ((rates_bpm - low_bpm) / (high_bpm - low_bpm) * band_count).floor().long()
        is_in_band = (band_indices >= 0) & (band_indices < band_count)
        gains = features[:, 0, 0, :, None, band_indices.clamp(0, band_count - 1)]
        spectrum = torch.fft.rfft(traces.diff(dim=-1, prepend=traces[..., :1]), FFT_LENGTH)
        removed = torch.fft.irfft(spectrum * ((1 - gains) * is_in_band))[..., : traces.shape[-1]]
        filtered_traces = (traces - removed.cumsum(-1)).relu()
        return self.model(**self.fixed_inputs | {"pulse": filtered_traces})["profile"]

    @override
    def compute_objective(self, output: Tensor) -> Tensor:
        """Return the projection coefficient of `output` on the unperturbed distribution."""
        return (output * self.output).sum() / self.output.square().sum()

    @override
    def compute_output_change(self, features: Tensor) -> Tensor:
        """Return the total variation distance (1,) from the unperturbed distribution."""
        return (self.predict(features) - self.output).abs().sum(dim=1) / 2
