"""`Predictor` with the bundled weights."""

import numpy as np
import pandas as pd
import pytest

from rppg import Predictor
from rppg.errors import UserError
from tests.support.commands import STORED_DIRECTORY
from tests.support.photographs import FPS
from tests.support.prediction import create_pulse_waveform, write_traces, write_waveform_traces
from tests.support.traces import make_traces

RELEASED_DIRECTORY = STORED_DIRECTORY.parent / "released-ridge"


def test_released_weights_reproduce_their_stored_rates():
    predictor = Predictor(RELEASED_DIRECTORY / "ridge.ckpt", track=False, abstain=False)
    expected = pd.read_csv(RELEASED_DIRECTORY / "windows.csv")
    actual = predictor(STORED_DIRECTORY / "data" / "r0.npz").windows[expected.columns]
    np.testing.assert_allclose(actual, expected, atol=0.005, equal_nan=False)


@pytest.mark.parametrize("fps", [15, 23.3, 25, 30, 50, 60])
def test_rate_is_independent_of_the_frame_rate(predictor, tmp_path, fps):
    times_s = np.delete(np.arange(round(14 * fps)) / fps, [40, 41, 42, 90])
    path = write_traces(tmp_path / "a.npz", make_traces(71.6, times_s=times_s))
    assert predictor(path).hr_bpm == pytest.approx(71.6, abs=0.2)


@pytest.mark.parametrize("track", [True, "causal"])
def test_tracking_follows_a_ramp_of_two_bpm_per_second(tmp_path, track):
    times_s = np.arange(120 * FPS) / FPS
    rates_bpm = np.interp(times_s, [0, 20, 55, 70, 105, 120], [70, 70, 140, 140, 70, 70])
    waveform = create_pulse_waveform(np.cumsum(rates_bpm) / (60 * FPS))
    path = write_waveform_traces(tmp_path / "a.npz", waveform, noise_sd=0.03)
    windows = Predictor(track=track)(path).windows
    expected_bpm = [rates_bpm[round(FPS * start_s) :][:300].mean() for start_s in windows.start_s]
    errors_bpm = (windows.hr_bpm - expected_bpm).abs()
    assert errors_bpm.notna().all()
    assert errors_bpm.mean() < 1
    assert errors_bpm.max() < 3


def test_variability_matches_planted_beats(predictor, tmp_path):
    indices = np.arange(120)
    intervals_s = 0.9 + 0.05 * np.sin(indices * 1.3) + 0.03 * np.sin(indices * 0.5)
    beat_counts = np.interp(np.arange(3000) / FPS, np.cumsum(intervals_s) - 0.9, indices)
    waveform = create_pulse_waveform(beat_counts)
    actual = predictor(
        write_waveform_traces(tmp_path / "a.npz", waveform, noise_sd=0.03)
    ).variability
    assert actual.sdnn_ms == pytest.approx(1000 * intervals_s.std(), rel=0.15)
    assert actual.rmssd_ms == pytest.approx(1000 * np.diff(intervals_s).std(), rel=0.15)


@pytest.mark.parametrize(
    ("transform", "expected_message"),
    [
        (lambda rgb: rgb / 255, "0 to 255"),
        (lambda rgb: rgb - 150, "below 0|negative"),
        (lambda rgb: rgb[..., [1, 1, 1]], "grey"),
    ],
    ids=["unit scale", "negative", "greyscale"],
)
def test_traces_that_are_not_raw_rgb_are_rejected(predictor, tmp_path, transform, expected_message):
    arrays = make_traces(70, 12)
    path = write_traces(tmp_path / "a.npz", arrays | {"rgb": transform(arrays["rgb"])})
    with pytest.raises(UserError, match=expected_message):
        predictor(path)
