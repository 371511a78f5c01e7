"""Files and streams with a checkpoint whose model outputs no distribution."""

import tempfile

import numpy as np
import pytest

from rppg import Predictor
from rppg.inference.artefacts import FLICKER
from tests.support.networks import get_small_model_overrides
from tests.support.photographs import GREEN_FLICKER, render_frames, write_frames
from tests.support.prediction import (
    predict_stream,
    write_untrained_checkpoint,
    write_waveform_traces,
)


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    directory = tmp_path_factory.mktemp("checkpoints")
    return {
        name: write_untrained_checkpoint(directory / name, *get_small_model_overrides(name))
        for name in ("cwt_cnn", "physnet")
    }


@pytest.fixture(scope="module", params=["cwt_cnn", "physnet"])
def checkpoint(request, checkpoints):
    return checkpoints[request.param]


@pytest.fixture(scope="module")
def flicker_frames():
    return list(render_frames(flicker_rgb=GREEN_FLICKER))


@pytest.fixture(scope="module")
def flicker_video(flicker_frames, tmp_path_factory):
    return write_frames(tmp_path_factory.mktemp("flicker") / "a.avi", flicker_frames)


def test_flicker_gets_a_rate_without_abstention(checkpoint, flicker_video):
    assert Predictor(checkpoint, abstain=False)(flicker_video).windows.hr_bpm.notna().all()


def test_flicker_in_a_file_is_rejected(checkpoint, flicker_video):
    windows = Predictor(checkpoint)(flicker_video).windows
    assert windows.hr_bpm.isna().all()
    assert set(windows.reason) == {FLICKER}


def test_flicker_in_a_stream_is_rejected(checkpoint, flicker_frames):
    windows = predict_stream(Predictor(checkpoint), flicker_frames)
    assert windows.hr_bpm.isna().all()
    assert set(windows.reason) == {FLICKER}


def test_noise_is_rejected(checkpoints, tmp_path):
    path = write_waveform_traces(tmp_path / "a.npz", np.zeros(600), noise_sd=0.03)
    assert Predictor(checkpoints["cwt_cnn"])(path).windows.hr_bpm.isna().all()


def test_stream_of_a_video_model_needs_no_temporary_directory(
    checkpoints, flicker_frames, tmp_path, monkeypatch
):
    predictor = Predictor(checkpoints["physnet"], abstain=False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert predict_stream(predictor, flicker_frames[:300]).hr_bpm.count() == 1
