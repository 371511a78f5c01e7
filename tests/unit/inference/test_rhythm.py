"""Pulses outside the model's band, and irregular rhythms."""

import numpy as np
import pytest

from tests.support.photographs import FPS
from tests.support.prediction import create_pulse_waveform, write_waveform_traces


def write_beats(path, intervals_s, duration_s=40):
    """Write traces with the beat intervals `intervals_s`, and return the beat times."""
    beats_s = np.cumsum(intervals_s) - 2
    beat_counts = np.interp(np.arange(duration_s * FPS) / FPS, beats_s, range(len(beats_s)))
    write_waveform_traces(path, create_pulse_waveform(beat_counts))
    return beats_s


def compute_missed_fraction(predictor, path, intervals_s):
    """Return the fraction of windows whose 90 % interval excludes their mean beat rate."""
    beats_s = write_beats(path, intervals_s)
    windows = predictor(path).windows
    beat_counts = np.interp([windows.start_s, windows.end_s], beats_s, range(len(beats_s)))
    mean_bpm = 6 * (beat_counts[1] - beat_counts[0])
    # Alternating intervals move the mean by about 1 bpm with the window's phase.
    return ((mean_bpm < windows.low_bpm - 1) | (mean_bpm > windows.high_bpm + 1)).mean()


@pytest.mark.parametrize("rate_bpm", [31, 35, 38, 215, 230])
def test_pulse_outside_the_band_has_no_rate(predictor, tmp_path, rate_bpm):
    write_beats(tmp_path / "a.npz", np.full(200, 60 / rate_bpm))
    assert predictor(tmp_path / "a.npz").windows.hr_bpm.isna().all()


@pytest.mark.parametrize("rate_bpm", [41, 46])
def test_low_rate_with_a_strong_second_harmonic_is_accepted(predictor, tmp_path, rate_bpm):
    phase = 2 * np.pi * rate_bpm / 60 * np.arange(900) / FPS
    path = write_waveform_traces(tmp_path / "a.npz", np.sin(phase) + 0.9 * np.sin(2 * phase))
    np.testing.assert_allclose(predictor(path).windows.hr_bpm, rate_bpm, atol=0.5)


@pytest.mark.parametrize("pair_s", [(0.55, 1.05), (0.5, 0.8), (0.6, 1.0), (0.7, 0.9)])
def test_alternating_intervals_give_their_mean_rate_or_none(predictor, tmp_path, pair_s):
    assert compute_missed_fraction(predictor, tmp_path / "a.npz", np.tile(pair_s, 50)) == 0


def test_random_intervals_give_their_mean_rate_or_none(predictor, tmp_path):
    fractions = [
        compute_missed_fraction(predictor, tmp_path / "a.npz", intervals_s)
        for intervals_s in np.random.default_rng(0).uniform(0.4, 1, (6, 100))
    ]
    assert np.mean(fractions) <= 0.03


def test_sinus_arrhythmia_is_accepted(predictor, tmp_path):
    write_beats(tmp_path / "a.npz", 0.9 + 0.1 * np.sin(1.2 * np.arange(100)))
    np.testing.assert_allclose(predictor(tmp_path / "a.npz").windows.hr_bpm, 66.7, atol=2)
