"""Reading a job directory of the released format."""

import re
import shutil

import pytest

from rppg.config.mapping import flatten_config
from rppg.errors import UserError
from rppg.results.job import JobResult, compute_job_metrics, find_job_results
from tests.support.commands import STORED_DIRECTORY


@pytest.fixture
def job(tmp_path):
    return JobResult(shutil.copytree(STORED_DIRECTORY / "job", tmp_path / "job"))


def test_stored_windows_give_the_stored_metrics(job):
    actual = flatten_config(compute_job_metrics(job.windows, job.config["protocol"]))
    expected = flatten_config(job.metrics)
    keys = [key for key in actual if expected.get(key) is not None]
    assert {"mae_bpm", "covered_share", "windows.used"} < set(keys)
    assert [actual[key] for key in keys] == pytest.approx([expected[key] for key in keys])


def test_stored_history_has_every_epoch(job):
    assert len(job.history) == 12


def test_stored_cost_has_the_parameter_count(job):
    assert job.cost["parameters"] == 1224


def test_stored_predictions_have_a_profile_for_each_window(job):
    assert len(job.read_predictions("r0")["profile"]) == len(job.windows)


def test_empty_error_file_suggests_a_full_disk(job):
    job.directory.error_path.touch()
    assert re.search("disk may be full", job.error_message)


def test_finished_copy_of_a_job_takes_precedence(job, tmp_path):
    for name in ("a", "z"):
        (shutil.copytree(job.path, tmp_path / name) / "metrics.json").unlink()
    assert find_job_results(tmp_path) == [job]


def test_config_of_another_program_is_not_a_job(tmp_path):
    (tmp_path / "config.yaml").write_text("job: {value: {id: 1}}")  # as W&B writes it
    assert find_job_results(tmp_path) == []


def test_unreleased_format_is_rejected(job):
    path = job.directory.config_path
    path.write_text(path.read_text().replace("format: 1", "format: 0"))
    with pytest.raises(UserError, match="format 0"):
        find_job_results(job.path)
