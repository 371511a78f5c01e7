"""The audit on real recordings, whose faults are known."""

from collections import defaultdict

import numpy as np
import pandas as pd

from rppg.preprocessing.audit import audit_recordings
from tests.support.commands import get_manifest_overrides
from tests.support.preprocessing import preprocess_traces

WRAPPED_SUBJECTS, SLOW_CAMERA_SUBJECTS = {11, 18, 20, 24}, {25, 26, 27}
FINDING_KEYWORDS = ("wraps", " 23.", "no reliable reference")


def audit_ubfc(cli, real, *overrides):
    """Return the subject numbers for each finding. Known findings are keyed by their keyword."""
    output = cli.run("prepare", "dataset=ubfc", f"dataset.root={real / 'ubfc-labels'}", *overrides)
    table = pd.read_csv(output.directory / "audit.csv", index_col="recording")
    subjects_by_finding = defaultdict(set)
    for name, findings in table.findings.dropna().items():
        for finding in findings.split("; "):
            key = next((keyword for keyword in FINDING_KEYWORDS if keyword in finding), finding)
            subjects_by_finding[key].add(int(name.removeprefix("subject")))
    return subjects_by_finding


def test_ubfc_audit_reports_exactly_the_known_faults(cli, real):
    assert audit_ubfc(cli, real) == {
        "wraps": WRAPPED_SUBJECTS,
        " 23.": SLOW_CAMERA_SUBJECTS,
        "no reliable reference": {3, 4, 14, 24},  # the beat rate and the spectral rate disagree
    }


def test_ubfc_audit_reports_the_known_faults_under_the_settings_of_the_cwt_paper(cli, real):
    findings = audit_ubfc(cli, real, "dataset.repair_wrap=false", "dataset.nominal_fps=30")
    assert findings["wraps"] == WRAPPED_SUBJECTS
    assert findings[" 23."] == SLOW_CAMERA_SUBJECTS


def test_real_traces_have_no_findings(cli, real):
    output = cli.run("prepare", *get_manifest_overrides(real / "traces"))
    assert pd.read_csv(output.directory / "audit.csv").findings.isna().all()


def test_delayed_reference_of_real_traces_is_reported(real):
    recordings = []
    for path in sorted(real.glob("traces/*.npz")):
        arrays = dict(np.load(path))
        times_s = arrays["time_s"] - arrays["time_s"][0]
        delayed_ppg = np.interp(times_s - 4, times_s, arrays["ppg"])
        recordings.append(preprocess_traces(arrays | {"time_s": times_s, "ppg": delayed_ppg}))
    assert audit_recordings(recordings).findings.str.contains("behind the video").sum() >= 9
