"""The training clips of a 60 s recording whose PPG has a motion artefact around 30 s."""

from dataclasses import replace

import numpy as np
import pytest

from rppg.preprocessing.inputs.clips import ClipInputSpec
from rppg.preprocessing.labels import WindowLabeller
from tests.support.ppg_faults import compute_ppg_with_burst
from tests.support.preprocessing import preprocess_traces
from tests.support.traces import make_traces

SPEC = ClipInputSpec(150, 30, (8, 8), 3, "raw", (40, 200))


@pytest.fixture(scope="module")
def recording():
    arrays = make_traces(75, 60)
    video = {"frames": np.zeros((1800, 8, 8, 3), np.uint8), "statistics": np.ones(4)}
    return preprocess_traces(arrays | video | {"ppg": compute_ppg_with_burst(arrays["time_s"])})


@pytest.fixture(scope="module")
def published_video(recording):
    labeller = WindowLabeller("waveform", 5, trains_on_artefacts=True)
    return SPEC.build_inputs(replace(recording, labeller=labeller))


def test_clips_with_an_artefact_are_not_trained_on(recording):
    starts_s = np.divide(SPEC.build_inputs(recording).find_valid_clip_starts(150, 150), 30)
    assert set(range(0, 60, 5)) - set(starts_s) == {25, 30}


def test_published_protocol_trains_on_clips_with_an_artefact(published_video):
    assert len(published_video.find_valid_clip_starts(150, 150)) == 12


def test_label_does_not_depend_on_the_protocol(recording, published_video):
    np.testing.assert_array_equal(SPEC.build_inputs(recording).label, published_video.label)
