"""PhysNet (Yu, Li and Zhao), whose encoder-decoder PhysNetSA, PulseFormer and WSFG extend."""

from collections.abc import Callable
from typing import Any, ClassVar

from torch import Tensor, nn

from rppg.models.layers.blocks import build_waveform_head
from rppg.models.layers.convolution import build_conv_block_3d, use_channels_last
from rppg.models.validation import validate_minimum
from rppg.models.waveform import WaveformModel

POOL_SIZES = ((1, 2, 2), (2, 2, 2), (2, 2, 2), (1, 2, 2))  # of the four encoder stages


def build_physnet(
    channels: int,
    clip_frames: int,
    width: int,
    build_before_pool: Callable[[], nn.Module] | None = None,
    build_after_pool: Callable[[int, int, int], nn.Module] = nn.Identity,
) -> nn.Sequential:
    """Return a network from (batch, channels, clip_frames, height, width) to (batch, clip_frames).

    Args:
        build_before_pool: builds a layer to insert before each stage's pooling.
        build_after_pool: builds a layer to insert after each stage, from the stage's index and its
            numbers of output channels and frames.
    """
    validate_minimum("model.width", width, 4)
    stem = build_conv_block_3d(channels, width // 4, (1, 5, 5))
    pair_channels = [(width // 4, width // 2, width), *[(width, width, width)] * 3]
    *block_pairs, bottleneck = (
        nn.Sequential(
            build_conv_block_3d(in_channels, mid_channels, 3),
            build_conv_block_3d(mid_channels, out_channels, 3),
        )
        for in_channels, mid_channels, out_channels in pair_channels
    )
    layers: list[nn.Module] = []
    frame_count = clip_frames
    for index, (stage, pool_size) in enumerate(zip([stem, *block_pairs], POOL_SIZES, strict=True)):
        frame_count //= pool_size[0]
        last_block: Any = stage[1] if index else stage
        if build_before_pool:
            last_block.append(build_before_pool())
        last_block.append(nn.MaxPool3d(pool_size))
        layers += [stage, build_after_pool(index, width if index else width // 4, frame_count)]
    layers.append(bottleneck)
    for _ in range(2):
        upsample = nn.ConvTranspose3d(width, width, (4, 1, 1), (2, 1, 1), (1, 0, 0))
        layers.append(nn.Sequential(upsample, nn.BatchNorm3d(width), nn.ELU()))
    return use_channels_last(nn.Sequential(*layers, build_waveform_head(width)))


class PhysNet(WaveformModel):
    gate_class: ClassVar[type[nn.Module] | None] = None  # inserted before each pooling layer

    def __init__(self, width: int, **clip: Any) -> None:
        super().__init__(**clip)
        self.validate_clip_size(frame_multiple=4, min_size_px=16)
        self.network = build_physnet(
            self.input.channels, self.input.clip_frames, width, self.gate_class
        )

    def estimate(self, features: Tensor) -> Tensor:
        return self.network(features)
