"""The CWT paper's conventional CNN, which applies global average pooling to the rate axis too.

The paper specifies no backbone. This one has four 3×3 blocks, each of which halves both axes.
"""

from itertools import pairwise

from torch import Tensor, nn

from rppg.models.layers.blocks import AddChannelAxis, apply_keras_defaults
from rppg.models.layers.convolution import build_conv_block_2d, use_channels_last
from rppg.models.layers.scalogram import N_BINS
from rppg.models.rate import Estimate, apply_to_valid_rois, average_rois
from rppg.models.readouts import FeatureShape, Regression
from rppg.models.scalogram_model import ScalogramModel

CHANNELS = (1, 16, 32, 64, 128)


class ConventionalNetwork(ScalogramModel):
    def __init__(
        self, projection: str, band_bpm: tuple[float, float], precision: int, keras_defaults: bool
    ) -> None:
        super().__init__(projection, band_bpm, precision)
        blocks = [
            build_conv_block_2d(in_channels, out_channels, 3).append(nn.MaxPool2d(2))
            for in_channels, out_channels in pairwise(CHANNELS)
        ]
        self.backbone = use_channels_last(nn.Sequential(AddChannelAxis(), *blocks, nn.Flatten(2)))
        shape = FeatureShape(CHANNELS[-1], N_BINS // 2 ** len(blocks), self.input.band_bpm)
        self.readout = Regression(
            shape, conv1d=False, dropout=0.3, reduce="mean", centred=not keras_defaults
        )
        if keras_defaults:
            apply_keras_defaults(self)

    def estimate(self, features: Tensor, mask: Tensor) -> Estimate:
        return self.readout(average_rois(apply_to_valid_rois(self.backbone, features, mask), mask))
