"""The behaviour that all implementations of `InputSpec` have in common."""

from dataclasses import replace

import numpy as np
import pytest

from rppg.errors import UserError
from rppg.preprocessing.inputs.bvp import BVPInputSpec
from rppg.preprocessing.inputs.clips import ClipInputSpec
from rppg.preprocessing.inputs.rgb_traces import RGBTraceInputSpec
from rppg.preprocessing.inputs.spec import validate_band
from tests.support.preprocessing import preprocess_traces
from tests.support.traces import make_traces

BAND_BPM = (40.0, 200.0)
WINDOW_SPECS = [BVPInputSpec("pos", BAND_BPM), RGBTraceInputSpec(BAND_BPM, True, True)]
CLIP_SPEC = ClipInputSpec(32, 30.0, (6, 8), 3, "diff_normalised", BAND_BPM)
parametrize_specs = pytest.mark.parametrize(
    "spec", [*WINDOW_SPECS, CLIP_SPEC], ids=lambda spec: spec.kind
)


@pytest.fixture
def recording():
    crops = np.full((360, *CLIP_SPEC.size_px, 3), 100, np.uint8)
    return preprocess_traces(make_traces(75, 12) | CLIP_SPEC.create_extractor(6).pack_crops(crops))


def describe_arrays(arrays):
    return {name: (array.shape, array.dtype) for name, array in arrays.items()}


@parametrize_specs
def test_equal_specs_get_the_same_memoised_inputs(spec, recording):
    assert spec.get_inputs(recording) is replace(spec).get_inputs(recording)


@parametrize_specs
def test_different_specs_get_different_inputs(spec, recording):
    other_spec = replace(spec, band_bpm=(45.0, 150.0))
    assert spec.get_inputs(recording) is not other_spec.get_inputs(recording)


@parametrize_specs
def test_mapping_has_exactly_the_constructor_arguments(spec):
    assert type(spec)(**spec.to_mapping()) == spec


@pytest.mark.parametrize("spec", WINDOW_SPECS, ids=lambda spec: spec.kind)
def test_example_windows_have_the_layout_of_real_windows(spec, recording):
    expected = spec.build_inputs(recording).select_windows(np.arange(2))
    assert describe_arrays(spec.create_example_inputs(2, 3)) == describe_arrays(expected)


def test_example_clip_has_the_layout_of_a_real_clip(recording):
    clip = CLIP_SPEC.build_inputs(recording).read_clip_inputs(0, CLIP_SPEC)
    expected = {name: array[None] for name, array in clip.items()}
    assert describe_arrays(CLIP_SPEC.create_example_inputs(2, 3)) == describe_arrays(expected)


@pytest.mark.parametrize("band_bpm", [[60], [150, 45], [10, 150], [45, 210]])
def test_invalid_band_is_rejected(band_bpm):
    with pytest.raises(UserError, match=r"model\.band_bpm is .* within 20–210"):
        validate_band(band_bpm)
