"""The jobs of one command: run the pending ones, pool their folds, and write the report."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import Timeout

from rppg.config.schema import JobConfig, JobSpec
from rppg.errors import UserError
from rppg.files import copy_file
from rppg.jobs.checkpoint_reuse import copy_matching_checkpoints, partition_by_training_id
from rppg.jobs.launcher import Launcher
from rppg.jobs.naming import format_run_name
from rppg.jobs.planning import validate_trainable
from rppg.jobs.reporting import log_report_summary
from rppg.loggers.wandb import WandbRunFactory
from rppg.preprocessing.cache import Cache
from rppg.report.builder import get_report_directory, write_report
from rppg.report.variant_names import name_variants
from rppg.results.directory import JobDirectory, OutputDirectory, SweepDirectory
from rppg.results.job import JobResult, PooledResult, pool_folds

logger = logging.getLogger(__name__)

DEFAULT_SWEEP_DIRECTORY_NAME = "sweeps"  # shared by all sweeps, so that they reuse finished jobs


@dataclass
class Sweep:
    """Call `run` once or several times, and then `write_results`.

    Attributes:
        name: the title of the report, and the W&B group.
        is_single_job: whether the only job writes into `directory` itself, not into a subdirectory.
        is_report_enabled: the config key `report`.
        job_directories: the distinct jobs of all `run` calls so far.
    """

    name: str
    directory: SweepDirectory
    is_single_job: bool
    is_report_enabled: bool
    launcher: Launcher
    run_factory: WandbRunFactory
    cache: Cache
    job_directories: list[JobDirectory] = field(default_factory=list)

    def run(self, specs: list[JobSpec]) -> list[JobResult]:
        """Run the jobs that have not finished, and return a result for each of `specs`."""
        self._validate_training(specs)
        with self.cache.inherit_permissions(self.directory.path):
            directories = [self._reserve_job_directory(spec) for spec in specs]
            new_directories = [
                directory
                for directory in dict.fromkeys(directories)
                if directory not in self.job_directories
            ]
            self.job_directories += new_directories
            names = name_variants({spec.job.variant: spec.to_mapping() for spec in specs})
            self._launch_pending_jobs(new_directories, names)
        return [JobResult(directory.path) for directory in directories]

    def write_results(self) -> None:
        """Pool, report and log the finished jobs. Then raise if any job failed or is unfinished."""
        jobs = [JobResult(directory.path) for directory in self.job_directories]
        if pooled_results := pool_folds(jobs):
            with self.cache.inherit_permissions(self.directory.path), self.directory.lock():
                report_directory = self._write_report(jobs) if self.is_report_enabled else None
                if not self.is_single_job:
                    self._write_pooled_results(pooled_results, jobs, report_directory)
            if report_directory:
                log_report_summary(report_directory, self.directory)
            else:
                logger.info("Results: %s", self.directory.path)
        self.run_factory.warn_incomplete_runs(job.id for job in jobs if job.is_finished)
        if errors := [f"{job.path}: {message}" for job in jobs if (message := job.error_message)]:
            raise UserError("\n".join([f"{len(errors)} of {len(jobs)} jobs failed:", *errors]))

    def _validate_training(self, specs: list[JobSpec]) -> None:
        """Validate one unfinished fold of each variant and seed, before any job is reserved."""
        unfinished = (spec for spec in specs if not self._get_job_directory(spec).is_finished)
        for spec in {(spec.job.variant, spec.seed): spec for spec in unfinished}.values():
            validate_trainable(spec)

    def _get_job_directory(self, spec: JobSpec) -> JobDirectory:
        if self.is_single_job:
            return JobDirectory(self.directory.path)
        return self.directory.get_job_directory(format_run_name(spec, spec.job.id))

    def _reserve_job_directory(self, spec: JobSpec) -> JobDirectory:
        if not self.is_single_job:
            self.directory.reserve()
        directory = self._get_job_directory(spec)
        directory.check_available(spec.job.id)
        if not directory.is_finished:
            # If another command is running this job, the other jobs need not wait for its lock.
            is_reserved = directory.read_run_id() == spec.job.id
            with suppress(Timeout), directory.reserve(spec.to_mapping(), wait=not is_reserved):
                pass
        return directory

    def _launch_pending_jobs(
        self, directories: list[JobDirectory], variant_names: dict[str, str]
    ) -> None:
        jobs = [JobResult(directory.path) for directory in directories]
        pending = [
            job for job in jobs if not (job.is_finished and self.run_factory.is_logged(job.id))
        ]
        if finished_count := len(jobs) - len(pending):
            logger.info("%d of %d jobs had already finished.", finished_count, len(jobs))
        for job in pending:
            self.launcher.validate_job(job)
        for directory in directories:  # a finished job has an error if logging it to W&B failed
            directory.clear_error()
        run_factory = replace(self.run_factory, variant_names=variant_names)
        for batch in partition_by_training_id(pending):
            if not self.is_single_job:
                copy_matching_checkpoints(batch, self.directory)
            self.launcher.run_jobs([job.directory for job in batch], run_factory, self.cache)

    def _write_report(self, jobs: list[JobResult]) -> OutputDirectory:
        """Write the report unless it exists, and return its directory."""
        if self.is_single_job:
            if not self.directory.report_path.exists():
                write_report(jobs, self.directory.path, self.name)
            return self.directory
        directory = OutputDirectory(get_report_directory(self.directory.path, self.name, jobs))
        if not directory.report_path.exists():
            try:
                write_report(jobs, directory.path, self.name)
            except Exception:
                # The directory's name depends on the jobs' states, so a retry may never reuse it.
                shutil.rmtree(directory.path, ignore_errors=True)
                raise
        copy_file(directory.report_path, self.directory.report_path)
        return directory

    def _write_pooled_results(
        self,
        pooled_results: list[PooledResult],
        jobs: list[JobResult],
        report_directory: OutputDirectory | None,
    ) -> None:
        """Write and log the results whose folds have all finished, and log a final report."""
        complete_results = [result for result in pooled_results if not result.unfinished_folds]
        for result in complete_results:
            name = format_run_name(result.spec, result.id, include_fold=False)
            if not (directory := self.directory.get_pooled_directory(name)).is_finished:
                result.write(directory)
        is_final = all(job.is_finished for job in jobs)
        final_report = report_directory.path if report_directory and is_final else None
        self.run_factory.log_sweep(complete_results, final_report)


def create_sweep(
    name: str,
    config: JobConfig,
    *,
    is_single_job: bool,
    default_output_root: Path,
    launcher_overrides: Sequence[str],
    cache: Cache,
) -> Sweep:
    """Return an empty sweep with the output directory, logger and `report` key of `config`.

    Args:
        config: any job of the sweep. If `is_single_job`, the `JobSpec` of the only job.
        default_output_root: the parent of the output directory if `output` is not set.
        launcher_overrides: see `Launcher`.
    """
    default_name = DEFAULT_SWEEP_DIRECTORY_NAME
    if is_single_job and isinstance(config, JobSpec):
        default_name = format_run_name(config, config.job.id)
    output_directory = config.runtime.output or default_output_root.absolute() / default_name
    return Sweep(
        name=name,
        directory=SweepDirectory(output_directory),
        is_single_job=is_single_job,
        is_report_enabled=config.runtime.report,
        run_factory=WandbRunFactory(output_directory, name, config.runtime.logger),
        launcher=Launcher(launcher_overrides),
        cache=cache,
    )
