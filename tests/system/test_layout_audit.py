"""No reader hides a fault of the reference from the audit."""

import re

import pytest

from rppg.preprocessing.audit import audit_recordings
from rppg.simulate.dataset import LAYOUTS
from tests.support.layouts import load_layout, make_frame_times, write_layout
from tests.support.ppg_faults import (
    DELAY_FAULTS,
    WAVEFORM_FAULTS,
    compute_clean_ppg,
    compute_varying_bvp,
)

SHORT_DURATION_S, LONG_DURATION_S = 22, 42
# COHFACE's PPG is written at 256 Hz, which spreads one outlier over several samples.
WAVEFORM_CASES = [
    (layout, fault)
    for layout in LAYOUTS
    for fault in WAVEFORM_FAULTS
    if (layout, fault) != ("cohface", "outlier")
]
COLOUR_LAYOUTS = [layout for layout in LAYOUTS if layout != "egoppg"]


def audit_layout(layout, root, duration_s, ppg_function):
    frame_stride = 3 if layout in ("pure", "bh") else 1  # these have one file per frame
    times_s = make_frame_times(layout, duration_s)[::frame_stride]
    write_layout(layout, root, times_s, compute_varying_bvp, ppg_function)
    return audit_recordings(load_layout(layout, root)).findings[0]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_clean_reference_has_no_waveform_finding(tmp_path, layout):
    findings = audit_layout(layout, tmp_path, LONG_DURATION_S, compute_clean_ppg)
    assert not re.search("clipped|wraps|outlier|inverted|harmonic|s (behind|ahead of)", findings)


@pytest.mark.parametrize(("layout", "fault"), WAVEFORM_CASES)
def test_waveform_fault_is_reported(tmp_path, layout, fault):
    ppg_function, pattern = WAVEFORM_FAULTS[fault]
    assert re.search(pattern, audit_layout(layout, tmp_path, SHORT_DURATION_S, ppg_function))


@pytest.mark.parametrize("fault", DELAY_FAULTS)
@pytest.mark.parametrize("layout", COLOUR_LAYOUTS)
def test_delayed_reference_is_reported(tmp_path, layout, fault):
    ppg_function, pattern = DELAY_FAULTS[fault]
    assert re.search(pattern, audit_layout(layout, tmp_path, LONG_DURATION_S, ppg_function))
