"""The status, locks and reservations of output directories."""

import pytest
from filelock import Timeout

from rppg.errors import UserError
from rppg.results.directory import (
    FORMAT,
    AttributionDirectory,
    JobDirectory,
    SweepDirectory,
    to_file_name,
)


@pytest.fixture
def directory(tmp_path):
    return JobDirectory(tmp_path)


def reserve_run(directory, run_id):
    with directory.reserve({directory.kind: {"format": FORMAT, "id": run_id}}):
        pass


@pytest.mark.parametrize(
    ("file_names", "expected_status"),
    [
        (["last.ckpt"], "pending"),
        (["model.ckpt"], "trained"),
        (["model.ckpt", "metrics.json"], "finished"),
        (["model.ckpt", "error.txt"], "failed"),
        (["metrics.json", "error.txt"], "failed"),
    ],
)
def test_status_follows_the_files(directory, file_names, expected_status):
    for name in file_names:
        (directory.path / name).touch()
    assert directory.status == expected_status


def test_first_error_is_kept(directory):
    directory.write_error("root cause")
    directory.write_error("connection closed")
    assert directory.error_path.read_text() == "root cause"


def test_lock_excludes_another_writer(directory):
    with directory.lock(), pytest.raises(Timeout), directory.lock(wait=False):
        pass


def test_lock_deletes_the_temporary_files_that_it_covers(tmp_path):
    paths = [tmp_path / name / ".r0.01234567.partial.npz" for name in ("", "predictions", "jobs/a")]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    with SweepDirectory(tmp_path).lock():
        assert [path.exists() for path in paths] == [False, False, True]


def test_reserved_directory_rejects_another_run_before_any_result_exists(directory):
    reserve_run(directory, "first")
    directory.check_available("first")
    with pytest.raises(UserError, match="another output=DIR"):
        directory.check_available("second")


def test_failed_run_without_results_is_replaced(directory):
    reserve_run(directory, "first")
    directory.write_error("failed")
    reserve_run(directory, "second")
    assert (directory.read_run_id(), directory.status) == ("second", "pending")


def test_failed_run_with_results_is_not_replaced(directory):
    reserve_run(directory, "first")
    directory.resume_path.touch()
    directory.write_error("failed")
    with pytest.raises(UserError, match="another output=DIR"):
        reserve_run(directory, "second")


def test_run_of_another_kind_is_rejected_despite_an_equal_id(directory):
    reserve_run(directory, "same")
    with pytest.raises(UserError, match="another output=DIR"):
        reserve_run(AttributionDirectory(directory.path), "same")


def test_sweep_directory_rejects_a_single_job(directory):
    SweepDirectory(directory.path).reserve()
    with pytest.raises(UserError, match="another output=DIR"):
        reserve_run(directory, "job")


def test_job_directory_rejects_a_sweep(directory):
    reserve_run(directory, "job")
    with pytest.raises(UserError, match="another output=DIR"):
        SweepDirectory(directory.path).reserve()


def test_recordings_with_equal_slugs_get_distinct_file_names():
    names = [to_file_name(recording) for recording in ("a-b", "a/b", "a b", "../a-b")]
    assert len(set(names)) == 4
    assert all(name.startswith("a-b") for name in names)
