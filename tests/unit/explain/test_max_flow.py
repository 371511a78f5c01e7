import networkx as nx
import numpy as np
import pytest
import torch

from rppg.explain.max_flow import compute_max_flows
from rppg.explain.propagation import add_residual
from tests.support.reference_attribution import build_flow_graph


def assert_flows_match_networkx(capacities):
    graph, (layer_count, width, _) = build_flow_graph(capacities), capacities.shape
    expected = [
        nx.maximum_flow_value(graph, (0, source), (layer_count, sink))
        for sink, source in np.ndindex(width, width)
    ]
    np.testing.assert_allclose(compute_max_flows(capacities).ravel(), expected, atol=1e-7)


@pytest.mark.parametrize(
    ("layer_count", "width", "sharpness"), [(1, 3, 1), (2, 5, 1), (4, 9, 3), (6, 16, 8), (6, 7, 40)]
)
def test_attention_flows_match_networkx(layer_count, width, sharpness):
    torch.manual_seed(width)
    scores = torch.randn(layer_count, width, width) + torch.randn(layer_count, 1, width)
    assert_flows_match_networkx(add_residual((sharpness * scores).softmax(-1)).double().numpy())


def test_flows_that_need_reverse_arcs_match_networkx():
    rng = np.random.default_rng(0)
    for _ in range(20):
        assert_flows_match_networkx(rng.random((5, 4, 4)) * (rng.random((5, 4, 4)) < 0.5))
