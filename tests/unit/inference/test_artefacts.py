"""Rates caused by illumination, motion or the codec are rejected, and real pulses are not."""

from itertools import cycle

import numpy as np
import pandas as pd
import pytest

from rppg import Predictor
from rppg.inference.artefacts import FLICKER, PERIODIC_CHANGE, PERIODIC_MOTION, find_artefacts
from rppg.inference.neighbourhood import Neighbourhood
from rppg.inference.sources import open_unlabelled_recording
from rppg.video.encode import transcode_h264
from tests.support.photographs import FPS, GREEN_FLICKER, render_frames, write_frames
from tests.support.prediction import write_waveform_traces

# The arguments of `render_frames` for each disturbance, and the acceptable reasons.
DISTURBANCES = {
    "white flicker": ({"flicker_rgb": (0.01,) * 3}, {FLICKER}),
    "coloured flicker": ({"flicker_rgb": GREEN_FLICKER}, {FLICKER}),
    "rolling shutter": ({"flicker_rgb": GREEN_FLICKER, "band_count": 2}, {FLICKER}),
    "light on the face": ({"flicker_rgb": GREEN_FLICKER, "is_only_face_lit": True}, {FLICKER}),
    "nod": ({"nod_px": 1}, {PERIODIC_MOTION}),
    "keyframes": ({"keyframe_error": 0.01}, {PERIODIC_CHANGE, FLICKER}),
}


@pytest.mark.parametrize(("name", "rate_bpm"), list(zip(DISTURBANCES, cycle([60, 112.5]))))
def test_disturbed_photograph_is_rejected_with_its_cause(predictor, tmp_path, name, rate_bpm):
    options, expected_reasons = DISTURBANCES[name]
    path = write_frames(tmp_path / "a.avi", render_frames(disturbance_bpm=rate_bpm, **options))
    windows = predictor(path).windows
    assert len(windows) == 5
    assert windows.hr_bpm.isna().all()
    assert set(windows.reason) <= expected_reasons


def test_photograph_with_h264_keyframes_is_rejected(predictor, tmp_path):
    frames = transcode_h264(render_frames(), FPS, {"crf": "12", "g": "24", "sc_threshold": "0"})
    assert predictor(write_frames(tmp_path / "a.avi", frames)).windows.hr_bpm.isna().all()


def test_white_flicker_in_traces_is_rejected_by_its_chroma(predictor, tmp_path):
    waveform = np.sin(2 * np.pi * 1.5 * np.arange(600) / FPS)
    path = write_waveform_traces(tmp_path / "a.npz", waveform, np.full(3, 0.01))
    assert set(predictor(path).windows.reason) == {FLICKER}


def test_flicker_that_masks_a_pulse_is_rejected(predictor, tmp_path):
    flicker = {"disturbance_bpm": 120, "flicker_rgb": (0.01, 0.02, 0.014)}
    frames = render_frames(pulse_bpm=69, pulse_depth=0.0002, **flicker)
    path = write_frames(tmp_path / "a.avi", frames)
    assert Predictor(abstain=False)(path).hr_bpm == pytest.approx(120, abs=1)
    assert predictor(path).windows.hr_bpm.isna().all()


def test_pulse_at_the_keyframe_rate_is_accepted(predictor, tmp_path):
    options = {"crf": "14", "g": "24", "sc_threshold": "0", "bf": "0"}
    frames = transcode_h264(render_frames(pulse_bpm=75), FPS, options)
    windows = predictor(write_frames(tmp_path / "a.avi", frames)).windows
    np.testing.assert_allclose(windows.hr_bpm, 75, atol=1)


def test_pulse_with_ballistocardiographic_motion_is_accepted(predictor, tmp_path):
    frames = render_frames(pulse_bpm=72, disturbance_bpm=72, nod_px=0.06)
    windows = predictor(write_frames(tmp_path / "a.avi", frames)).windows
    np.testing.assert_allclose(windows.hr_bpm, 72, atol=1)


@pytest.mark.parametrize(("repeat_count", "expected_bpm"), [(6, np.nan), (2, 190)])
def test_repeated_frames_give_no_aliased_rate(predictor, tmp_path, repeat_count, expected_bpm):
    frames = render_frames(pulse_bpm=190, repeat_count=repeat_count)
    prediction = predictor(write_frames(tmp_path / "a.avi", frames))
    assert prediction.hr_bpm == pytest.approx(expected_bpm, abs=1, nan_ok=True)


@pytest.fixture(scope="module")
def still_recording(predictor, tmp_path_factory):
    directory, pipeline = tmp_path_factory.mktemp("photograph"), predictor.pipeline
    source = open_unlabelled_recording(write_frames(directory / "a.avi", render_frames()))
    pipeline.extractor.write_entry(source, entry_path := directory / "entry.npz")
    return pipeline.preprocess_recording(source, pipeline.extractor.read_entry(entry_path))


@pytest.mark.parametrize(("confidence", "is_rejected"), [(0.6, True), (0.99, False)])
def test_rate_no_stronger_than_the_background_needs_high_confidence(
    still_recording, confidence, is_rejected
):
    estimates = pd.DataFrame({"hr_bpm": [53.0] * 5, "confidence": confidence})
    rejections = find_artefacts(still_recording, estimates, Neighbourhood(20, 20))
    assert set(rejections.any(axis=1)) == {is_rejected}
