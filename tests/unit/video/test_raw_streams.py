"""Decoding of elementary streams, which have no container."""

import numpy as np

from rppg.video.decode import read_header_fps, read_video_frames
from tests.support.photographs import FPS, render_frames, write_raw_stream


def test_image_sequence_has_no_timestamps(tmp_path):
    path = write_raw_stream(tmp_path / "a.bin", render_frames(0.2), "image2pipe", "png", "rgb24")
    assert read_header_fps(path) is None
    np.testing.assert_array_equal([time_s for time_s, _ in read_video_frames(path)], [np.nan] * 6)


def test_mpeg4_stream_has_the_frame_rate_of_its_codec(tmp_path):
    path = write_raw_stream(tmp_path / "a.m4v", render_frames(0.5), "m4v", "mpeg4", "yuv420p")
    assert read_header_fps(path) == FPS
    np.testing.assert_allclose(np.diff([time_s for time_s, _ in read_video_frames(path)]), 1 / FPS)
