"""The untrained baseline that is scored beside every model, and the BVP of a projection."""

import numpy as np
import pandas as pd

from rppg.dsp.projections import PAPER_BAND_BPM
from rppg.inference.precision import CPU
from rppg.inference.prediction import PredictedWaveform
from rppg.inference.rate import RateEstimator
from rppg.models.fourier_peak import create_baseline_model
from rppg.preprocessing import timeline
from rppg.preprocessing.inputs.bvp import BVPInputSpec
from rppg.preprocessing.recording import PreprocessedRecording

# A projection has no clips, so protocols that score clip by clip use the XAI paper's length.
PROJECTION_CLIP_S = 5.12


def get_baseline_input_spec(recording: PreprocessedRecording) -> BVPInputSpec:
    """Return the POS projection or, for a greyscale recording, the intensity."""
    return BVPInputSpec("green" if recording.is_grey else "pos", PAPER_BAND_BPM)


def estimate_baseline_rates_bpm(recording: PreprocessedRecording) -> np.ndarray:
    """Return the spectral peak (windows,) of the baseline's BVP; NaN for an invalid window."""
    model = create_baseline_model(get_baseline_input_spec(recording).projection, PAPER_BAND_BPM)
    return RateEstimator(model, CPU).predict_recording(recording).windows.hr_bpm.to_numpy()


def project_bvp(
    input_spec: BVPInputSpec, recording: PreprocessedRecording, times_s: np.ndarray
) -> np.ndarray:
    """Return the mean of the ROIs' BVP signals at `times_s`, as float32; NaN without any ROI."""
    traces = recording.get_roi_traces()
    bvp = np.transpose(
        [input_spec.compute_roi_bvp(trace, recording.fps, times_s) for trace in traces]
    )
    # The sign of an ICA component is arbitrary, so each ROI is aligned with the first.
    signs = np.where(np.nansum(bvp * bvp[:, :1], axis=0) < 0, -1, 1)
    return pd.DataFrame(bvp * signs).mean(axis=1).to_numpy(np.float32)


def project_baseline_bvp(recording: PreprocessedRecording, times_s: np.ndarray) -> np.ndarray:
    """Return `project_bvp` for the baseline's projection."""
    return project_bvp(get_baseline_input_spec(recording), recording, times_s)


def project_waveform(
    input_spec: BVPInputSpec, recording: PreprocessedRecording
) -> PredictedWaveform:
    """Return a projection's BVP at the recording's frame rate, for a waveform protocol."""
    fps, ppg = recording.fps, recording.labels.ppg
    duration_s = timeline.compute_duration_s(recording.labels.frame_times_s)
    times_s = np.arange(round(duration_s * fps)) / fps
    return PredictedWaveform(
        times_s=times_s,
        values=project_bvp(input_spec, recording, times_s),
        label=ppg.interpolate_short_gaps(times_s) if ppg else np.full(len(times_s), np.nan),
        baseline=project_baseline_bvp(recording, times_s),
        fps=fps,
        clip_frames=round(PROJECTION_CLIP_S * fps),
        is_differenced=False,
    )
