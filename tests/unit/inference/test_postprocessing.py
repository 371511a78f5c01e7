"""Tracking of synthetic heart rate distributions."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rppg.inference.postprocessing import RatePostprocessor, TrackingState
from rppg.inference.prediction import RateProfile, RecordingPrediction

AXIS_BPM = np.linspace(40, 200, 641)


def create_peaks(rates_bpm):
    return stats.norm.pdf(AXIS_BPM, np.asarray(rates_bpm)[:, None], 0.6)


def track_profiles(profiles, track, state=None):
    profiles = profiles / profiles.sum(axis=1, keepdims=True)
    prediction = RecordingPrediction(
        windows=pd.DataFrame({"hr_bpm": AXIS_BPM[profiles.argmax(axis=1)], "reason": ""}),
        profile=RateProfile(profiles, AXIS_BPM, clock_error=0),
        bvp_differences=np.zeros((len(profiles), 299)),
    )
    return RatePostprocessor(track, abstain=False).process_windows(prediction, None, state)


@pytest.mark.parametrize("track", [True, "causal"])
def test_tracking_ignores_a_brief_stronger_peak(track):
    profiles = create_peaks([80] * 70)
    profiles[30:36] += 4 * create_peaks([160] * 6)
    assert (track_profiles(profiles, False).hr_bpm[30:36] > 150).all()
    np.testing.assert_allclose(track_profiles(profiles, track).hr_bpm, 80, atol=0.1)


@pytest.mark.parametrize("track", [True, "causal"])
def test_tracking_continues_after_invalid_windows(track):
    profiles, expected_bpm = create_peaks([80] * 70), np.full(70, 80.0)
    profiles[50:55] = expected_bpm[50:55] = np.nan
    np.testing.assert_allclose(track_profiles(profiles, track).hr_bpm, expected_bpm, atol=0.1)


def test_causal_tracking_equals_tracking_one_window_at_a_time():
    noise = 0.01 * np.random.default_rng(0).random((60, len(AXIS_BPM)))
    profiles, state = create_peaks(80 + np.sin(np.arange(60) / 5)) + noise, TrackingState()
    rows = [track_profiles(profile[None], True, state) for profile in profiles]
    expected = track_profiles(profiles, "causal")
    pd.testing.assert_frame_equal(pd.concat(rows, ignore_index=True), expected)
