"""Reports over new results and stored results of scoring revision 0."""

import shutil

import pytest

from rppg.evaluation.revisions import REVISION
from rppg.files import read_yaml
from rppg.paths import CONF_DIR
from rppg.report.builder import build_report
from rppg.results.attribution import AttributionResult
from rppg.results.job import JobResult, find_job_results
from rppg.results.rescoring import rescore_result
from tests.support.commands import STORED_DIRECTORY, edit_config, get_manifest_overrides
from tests.support.results import read_report_table

OVERRIDES = [*get_manifest_overrides(STORED_DIRECTORY / "data"), "report=false"]
CHECKPOINT_OVERRIDE = f"checkpoint={STORED_DIRECTORY / 'job' / 'model.ckpt'}"


@pytest.fixture(scope="module")
def jobs(create_cli, tmp_path_factory):
    """The stored job, and a new evaluation of its checkpoint."""
    stored_path = shutil.copytree(STORED_DIRECTORY / "job", tmp_path_factory.mktemp("old") / "job")
    output = create_cli().run(
        "evaluate", CHECKPOINT_OVERRIDE, *OVERRIDES, "track=false", "diagnostics=false"
    )
    # With equal labels, protocol and subjects, only the revision separates the two jobs.
    labels = {"test_labels": output.config["job"]["test_labels"]}
    edit_config(stored_path, job=JobResult(stored_path).config["job"] | labels)
    return {"stored": JobResult(stored_path), "current": JobResult(output.directory)}


@pytest.fixture(scope="module")
def report(jobs):
    return build_report(list(jobs.values()))


def test_a_new_job_stores_the_current_revision(jobs):
    assert jobs["current"].config["revision"] == REVISION


@pytest.mark.parametrize(("key", "job"), [("overall", "current"), ("overall-revision-0", "stored")])
def test_each_revision_has_a_separate_table(report, jobs, key, job):
    (mae_bpm,) = report.items[key].table.query("variant.str.startswith('ridge')").mae_bpm
    assert mae_bpm == pytest.approx(jobs[job].metrics["mae_bpm"], abs=1e-5)


def test_revisions_are_not_tested_against_each_other(report):
    assert "revision 0 are not pooled or ranked" in report.to_text()
    assert "Compared with ridge" not in report.to_text()


def test_rescoring_preserves_the_revision(cli, tmp_path):
    shutil.copytree(STORED_DIRECTORY / "waveforms", tmp_path / "stored")
    cli.run("evaluate", *OVERRIDES, "model=chrom_fft", "protocol=toolbox", "diagnostics=false")
    protocol = read_yaml(CONF_DIR / "protocol" / "xai.yaml")
    items = build_report(
        [rescore_result(job, protocol) for job in find_job_results(tmp_path)]
    ).items
    assert items["protocol"].table.variant.tolist() == ["chrom_fft"]
    assert items["protocol-revision-0"].table.variant.tolist() == ["pos_fft"]
    assert len(items["clips"].table) == len(items["clips-revision-0"].table) == 1


def test_attribution_results_are_separated_by_revision(cli, tmp_path):
    runs = tmp_path / "runs"
    shutil.copytree(STORED_DIRECTORY / "explanation", runs / "stored")
    options = ["protocol.margin_s=0", "methods=[occlusion]", "max_clips=1", "chance=false"]
    cli.run("explain", CHECKPOINT_OVERRIDE, *OVERRIDES, *options, output=runs / "current")
    output = cli.run("report", f"runs={runs}")
    for key, name in {"medians": "current", "medians-revision-0": "stored"}.items():
        (row,) = read_report_table(output, key).itertuples()
        expected_saco = AttributionResult(runs / name).scores.saco[0]
        assert (row.clips, row.saco) == (1, pytest.approx(expected_saco))
    assert "predate fixes to SaCo" in (output.directory / "report.html").read_text()
