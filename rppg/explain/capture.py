"""RhythmFormer's attention matrices, recomputed from tensors that forward hooks record.

A position is a token's or a region's index within one frame.
"""

from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial

import torch
from einops import rearrange
from torch import Tensor, nn

from rppg.models.layers.periodic_attention import (
    GRID_LAYOUT,
    REGION_LAYOUT,
    PeriodicSparseAttention,
    split_heads,
)


@dataclass
class AttentionRecord:
    """The tensors of one attention block in one forward pass, at a batch size of 1.

    In each attention matrix a row is a query and a column is a key, and rows sum to 1.

    Attributes:
        block_input: (1, channels, frames, height, width).
        queries, keys, values: (1, regions, tokens, channels), the routed attention's inputs.
        attended: the routed attention's output, of the same shape.
    """

    block: PeriodicSparseAttention
    block_input: Tensor = field(init=False)
    queries: Tensor = field(init=False)
    keys: Tensor = field(init=False)
    values: Tensor = field(init=False)
    attended: Tensor = field(init=False)

    @cached_property
    def axis_sizes(self) -> dict[str, int]:
        return self.block.get_axis_sizes(self.block_input)

    @property
    def scale(self) -> float:
        return float(self.queries.shape[-1] ** -0.5)

    @property
    def routing(self) -> Tensor:
        """(1, regions, top_k) indices of the regions to which each region attends."""
        return self._scores_and_routing[1]

    @cached_property
    def sparse_attention(self) -> Tensor:
        """The refined attention, averaged over heads: (regions, tokens, routed tokens)."""
        products = split_heads(self.queries) @ split_heads(self.keys, self.routing).mT
        return (self.scale * products).softmax(dim=-1).mean(dim=1)

    @cached_property
    def _scores_and_routing(self) -> tuple[Tensor, Tensor]:
        return self.block.routed_attention.compute_routing(self.queries, self.keys)

    def compute_pre_attention(self) -> Tensor:
        """Return the softmax of the routing scores: (frames, positions, frames, positions)."""
        position_count = self.axis_sizes["h"] * self.axis_sizes["w"]
        weights = (self.scale * self._scores_and_routing[0][0]).softmax(dim=-1)
        return rearrange(weights, "(t s) (u z) -> t s u z", s=position_count, z=position_count)

    def compute_region_attention(self) -> Tensor:
        """Return the refined attention (regions, regions), which is 0 outside `routing`."""
        routing = self.routing[0]
        weights = self.sparse_attention.mean(dim=1).unflatten(1, (routing.shape[1], -1)).sum(dim=2)
        return weights.new_zeros(len(weights), len(weights)).scatter_(1, routing, weights)

    def compute_value_gains(self) -> Tensor:
        """Return ‖zW‖/‖z‖ (frames, positions), for each token z and the value projection W."""
        values = rearrange(self.values, f"{REGION_LAYOUT} -> {GRID_LAYOUT}", **self.axis_sizes)
        return (values.norm(dim=1) / self.block_input.norm(dim=1).clamp(min=1e-12))[0].flatten(1)

    def compute_attention_gradient(self, attended_gradient: Tensor) -> Tensor:
        """Backpropagate a gradient from `attended` to each head's attention matrix.

        Returns:
            (heads, frames, positions, frames, positions); 0 outside `routing`.
        """
        gradients = split_heads(attended_gradient) @ split_heads(self.values, self.routing).mT
        return torch.stack([self.to_dense(gradient) for gradient in gradients.unbind(dim=1)])

    def to_dense(self, sparse: Tensor) -> Tensor:
        """Scatter (regions, tokens, routed tokens) into (frames, positions, frames, positions)."""
        _, _, frame_count, height, width = self.block_input.shape
        token_count = frame_count * height * width
        grid = torch.arange(token_count, device=sparse.device).view(
            1, 1, frame_count, height, width
        )
        regions = rearrange(grid, f"{GRID_LAYOUT} -> {REGION_LAYOUT}", **self.axis_sizes)
        query_indices = regions[0, :, :, 0]
        key_indices = query_indices[self.routing[0]].view(len(sparse), 1, -1)
        matrix = sparse.new_zeros(token_count, token_count)
        matrix[query_indices[:, :, None], key_indices] = sparse
        return matrix.view(frame_count, -1, frame_count, height * width)


def find_attention_blocks(model: nn.Module) -> list[PeriodicSparseAttention]:
    return [layer for layer in model.modules() if isinstance(layer, PeriodicSparseAttention)]


@contextmanager
def record_attention(blocks: list[PeriodicSparseAttention]) -> Generator[list[AttentionRecord]]:
    """Yield a record for each block, which a forward pass fills. The model's output is unchanged.

    The last block's `attended` requires a gradient. With frozen weights, the autograd graph
    therefore holds only the layers after that block.
    """

    def record_input(record: AttentionRecord, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        record.block_input = inputs[0].detach()

    def record_routed_attention(
        record: AttentionRecord, _: nn.Module, inputs: tuple[Tensor, ...], output: Tensor
    ) -> Tensor:
        record.queries, record.keys, record.values = (tensor.detach() for tensor in inputs)
        record.attended = output.requires_grad_() if record is records[-1] else output
        return record.attended

    records = [AttentionRecord(block) for block in blocks]
    with ExitStack() as hooks:
        for record in records:
            block, output_hook = record.block, partial(record_routed_attention, record)
            hooks.enter_context(block.register_forward_pre_hook(partial(record_input, record)))
            hooks.enter_context(block.routed_attention.register_forward_hook(output_hook))
        yield records


def pool_time(attention: Tensor, frame_count: int) -> Tensor:
    """Resample both time axes of (frames, positions, frames, positions) to `frame_count`.

    `frame_count` need not divide the number of frames: an input frame contributes to each output
    frame in proportion to their overlap. Queries are averaged and keys are summed, so rows still
    sum to 1.
    """
    input_edges, output_edges = (
        torch.linspace(0, 1, count + 1, dtype=torch.float64)
        for count in (len(attention), frame_count)
    )
    starts = output_edges[:-1, None].maximum(input_edges[:-1])
    overlap = (output_edges[1:, None].minimum(input_edges[1:]) - starts).clamp(min=0)
    pooled_queries = torch.tensordot((frame_count * overlap).to(attention), attention, dims=1)
    return (len(attention) * overlap).to(attention) @ pooled_queries
