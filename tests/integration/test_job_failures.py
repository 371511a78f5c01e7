"""Failures inside a sweep that must reach the command's exit status."""

import sys

from rppg.jobs import runner
from tests.support.commands import get_manifest_overrides

UNTRAINED_OVERRIDES = ["-m", "model=pos_fft", "diagnostics=false"]


def test_sys_exit_in_a_job_fails_only_that_job(cli, manifest, monkeypatch):
    score_job = runner.score_job

    def exit_in_first_fold(result, *arguments):
        if result.fold == 0:
            sys.exit(0)
        score_job(result, *arguments)

    monkeypatch.setattr(runner, "score_job", exit_in_first_fold)
    overrides = [*get_manifest_overrides(manifest), *UNTRAINED_OVERRIDES, "fold=0,1"]
    assert "1 of 2 jobs failed" in cli.run_expecting_error("train", *overrides)
    assert "Not finished" in (cli.output / "report.html").read_text()


def test_unwritable_report_fails_the_command(cli, manifest):
    cli.output.mkdir()
    (cli.output / "reports").write_text("")
    overrides = [*get_manifest_overrides(manifest), *UNTRAINED_OVERRIDES]
    assert "reports" in cli.run_expecting_error("train", *overrides)
