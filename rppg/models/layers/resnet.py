"""ResNet-18 (He, Zhang, Ren and Sun) without its classifier, with torchvision's state_dict keys."""

from collections import OrderedDict

from torch import Tensor, nn

from rppg.models.layers.blocks import SpatialMean


class ResidualBlock(nn.Module):
    """A basic block. It halves the resolution if it doubles the channels."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        stride = out_channels // in_channels
        self.conv1 = nn.Conv2d(in_channels, out_channels, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(out_channels, out_channels, 3, 1, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(out_channels)
        self.bn2 = nn.BatchNorm2d(out_channels)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(in_channels, out_channels, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(out_channels))

    def forward(self, x: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return (self.downsample(x) + residual).relu_()


def build_resnet18(channels: int, base_channels: int) -> nn.Module:
    """Return a network from (batch, channels, height, width) to (batch, 8·base_channels).

    The published `base_channels` is 64.
    """
    layers: dict[str, nn.Module] = {
        "conv1": nn.Conv2d(channels, base_channels, 7, 2, 3, bias=False),
        "bn1": nn.BatchNorm2d(base_channels),
        "relu": nn.ReLU(inplace=True),
        "pool": nn.MaxPool2d(3, 2, 1),
    }
    for stage in range(4):
        in_channels, out_channels = base_channels << max(0, stage - 1), base_channels << stage
        layers[f"layer{stage + 1}"] = nn.Sequential(
            ResidualBlock(in_channels, out_channels), ResidualBlock(out_channels, out_channels)
        )
    return nn.Sequential(OrderedDict(layers | {"mean": SpatialMean()}))
