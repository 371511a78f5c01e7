"""Published figures from real label files. These tests skip without the files."""

import json

import numpy as np
import pandas as pd
import pytest

from rppg.evaluation.protocols import WaveformProtocol
from rppg.evaluation.waveforms import RecordingWaveforms
from rppg.files import read_yaml
from rppg.paths import CONF_DIR
from rppg.results.job import compute_job_metrics

WRAPPED_SUBJECTS = ["subject11", "subject18", "subject20", "subject24"]


@pytest.fixture(scope="module")
def audit_ubfc(create_cli, real):
    dataset = ["dataset=ubfc", f"dataset.root={real / 'ubfc-labels'}"]
    return lambda *overrides: create_cli().run("prepare", *dataset, *overrides).directory


@pytest.fixture(scope="module")
def paper_cohort(audit_ubfc):
    return json.loads((audit_ubfc("experiment=cwt_paper") / "cohort.json").read_text())


@pytest.fixture(scope="module")
def ncku_audit(create_cli, real):
    output = create_cli().run("prepare", "dataset=ncku", f"dataset.root={real / 'ncku-labels'}")
    return pd.read_csv(output.directory / "audit.csv")


def test_ubfc_cohort_has_the_counts_of_the_cwt_paper(paper_cohort):
    expected = {"subjects": 38, "windows": 3386, "lowest_bpm": 58.3, "highest_bpm": 124.6}
    assert {key: paper_cohort[key] for key in expected} == expected
    assert list(paper_cohort["windows_by_band"].values()) == [44, 494, 1282, 1458, 108, 0]


def test_cwt_paper_cohort_excludes_the_wrapped_subjects(paper_cohort):
    reasons = paper_cohort["excluded"]
    assert [name for name in reasons if "deviation" in reasons[name]] == WRAPPED_SUBJECTS


def test_repaired_ubfc_heart_rates_agree_with_the_waveform(audit_ubfc):
    waveform, oximeter = (
        pd.read_csv(audit_ubfc(f"protocol.reference={reference}") / "reference.csv")
        for reference in ("waveform", "oximeter")
    )
    errors_bpm = (waveform.reference_bpm - oximeter.reference_bpm).abs()
    # The oximeter lags a changing heart rate by several seconds. A wraparound adds 128 bpm.
    assert errors_bpm.groupby(waveform.subject).mean()[WRAPPED_SUBJECTS].max() < 10


@pytest.mark.parametrize(
    ("name", "mae_bpm", "rmse_bpm"), [("toolbox_narrow", 0.98, 2.65), ("toolbox", 2.66, 11.17)]
)
def test_protocol_reproduces_the_metrics_of_the_toolbox(real, name, mae_bpm, rmse_bpm):
    arrays = np.load(real / "ubfc-deepphys-waveforms.npz")
    recordings = []
    for subject in sorted({key.partition("_")[0] for key in arrays}):
        bvp, label = (arrays[f"{subject}_{key}"].ravel().astype(float) for key in ("pred", "label"))
        recordings.append(RecordingWaveforms(subject, subject, "", bvp, label, label, 30, 1, True))
    protocol = read_yaml(CONF_DIR / "protocol" / f"{name}.yaml")
    windows = WaveformProtocol(**protocol["published"]).score_recordings(recordings)
    metrics = compute_job_metrics(windows.assign(constant_bpm=90.0), protocol)
    assert len(windows) == 42
    assert (round(metrics["mae_bpm"], 2), round(metrics["rmse_bpm"], 2)) == (mae_bpm, rmse_bpm)


def test_ncku_alignment_files_give_their_scenarios(ncku_audit):
    assert ncku_audit.condition.tolist() == ["bike_level3", "speak", "static_level3"]


def test_ncku_durations_follow_the_row_counts(ncku_audit):
    assert ncku_audit.duration_s.tolist() == pytest.approx([18295 / 50, 6276 / 50, 6301 / 50])


def test_ncku_zero_padding_is_a_finding(ncku_audit):
    assert ncku_audit.findings.str.contains("zero-padded").all()


def test_ncku_heart_rates_are_physiological(ncku_audit):
    assert ncku_audit.mean_bpm.between(50, 150).all()
