"""Assembling the report of one or more attribution results."""

from pathlib import Path

import pandas as pd

from rppg.config.mapping import ConfigMapping
from rppg.evaluation.paired import compare_saco
from rppg.report.attribution.maps import build_map_items
from rppg.report.attribution.relationships import build_relationship_items
from rppg.report.attribution.scores import build_score_items, build_stage_items, summarise_scores
from rppg.report.items import Report, ReportSection, collect_subsections
from rppg.report.rendering import SIMULATION_NOTICE, render_report
from rppg.report.revisions import append_revision, describe_revisions, split_by_revision
from rppg.report.style import use_plot_style
from rppg.report.terms import format_count
from rppg.report.variant_names import compute_variant_key, name_variants
from rppg.results.attribution import AttributionResult

# The config keys of explain.py that change a score, and therefore separate groups.
SCORE_CONFIG_KEYS = ("steps", "baseline", "common_frames")


def write_attribution_report(results: list[AttributionResult], directory: Path, name: str) -> None:
    """Write the report of `results` to `directory`. `name` is the page's title."""
    with use_plot_style():
        render_report(build_attribution_report(results), directory, name)


def build_attribution_report(results: list[AttributionResult]) -> Report:
    """Return the content that `write_attribution_report` writes."""
    notices = describe_revisions(map(_get_revision, results))
    if any(result.spec.explanation.simulated for result in results):
        notices.insert(0, SIMULATION_NOTICE)
    sections = [
        _build_section(group, revision, suffix)
        for revision, suffix, group in split_by_revision(results, _get_revision)
    ]
    return Report(sections, notices)


def combine_scores(results: list[AttributionResult]) -> pd.DataFrame:
    """Concatenate the scores of `results`.

    Adds the columns `explanation` (the result's id), `variant`, `dataset` and `group`. A group is
    one variant, with all its folds, in one condition of one dataset.
    """
    configs = [_drop_scenario(result.config["trained"]) for result in results]
    variant_keys = list(map(compute_variant_key, configs))
    variant_names = name_variants(dict(zip(variant_keys, configs, strict=True)))
    options = list(map(_list_options, results))
    common_options = set(options[0]).intersection(*options)
    tables = []
    for result, variant_key, result_options in zip(results, variant_keys, options, strict=True):
        distinct_options = [option for option in result_options if option not in common_options]
        variant = " ".join([variant_names[variant_key], *distinct_options])
        dataset = result.spec.data.dataset.name
        tables.append(result.scores.assign(explanation=result.id, variant=variant, dataset=dataset))
    scores = pd.concat(tables, ignore_index=True)
    varying_columns = [
        column for column in ("variant", "dataset", "condition") if scores[column].nunique() > 1
    ]
    scores.insert(0, "group", scores[varying_columns or ["variant"]].agg(" ".join, axis=1))
    return scores


def _get_revision(result: AttributionResult) -> int:
    return result.spec.provenance.revision


def _drop_scenario(config: ConfigMapping) -> ConfigMapping:
    """Remove dataset.scenario, which would repeat the condition in a group's name."""
    dataset = {key: value for key, value in config["dataset"].items() if key != "scenario"}
    return config | {"dataset": dataset}


def _list_options(result: AttributionResult) -> list[str]:
    options = [f"{key}={result.config[key]}" for key in SCORE_CONFIG_KEYS]
    return [result.spec.explanation.skin_source, *options]


def _build_section(results: list[AttributionResult], revision: int, suffix: str) -> ReportSection:
    """Return the section of one scoring `revision`. `suffix` is appended to its item keys."""
    scores, results_by_id = combine_scores(results), {result.id: result for result in results}
    paired_tests = compare_saco(scores)
    clips = scores.drop_duplicates(["explanation", "recording", "clip"])
    subsections = {
        "Attribution scores": build_score_items(scores, paired_tests),
        "Attribution maps": build_map_items(clips, results_by_id),
        "Attention by stage": build_stage_items(scores),
        "Correlations": build_relationship_items(scores, results_by_id),
    }
    subjects = format_count(scores.subject.nunique(), "subject")
    title = f"{format_count(len(clips), 'clip')} of {subjects}"
    if skin_sources := sorted(set(scores.skin_source) - {""}):
        title += f", with skin masks from {', '.join(skin_sources)}"
    return ReportSection(
        append_revision(title, revision),
        summarise_scores(scores, paired_tests),
        collect_subsections(subsections, suffix=suffix),
    )
