"""EfficientPhys (Liu, Hill, Jiang, Patel and McDuff)."""

from dataclasses import replace
from typing import Any, ClassVar

from torch import Tensor, nn

from rppg.models.can import ConvolutionalAttentionNetwork
from rppg.models.layers.blocks import compute_spatial_mask, flatten_frames


class EfficientPhys(ConvolutionalAttentionNetwork):
    """A single branch on frame differences, which computes its own attention masks.

    Args:
        predicts_steps: the training label is the first difference of the PPG.
    """

    needs: ClassVar = {"reads_steps": True}

    def __init__(self, predicts_steps: bool = True, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.input = replace(self.input, predicts_steps=predicts_steps)
        self.batch_norm = nn.BatchNorm2d(self.input.channels)

    def estimate(self, features: Tensor) -> Tensor:
        return self.predict_waveform(self.batch_norm(flatten_frames(features)))

    def encode_frames(self, images: Tensor) -> Tensor:
        for stage, mask_conv in zip(self.motion, self.masks, strict=True):
            images = stage(images)
            images = self.pool(images * compute_spatial_mask(mask_conv(images)))
        return images
