"""Abstention and face tracking on videos that are long enough for tracking to take effect."""

import numpy as np
import pytest

from rppg import Predictor
from rppg.inference.artefacts import FLICKER
from rppg.simulate.face import draw_face
from rppg.video.encode import transcode_h264
from tests.support.photographs import FPS, GREEN_FLICKER, render_frames, write_frames
from tests.support.prediction import predict_stream

NO_FACE = "no face or no frames"


@pytest.fixture(scope="module")
def predictor():
    return Predictor()


@pytest.mark.parametrize("is_compressed", [False, True])
def test_noisy_photograph_has_no_rate(predictor, tmp_path, is_compressed):
    rng, (face, _) = np.random.default_rng(0), draw_face(0.3, 0, 128)
    frames = (
        (face + rng.normal(0, 3, face.shape)).clip(0, 255).astype(np.uint8) for _ in range(900)
    )
    frames = transcode_h264(frames, FPS, {"crf": "23"}) if is_compressed else frames
    windows = predictor(write_frames(tmp_path / "a.avi", frames)).windows
    assert len(windows) == 41
    assert windows.hr_bpm.isna().all()
    assert (windows.reason != "").all()


def test_windows_after_a_cut_to_another_subject_have_no_rate(predictor, tmp_path):
    second = (np.roll(frame, 5, axis=0) for frame in render_frames(skin_tone=0.9, pulse_bpm=114))
    path = write_frames(tmp_path / "a.avi", [*render_frames(pulse_bpm=71), *second])
    windows = predictor(path).windows
    np.testing.assert_allclose(windows.hr_bpm[windows.end_s < 12], 71, atol=1)
    assert set(windows.reason[windows.end_s > 12.5]) == {NO_FACE}


def test_windows_after_a_cross_fade_to_another_subject_have_no_rate(predictor, tmp_path):
    first = render_frames(26, pulse_bpm=71)
    second = (np.roll(frame, 7, axis=0) for frame in render_frames(26, 0.9, pulse_bpm=114))
    weights = np.interp(np.arange(26 * FPS) / FPS, [12, 13.5], [0, 1])
    frames = [
        np.rint((1 - weight) * before + weight * after).astype(np.uint8)
        for before, after, weight in zip(first, second, weights, strict=True)
    ]
    windows = predictor(write_frames(tmp_path / "a.avi", frames)).windows
    np.testing.assert_allclose(windows.hr_bpm[windows.end_s < 12], 71, atol=1)
    assert set(windows.reason[windows.end_s > 15]) == {NO_FACE}


def test_subject_is_tracked_across_a_cut(predictor, tmp_path):
    frames = [
        np.roll(frame, 5 * (index >= 360), axis=0)
        for index, frame in enumerate(render_frames(24, pulse_bpm=71))
    ]
    windows = predictor(write_frames(tmp_path / "a.avi", frames)).windows
    np.testing.assert_allclose(windows.hr_bpm[windows.start_s > 12.5], 71, atol=1)


def test_stream_recovers_after_rejecting_flicker(predictor):
    flicker = render_frames(flicker_rgb=GREEN_FLICKER)
    windows = predict_stream(predictor, [*flicker, *render_frames(24, pulse_bpm=70)])
    assert set(windows.reason[windows.end_s <= 12]) == {FLICKER}
    assert windows.hr_bpm.tail(5).notna().all()
    np.testing.assert_allclose(windows.hr_bpm.dropna(), 70, atol=1.5)
