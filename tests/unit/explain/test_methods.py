"""RhythmFormer's attention methods against their reference implementations."""

import numpy as np
import pytest
import torch

from rppg.explain.methods import Explainer
from rppg.explain.propagation import compute_rollout
from tests.support.reference_attribution import (
    compute_beyond_intuition,
    pool_frames,
    use_explicit_attention,
)

STEPS, COMMON_FRAMES = 3, 2


@pytest.fixture(scope="module")
def explainer(rhythmformer_input):
    return Explainer(rhythmformer_input, STEPS, COMMON_FRAMES, baseline="zero")


@pytest.fixture(scope="module")
def rollout(explainer):
    return explainer.attribute("rollout")


@pytest.fixture(scope="module")
def reference_pass(rhythmformer_input):
    with use_explicit_attention(rhythmformer_input.model) as records:
        return rhythmformer_input.predict(rhythmformer_input.features), records


def test_reference_attention_reproduces_the_output(rhythmformer_input, reference_pass):
    torch.testing.assert_close(reference_pass[0], rhythmformer_input.output, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("key", "expected"), [("pre_1", (4, 4)), ("refined_1", (8, 8))])
def test_map_has_a_value_per_region_or_token(rollout, key, expected):
    assert rollout.maps[key].shape == expected


def test_rollout_matches_the_reference(rollout, reference_pass):
    attention = [
        pool_frames(record["attention"].mean(0), record["grid"], 1) for record in reference_pass[1]
    ]
    expected = compute_rollout(torch.stack(attention[:4]))
    np.testing.assert_allclose(rollout.maps["refined_2"].ravel(), expected, rtol=1e-3)


def test_leakage_is_below_the_weight_of_paths_without_a_residual(rollout):
    assert 0 < rollout.extra_scores["leak_1"] < 0.25


def test_beyond_intuition_matches_the_reference(explainer):
    clip = explainer.input
    expected = compute_beyond_intuition(
        clip.model, clip.features, clip.compute_objective, STEPS, COMMON_FRAMES
    ).numpy()
    actual = explainer.attribute("beyond_intuition").maps["map"]
    np.testing.assert_allclose(actual, expected, atol=1e-2 * expected.max())
