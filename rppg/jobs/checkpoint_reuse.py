"""Jobs with the same training id differ only in what they score, so only one of them trains."""

from contextlib import suppress
from dataclasses import replace

from filelock import Timeout

from rppg.checkpoints.checkpoint import Checkpoint
from rppg.files import copy_file
from rppg.results.directory import SweepDirectory
from rppg.results.job import JobResult


def partition_by_training_id(jobs: list[JobResult]) -> tuple[list[JobResult], list[JobResult]]:
    """Return the jobs to run first, and the jobs that can then reuse one of their checkpoints."""
    first_jobs, later_jobs, training_ids = [], [], set()
    for job in jobs:
        if job.spec.training and job.spec.job.training in training_ids:
            later_jobs.append(job)
        else:
            first_jobs.append(job)
            training_ids.add(job.spec.job.training)
    return first_jobs, later_jobs


def copy_matching_checkpoints(jobs: list[JobResult], sweep_directory: SweepDirectory) -> None:
    """Give each untrained job the checkpoint and history of a job with its training id, if any.

    The source may be any job in `sweep_directory`, also one of an earlier command.
    """
    untrained_jobs = [job for job in jobs if job.spec.training and not job.directory.is_trained]
    if not untrained_jobs:
        return
    trained_jobs = (JobResult(directory.path) for directory in sweep_directory.list_trained_jobs())
    sources = {job.spec.job.training: job for job in trained_jobs if job.config}
    for job in untrained_jobs:
        if source := sources.get(job.spec.job.training):
            # A locked job is being trained by another command.
            with suppress(Timeout), job.directory.lock(wait=False):
                _copy_checkpoint(source, job)


def _copy_checkpoint(source: JobResult, destination: JobResult) -> None:
    copy_file(source.directory.history_path, destination.directory.history_path)
    checkpoint = Checkpoint.load(source.directory.checkpoint_path)
    # The source's trainer config records the precision that `auto` resolved to in training.
    config = destination.config | {"trainer": checkpoint.config["trainer"]}
    replace(checkpoint, config=config).save(destination.directory.checkpoint_path)
