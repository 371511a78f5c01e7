"""A dataset reader's notes reach the metrics and the report."""

from dataclasses import replace

import pytest

from rppg.preprocessing import loading
from rppg.preprocessing.validation import validate_labels
from tests.support.commands import CommandOutput, get_manifest_overrides

NOTE = "the reference timestamps were rebased"
EXPECTED_NOTES = {f"r{index}": [NOTE] for index in range(4)}


@pytest.fixture(scope="module")
def sweep(create_cli, manifest):
    overrides = ["model=pos_fft", "fold=all", "diagnostics=false"]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(
            loading,
            "validate_labels",
            lambda labels: replace(validate_labels(labels), notes=(NOTE,)),
        )
        return create_cli().run("train", *get_manifest_overrides(manifest), *overrides)


def test_job_metrics_have_the_notes_of_every_recording(sweep):
    assert sweep.jobs[0].metrics["notes"] == EXPECTED_NOTES


def test_pooled_metrics_have_the_notes_of_every_recording(sweep):
    (pooled_directory,) = (sweep.directory / "pooled").iterdir()
    assert CommandOutput(pooled_directory).metrics["notes"] == EXPECTED_NOTES


def test_the_report_lists_each_note_once(sweep):
    assert (sweep.directory / "report.html").read_text().count(NOTE) == 4
