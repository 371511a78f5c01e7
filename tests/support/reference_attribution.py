"""Unoptimised reference implementations of the XAI paper's methods, as test oracles.

They use dense attention matrices, complete backward passes and networkx.
"""

from contextlib import contextmanager

import networkx as nx
import numpy as np
import torch
from einops import rearrange

from rppg.explain.capture import find_attention_blocks
from rppg.models.layers.periodic_attention import GRID_LAYOUT, REGION_LAYOUT

HEAD_COUNT = 4


def build_flow_graph(capacities):
    """Return the graph of `capacities[layer, head, tail]`, whose nodes are (layer, index)."""
    graph = nx.DiGraph()
    for (layer, head, tail), capacity in np.ndenumerate(capacities):
        graph.add_edge((layer, tail), (layer + 1, head), capacity=float(capacity))
    return graph


def compute_explicit_attention(block, x):
    """Return the block's output, computed with one masked (heads, tokens, tokens) matrix."""
    queries, keys, values = block.proj_q(x), block.proj_k(x), block.proj_v(x)
    axis_sizes = block.get_axis_sizes(x)
    region_queries, region_keys = (
        rearrange(tensor, f"{GRID_LAYOUT} -> {REGION_LAYOUT}", **axis_sizes)
        for tensor in (queries, keys)
    )
    scores = region_queries.mean(2)[0] @ region_keys.mean(2)[0].T
    routing = scores.topk(block.routed_attention.top_k).indices
    is_routed = torch.zeros_like(scores).scatter(1, routing, 1) > 0
    regions = torch.arange(len(scores))[None, :, None, None]
    regions = regions.expand(1, -1, region_queries.shape[2], 1)
    region_by_token = rearrange(
        regions, f"{REGION_LAYOUT} -> {GRID_LAYOUT}", **axis_sizes
    ).flatten()
    mask = is_routed[region_by_token][:, region_by_token]
    head_queries, head_keys, head_values = (
        tensor.reshape(HEAD_COUNT, -1, len(mask)) for tensor in (queries, keys, values)
    )
    logits = head_queries.mT @ head_keys / x.shape[1] ** 0.5
    attention = logits.masked_fill(~mask, -torch.inf).softmax(-1)
    gains = (values.norm(dim=1) / x.norm(dim=1)).flatten()
    output = block.output_linear((head_values @ attention.mT).reshape(x.shape) + block.lepe(values))
    return output, {"attention": attention, "mask": mask, "gains": gains, "grid": x.shape[2:]}


@contextmanager
def use_explicit_attention(model):
    """Replace each block's `forward`, and yield a list that gets one record per call."""
    records = []

    def forward(block, x):
        output, record = compute_explicit_attention(block, x)
        records.append(record)
        return output

    blocks = find_attention_blocks(model)
    for block in blocks:
        block.forward = forward.__get__(block)
    try:
        yield records
    finally:
        for block in blocks:
            del block.forward


def pool_frames(matrix, grid, frame_count):
    """Average queries and sum keys over consecutive frames. `frame_count` must divide `grid[0]`."""
    factor = grid[0] // frame_count
    groups = matrix.reshape(frame_count, factor, -1, frame_count, factor, grid[1] * grid[2])
    return groups.sum(4).mean(1).flatten(0, 1).flatten(1)


def compute_beyond_intuition(model, features, compute_objective, steps, frame_count):
    gradient = 0
    for step in range(1, steps + 1):
        with use_explicit_attention(model) as records:
            output = model.estimate((features * step / steps).requires_grad_())
        last = records[-1]
        (step_gradient,) = torch.autograd.grad(compute_objective(output), last["attention"])
        gradient += step_gradient * last["mask"] / steps
    rollout = torch.eye(frame_count * last["grid"][1:].numel())
    for record in records:
        attention = record["attention"].mean(0) * record["gains"]
        rollout = (
            0.5 * rollout + 0.5 * pool_frames(attention, record["grid"], frame_count) @ rollout
        )
    salience = rollout * pool_frames(gradient.relu().mean(0), last["grid"], frame_count)
    return salience.sum(0).view(frame_count, *last["grid"][1:]).sum(0).detach()
