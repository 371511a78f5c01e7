"""Detection of faults in a recording's timestamps, face tracking and reference, without a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import skew

from rppg.datasets.io.lengths import FPS_TOLERANCE
from rppg.datasets.ubfc import WRAP_BPM, is_rate_wrapped
from rppg.dsp.beats import find_runs
from rppg.dsp.delay import LOCKING_WINDOW_S, MAX_DELAY_S, compute_phase_locking_by_delay
from rppg.dsp.ppg import compute_second_harmonic_ratio
from rppg.dsp.sampling import MAX_GAP_S, Signal, estimate_sample_rate_hz
from rppg.preprocessing import timeline
from rppg.preprocessing.fingerprints import Fingerprint, find_matches
from rppg.preprocessing.inputs.bvp import BVPInputSpec
from rppg.preprocessing.labels import (
    UNSCORED_ARTEFACT,
    UNSCORED_MARGIN,
    compute_oximeter_rates_bpm,
    filter_reference_ppg,
)
from rppg.preprocessing.recording import PreprocessedRecording
from rppg.video.decode import read_header_fps

NON_VIDEO_SUFFIXES = ("", ".npz", ".npy", ".mat")
MIN_FACE_FRACTION = 0.95
MAX_UNLABELLED_FRACTION = 0.2
MAX_ARTEFACT_FRACTION = 0.1
MAX_CLIPPED_FRACTION = 0.1
# An integer overflow crosses this fraction of the signal's range within this time; a PPG does not.
WRAP_RANGE_FRACTION, WRAP_INTERVAL_S, MAX_WRAP_COUNT = 0.85, 0.02, 5
MIN_SLOPE_SKEWNESS = -0.3  # a PPG rises faster than it falls, so its slopes have a positive skew
MAX_HARMONIC_RATIO = 0.5  # power ratio; PURE, UBFC-rPPG and VicarPPG-2 reach 0.33
MAX_HARMONIC_WINDOW_COUNT = 200
MAX_RATE_DIFFERENCE_BPM = 10.0  # an oximeter lags a changing rate, by up to 8 bpm in UBFC-rPPG
MAX_NORMAL_DELAY_S = 1.0  # the pulse transit time to the finger, plus the sensor's filter delay
# Noise alone has a phase locking of about 0.25, which varies little with the delay.
MIN_LOCKING, MIN_LOCKING_GAIN = 0.4, 0.05
DELAY_BVP_SPEC = BVPInputSpec("pos", (40.0, 200.0))


class CheckResult(NamedTuple):
    """One check's columns of audit.csv, and a sentence for each fault that it found."""

    columns: dict[str, Any]
    findings: list[str]


def audit_recordings(recordings: Sequence[PreprocessedRecording]) -> pd.DataFrame:
    """Return the rows of audit.csv. The `findings` are advisory, and exclude no recording."""
    checks = _check_timing, _check_face, _check_windows, _check_ppg, _check_oximeter, _check_delay
    original_names = _find_original_names(recordings)
    rows = []
    for index, recording in enumerate(recordings):
        row, findings = dict[str, Any](recording.source.columns), list(recording.labels.notes)
        for check in checks:
            result = check(recording)
            row |= result.columns
            findings += result.findings
        if index in original_names:
            findings.append(f"the recording is a copy of {original_names[index]}")
        rows.append(row | {"findings": "; ".join(findings)})
    return pd.DataFrame(rows)


def _find_original_names(recordings: Sequence[PreprocessedRecording]) -> dict[int, str]:
    """Return, by the index of each copy, the name of the first recording that it matches."""
    fingerprints = [
        recording.fingerprint if recording.arrays else Fingerprint() for recording in recordings
    ]
    matches = sorted(find_matches(fingerprints, fingerprints), reverse=True)
    return {later: recordings[earlier].name for earlier, later in matches if earlier < later}


