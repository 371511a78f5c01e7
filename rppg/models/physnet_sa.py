"""PhysNetSA (Braun, Armani, Meier, Moebus and Holz): PhysNet with spatial attention."""

import torch
from torch import Tensor, nn

from rppg.models.physnet import PhysNet


class SpatialGate(nn.Module):
    """Weights each position by a function of the maximum and the mean over a stack of planes.

    As in the reference implementation, a stack is `channels` consecutive planes in (channel, frame)
    order, and not the channels of one frame.
    """

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2, 1, 7, padding=3, bias=False)
        self.bn = nn.BatchNorm2d(1, momentum=0.01)

    def forward(self, x: Tensor) -> Tensor:
        stacks = x.reshape(-1, x.shape[1], *x.shape[3:])
        pooled = torch.stack([stacks.amax(dim=1), stacks.mean(dim=1)], dim=1)
        gated = stacks * self.bn(self.conv(pooled)).sigmoid()
        return gated.reshape(x.shape).contiguous(memory_format=torch.channels_last_3d)


class PhysNetSA(PhysNet):
    gate_class = SpatialGate
