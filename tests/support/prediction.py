"""Inputs and checkpoints for tests of `Predictor`, `Stream` and rppg-predict."""

import shutil
import tempfile
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from rppg.checkpoints.checkpoint import BUNDLED_CHECKPOINT_PATH, Checkpoint
from rppg.commands.composition import compose_config
from rppg.commands.overrides import parse_overrides
from rppg.simulate.dataset import Simulation
from tests.support.commands import build_test_model
from tests.support.photographs import FPS
from tests.support.processes import call_command
from tests.support.traces import PULSE_RGB, SKIN_RGB

VIDEO_BPM = 77


@cache
def get_simulated_video(cache_directory):
    """Return a video of 14 s at a constant VIDEO_BPM, which is simulated once per session.

    Its UBFC-rPPG recording, with ground_truth.txt, is in a subdirectory of the video's directory.
    """
    root = cache_directory / "prediction-video"
    simulation = Simulation(
        "ubfc", 1, 1, 14, size_px=128, hr_bpm=(VIDEO_BPM, VIDEO_BPM), hr_swing_bpm=0
    )
    simulation.write(root, workers=1)
    (path,) = root.glob("*/vid.avi")
    return shutil.copy(path, root / "my face, 1.avi")


def write_untrained_checkpoint(path, *overrides):
    """Write a model.ckpt with seeded random weights for the model that `overrides` select."""
    config = compose_config("train", parse_overrides(overrides))
    bundled = Checkpoint.load(BUNDLED_CHECKPOINT_PATH)
    replace(
        bundled,
        config=bundled.config | {key: config[key] for key in ("model", "readout")},
        state_dict=build_test_model(*overrides).state_dict(),
    ).save(path)
    return path


def write_traces(path, arrays):
    """Write the timestamps and RGB traces of `arrays`, without labels."""
    np.savez(path, time_s=arrays["time_s"], rgb=arrays["rgb"])
    return path


def write_waveform_traces(path, waveform, rgb_amplitudes=PULSE_RGB, noise_sd=0.04):
    """Write the traces of three ROIs whose colour follows `waveform` (frames,) at FPS."""
    rgb = SKIN_RGB * (1 - rgb_amplitudes * waveform[:, None, None])
    noise = np.random.default_rng(0).normal(0, noise_sd, (len(waveform), 3, 3))
    return write_traces(path, {"time_s": np.arange(len(waveform)) / FPS, "rgb": rgb + noise})


def create_pulse_waveform(beat_counts):
    """Return a pulse with a second harmonic, for the cumulative beat count at each frame."""
    return np.sin(2 * np.pi * beat_counts) + 0.3 * np.sin(4 * np.pi * beat_counts)


def predict_stream(predictor, frames):
    """Push `frames` at FPS into a new stream, and return a row per window."""
    stream, estimates = predictor.stream(), []
    for index, frame in enumerate(frames):
        estimates += stream.push(frame, index / FPS)
    return pd.DataFrame(estimates + stream.close())


def predict_with_temporary_directory(directory, arguments):
    """Run rppg-predict in a `ForkedProcess`, whose fork server has already cached TMPDIR."""
    tempfile.tempdir = str(directory)
    call_command("predict", arguments)
