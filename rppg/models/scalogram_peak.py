"""An untrained estimator: the peak of the scalogram."""

from torch import Tensor

from rppg.models.rate import Estimate, average_rois, rate_axis
from rppg.models.scalogram_model import ScalogramModel


class ScalogramPeak(ScalogramModel):
    """The heart rate at the maximum of the scalogram's mean over time and ROIs."""

    def estimate(self, features: Tensor, mask: Tensor) -> Estimate:
        profile = average_rois(features.mean(dim=-1), mask)
        hr_bpm = rate_axis(self.input.band_bpm, profile)[profile.argmax(dim=-1)]
        profile = profile - profile.amin(dim=-1, keepdim=True)
        return {"hr_bpm": hr_bpm, "profile": profile / profile.sum(dim=-1, keepdim=True)}
