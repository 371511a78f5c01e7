import numpy as np
import pandas as pd
import pytest

from rppg.datasets.io.timestamps import read_frame_times
from rppg.datasets.sensors import read_reference
from rppg.errors import UserError
from rppg.preprocessing.audit import audit_recordings
from tests.support.dataset_files import FRAME_TIMES_S, load_manifest_row, write_text_file

UNIX_TIME_S = 1_712_345_678.0


def make_chirp(times_s):
    """Return a pulse whose rate is 60 bpm at time 0, and rises by 1 bpm per second."""
    phase = 2 * np.pi * (times_s + times_s**2 / 120)
    return np.sin(phase) + 0.3 * np.sin(2 * phase)


CHIRP_REFERENCE = {"time_s": FRAME_TIMES_S, "ppg": make_chirp(FRAME_TIMES_S)}


def assert_chirp_is_aligned(recording):
    windows = recording.windows.dropna(subset="reference_bpm")
    assert len(windows) >= 25
    np.testing.assert_allclose(windows.reference_bpm, 65 + windows.start_s, atol=0.6)


@pytest.mark.parametrize("frame_clock", ["timestamps", "traces"])
@pytest.mark.parametrize("origin_s", [UNIX_TIME_S, 4321.0])
@pytest.mark.parametrize("span_s", [(-8, 32), (-3, 40), (0, 43), (-20, 75), (9, 49)])
def test_shared_clock_aligns_the_reference(tmp_path, frame_clock, origin_s, span_s):
    times_s = np.arange(*span_s, 1 / 50)
    tables = {"reference": {"timestamp": origin_s + times_s, "ppg": make_chirp(times_s)}}
    if frame_clock == "timestamps":
        tables["timestamps"] = {"timestamp": 1000 * (origin_s + FRAME_TIMES_S)}
        recording = load_manifest_row(tmp_path, **tables)
    else:
        recording = load_manifest_row(tmp_path, "t.npz", origin_s + FRAME_TIMES_S, **tables)
    assert_chirp_is_aligned(recording)
    assert f"starts {span_s[0]:+.2f} s from the first frame" in recording.labels.notes[0]


@pytest.mark.parametrize(
    ("media", "origin_s", "span_s"),
    [
        ("v.mp4", 0, (-8, 32)),
        ("v.mp4", 0, (0, 70)),
        ("v.mp4", 1.4, (0, 45)),
        ("v.mp4", 1.4, (3, 43)),
        ("t.npz", 3, (0, 40)),
        ("t.npz", UNIX_TIME_S, (0, 40)),
    ],
)
def test_reference_times_may_be_relative_to_the_first_frame(tmp_path, media, origin_s, span_s):
    times_s = np.arange(*span_s, 1 / 50)
    reference = {"time_s": times_s, "ppg": make_chirp(times_s)}
    media_times_s = origin_s + FRAME_TIMES_S
    assert_chirp_is_aligned(load_manifest_row(tmp_path, media, media_times_s, reference=reference))


def read_offset_reference(directory, start_s):
    text = "time_s,ppg\n" + "".join(f"{start_s + index},{index}\n" for index in range(61))
    return read_reference(write_text_file(directory / "a.csv", text), np.array([0, 60.0]))


def test_small_offset_is_kept(tmp_path):
    labels = read_offset_reference(tmp_path, start_s=3)
    assert (labels.ppg.times_s[0], labels.notes) == (3, ())


def test_large_offset_is_removed_with_a_note(tmp_path):
    labels = read_offset_reference(tmp_path, start_s=23)
    assert labels.ppg.times_s[0] == 0
    assert "starts at 23.0 s" in labels.notes[0]


@pytest.fixture(scope="module")
def session_log_recording(tmp_path_factory):
    """40 s of traces within 30 min of reference and IMU data, with an IMU step at 20 s."""
    times_s = np.arange(-900, 900, 1 / 20)
    reference = {"time": 1000 * (UNIX_TIME_S + times_s), "ppg": make_chirp(times_s)}
    imu = pd.DataFrame({"time": reference["time"], "x": times_s > 20, "y": 0, "z": 0}).astype(float)
    directory, media_times_s = tmp_path_factory.mktemp("session"), UNIX_TIME_S + FRAME_TIMES_S
    return load_manifest_row(directory, "t.npz", media_times_s, reference=reference, imu=imu)


def test_reference_of_a_longer_session_is_aligned(session_log_recording):
    assert_chirp_is_aligned(session_log_recording)


def test_imu_of_a_longer_session_is_aligned(session_log_recording):
    peak_index = session_log_recording.labels.imu.values.argmax()
    assert FRAME_TIMES_S[peak_index] == pytest.approx(20, abs=0.1)


def test_longer_session_is_not_an_audit_finding(session_log_recording):
    assert "runs from" not in audit_recordings([session_log_recording]).findings[0]


def test_unix_times_without_overlap_raise(tmp_path):
    reference = CHIRP_REFERENCE | {"time_s": UNIX_TIME_S + 3600 + FRAME_TIMES_S}
    with pytest.raises(UserError, match=r"3600.0 to 3640.0 s after the first frame.*time zone"):
        load_manifest_row(tmp_path, "t.npz", UNIX_TIME_S + FRAME_TIMES_S, reference=reference)


@pytest.mark.parametrize("name", ["pts", "time", "frame_time"])
@pytest.mark.parametrize("tick_hz", [600, 1200, 2400, 90_000])
def test_inferred_frame_unit_that_contradicts_the_media_raises(tmp_path, name, tick_hz):
    timestamps = {name: tick_hz * FRAME_TIMES_S}
    with pytest.raises(UserError, match=r"states no time unit.*media state 30 fps.*time_ms"):
        load_manifest_row(tmp_path, reference=CHIRP_REFERENCE, timestamps=timestamps)


@pytest.mark.parametrize(
    ("name", "scale", "origin_s"),
    [("time_ms", 1e3, 0), ("Frame time (us)", 1e6, 0), ("time", 1, 0), ("time", 1e3, UNIX_TIME_S)],
)
def test_unambiguous_frame_unit_overrides_the_media(tmp_path, name, scale, origin_s):
    recording = load_manifest_row(
        tmp_path,
        media_times_s=FRAME_TIMES_S * 0.6,
        reference=CHIRP_REFERENCE,
        timestamps={name: scale * (origin_s + FRAME_TIMES_S)},
    )
    assert_chirp_is_aligned(recording)


@pytest.mark.parametrize("tick_hz", [30, 600, 1200])
def test_inferred_reference_unit_that_contradicts_the_video_raises(tmp_path, tick_hz):
    with pytest.raises(UserError, match=r"lasts .* s, but .* lasts"):
        load_manifest_row(tmp_path, reference={"time": tick_hz * FRAME_TIMES_S, "hr": 70.0})


def test_frame_times_may_be_quoted(tmp_path):
    path = write_text_file(tmp_path / "a.csv", '"frame","time_ms"\n"0","0"\n"1","50"\n')
    assert read_frame_times(path).tolist() == [0, 0.05]
