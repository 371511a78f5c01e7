import numpy as np
import pytest

from rppg.datasets.recording import Labels
from rppg.dsp.sampling import Signal
from rppg.errors import UserError
from rppg.preprocessing.validation import validate_labels
from tests.support.preprocessing import preprocess_traces
from tests.support.traces import make_traces

TIMES_S = np.arange(900) / 30


@pytest.mark.parametrize(
    ("frame_times_s", "ppg_times_s", "message"),
    [
        (TIMES_S, np.arange(1800) / 30, "lasts 30.0 s, but its reference lasts 60.0"),
        (1000 * TIMES_S, 1000 * TIMES_S, "is 0.03 fps; expected 7 to 500 fps"),
        (np.r_[0:5, 3:900] / 30, TIMES_S, "frame timestamps are .* decreasing"),
        (TIMES_S, np.r_[0:5, 3:900] / 30, "reference timestamps are .* decreasing"),
        (np.r_[TIMES_S, 1e9], TIMES_S, "the limit is 24 h"),
        (np.r_[TIMES_S, 2000], TIMES_S, "jumps by 1,970 s"),
        (TIMES_S, TIMES_S.round(), "is 1 Hz; expected 7 Hz or more"),
    ],
    ids=["length", "unit", "frame order", "ppg order", "duration", "jump", "ppg rate"],
)
def test_impossible_timestamps_are_rejected(frame_times_s, ppg_times_s, message):
    with pytest.raises(UserError, match=message):
        validate_labels(Labels(frame_times_s, Signal(ppg_times_s, np.sin(ppg_times_s))))


def test_heart_rate_in_hertz_is_rejected():
    with pytest.raises(UserError, match=r"from 1\.2 to 1\.2; expected 20–250 bpm"):
        validate_labels(Labels(TIMES_S, rate_bpm=Signal(TIMES_S, np.full(900, 1.2))))


@pytest.mark.parametrize("index", [0, 400, -1])
@pytest.mark.parametrize("relative_size", [10, -1e3, 1e30])
def test_one_ppg_outlier_does_not_change_the_reference(relative_size, index):
    arrays = make_traces(75)
    arrays["ppg"][index] += relative_size * np.ptp(arrays["ppg"])
    assert np.abs(preprocess_traces(arrays).windows.reference_bpm.to_numpy() - 75).max() < 0.5
