"""Per-window properties of the input signal, independent of any model, for error analysis."""

import math
from functools import cache

import numpy as np
import pandas as pd

from rppg.dsp.projections import PAPER_BAND_BPM
from rppg.dsp.quality import compute_power_fraction, describe_scalograms
from rppg.dsp.spectrum import compute_power_spectrum
from rppg.inference.precision import CPU
from rppg.inference.rate import load_window_batch
from rppg.models.layers.scalogram import N_BINS, Scalogram
from rppg.models.rate import average_rois
from rppg.preprocessing import timeline
from rppg.preprocessing.inputs.bvp import BVPInputSpec
from rppg.preprocessing.inputs.windows import WindowInputs
from rppg.preprocessing.labels import filter_reference_ppg
from rppg.preprocessing.recording import PreprocessedRecording

COMPARED_PROJECTIONS = ("chrom", "pos", "green", "fastica")
SCALOGRAM_BATCH_SIZE = 16


def compute_diagnostics(
    recording: PreprocessedRecording,
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """Return the error analysis columns of each window, and the signals of one example window.

    Both are empty for a greyscale recording, and for one without a valid window.
    """
    table = pd.DataFrame(index=range(recording.window_count))
    chrom_inputs = BVPInputSpec("chrom", PAPER_BAND_BPM).get_inputs(recording)
    valid_indices = np.flatnonzero(chrom_inputs.reason == "")
    if recording.is_grey or not len(valid_indices):
        return table, {}

    for projection in COMPARED_PROJECTIONS:
        inputs = BVPInputSpec(projection, PAPER_BAND_BPM).get_inputs(recording)
        table[f"{projection}_bpm"] = _find_spectral_peaks_bpm(inputs.pulse)
    ppg = timeline.cut_windows(filter_reference_ppg(recording.labels))[: recording.window_count]
    table["contact_bpm"] = _find_spectral_peaks_bpm(np.nan_to_num(ppg)[:, None])
    if "centre_px" in recording.arrays:
        chrom_bpm = table.chrom_bpm.to_numpy()
        table["motion_px"], table["motion_share"] = _measure_head_motion(recording, chrom_bpm)

    axis_bpm = np.linspace(*PAPER_BAND_BPM, N_BINS)
    reference_bpm = recording.windows.reference_bpm.to_numpy()
    batch_count, batch_tables = math.ceil(len(valid_indices) / SCALOGRAM_BATCH_SIZE), []
    for indices in np.array_split(valid_indices, batch_count):
        scalograms = _compute_mean_scalograms(chrom_inputs, indices)
        columns = describe_scalograms(scalograms, axis_bpm, reference_bpm[indices])
        batch_tables.append(pd.DataFrame(columns, indices))
    example = _extract_example(recording, chrom_inputs, valid_indices[len(valid_indices) // 2])
    return table.join(pd.concat(batch_tables)), example


def _find_spectral_peaks_bpm(signals: np.ndarray) -> np.ndarray:
    """Return the peak of the ROIs' mean spectrum, for (windows, rois, samples); NaN for zeros."""
    axis_bpm, power = compute_power_spectrum(signals, timeline.BVP_HZ, PAPER_BAND_BPM)
    return np.where(signals.any(axis=(1, 2)), axis_bpm[power.sum(axis=1).argmax(axis=1)], np.nan)


def _measure_head_motion(
    recording: PreprocessedRecording, rates_bpm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the face position's standard deviation, and its power fraction near `rates_bpm`."""
    times_s = timeline.compute_sample_times_s(recording.labels.frame_times_s)
    position_px = recording.get_signal("centre_px").interpolate(times_s).mean(axis=1)
    windows = timeline.cut_windows(position_px.T)[:, : len(rates_bpm)]  # (2, windows, samples)
    axis_bpm, power = compute_power_spectrum(windows, timeline.BVP_HZ, PAPER_BAND_BPM, taper=1.0)
    deviation_px = np.sqrt(windows.var(axis=2).sum(axis=0))
    return deviation_px, compute_power_fraction(power.sum(axis=0), axis_bpm, rates_bpm)


@cache
def _get_scalogram_layer() -> Scalogram:
    return Scalogram(PAPER_BAND_BPM)


def _compute_mean_scalograms(inputs: WindowInputs, indices: np.ndarray) -> np.ndarray:
    """Return the magnitudes (indices, rates, steps), averaged over the valid ROIs."""
    batch = load_window_batch(inputs, indices, CPU)
    return average_rois(_get_scalogram_layer()(batch["pulse"]), batch["mask"]).numpy()


def _extract_example(
    recording: PreprocessedRecording, inputs: WindowInputs, index: int
) -> dict[str, np.ndarray]:
    """Return the RGB trace and BVP of the first valid ROI in window `index`, and its scalogram."""
    start_s, roi_index = recording.windows.start_s[index], inputs.mask[index].argmax()
    times_s = start_s + np.arange(timeline.BVP_WINDOW_SAMPLES) / timeline.BVP_HZ
    rgb = recording.get_rgb_traces().interpolate(times_s)[:, roi_index]
    (scalogram,) = _compute_mean_scalograms(inputs, np.array([index]))
    return {
        "example_start_s": np.array(start_s),
        "example_rgb": rgb.astype(np.float32),
        "example_pulse": inputs.pulse[index, roi_index],
        "example_scalogram": scalogram.astype(np.float16),
        "example_band_bpm": np.array(PAPER_BAND_BPM),
    }
