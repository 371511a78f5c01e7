import numpy as np
import pytest

from rppg.datasets.bh import read_bh
from rppg.errors import UserError
from rppg.preprocessing.audit import audit_recordings
from tests.support.dataset_files import write_bh_labels, write_text_file
from tests.support.layouts import preprocess_labels

IMAGE_TIMES_S = np.full(4, np.nan)


@pytest.fixture
def recording(tmp_path):
    directory = tmp_path / "Pub_BH-rPPG_FULL" / "12_0"
    write_text_file(directory / "12_0" / "Frame_00000.png", "")
    write_text_file(directory / "timestamps.csv", "0\n69.33\n131.09\n1000\n")
    write_text_file(directory / "wave.csv", "Wave\n" + "".join(f"{i}\n" for i in range(61)))
    (recording,) = read_bh(tmp_path).recordings
    return recording


def test_directory_name_identifies_the_recording(recording):
    assert (recording.subject, recording.condition) == ("12", "low")


def test_timestamps_are_in_milliseconds(recording):
    times_s = recording.read_labels(IMAGE_TIMES_S).frame_times_s
    np.testing.assert_allclose(times_s, [0, 0.06933, 0.13109, 1])


def test_ppg_starts_with_the_first_frame(recording):
    assert recording.read_labels(IMAGE_TIMES_S).ppg.interpolate(np.array([0.5]))[0] == 30


@pytest.mark.parametrize(
    ("text", "has_rate"), [("SPO2,PULSE\n98,70\n98,72\n", True), ("SPO2,x\n98,1\n", False)]
)
def test_heart_rate_needs_a_named_column(recording, text, has_rate):
    write_text_file(recording.media.parent / "sensor.csv", text)
    assert (recording.read_labels(IMAGE_TIMES_S).rate_bpm is not None) == has_rate


def test_duration_mismatch_raises(recording):
    timestamps = "".join(f"{62.5 * index}\n" for index in range(161))
    write_text_file(recording.media.parent / "timestamps.csv", timestamps)
    with pytest.raises(UserError, match=r"video lasts 10.0 s, but its reference lasts 1.0 s"):
        preprocess_labels(recording, None)


@pytest.mark.parametrize("samples_per_s", [57.9, 59.0, 60.3])
def test_ppg_is_sampled_at_60_hz_for_any_sample_count(tmp_path, samples_per_s):
    write_bh_labels(tmp_path / "0_0", 901, 62.0, round(62 * samples_per_s))
    (source,) = read_bh(tmp_path).recordings
    recording = preprocess_labels(source, np.full(901, np.nan))
    assert np.median(recording.scored_rates_bpm) == pytest.approx(90, abs=0.1)
    assert not audit_recordings([recording]).findings.str.contains("reference|wave|PPG").any()


@pytest.fixture
def truncated_recording(tmp_path):
    write_bh_labels(tmp_path / "0_0", 901, 60.0, 50 * 60)
    return preprocess_labels(read_bh(tmp_path).recordings[0], None)


def test_truncated_ppg_keeps_its_heart_rate(truncated_recording):
    assert truncated_recording.windows.dropna().end_s.max() == 50
    np.testing.assert_allclose(truncated_recording.scored_rates_bpm, 90, atol=0.3)


def test_audit_reports_a_truncated_ppg(truncated_recording):
    assert "runs from 0.0 to 50.0 s" in audit_recordings([truncated_recording]).findings[0]
