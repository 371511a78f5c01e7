"""`Stream` with the bundled weights."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from rppg import Predictor
from rppg.errors import UserError

IMAGE = np.zeros((128, 128, 3), np.uint8)


@pytest.fixture(scope="module")
def replay(predictor, timed_frames):
    """The video, pushed as a camera does: through one array, with timestamps that start late."""
    stream, estimates, delays_s = predictor.stream(), [], []
    camera_buffer = np.empty_like(IMAGE)
    for time_s, image in timed_frames:
        camera_buffer[:] = image
        for estimate in stream.push(camera_buffer, 1000 + time_s):
            estimates.append(estimate)
            delays_s.append(time_s - estimate.end_s)
    windows = pd.DataFrame(estimates + stream.close())
    return SimpleNamespace(stream=stream, windows=windows, delays_s=np.array(delays_s))


def test_stream_matches_causal_tracking_of_the_file(replay, video):
    expected = Predictor(track="causal")(video).windows
    columns = ["start_s", "end_s", "hr_bpm", "low_bpm", "high_bpm"]
    np.testing.assert_allclose(replay.windows[columns], expected[columns], atol=0.1)


def test_estimate_is_returned_within_200_ms_of_its_window(replay):
    assert 0 <= replay.delays_s.min() + 1e-3 <= replay.delays_s.max() + 1e-3 < 0.2


def test_buffer_holds_one_window(replay):
    assert len(replay.stream.buffer) < 310


def test_stream_resumes_after_a_gap(predictor, timed_frames):
    stream, estimates = predictor.stream(), []
    for offset_s in (0, 60):
        for time_s, image in timed_frames[:330]:
            estimates += stream.push(image, offset_s + time_s)
    windows = pd.DataFrame(estimates).set_index("start_s")
    assert windows.hr_bpm[[0.0, 60.0]].notna().all()
    assert set(windows.reason[3.0:58.0]) == {"no face or no frames"}


@pytest.mark.parametrize(
    ("image", "time_s", "expected_message"),
    [
        (IMAGE, 5, "time_s is 5"),
        (IMAGE, 4000, "time_s is 4000"),
        (IMAGE, np.nan, "time_s is nan"),
        (IMAGE[..., 0], 80, r"image is uint8 \(128, 128\)"),
        (IMAGE / 255, 80, "image is float64"),
    ],
    ids=["earlier", "an hour later", "nan", "greyscale", "float"],
)
def test_invalid_frame_is_rejected(predictor, image, time_s, expected_message):
    stream = predictor.stream()
    stream.push(IMAGE, 70)
    with pytest.raises(UserError, match=expected_message):
        stream.push(image, time_s)
