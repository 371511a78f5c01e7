"""Each network, with converted weights, against the outputs of its reference implementation."""

import numpy as np
import pytest
import torch

from rppg.models.factory import count_parameters
from rppg.models.layers.periodic_attention import RoutedAttention
from tests.support import golden

# Parameters of the reference implementations that never affect their output.
UNUSED_PARAMETER_COUNTS = {"rhythmformer": 74_880, "rhythmmamba": 1_760_256}


@pytest.fixture(scope="module", params=golden.NETWORK_NAMES)
def case(request):
    return request.param, *golden.build_reference_case(request.param)


def test_output_matches_the_reference(case):
    name, model, arguments = case
    golden.assert_output_matches(model, arguments, golden.load_outputs(name)["output"])


def test_parameter_count_matches_the_reference(case):
    name, model, _ = case
    reference_count = golden.load_metadata(name)["trainable_parameters"]
    assert count_parameters(model) == reference_count - UNUSED_PARAMETER_COUNTS.get(name, 0)


def test_factorizephys_without_fsam_matches_the_reference():
    model, arguments = golden.build_reference_case("factorizephys", "model.fsam=false")
    expected = golden.load_outputs("factorizephys")["output_fsam_off"]
    golden.assert_output_matches(model, arguments, expected)


@pytest.fixture(scope="module")
def rhythmformer_routings():
    """Each block's pre-attention and routed regions, in order of execution."""
    model, arguments = golden.build_reference_case("rhythmformer")
    compute_routing, routings = RoutedAttention.compute_routing, []

    def record_routing(*routing_arguments):
        routings.append(compute_routing(*routing_arguments))
        return routings[-1]

    with pytest.MonkeyPatch.context() as monkeypatch, torch.no_grad():
        monkeypatch.setattr(RoutedAttention, "compute_routing", record_routing)
        model.estimate(*arguments)
    return routings


def test_rhythmformer_routes_to_the_reference_regions(rhythmformer_routings):
    outputs = golden.load_outputs("rhythmformer")
    assert len(rhythmformer_routings) == 6
    for index, (_, routing) in enumerate(rhythmformer_routings):
        expected = outputs[f"stages.{index // 2}.blocks.{index % 2}/routing"]
        assert np.array_equal(routing.sort().values, expected)


def test_rhythmformer_pre_attention_matches_the_reference(rhythmformer_routings):
    expected = golden.load_outputs("rhythmformer")["stages.0.blocks.0/pre_attention"]
    np.testing.assert_allclose(rhythmformer_routings[0][0], expected, atol=1e-2)
