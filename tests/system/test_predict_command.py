"""rppg-predict."""

import json
import signal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from rppg.video.decode import read_video_frames
from rppg.video.encode import write_video
from tests.support.commands import CommandOutput
from tests.support.networks import get_small_model_overrides
from tests.support.photographs import FPS, render_frames, write_frames, write_raw_stream
from tests.support.prediction import (
    VIDEO_BPM,
    get_simulated_video,
    write_traces,
    write_untrained_checkpoint,
)
from tests.support.traces import make_traces

CAMERA_READER = "rppg.video.decode.read_camera_frames"


@pytest.fixture(scope="module")
def video(cache):
    return get_simulated_video(cache)


@pytest.fixture(scope="module")
def video_output(create_cli, video):
    return create_cli().run("predict", f"input={video}")


def test_video_has_a_tracked_window_every_half_second(video_output):
    assert video_output.windows.start_s.tolist() == [index / 2 for index in range(9)]
    assert video_output.windows.tracked.all()


def test_video_gives_its_planted_rate(video_output):
    np.testing.assert_allclose(video_output.windows.hr_bpm, VIDEO_BPM, atol=0.5)


def test_interval_contains_the_rate(video_output):
    windows = video_output.windows
    assert ((windows.low_bpm < windows.hr_bpm) & (windows.hr_bpm < windows.high_bpm)).all()


def test_summary_states_why_a_short_video_has_no_variability(video_output):
    summary = json.loads((video_output.directory / "summary.json").read_text())
    assert summary["rmssd_ms"] is None
    assert "60 s" in summary["no_variability"]


def test_pulse_correlates_with_the_reference_ppg(video_output, video):
    (label_path,) = video.parent.glob("*/ground_truth.txt")
    ppg, _, times_s = np.loadtxt(label_path)
    bvp = pd.read_csv(video_output.directory / "pulse.csv")
    assert np.corrcoef(np.interp(times_s, bvp.time_s, bvp.pulse), ppg)[0, 1] > 0.85


def test_rate_is_plotted(video_output):
    assert (video_output.directory / "rate.png").stat().st_size > 10_000


def test_output_of_other_settings_is_not_overwritten(cli, video_output, video):
    overrides = [f"input={video}", "track=false"]
    message = cli.run_expecting_error("predict", *overrides, output=video_output.directory)
    assert "another job" in message


def test_users_file_with_a_result_name_is_not_overwritten(cli, tmp_path):
    path = write_traces(tmp_path / "a.npz", make_traces(64, 12))
    (tmp_path / "pulse.csv").write_text("user data")
    assert "names of results" in cli.run_expecting_error(
        "predict", f"input={path}", output=tmp_path
    )
    assert (tmp_path / "pulse.csv").read_text() == "user data"


def test_directory_search_tolerates_invalid_symbolic_links(cli, tmp_path):
    root = tmp_path / "inputs"
    (directory := root / "s1").mkdir(parents=True)
    path = write_traces(directory / "a.npz", make_traces(64, 12))
    cli.run("predict", f"input={path}", "plot=false", output=directory)
    (root / "cycle").symlink_to(root)
    (root / "dangling.mp4").symlink_to(tmp_path / "missing")
    assert "1 of 2 inputs" in cli.run_expecting_error("predict", f"input={root}", "plot=false")
    assert len(CommandOutput(cli.output).windows) == 5


@pytest.fixture(scope="module")
def directory_run(create_cli, tmp_path_factory):
    directory, cli = tmp_path_factory.mktemp("inputs"), create_cli()
    write_traces(directory / "=a.npz", make_traces(64, 12))
    write_traces(directory / "b.npz", make_traces(101, 12, fps=15))
    write_traces(directory / "short.npz", make_traces(80, 6))
    (directory / "corrupt.mp4").write_bytes(b"no video")
    (directory / "._b.npz").write_bytes(b"")
    write_frames(directory / "faceless.avi", np.zeros((330, 32, 32, 3), np.uint8))
    message = cli.run_expecting_error("predict", f"input={directory}")
    return SimpleNamespace(message=message, windows=CommandOutput(cli.output).windows)


def test_unreadable_input_of_a_directory_is_named(directory_run):
    assert "1 of 5 inputs" in directory_run.message
    assert "corrupt.mp4" in directory_run.message