def _check_timing(recording: PreprocessedRecording) -> CheckResult:
    source, labels, fps = recording.source, recording.labels, recording.fps
    intervals_s = np.diff(labels.frame_times_s)
    duration_s = timeline.compute_duration_s(labels.frame_times_s)
    has_header = recording.arrays and source.media.suffix.lower() not in NON_VIDEO_SUFFIXES
    header_fps = read_header_fps(source.media) if has_header else None
    findings = [
        f"the frame rate is {fps:.1f} fps, not the {nominal_fps:.4g} of the {origin}"
        for origin, nominal_fps in (("header", header_fps), ("dataset", source.published_fps))
        if nominal_fps and abs(fps / nominal_fps - 1) > FPS_TOLERANCE
    ]
    if gap_count := int((intervals_s > 1 / fps + MAX_GAP_S).sum()):
        findings.append(f"{gap_count} gap(s) in the frames, of up to {intervals_s.max():.1f} s")
    if reference := labels.ppg or labels.rate_bpm:
        first_s, last_s = reference.times_s[[0, -1]]
        tolerance_s = MAX_GAP_S + np.diff(reference.times_s[-2:]).sum()
        shortfall_s = max(first_s, (1 - source.reference_shortfall) * duration_s - last_s)
        excess_s = 0 if labels.is_aligned else max(-first_s, last_s - duration_s)
        if max(shortfall_s, excess_s) > tolerance_s:
            findings.append(
                f"the video lasts {duration_s:.1f} s, but its reference runs from {first_s:.1f} "
                f"to {last_s:.1f} s"
            )
    columns = {
        "duration_s": duration_s,
        "fps": fps,
        "clock": "assumed" if labels.is_clock_assumed else "recorded",
        "header_fps": header_fps,
        "published_fps": source.published_fps,
        "gaps": gap_count,
        "longest_step_s": intervals_s.max(),
    }
    return CheckResult(columns, findings)


def _check_face(recording: PreprocessedRecording) -> CheckResult:
    if not recording.arrays:
        return CheckResult({"face_share": np.nan, "longest_faceless_s": np.nan}, [])
    times_s, face_fraction = recording.labels.frame_times_s, recording.face_fraction
    bounds_s = np.r_[times_s, timeline.compute_duration_s(times_s)]
    absences = find_runs(~recording.has_face)
    longest_s = max((bounds_s[run.stop] - bounds_s[run.start] for run in absences), default=0.0)
    findings = []
    if face_fraction < MIN_FACE_FRACTION or longest_s > MAX_GAP_S:
        findings.append(
            f"a face in {face_fraction:.0%} of the frames, and none for {longest_s:.1f} s"
        )
    if face_fraction and not recording.has_varying_trace:
        findings.append("the image never changes")
    return CheckResult({"face_share": face_fraction, "longest_faceless_s": longest_s}, findings)


def _check_windows(recording: PreprocessedRecording) -> CheckResult:
    rates_bpm, unscored = pd.Series(recording.scored_rates_bpm), recording.windows.unscored
    findings = []
    if not (inner_count := (unscored != UNSCORED_MARGIN).sum()):
        findings.append("too short for a scored window")
    elif (unlabelled_fraction := 1 - len(rates_bpm) / inner_count) > MAX_UNLABELLED_FRACTION:
        findings.append(f"no reliable reference in {unlabelled_fraction:.0%} of the windows")
    artefact_count = (unscored == UNSCORED_ARTEFACT).sum()
    if artefact_count > MAX_ARTEFACT_FRACTION * inner_count:
        findings.append(f"the waveform has artefacts in {artefact_count} of {inner_count} windows")
    columns = {
        "reference": recording.labeller.select_reference(recording.labels),
        "windows_scored": len(rates_bpm),
        "mean_bpm": rates_bpm.mean(),
        "sd_bpm": rates_bpm.std(ddof=0),
    }
    return CheckResult(columns, findings)


def _check_ppg(recording: PreprocessedRecording) -> CheckResult:
    if (ppg := recording.labels.raw_ppg or recording.labels.ppg) is None:
        return CheckResult({"harmonic_share": np.nan}, [])
    is_valid = np.isfinite(ppg.mask_constant_runs().values)
    if not is_valid.any():
        return CheckResult({"harmonic_share": np.nan}, ["the waveform is flat"])
    findings = _find_sample_faults(ppg, is_valid)

    filtered = filter_reference_ppg(replace(recording.labels, ppg=ppg))
    slopes = np.diff(filtered)
    if np.isfinite(slopes).any() and skew(slopes[np.isfinite(slopes)]) < MIN_SLOPE_SKEWNESS:
        findings.append("the waveform appears to be inverted")
    rates_bpm = recording.ppg_measurement.rates_bpm
    stride = 1 + len(rates_bpm) // MAX_HARMONIC_WINDOW_COUNT
    rows = np.flatnonzero(np.isfinite(rates_bpm))[::stride]
    windows = timeline.cut_windows(filtered)[rows]
    ratio = compute_second_harmonic_ratio(windows, rates_bpm[rows], timeline.BVP_HZ)
    if ratio > MAX_HARMONIC_RATIO:
        findings.append(f"the waveform's second harmonic has {ratio:.0%} of the pulse's power")
    return CheckResult({"harmonic_share": ratio}, findings)


