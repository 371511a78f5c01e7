"""Raw attention, attention rollout and attention flow.

Each method reduces the matrices of consecutive blocks, (blocks, queries, keys), to a salience for
each key, (keys,).
"""

from collections.abc import Callable
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from rppg.explain.max_flow import compute_max_flows
from rppg.models.rhythmformer import BLOCKS_PER_STAGE


def add_residual(attention: Tensor) -> Tensor:
    """Average each matrix with the identity, which represents the block's residual connection."""
    return (attention + torch.eye(attention.shape[-1], device=attention.device)) / 2


def compose_matrices(matrices: Tensor) -> Tensor:
    """Return the product of `matrices` in which the first is applied first."""
    return reduce(lambda product, matrix: matrix @ product, matrices)


def compute_raw_attention(attention: Tensor) -> Tensor:
    """Return the attention that each key receives, averaged over the last stage's blocks."""
    return attention[-BLOCKS_PER_STAGE:].sum(dim=1).mean(dim=0)


def compute_rollout(attention: Tensor) -> Tensor:
    """Return the column sums of the product of all blocks."""
    return compose_matrices(add_residual(attention)).sum(dim=0)


def compute_flow(attention: Tensor) -> Tensor:
    """Return the sum of the maximum flows from each input token to every output token."""
    capacities = add_residual(attention).cpu().numpy().astype(np.float64)
    return torch.from_numpy(compute_max_flows(capacities).sum(axis=0))


PROPAGATION_METHODS: dict[str, Callable[[Tensor], Tensor]] = {
    "raw": compute_raw_attention,
    "rollout": compute_rollout,
    "flow": compute_flow,
}


def compute_leakage(method: str, first: Tensor, second: Tensor) -> float:
    """Return the fraction of a stage's attribution between regions that neither block routes.

    Args:
        method: `rollout` or `flow`.
        first, second: the two blocks' attention (regions, regions), not pooled over time.
    """
    first, second = add_residual(first), add_residual(second)
    if method == "rollout":
        attribution = second @ first
    else:  # with one middle layer, the maximum flow is Σ min(a, b) = (Σa + Σb − Σ|a − b|) / 2
        first, second = first.double(), second.double()
        distances = torch.cdist(second, first.T, p=1)
        attribution = (second.sum(dim=1, keepdim=True) + first.sum(dim=0) - distances) / 2
    is_unrouted = (first == 0) & (second == 0)
    return float(attribution[is_unrouted].clamp(min=0).sum() / attribution.sum())
