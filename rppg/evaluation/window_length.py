"""The effect of window length on heart rate error (the XAI paper's Tables 19 and 21)."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from rppg.dsp.filters import apply_band_pass
from rppg.dsp.ppg import PPG_BAND_BPM, PPG_FILTER_ORDER, find_beats
from rppg.evaluation.metrics import select_scored_windows
from rppg.evaluation.protocols import WaveformProtocol, compute_protocol_metrics
from rppg.evaluation.waveforms import RecordingWaveforms

# Window lengths, in clips.
SWEEP_CLIP_COUNTS = (1, 2, 4, 6, 12)
DECOMPOSITION_CLIP_COUNTS = (1, 1.25, 1.5, 1.75, 2, 2.25, 2.5, 3, 4, 6, 8, 12)
DECOMPOSITION_STRIDE_S = 1.0
DECOMPOSITION_FFT_S = 600  # a resolution of 0.1 bpm, which is sufficient here


def sweep_window_lengths(
    recordings: list[RecordingWaveforms], protocol: WaveformProtocol
) -> pd.DataFrame:
    """Return the MAE and RMSE for windows of each of `SWEEP_CLIP_COUNTS` consecutive clips."""
    table_rows = []
    for clip_count in SWEEP_CLIP_COUNTS:
        tables = [
            protocol.score_windows(recording, clip_count * recording.clip_frames)
            for recording in recordings
        ]
        rows = select_scored_windows(pd.concat(tables, ignore_index=True))
        if metrics := compute_protocol_metrics(rows, protocol.mean_over):
            table_rows.append(
                {
                    "clips": clip_count,
                    "window_s": rows.end_s.iloc[0] - rows.start_s.iloc[0],
                    "mae_bpm": metrics["mae_bpm"],
                    "rmse_bpm": metrics["rmse_bpm"],
                    "windows": len(rows),
                }
            )
    return pd.DataFrame(table_rows)


def compare_reference_estimators(
    recordings: list[RecordingWaveforms], protocol: WaveformProtocol
) -> dict[str, float]:
    """Return the median and mean absolute difference between two reference rates of each clip.

    One is `protocol`'s spectral estimate and the other the median beat-to-beat heart rate.
    """
    differences = []
    for recording in recordings:
        centre_frames, beat_rates_bpm = _compute_beat_rates(recording)
        clip_indices = (centre_frames // recording.clip_frames).astype(int)
        median_rates_bpm = pd.Series(beat_rates_bpm).groupby(clip_indices).median()
        clips = recording.split_signal(recording.label, recording.clip_frames)
        spectral_bpm = pd.Series(protocol.estimate_rates(clips, recording.fps))
        differences.append((spectral_bpm - median_rates_bpm).abs().dropna())
    differences_bpm = pd.concat(differences)
    return {"median_bpm": differences_bpm.median(), "mean_bpm": differences_bpm.mean()}


def decompose_reference_error(
    recordings: list[RecordingWaveforms], protocol: WaveformProtocol
) -> pd.DataFrame:
    """Decompose the error of the label's spectral heart rate against its beat-to-beat heart rate.

    Returns:
        One row per `window_s`. `estimation_bpm` is the spectral rate minus the window's mean
        beat-to-beat rate, `representation_bpm` is that mean minus the beat-to-beat rate at the
        window's centre, and `total_bpm` is their sum. Each is an RMS per subject, averaged over
        subjects.
    """
    tables = []
    for recording in recordings:
        centre_frames, beat_rates_bpm = _compute_beat_rates(recording)
        if not len(centre_frames):
            continue
        frame_count = len(recording.label)
        frame_rates_bpm = np.interp(np.arange(frame_count), centre_frames, beat_rates_bpm)
        for clip_count in DECOMPOSITION_CLIP_COUNTS:
            if (window_frames := round(clip_count * recording.clip_frames)) <= frame_count:
                errors_bpm = _decompose_windows(recording, frame_rates_bpm, window_frames, protocol)
                window_s = window_frames / recording.fps
                tables.append((errors_bpm**2).assign(window_s=window_s, subject=recording.subject))
    if not tables:
        return pd.DataFrame()
    subject_rms_bpm = pd.concat(tables).groupby(["window_s", "subject"]).mean() ** 0.5
    return subject_rms_bpm.groupby("window_s").mean().reset_index()


def _decompose_windows(
    recording: RecordingWaveforms,
    frame_rates_bpm: np.ndarray,
    window_frames: int,
    protocol: WaveformProtocol,
) -> pd.DataFrame:
    """Return the error components of each sliding window, given the rate at every frame."""
    fps = recording.fps
    windows = sliding_window_view([recording.label, frame_rates_bpm], window_frames, axis=1)
    labels, rates_bpm = windows[:, :: round(DECOMPOSITION_STRIDE_S * fps)]
    spectral_bpm = replace(protocol, n_fft=round(DECOMPOSITION_FFT_S * fps)).estimate_rates(
        recording.split_signal(labels.ravel(), window_frames), fps
    )
    mean_bpm, centre_bpm = rates_bpm.mean(axis=1), rates_bpm[:, window_frames // 2]
    return pd.DataFrame(
        {
            "estimation_bpm": spectral_bpm - mean_bpm,
            "representation_bpm": mean_bpm - centre_bpm,
            "total_bpm": spectral_bpm - centre_bpm,
        }
    ).dropna()


def _compute_beat_rates(recording: RecordingWaveforms) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre frame and the heart rate in bpm of each interbeat interval of the label."""
    (ppg,) = recording.split_signal(np.nan_to_num(recording.label), len(recording.label))
    beat_frames = find_beats(
        apply_band_pass(ppg, recording.fps, PPG_BAND_BPM, PPG_FILTER_ORDER), recording.fps
    )
    return (beat_frames[1:] + beat_frames[:-1]) / 2, 60 * recording.fps / np.diff(beat_frames)
