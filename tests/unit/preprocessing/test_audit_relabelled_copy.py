"""The audit of a copied recording whose reference differs from that of the original."""

from dataclasses import replace

import pytest

from rppg.dsp.sampling import Signal
from rppg.preprocessing.audit import audit_recordings
from tests.support.preprocessing import preprocess_traces
from tests.support.traces import make_traces


@pytest.fixture(scope="module")
def copy_findings():
    """The findings for a copy of 40 s whose PPG lacks the last 4 s."""
    original = preprocess_traces(make_traces(75, 40))
    ppg = Signal(original.labels.ppg.times_s[:-120], original.labels.ppg.values[:-120])
    copy = replace(
        original,
        source=replace(original.source, name="copy"),
        labels=replace(original.labels, ppg=ppg),
    )
    return audit_recordings([original, copy]).findings[1]


def test_copy_is_detected_despite_a_different_reference(copy_findings):
    assert "a copy of r" in copy_findings


def test_copy_keeps_its_other_findings(copy_findings):
    assert "runs from 0.0 to 36.0 s" in copy_findings
