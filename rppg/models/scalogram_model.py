"""The base class of rate models whose features are scalograms."""

from torch import Tensor

from rppg.models.layers.scalogram import Scalogram, standardise_scalograms
from rppg.models.rate import RateModel
from rppg.preprocessing.inputs.bvp import BVPInputSpec
from rppg.preprocessing.inputs.spec import validate_band


class ScalogramModel(RateModel):
    """`represent` returns standardised scalograms, (batch, rois, 300 rates, 100 time steps).

    Args:
        projection: the method that converts RGB traces to a BVP, such as chrom.
        precision: the argument of `pywt.cwt`.
        n_regions: the number of ROIs that the model requires; None for any.
    """

    cpu_batch_size = 4

    def __init__(
        self,
        projection: str,
        band_bpm: tuple[float, float],
        precision: int,
        n_regions: int | None = None,
    ) -> None:
        super().__init__(BVPInputSpec(projection, validate_band(band_bpm), n_regions))
        self.scalogram = Scalogram(self.input.band_bpm, precision)

    def represent(self, pulse: Tensor) -> Tensor:
        return standardise_scalograms(self.scalogram(pulse))
