"""rppg-report: one report on all runs under a directory, from their stored files."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rppg.config.commands import ReportConfig
from rppg.config.schema import JobConfig
from rppg.errors import UserError
from rppg.files import compute_digest, copy_file
from rppg.jobs.output_validation import list_data_roots, validate_output_directories
from rppg.report.attribution.builder import write_attribution_report
from rppg.report.builder import get_report_directory, write_report
from rppg.results.attribution import AttributionResult, find_attribution_results
from rppg.results.directory import FORMAT, OutputDirectory, ReportDirectory
from rppg.results.job import JobResult, find_job_results
from rppg.results.rescoring import rescore_result

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _ReportPlan:
    """A report that is ready to be written.

    Attributes:
        id: a digest of the runs and the options.
        run_configs: the config of each run in the report, by its directory.
        default_directory: the report's directory if `output` is not set.
        write: writes the report into the given directory.
    """

    id: str
    run_configs: dict[Path, JobConfig]
    default_directory: Path
    write: Callable[[Path], None]


def report_runs(runs_directory: OutputDirectory, config: ReportConfig) -> None:
    """Write the report into `config.output`, by default under `runs_directory`."""
    changes_results = bool(config.exclude or config.protocol)
    if config.output == runs_directory.path and changes_results:
        raise UserError(
            f"output={config.output} equals runs, so a report with exclude or protocol would "
            "replace the jobs' original report. Set another output=DIR."
        )
    plan = _plan_report(config, runs_directory)
    output_path = config.output or runs_directory.path
    validate_output_directories(list_data_roots(*plan.run_configs.values()), output=output_path)

    if output_path != runs_directory.path:
        directory = ReportDirectory(output_path)
        with directory.reserve(config.to_mapping() | {"report": {"format": FORMAT, "id": plan.id}}):
            plan.write(directory.path)
    else:
        directory = ReportDirectory(plan.default_directory)
        # If `runs` is itself a run with other runs under it, its report.html is not replaced.
        contains_other_runs = list(plan.run_configs) != [runs_directory.path]
        keeps_report = runs_directory.config_path.exists() and contains_other_runs
        with runs_directory.lock():
            plan.write(directory.path)
            if not (keeps_report or changes_results):
                copy_file(directory.report_path, runs_directory.report_path)
    log_report_summary(directory, directory)


def log_report_summary(
    report_directory: OutputDirectory, output_directory: OutputDirectory
) -> None:
    """Log the summary in `report_directory`, and the path of the report in `output_directory`."""
    logger.info("%s", report_directory.summary_path.read_text(encoding="utf-8"))
    logger.info("Report: %s", output_directory.report_path)


def _plan_report(config: ReportConfig, runs_directory: OutputDirectory) -> _ReportPlan:
    jobs = find_job_results(runs_directory.path)
    if any(job.is_finished for job in jobs):
        return _plan_job_report(jobs, config, runs_directory)
    if not (attributions := find_attribution_results(runs_directory.path)):
        raise UserError(
            f"runs={runs_directory.path} contains no finished job. Set runs=DIR to the output "
            "directory of train.py, evaluate.py or explain.py."
        )
    if config.exclude or config.protocol:
        raise UserError(
            f"exclude and protocol apply only to jobs, and runs={runs_directory.path} contains "
            "attribution results. Omit both."
        )
    return _plan_attribution_report(attributions, runs_directory)


def _plan_job_report(
    jobs: list[JobResult], config: ReportConfig, runs_directory: OutputDirectory
) -> _ReportPlan:
    exclude, protocol, name = list(config.exclude), None, "all"
    if config.protocol:
        protocol, name = config.protocol.to_mapping(), config.protocol.name
        jobs = [rescore_result(job, protocol) for job in jobs]
    if exclude:
        name = "post-hoc"
    return _ReportPlan(
        id=compute_digest([(job.id, job.is_finished) for job in jobs], exclude, protocol),
        run_configs={job.path: job.spec for job in jobs},
        default_directory=get_report_directory(runs_directory.path, name, jobs, exclude, protocol),
        write=partial(write_report, jobs, name=runs_directory.path.name, exclude=exclude),
    )


def _plan_attribution_report(
    results: list[AttributionResult], runs_directory: OutputDirectory
) -> _ReportPlan:
    report_id = compute_digest([result.id for result in results])
    return _ReportPlan(
        id=report_id,
        run_configs={result.path: result.spec for result in results},
        default_directory=runs_directory.get_report_directory("explained", report_id),
        write=partial(write_attribution_report, results, name=runs_directory.path.name),
    )