def test_readable_inputs_of_a_directory_are_predicted(directory_run):
    actual = directory_run.windows.groupby("recording").hr_bpm.median().to_dict()
    expected = {"'=a": 64, "b": 101, "faceless": np.nan}
    assert actual == pytest.approx(expected, abs=0.3, nan_ok=True)


def test_input_without_a_pulse_is_not_an_error(cli, tmp_path):
    arrays = make_traces(64, 12)
    arrays["rgb"] = np.random.default_rng(0).normal(arrays["rgb"][0], 0.04, arrays["rgb"].shape)
    windows = cli.run("predict", f"input={write_traces(tmp_path / 'a.npz', arrays)}").windows
    assert windows.hr_bpm.isna().all()
    assert windows.reason.notna().all()


def test_truncated_video_is_reported_with_its_stated_duration(cli, video, tmp_path):
    times_s, images = zip(*read_video_frames(video), strict=True)
    write_video(path := tmp_path / "truncated.mkv", images, np.array(times_s))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "14.0 s" in cli.run_expecting_error("predict", f"input={path}")


@pytest.mark.parametrize("is_stream", [False, True])
def test_truncated_timestamps_are_reported_with_both_counts(cli, video, tmp_path, is_stream):
    np.savetxt(path := tmp_path / "timestamps.csv", np.arange(100) / FPS)
    overrides = [f"input={video}", f"timestamps={path}", f"stream={is_stream}"]
    message = cli.run_expecting_error("predict", *overrides).replace(str(path), "")
    assert "420 frames" in message
    assert " 100" in message


@pytest.mark.parametrize("is_stream", [False, True])
def test_raw_mjpeg_needs_fps(cli, tmp_path, is_stream):
    path = write_raw_stream(tmp_path / "a.mjpeg", render_frames(1), "mjpeg", "mjpeg", "yuvj420p")
    assert "Give fps=N" in cli.run_expecting_error(
        "predict", f"input={path}", f"stream={is_stream}"
    )


def test_camera_stops_after_the_requested_seconds(cli, video, monkeypatch):
    monkeypatch.setattr(CAMERA_READER, lambda index: read_video_frames(video))
    windows = cli.run("predict", "input=camera:0", "seconds=11", "plot=false").windows
    np.testing.assert_allclose(windows.hr_bpm, [VIDEO_BPM] * 3, atol=0.5)


def test_camera_estimates_are_saved_on_sigterm(cli, monkeypatch):
    def read_frames_until_sigterm(index):
        for frame_index, frame in enumerate(render_frames(pulse_bpm=72)):
            yield frame_index / FPS, frame
        signal.raise_signal(signal.SIGTERM)
        pytest.fail("SIGTERM did not interrupt the capture.")

    monkeypatch.setattr(CAMERA_READER, read_frames_until_sigterm)
    windows = cli.run("predict", "input=camera:0", "plot=false").windows
    np.testing.assert_allclose(windows.hr_bpm, [72] * 4, atol=0.5)


def test_unwritable_output_is_reported_before_the_camera_is_opened(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(CAMERA_READER, pytest.fail)
    (path := tmp_path / "regular-file").touch()
    assert path.name in cli.run_expecting_error("predict", "input=camera:0", output=path / "out")


@pytest.mark.parametrize("is_stream", [False, True])
@pytest.mark.parametrize("model", ["cwt_cnn", "physnet"])
def test_model_without_a_distribution_gives_untracked_rates(cli, video, tmp_path, model, is_stream):
    path = write_untrained_checkpoint(tmp_path / "a.ckpt", *get_small_model_overrides(model))
    overrides = [f"input={video}", f"checkpoint={path}", f"stream={is_stream}", "plot=false"]
    windows = cli.run("predict", *overrides).windows
    assert len(windows) >= 3
    assert windows.hr_bpm.notna().all()
    assert windows[["low_bpm", "confidence"]].isna().all(axis=None)
    assert not windows.tracked.any()


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ([], "input is not set"),
        (["input=missing.mp4"], "does not exist"),
        (["input=."], "contains no video"),
        (["input=camera:front"], "is not a camera"),
        (["input=x", "track=maybe"], "causal"),
        (["input=x", "seconds=5"], "seconds=5"),
        (["input=x", "fps=0"], "fps is 0"),
        (["input=x", "abstian=false"], "Did you mean abstain"),
        (["input=x", "device=gpu"], "device is 'gpu'"),
    ],
)
def test_invalid_setting_is_named(cli, overrides, expected_message):
    assert expected_message in cli.run_expecting_error("predict", *overrides)
