"""An untrained estimator: the peak of the power spectrum."""

import torch
from torch import Tensor

from rppg.dsp.spectrum import compute_fourier_basis
from rppg.models.rate import Estimate, RateModel, average_rois, rate_axis
from rppg.preprocessing.inputs.bvp import BVPInputSpec
from rppg.preprocessing.inputs.spec import validate_band
from rppg.preprocessing.timeline import BVP_HZ, BVP_WINDOW_SAMPLES


class FourierPeak(RateModel):
    """The mean over ROIs of each ROI's spectral peak, on a grid of 0.1 bpm."""

    supports_waveform_protocols = True
    input: BVPInputSpec
    basis: Tensor

    def __init__(self, projection: str, band_bpm: tuple[float, float]) -> None:
        super().__init__(BVPInputSpec(projection, validate_band(band_bpm)))
        _, basis = compute_fourier_basis(BVP_WINDOW_SAMPLES, BVP_HZ, self.input.band_bpm, taper=0.0)
        self.register_buffer("basis", torch.from_numpy(basis), persistent=False)

    def represent(self, pulse: Tensor) -> Tensor:
        """Return the power spectra, (batch, rois, bins)."""
        centred = pulse - pulse.mean(dim=-1, keepdim=True)
        return (centred @ self.basis[0]).square() + (centred @ self.basis[1]).square()

    def estimate(self, features: Tensor, mask: Tensor) -> Estimate:
        peaks_bpm = rate_axis(self.input.band_bpm, features)[features.argmax(dim=-1)]
        power = average_rois(features, mask)
        profile = power / power.sum(dim=-1, keepdim=True)
        return {"hr_bpm": average_rois(peaks_bpm, mask), "profile": profile}


def create_baseline_model(projection: str, band_bpm: tuple[float, float]) -> RateModel:
    """Return the untrained model that reports use as the baseline."""
    return FourierPeak(projection, band_bpm)
