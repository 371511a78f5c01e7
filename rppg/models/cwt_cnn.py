"""The frequency-preserving network of the CWT paper. docs/cwt.md lists the deviations."""

from collections.abc import Callable
from itertools import pairwise

from torch import Tensor, nn

from rppg.models.fusion import FUSIONS
from rppg.models.layers.blocks import AddChannelAxis, apply_keras_defaults
from rppg.models.layers.convolution import build_conv_block_2d, use_channels_last
from rppg.models.rate import Estimate, apply_to_valid_rois
from rppg.models.readouts import FeatureShape
from rppg.models.scalogram_model import ScalogramModel
from rppg.models.validation import validate_choice

CHANNELS = (1, 16, 16, 32, 32, 64, 64)
TIME_KERNEL_SIZES = (3, 3, 3, 3, 5, 5)
TIME_STRIDES = (2, 1, 2, 1, 5, 5)  # 100 time steps → 50, 50, 25, 25, 5, 1
RATE_KERNEL_SIZE = 3
# By the number of output bins.
RATE_STRIDES = {300: (1, 1, 1, 1, 1, 1), 100: (3, 1, 1, 1, 1, 1), 50: (3, 1, 2, 1, 1, 1)}


def build_backbone(bin_count: int) -> nn.Module:
    """Return a network from (batch, 100 time steps, 300 rates) to (batch, 64, bin_count).

    The rate axis is last because convolutions are fastest along a long last axis.
    """
    blocks = []
    for (in_channels, out_channels), time_kernel_size, time_stride, rate_stride in zip(
        pairwise(CHANNELS), TIME_KERNEL_SIZES, TIME_STRIDES, RATE_STRIDES[bin_count], strict=True
    ):
        kernel_size, stride = (time_kernel_size, RATE_KERNEL_SIZE), (time_stride, rate_stride)
        # A kernel whose size equals its stride tiles the axis without padding.
        padding = (int(time_stride < time_kernel_size), int(rate_stride < RATE_KERNEL_SIZE))
        blocks.append(build_conv_block_2d(in_channels, out_channels, kernel_size, stride, padding))
    return use_channels_last(nn.Sequential(AddChannelAxis(), *blocks, nn.Flatten(2)))


class CWTNetwork(ScalogramModel):
    """A backbone shared by all ROIs, a fusion of the ROIs, and a readout along the rate axis.

    Args:
        readout: builds the readout from the shape of the backbone's output.
        n_bins: the length of the rate axis after the backbone; a key of RATE_STRIDES.
        fusion: a key of FUSIONS.
        keras_defaults: use Keras's initialisation and normalisation constants, as the paper does.
    """

    def __init__(
        self,
        readout: Callable[[FeatureShape], nn.Module],
        projection: str,
        band_bpm: tuple[float, float],
        precision: int,
        n_bins: int,
        fusion: str,
        keras_defaults: bool,
    ) -> None:
        validate_choice("model.n_bins", n_bins, RATE_STRIDES)
        validate_choice("model.fusion", fusion, FUSIONS)
        fusion_layer = FUSIONS[fusion](CHANNELS[-1])
        super().__init__(projection, band_bpm, precision, fusion_layer.roi_count)
        self.backbone = build_backbone(n_bins)
        self.fusion = fusion_layer
        self.readout = readout(FeatureShape(CHANNELS[-1], n_bins, self.input.band_bpm))
        if keras_defaults:
            apply_keras_defaults(self)

    def estimate(self, features: Tensor, mask: Tensor) -> Estimate:
        roi_features = apply_to_valid_rois(self.backbone, features.mT, mask)
        fused, fusion_columns = self.fusion(roi_features, mask)
        return self.readout(fused) | fusion_columns
