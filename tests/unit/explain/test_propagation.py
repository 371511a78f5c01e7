import pytest
import torch

from rppg.explain.propagation import PROPAGATION_METHODS, compute_leakage

# With residuals the blocks are [[1, 0], [½, ½]] and [[¾, ¼], [0, 1]], whose product is
# [[⅞, ⅛], [½, ½]].
TWO_BLOCKS = torch.tensor([[[1.0, 0], [1, 0]], [[0.5, 0.5], [0, 1]]])
RING = torch.eye(4).roll(1, 1)  # each region attends to its neighbour only


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("raw", [1.25, 0.75]),
        ("rollout", [1.375, 0.625]),
        ("flow", [(0.75 + 0.25) + 0.5, 0.25 + 0.5]),
    ],
)
def test_method_matches_a_worked_example(method, expected):
    assert PROPAGATION_METHODS[method](TWO_BLOCKS).tolist() == expected


@pytest.mark.parametrize("method", ["rollout", "flow"])
def test_ring_leaks_a_quarter_to_second_neighbours(method):
    assert compute_leakage(method, RING, RING) == pytest.approx(1 / 4)


@pytest.mark.parametrize("method", ["rollout", "flow"])
def test_dense_block_has_no_leakage(method):
    assert compute_leakage(method, RING, torch.full((4, 4), 0.25)) == 0
