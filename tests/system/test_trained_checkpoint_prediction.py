"""Prediction with checkpoints that train.py wrote."""

import numpy as np
import pytest

from rppg import Predictor
from tests.support.commands import FAST_TRAINING_OVERRIDES, get_manifest_overrides
from tests.support.layouts import make_frame_times, write_layout
from tests.support.networks import get_small_model_overrides
from tests.support.photographs import render_frames, write_frames
from tests.support.prediction import write_waveform_traces
from tests.support.preprocessing import run_tasks_in_process
from tests.support.training import NO_REPORT_OVERRIDES


@pytest.fixture(scope="module", autouse=True)
def single_latency_measurement():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("rppg.inference.latency.MAX_REPEAT_COUNT", 1)
        yield


@pytest.fixture(scope="module")
def waveform_checkpoint(create_cli, tmp_path_factory):
    """PhysNet after one batch of SCAMPS, whose frames need no face tracking."""
    root, times_s = tmp_path_factory.mktemp("scamps"), make_frame_times("scamps", 3)
    write_layout("scamps", root, times_s, recording_indices=[(0, 0), (1, 0)])
    overrides = [*get_small_model_overrides("physnet"), "dataset=scamps", f"dataset.root={root}"]
    overrides += ["split=fixed", "split.test=[P000001]", "split.val=[]", *NO_REPORT_OVERRIDES]
    overrides += ["trainer.max_epochs=1", "trainer.limit_train_batches=1"]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("rppg.preprocessing.cache.run_tasks", run_tasks_in_process)
        return create_cli().run("train", *overrides).directory / "model.ckpt"


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_frames(tmp_path_factory.mktemp("video") / "a.avi", render_frames(11, pulse_bpm=72))


@pytest.mark.parametrize("is_stream", [False, True])
def test_trained_waveform_model_estimates_every_window(cli, waveform_checkpoint, video, is_stream):
    overrides = [f"input={video}", f"checkpoint={waveform_checkpoint}", f"stream={is_stream}"]
    windows = cli.run("predict", *overrides, "plot=false").windows
    assert set(windows.hr_bpm.notna()) == {True}


def test_trained_rate_model_abstains_on_noise(cli, manifest, tmp_path):
    overrides = [*get_manifest_overrides(manifest), *FAST_TRAINING_OVERRIDES, *NO_REPORT_OVERRIDES]
    checkpoint = cli.run("train", *overrides).directory / "model.ckpt"
    path = write_waveform_traces(tmp_path / "noise.npz", np.zeros(600), noise_sd=0.03)
    assert Predictor(checkpoint)(path).windows.hr_bpm.isna().tolist() == [True] * 21
