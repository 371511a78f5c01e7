"""The timestamps of inputs without labels."""

import shutil

import numpy as np
import pytest

from rppg.errors import UserError
from rppg.video.encode import write_images
from tests.support.photographs import FPS, render_frames, write_raw_stream
from tests.support.prediction import VIDEO_BPM

FRAME_COUNT = 420


@pytest.fixture(scope="module")
def frame_directory(timed_frames, tmp_path_factory):
    directory = tmp_path_factory.mktemp("frames")
    paths = [directory / f"{index}.png" for index in range(FRAME_COUNT)]
    write_images(paths, [image for _, image in timed_frames])
    return directory


def test_fps_times_a_directory_of_frames(predictor, frame_directory):
    assert predictor(frame_directory, fps=36).hr_bpm == pytest.approx(VIDEO_BPM * 1.2, abs=0.5)


def test_directory_of_frames_needs_fps(predictor, frame_directory):
    with pytest.raises(UserError, match="fps=N"):
        predictor(frame_directory)


def test_timestamps_file_overrides_the_video(predictor, video, tmp_path):
    np.savetxt(path := tmp_path / "ms.csv", np.arange(FRAME_COUNT) * 40 + 1e9, header="time_ms")
    expected_bpm = VIDEO_BPM * 25 / 30
    assert predictor(video, timestamps=path).hr_bpm == pytest.approx(expected_bpm, abs=0.5)


def test_timestamps_in_an_unknown_unit_are_rejected(predictor, video, tmp_path):
    np.savetxt(path := tmp_path / "ticks.csv", np.arange(FRAME_COUNT) * 20, header="pts")  # 1/600 s
    with pytest.raises(UserError, match=r"time unit.*50 fps.*30 fps"):
        predictor(video, timestamps=path)


def test_ubfc_video_takes_the_timestamps_of_its_label_file(predictor, video, tmp_path):
    shutil.copy(video, tmp_path / "vid.avi")
    np.savetxt(tmp_path / "ground_truth.txt", np.arange(FRAME_COUNT) / 25 * [[0], [0], [1]])
    assert predictor(tmp_path / "vid.avi").hr_bpm == pytest.approx(VIDEO_BPM * 25 / 30, abs=0.5)


def test_fps_times_a_raw_mjpeg_stream(predictor, tmp_path):
    frames = render_frames(pulse_bpm=72)
    path = write_raw_stream(tmp_path / "camera.mjpeg", frames, "mjpeg", "mjpeg", "yuvj420p")
    assert predictor(path, fps=FPS).hr_bpm == pytest.approx(72, abs=0.5)


def test_raw_image_sequence_needs_fps(predictor, tmp_path):
    path = write_raw_stream(tmp_path / "a.bin", render_frames(0.2), "image2pipe", "png", "rgb24")
    with pytest.raises(UserError, match="Give fps=N"):
        predictor(path)
