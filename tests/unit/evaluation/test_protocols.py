"""The windows and the averaging of the published protocols, on planted values."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rppg.evaluation.metrics import select_scored_windows
from rppg.evaluation.protocols import compute_protocol_metrics
from tests.support.evaluation import load_waveform_protocol, simulate_waveforms


def create_rows(subjects, errors_bpm, **columns):
    reference_bpm = 60.0 + 10 * np.arange(len(subjects))
    windows = pd.DataFrame({"subject": list(subjects), "reference_bpm": reference_bpm, **columns})
    return select_scored_windows(
        windows.assign(hr_bpm=reference_bpm + errors_bpm, unscored="", snr_db=1.0)
    )


def test_a_clip_with_a_constant_label_is_unscored():
    recording = simulate_waveforms()
    recording.label[-300:] = 0
    windows = load_waveform_protocol("xai").score_recordings([recording])
    assert windows.unscored.tolist() == [""] * 9 + ["no reference"]


def test_a_recording_whose_label_ends_early_is_scored():
    recording = simulate_waveforms(hr_bpm=72, variation_bpm=0)
    recording.label[-100:] = np.nan
    windows = load_waveform_protocol("rhythmformer").score_recordings([recording])
    assert windows.reference_bpm.tolist() == pytest.approx([72], abs=1)


def test_a_joined_window_belongs_to_the_recording_at_its_centre():
    recordings = [
        simulate_waveforms(frame_count=frame_count, fps=30, clip_frames=128, condition=condition)
        for condition, frame_count in {"video": 896, "office": 1792, "kitchen": 1280}.items()
    ]
    windows = load_waveform_protocol("egoppg").score_recordings(recordings)
    assert windows.condition.tolist() == ["office", "kitchen"]


def test_the_mean_over_subjects_weights_subjects_equally():
    rows = create_rows("aaabc", [1, -1, 1, 3, -5])
    r, rmse_bpm = stats.pearsonr(rows.hr_bpm, rows.reference_bpm).statistic, (35 / 3) ** 0.5
    expected = {
        "mae_bpm": 3,
        "se_mae_bpm": 2 / 3**0.5,
        "rmse_bpm": rmse_bpm,
        "se_rmse_bpm": stats.sem([1, 9, 25]) / (2 * rmse_bpm),
        "pearson_r": r,
        "se_pearson_r": (1 - r**2) ** 0.5,
    }
    actual = compute_protocol_metrics(rows, "people")
    assert {key: actual[key] for key in expected} == pytest.approx(expected)


def test_the_mean_over_windows_uses_the_population_sd():
    actual = compute_protocol_metrics(create_rows("aaabc", [1, -1, 1, 3, -5]), "windows")
    expected = (2.2, np.std([1, 1, 1, 3, 5]) / 5**0.5)
    assert (actual["mae_bpm"], actual["se_mae_bpm"]) == pytest.approx(expected)


def test_the_mean_over_folds_weights_folds_equally():
    rows = create_rows("aabbcc", [1, 1, 1, 1, 30, 0], fold=[0, 0, 0, 0, 1, 1])
    actual = compute_protocol_metrics(rows, "folds")
    expected = {"mae_bpm": 8, "rmse_bpm": (1 + 450**0.5) / 2, "pearson_r": 0}
    assert {key: actual[key] for key in expected} == pytest.approx(expected)
