"""Assembling the report of one or more jobs."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd

from rppg.files import compute_digest
from rppg.report.comparison import Comparison, create_comparisons
from rppg.report.items import Report, ReportItem, ReportSection, collect_subsections
from rppg.report.rendering import SIMULATION_NOTICE, render_report
from rppg.report.revisions import describe_revisions, split_by_revision
from rppg.report.sections import breakdowns, examples, overall, provenance, waveforms
from rppg.report.sections.clip_analysis import build_clip_section
from rppg.report.sections.cross_dataset import build_cross_dataset_section
from rppg.report.sections.error_analysis import build_error_analysis_items
from rppg.report.sections.summary import compare_pairs, summarise_comparison
from rppg.report.style import use_plot_style
from rppg.results.directory import OutputDirectory
from rppg.results.job import JobResult, pool_folds
from rppg.source_graph import compute_source_digest


def get_report_directory(
    output_directory: Path, name: str, jobs: list[JobResult], *options: object
) -> Path:
    """Return a directory specific to `jobs`, their status, `options` and the report code."""
    statuses = sorted((job.id, job.error_message or "") for job in jobs)
    digest = compute_digest(statuses, options, compute_source_digest([__name__]))
    return OutputDirectory(output_directory).get_report_directory(name, digest)


def write_report(
    jobs: list[JobResult], directory: Path, name: str, exclude: Sequence[str] = ()
) -> None:
    """Write the report of the finished `jobs` to `directory`, and list the unfinished ones in it.

    Args:
        name: the page's title.
        exclude: subjects to omit. The page and every file name are then marked as post hoc.
    """
    with use_plot_style():
        render_report(build_report(jobs, exclude), directory, name)


def build_report(jobs: list[JobResult], exclude: Sequence[str] = ()) -> Report:
    """Return the content that `write_report` writes."""
    comparisons = create_comparisons(pool_folds(jobs), exclude)
    sections = []
    for _, suffix, group in split_by_revision(comparisons, lambda comparison: comparison.revision):
        sections += _build_sections(group, suffix + ("-post-hoc" if exclude else ""))
    return Report(sections, _list_notices(jobs, exclude))


def _list_notices(jobs: list[JobResult], exclude: Sequence[str]) -> list[str]:
    notices = [
        f"Not finished, and omitted from this report: {job.path.name}"
        for job in jobs
        if not job.is_finished
    ]
    if exclude:
        notices.append(f"Post hoc: {', '.join(exclude)} excluded after the results were known.")
    if any(job.spec.job.simulated for job in jobs):
        notices.append(SIMULATION_NOTICE)
    revisions = (job.spec.provenance.revision for job in jobs if job.is_finished)
    return notices + describe_revisions(revisions)


def _build_sections(comparisons: list[Comparison], suffix: str) -> list[ReportSection]:
    """Return the sections of `comparisons`. `suffix` is appended to their item keys.

    All `comparisons` have one scoring revision; see `rppg.evaluation.revisions`.
    """
    sections = [build_cross_dataset_section(comparisons, suffix)]
    for number, comparison in enumerate(comparisons, start=1):
        prefix = f"{number}-" if len(comparisons) > 1 else ""
        sections.append(_build_comparison_section(comparison, prefix, suffix))
    sections.append(build_clip_section(comparisons, suffix))
    return [section for section in sections if section]


def _build_comparison_section(comparison: Comparison, prefix: str, suffix: str) -> ReportSection:
    paired_tests = pd.DataFrame()
    subsections: dict[str, Iterable[ReportItem]] = {}
    if comparison.ranked_variants:
        paired_tests = compare_pairs(comparison)
        subsections = {
            "Results": overall.build_result_items(comparison, paired_tests),
            "Qualitative results": chain(
                examples.build_example_items(comparison),
                waveforms.build_waveform_items(comparison),
            ),
            "Learned weights": chain(
                waveforms.build_branch_weight_items(comparison),
                waveforms.build_attention_items(comparison),
            ),
            "Error breakdown": breakdowns.build_breakdown_items(comparison),
            "Error analysis": build_error_analysis_items(comparison),
        }
    subsections["Experimental details"] = provenance.build_provenance_items(comparison)
    return ReportSection(
        comparison.title,
        summarise_comparison(comparison, paired_tests),
        collect_subsections(subsections, prefix, suffix),
    )
