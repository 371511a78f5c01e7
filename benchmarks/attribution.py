"""Time attention flow and one clip's attribution against the XAI paper's procedure.

python -m benchmarks.attribution

It uses one thread, a full-size RhythmFormer with random weights, and a random clip. networkx is
timed on a sample of each map's node pairs. The procedure's other parts run completely.
"""

import time
from collections.abc import Callable
from functools import partial

import networkx as nx
import numpy as np
import torch

from rppg.explain.clips import AttributionClip
from rppg.explain.inputs import AttributionInput
from rppg.explain.max_flow import compute_max_flows
from rppg.explain.methods import ATTENTION_METHODS
from rppg.explain.propagation import add_residual
from rppg.explain.scoring import ClipScorer
from tests.support.commands import build_test_model
from tests.support.reference_attribution import build_flow_graph, compute_beyond_intuition

SAMPLED_PAIR_COUNT = 12


def measure_duration_s(function: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    function()
    return time.perf_counter() - started_s


def sample_capacities(block_count: int, token_count: int, sharpness: float) -> np.ndarray:
    """Return attention (blocks, tokens, tokens) with a per-key bias, as in a trained model."""
    scores = torch.randn(block_count, token_count, token_count) + torch.randn(1, 1, token_count)
    return add_residual((sharpness * scores).softmax(dim=-1)).double().numpy()


def estimate_networkx_duration_s(capacities: np.ndarray) -> float:
    """Extrapolate networkx's time for all pairs of tokens from a sample of pairs."""
    graph, (block_count, token_count, _) = build_flow_graph(capacities), capacities.shape
    pairs = np.random.default_rng(0).integers(token_count, size=(SAMPLED_PAIR_COUNT, 2))
    durations_s = [
        measure_duration_s(partial(nx.maximum_flow_value, graph, (0, source), (block_count, sink)))
        for source, sink in pairs
    ]
    return float(np.mean(durations_s)) * token_count**2


def print_comparison(name: str, elapsed_s: float, reference_s: float) -> None:
    print(f"{name}: {elapsed_s:.2f} s against {reference_s:.0f} s, {reference_s / elapsed_s:.1f}×")


def measure_flow() -> None:
    compute_max_flows(sample_capacities(2, 4, 1))  # triggers Numba's compilation
    for sharpness in (0.3, 1.0, 3.0):
        capacities = sample_capacities(6, 64, sharpness)
        print_comparison(
            f"8×8 flow, sharpness {sharpness}",
            measure_duration_s(partial(compute_max_flows, capacities)),
            estimate_networkx_duration_s(capacities),
        )


def measure_clip() -> None:
    model, label = build_test_model("model=rhythmformer").eval(), torch.randn(1, 160)
    features = torch.randn(1, 160, 128, 128, 3).permute(0, 4, 1, 2, 3)
    clip_input = AttributionInput(model.requires_grad_(False), features, label, (8, 8))
    scorer = ClipScorer(ATTENTION_METHODS, steps=20, common_frames=20, untrained_model=None)
    elapsed_s = measure_duration_s(
        lambda: scorer(AttributionClip(clip_input), np.ones((128, 128)), 0)
    )
    reference_durations_s = {
        "flow": sum(
            estimate_networkx_duration_s(sample_capacities(block_count, token_count, 1))
            for block_count in (2, 4, 6)
            for token_count in (16, 64)
        ),
        "gradients": measure_duration_s(
            lambda: compute_beyond_intuition(model, features, clip_input.compute_objective, 20, 20)
        ),
        # One unperturbed pass, and SaCo's eight removals for each of the four methods.
        "forward passes": measure_duration_s(
            lambda: [clip_input.predict(features) for _ in range(1 + 4 * 8)]
        ),
    }
    print_comparison("One clip", elapsed_s, sum(reference_durations_s.values()))
    for name, duration_s in reference_durations_s.items():
        print(f"  reference, {name}: {duration_s:.0f} s")


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    measure_flow()
    measure_clip()


if __name__ == "__main__":
    main()
