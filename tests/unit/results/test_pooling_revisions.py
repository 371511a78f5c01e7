import shutil

import pytest

from rppg.evaluation.revisions import REVISION
from rppg.results.job import JobResult, find_job_results, pool_folds
from tests.support.commands import STORED_DIRECTORY, edit_config


@pytest.mark.parametrize(("second_revision", "expected_count"), [(0, 1), (REVISION, 2)])
def test_only_folds_of_one_revision_are_pooled(tmp_path, second_revision, expected_count):
    for fold in (0, 1):
        job = JobResult(shutil.copytree(STORED_DIRECTORY / "job", tmp_path / str(fold)))
        edit_config(job.path, fold=fold, job=job.config["job"] | {"id": str(fold)})
    edit_config(tmp_path / "1", revision=second_revision)
    assert len(pool_folds(find_job_results(tmp_path))) == expected_count