def _find_sample_faults(ppg: Signal, is_valid: np.ndarray) -> list[str]:
    """Describe padding, clipping and overflow. `is_valid` is false in constant or missing runs."""
    findings, values = [], ppg.values[is_valid]
    if not is_valid.all():
        is_padded = any(not is_valid[end] and ppg.values[end] == 0 for end in (0, -1))
        fault = "zero-padded" if is_padded else "flat or missing"
        findings.append(f"the waveform is {fault} for {np.mean(~is_valid):.0%} of its length")
    clipped_fraction = np.isin(values, [values.min(), values.max()]).mean()
    if clipped_fraction > MAX_CLIPPED_FRACTION:
        findings.append(f"the waveform is clipped in {clipped_fraction:.0%} of its samples")
    lag = max(1, round(WRAP_INTERVAL_S * estimate_sample_rate_hz(ppg.times_s)))
    is_wrapping = np.abs(values[lag:] - values[:-lag]) > WRAP_RANGE_FRACTION * np.ptp(values)
    if (wrap_count := (is_wrapping[1:] & ~is_wrapping[:-1]).sum()) > MAX_WRAP_COUNT:
        findings.append(f"the waveform wraps around its range {wrap_count} times")
    return findings


def _check_oximeter(recording: PreprocessedRecording) -> CheckResult:
    if (rate_bpm := recording.labels.rate_bpm) is None:
        return CheckResult({}, [])
    findings = []
    if is_rate_wrapped(rate_bpm.values):
        findings.append(f"the oximeter's rate wraps at {WRAP_BPM}")
    rates_bpm = compute_oximeter_rates_bpm(recording.labels)
    if (missing_count := np.isnan(rates_bpm).sum()) > MAX_UNLABELLED_FRACTION * len(rates_bpm):
        findings.append(
            f"the oximeter has no reading in {missing_count} of {len(rates_bpm)} windows"
        )
    if recording.labels.ppg is None and pd.Series(rate_bpm.values).nunique() == 1:
        findings.append("the oximeter's rate never changes")
    differences_bpm = pd.Series(rates_bpm - recording.ppg_measurement.rates_bpm).dropna()
    if (median_bpm := differences_bpm.abs().median()) > MAX_RATE_DIFFERENCE_BPM:
        findings.append(f"the oximeter's rate differs by {median_bpm:.0f} bpm from the waveform's")
    return CheckResult({}, findings)


def _check_delay(recording: PreprocessedRecording) -> CheckResult:
    """Estimate the delay of the PPG relative to the BVP, if the two are clearly phase-locked."""
    unknown_delay = CheckResult({"delay_s": np.nan}, [])
    times_s = timeline.compute_sample_times_s(recording.labels.frame_times_s)
    is_long_enough = times_s[-1] > LOCKING_WINDOW_S + MAX_DELAY_S + 1
    if not (is_long_enough and recording.arrays and recording.labels.ppg) or recording.is_grey:
        return unknown_delay
    roi_bvps = [
        DELAY_BVP_SPEC.compute_roi_bvp(trace.mask_constant_runs(), recording.fps, times_s)
        for trace in recording.get_roi_traces()
    ]
    bvp = pd.DataFrame(np.transpose(roi_bvps)).mean(axis=1).to_numpy()
    ppg = filter_reference_ppg(recording.labels)
    delays_s, locking = compute_phase_locking_by_delay(bvp, ppg, timeline.BVP_HZ)
    delay_s, max_locking = delays_s[locking.argmax()], locking.max()
    # At a constant heart rate, the signals are locked at every delay.
    if max_locking < MIN_LOCKING or max_locking - locking.min() < MIN_LOCKING_GAIN:
        return unknown_delay
    findings = []
    if max_locking - locking[np.abs(delays_s) <= MAX_NORMAL_DELAY_S].max() >= MIN_LOCKING_GAIN:
        direction = "behind" if delay_s > 0 else "ahead of"
        findings.append(f"the waveform is {abs(delay_s):.1f} s {direction} the video")
    return CheckResult({"delay_s": delay_s}, findings)
