"""Maximum flows between all first-layer and last-layer nodes of a dense layered graph.

An 8×8 map needs 4,096 flows. General solvers spend most of their time rebuilding the graph for each
one, so this module runs Dinic's algorithm on one array, compiled by Numba.

With `width` nodes per layer, node k of layer l is row l·width + k of that array. The row's first
`width` columns are the arcs to the next layer, and the others the reverse arcs to the previous one.
"""

import numpy as np
from numba import njit

MIN_RESIDUAL = 1e-12  # an arc with less residual capacity is saturated
FLOW_TOLERANCE = 1e-9  # a flow this close to its upper bound is maximal


def compute_max_flows(capacities: np.ndarray) -> np.ndarray:
    """Return the maximum flows (width, width), indexed by sink and source.

    Args:
        capacities: (layers, width, width), indexed by layer, head node and tail node.
    """
    layer_count, width, _ = capacities.shape
    flows, arcs = np.empty((width, width)), np.zeros((layer_count + 1, width, 2 * width))
    arcs[:-1, :, :width] = capacities.transpose(0, 2, 1)
    for sink in range(width):
        # The last layer's other nodes have no path to the sink, so their arcs are removed.
        arcs[-2, :, :width] = capacities[-1].T * (np.arange(width) == sink)
        bounds = np.minimum(arcs[0].sum(axis=1), arcs[-2, :, sink].sum()) - FLOW_TOLERANCE
        sink_node = layer_count * width + sink
        flows[sink] = _compute_flows_to_sink(arcs.reshape(-1, 2 * width), sink_node, bounds)
    return flows


@njit(cache=True)
def _compute_flows_to_sink(arcs: np.ndarray, sink: int, bounds: np.ndarray) -> np.ndarray:
    """Return the maximum flow from each source. `bounds` (width,) are their upper bounds."""
    flows, layers = np.zeros(len(bounds)), np.arange(len(arcs)) // len(bounds)
    for source in range(len(bounds)):
        residual, levels = arcs.copy(), layers.copy()  # the first level graph is the layered graph
        while levels[sink] >= 0:
            limit = bounds[source] - flows[source]
            flows[source] += _push_blocking_flow(residual, levels, layers, source, sink, limit)
            if flows[source] >= bounds[source]:
                break
            levels = _compute_levels(residual, layers, source, sink)
    return flows


@njit(cache=True, inline="always")
def _get_head_node(layer: int, arc: int, width: int) -> int:
    """Return the node at the head of `arc`, whose tail is in `layer`."""
    return (layer + (1 if arc < width else -2)) * width + arc


@njit(cache=True)
def _compute_levels(residual: np.ndarray, layers: np.ndarray, source: int, sink: int) -> np.ndarray:
    """Search breadth first until `sink` is reached. An unvisited node has level -1."""
    width = residual.shape[1] // 2
    levels, queue = np.full(len(layers), -1), np.empty_like(layers)
    levels[source], queue[0], queue_start, queue_stop = 0, source, 0, 1
    while queue_start < queue_stop and levels[sink] < 0:
        node = queue[queue_start]
        queue_start += 1
        for arc in range(2 * width):
            head = _get_head_node(layers[node], arc, width)
            if residual[node, arc] > MIN_RESIDUAL and levels[head] < 0:
                levels[head], queue[queue_stop] = levels[node] + 1, head
                queue_stop += 1
    return levels


@njit(cache=True)
def _push_blocking_flow(
    residual: np.ndarray,
    levels: np.ndarray,
    layers: np.ndarray,
    source: int,
    sink: int,
    limit: float,
) -> float:
    """Augment along shortest paths until none remains or the returned total reaches `limit`."""
    width, total, depth = residual.shape[1] // 2, 0.0, 0
    next_arc, path = np.zeros_like(layers), np.full(len(layers), source)
    while depth >= 0 and total < limit:
        node = path[depth]
        if node == sink:
            total, depth = total + _augment_path(residual, path[: depth + 1], next_arc), 0
            continue
        arc = next_arc[node]
        while arc < 2 * width:
            head = _get_head_node(layers[node], arc, width)
            if residual[node, arc] > MIN_RESIDUAL and levels[head] == levels[node] + 1:
                break
            arc += 1
        next_arc[node] = arc
        if arc < 2 * width:
            path[depth + 1], depth = head, depth + 1
        else:  # no admissible arc: remove the node from the level graph, and backtrack
            levels[node], depth = -1, depth - 1
    return total


@njit(cache=True)
def _augment_path(residual: np.ndarray, path: np.ndarray, next_arc: np.ndarray) -> float:
    """Push the bottleneck capacity along `path`, and return that capacity."""
    width, bottleneck = residual.shape[1] // 2, np.inf
    for node in path[:-1]:
        bottleneck = min(bottleneck, float(residual[node, next_arc[node]]))
    for index in range(len(path) - 1):
        node, arc = path[index], next_arc[path[index]]
        residual[node, arc] -= bottleneck
        residual[path[index + 1], node % width + (width if arc < width else 0)] += bottleneck
    return bottleneck
