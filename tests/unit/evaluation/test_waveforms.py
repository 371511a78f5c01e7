"""Fitting the lag between prediction and label."""

import pytest

from rppg.evaluation.waveforms import compute_null_gain
from tests.support.evaluation import load_waveform_protocol, simulate_waveforms


@pytest.fixture(scope="module")
def recordings():
    return [
        simulate_waveforms("a", hr_bpm=64, lag_frames=17),
        simulate_waveforms("b", hr_bpm=81, lag_frames=-12),
        simulate_waveforms("c", hr_bpm=103, lag_frames=8),
    ]


@pytest.fixture(scope="module")
def clips(recordings):
    return load_waveform_protocol("xai").score_recordings(recordings)


def test_a_planted_lag_is_recovered(clips):
    assert clips.groupby("subject").lag_ms.first().tolist() == [340, -240, 160]


def test_every_clip_is_correlated_at_the_fitted_lag(clips):
    assert len(clips) == 30
    assert clips.waveform_r.min() > 0.999


def test_the_gain_of_a_planted_lag_exceeds_the_null_gain(recordings, clips):
    gain = (clips.waveform_r - clips.unshifted_waveform_r).mean()
    assert gain > 4 * compute_null_gain(recordings) > 0
