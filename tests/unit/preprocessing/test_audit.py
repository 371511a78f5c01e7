"""The audit, on traces with planted faults."""

import re
from dataclasses import replace

import numpy as np
import pytest

from rppg.dsp.sampling import Signal
from rppg.preprocessing.audit import audit_recordings
from tests.support.layouts import load_layout, make_frame_times, write_layout
from tests.support.ppg_faults import (
    DELAY_FAULTS,
    WAVEFORM_FAULTS,
    compute_clean_ppg,
    compute_ppg_with_burst,
    compute_varying_bvp,
)
from tests.support.preprocessing import preprocess_traces
from tests.support.traces import make_traces

FAULTS = WAVEFORM_FAULTS | DELAY_FAULTS


def audit_traces(arrays, rate_bpm=None):
    return audit_recordings([preprocess_traces(arrays, rate_bpm)]).iloc[0]


def audit_traces_file(root, ppg_function):
    write_layout("traces", root, make_frame_times("traces", 45), compute_varying_bvp, ppg_function)
    return audit_recordings(load_layout("traces", root)).iloc[0]


def test_clean_recording_with_a_varying_rate_has_no_findings(tmp_path):
    assert audit_traces_file(tmp_path, compute_clean_ppg).findings == ""


def test_clean_recording_with_a_constant_rate_has_no_findings():
    assert audit_traces(make_traces(73, 40)).findings == ""


@pytest.mark.parametrize(("ppg_function", "pattern"), FAULTS.values(), ids=FAULTS)
def test_planted_ppg_fault_is_reported(tmp_path, ppg_function, pattern):
    assert re.search(pattern, audit_traces_file(tmp_path, ppg_function).findings)


@pytest.mark.parametrize(
    ("corrupt_ppg", "expected"),
    [
        (np.zeros_like, "is flat"),
        (np.negative, "inverted"),
        (lambda ppg: ppg.clip(max=0.6), "clipped"),
        (lambda ppg: ppg * (np.arange(len(ppg)) < 0.8 * len(ppg)), "zero-padded for 20%"),
    ],
)
def test_fault_in_a_zero_mean_ppg_is_reported(corrupt_ppg, expected):
    arrays = make_traces(73, 40)
    assert expected in audit_traces(arrays | {"ppg": corrupt_ppg(arrays["ppg"])}).findings


def test_motion_artefact_is_reported():
    arrays = make_traces(75, 60)
    row = audit_traces(arrays | {"ppg": compute_ppg_with_burst(arrays["time_s"])})
    assert "the waveform has artefacts in" in row.findings


def test_constant_heart_rate_gives_no_delay():
    assert np.isnan(audit_traces(make_traces(75, 45)).delay_s)


@pytest.mark.parametrize("seed", range(10))
def test_noise_in_the_video_gives_no_delay_finding(seed):
    arrays = make_traces(75, 42, roi_count=1)
    arrays["rgb"] = np.random.default_rng(seed).normal(120, 1, arrays["rgb"].shape)
    assert audit_traces(arrays | {"ppg": compute_varying_bvp(arrays["time_s"])}).findings == ""


@pytest.mark.parametrize(
    ("rate_function", "expected"),
    [
        (lambda t: np.round(120 + t / 2) % 128, "wraps at 128"),
        (lambda t: np.full(len(t), 65.0), "differs by 65 bpm"),
        (lambda t: 130.0 * (t < 15), "no reading in"),
    ],
)
def test_oximeter_fault_is_reported(rate_function, expected):
    arrays = make_traces(130, 30)
    rate_bpm = Signal(arrays["time_s"], rate_function(arrays["time_s"]))
    assert expected in audit_traces(arrays, rate_bpm).findings


@pytest.fixture(scope="module")
def row_with_gaps():
    """The audit of 40 s with 90 dropped frames, and 60 and 30 frames without a face."""
    arrays = make_traces(75, 40)
    arrays["rgb"][300:360], arrays["rgb"][400:430] = np.nan, 0
    return audit_traces(
        {key: np.delete(values, range(900, 990), axis=0) for key, values in arrays.items()}
    )


def test_frame_gap_is_measured(row_with_gaps):
    row = row_with_gaps
    assert (row.fps, row.gaps, row.longest_step_s) == pytest.approx((30, 1, 91 / 30))
    assert "1 gap(s)" in row.findings


def test_face_absence_is_measured(row_with_gaps):
    row = row_with_gaps
    assert (row.face_share, row.longest_faceless_s) == pytest.approx((1020 / 1110, 2))
    assert "none for 2.0 s" in row.findings


def test_measured_frame_rate_is_compared_with_the_nominal_rates(tmp_path):
    recordings = load_layout("ubfc", write_layout("ubfc", tmp_path, np.arange(280) / 23.3))
    (row,) = audit_recordings(recordings).itertuples()
    assert (row.fps, row.header_fps, row.published_fps) == pytest.approx((23.3, 30, 30))
    assert row.clock == "recorded"
    assert "23.3 fps, not the 30 of the header" in row.findings


def test_short_reference_is_reported():
    recording = preprocess_traces(make_traces(75, 40))
    ppg = Signal(recording.labels.ppg.times_s[:-120], recording.labels.ppg.values[:-120])
    table = audit_recordings([replace(recording, labels=replace(recording.labels, ppg=ppg))])
    assert "runs from 0.0 to 36.0 s" in table.findings[0]


@pytest.mark.parametrize("trimmed_frame_count", [0, 30])
def test_copy_is_reported_with_the_name_of_its_original(trimmed_frame_count):
    arrays = make_traces(75)
    copied_arrays = {key: values[trimmed_frame_count:] for key, values in arrays.items()}
    copied_arrays["time_s"] = copied_arrays["time_s"] - trimmed_frame_count / 30
    copy = preprocess_traces(copied_arrays)
    copy = replace(copy, source=replace(copy.source, name="copy"))
    table = audit_recordings([preprocess_traces(arrays), preprocess_traces(make_traces(80)), copy])
    assert table.findings.tolist() == ["", "", "the recording is a copy of r"]
