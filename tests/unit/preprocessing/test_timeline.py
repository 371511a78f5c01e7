import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rppg.preprocessing.timeline import compute_window_starts_s
from tests.support.preprocessing import estimate_windows
from tests.support.properties import DETERMINISTIC
from tests.support.traces import make_traces


@DETERMINISTIC
@given(st.sampled_from([15, 24, 25, 30, 50, 60]), st.integers(2, 2000))
def test_window_starts_are_all_those_that_fit(fps, frame_count):
    expected_s = [index / 2 for index in range(300) if (index + 20) * fps <= 2 * frame_count]
    assert compute_window_starts_s(np.arange(frame_count) / fps).tolist() == expected_s


@pytest.mark.parametrize(("frame_count", "window_count"), [(299, 0), (300, 1), (314, 1), (315, 2)])
def test_every_window_that_fits_gets_an_estimate(frame_count, window_count):
    windows = estimate_windows(make_traces(70, frame_count / 30))
    assert windows.start_s.tolist() == [0.5 * index for index in range(window_count)]
    assert windows.hr_bpm.notna().all()
