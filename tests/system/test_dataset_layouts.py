"""Extreme frame rates and signals in every layout. Each case encodes its own video."""

import numpy as np
import pandas as pd
import pytest

from rppg.datasets.bh import read_bh
from rppg.preprocessing.audit import audit_recordings
from tests.support.dataset_files import write_bh_labels
from tests.support.layouts import (
    ALL_LAYOUTS,
    ANY_FPS_LAYOUTS,
    assert_planted_rate,
    estimate_green_rates,
    load_layout,
    make_frame_times,
    make_pulse_function,
    preprocess_labels,
    write_layout,
)


@pytest.mark.parametrize("fps", [23.3, 25, 50, 60])
@pytest.mark.parametrize("layout", ANY_FPS_LAYOUTS)
def test_planted_rate_is_recovered_at_any_frame_rate(tmp_path, layout, fps):
    root = write_layout(layout, tmp_path, np.arange(round(11 * fps)) / fps)
    (recording,) = load_layout(layout, root)
    assert recording.fps == pytest.approx(fps, rel=1e-3)
    assert_planted_rate(recording)


@pytest.mark.parametrize("layout", ALL_LAYOUTS)
def test_recording_shorter_than_a_window_has_no_windows(tmp_path, layout):
    (recording,) = load_layout(layout, write_layout(layout, tmp_path, make_frame_times(layout, 4)))
    assert estimate_green_rates(recording).empty


@pytest.mark.parametrize("layout", ALL_LAYOUTS)
def test_constant_signals_have_no_heart_rate(tmp_path, layout):
    write_layout(layout, tmp_path, make_frame_times(layout, 11), np.zeros_like, np.zeros_like)
    windows = estimate_green_rates(load_layout(layout, tmp_path)[0])
    assert not windows.empty
    assert windows[["hr_bpm", "reference_bpm"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("hr_bpm", "harmonic_amplitude"), [(46, 1.2), (46, 2.5), (42, 0.4), (170, 0.2)]
)
@pytest.mark.parametrize("layout", ALL_LAYOUTS)
def test_reference_rate_is_the_fundamental(tmp_path, layout, hr_bpm, harmonic_amplitude):
    pulse_function = make_pulse_function(hr_bpm, harmonic_amplitude)
    write_layout(layout, tmp_path, make_frame_times(layout, 30), pulse_function)
    rates_bpm = load_layout(layout, tmp_path)[0].scored_rates_bpm
    assert len(rates_bpm) > 30
    assert np.abs(rates_bpm - hr_bpm).max() < 1


def test_bh_loads_with_the_sample_counts_of_the_real_dataset(tmp_path, real):
    for row in pd.read_csv(real / "dataset-metadata" / "bh-sample-counts.csv").itertuples():
        write_bh_labels(
            tmp_path / row.seq, row.n_frames_rgb, row.video_duration_s, row.n_gt_samples
        )
    sources = read_bh(tmp_path).recordings
    recordings = [preprocess_labels(source, np.full(901, np.nan)) for source in sources]
    medians_bpm = [np.median(recording.scored_rates_bpm) for recording in recordings]
    np.testing.assert_allclose(medians_bpm, np.full(105, 90), atol=0.1)
    assert not audit_recordings(recordings).findings.str.contains("reference|wave|PPG").any()
