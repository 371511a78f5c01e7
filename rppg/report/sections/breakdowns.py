"""Errors by condition, attribute, reference heart rate and window offset; Bland-Altman plots."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rppg.datasets.recording import ATTRIBUTES
from rppg.evaluation.breakdowns import (
    assign_rate_bands,
    average_by_protocol,
    average_over_seeds,
    compute_offset_metrics,
)
from rppg.evaluation.metrics import compute_bland_altman
from rppg.evaluation.paired import WINDOW_KEYS, Pair, compare_degradation, compare_variants
from rppg.report.comparison import Comparison
from rppg.report.items import ReportItem
from rppg.report.style import (
    BLACK,
    COLOURS,
    GREY,
    MAX_PLOTTED_VARIANTS,
    add_legend,
    create_subplots,
    get_colour,
)
from rppg.report.terms import AVERAGING_DESCRIPTIONS, format_heading

HIGH_RATE_BPM = 120


def build_breakdown_items(comparison: Comparison) -> Iterator[ReportItem]:
    if len(comparison.conditions) > 1:
        yield from _build_level_items(comparison, "condition", comparison.conditions, "conditions")
        yield from _build_illumination_items(comparison)
    yield from _build_attribute_items(comparison)
    yield from _build_heart_rate_items(comparison)
    yield _build_bland_altman_item(comparison)
    if not comparison.protocol.published:  # the windows of published protocols do not overlap
        yield from _build_offset_items(comparison)


def _build_level_items(
    comparison: Comparison, column: str, levels: list[str], key: str
) -> Iterator[ReportItem]:
    """Yield the variants' errors, the baselines' errors and the paired tests for each level."""

    def compute_level_metrics(rows: pd.DataFrame) -> pd.DataFrame:
        table = average_by_protocol(rows, column, comparison.mean_over)
        table["recordings"] = rows.groupby(column).recording.nunique()
        return table.reindex(levels).dropna(how="all")

    factor = column.replace("_", " ")
    caption = AVERAGING_DESCRIPTIONS[comparison.mean_over] if comparison.mean_over else ""
    table = comparison.build_table(compute_level_metrics, comparison.ranked_variants)
    yield ReportItem(key, f"Error by {factor}", caption, table, is_collapsed=len(table) > 24)
    yield ReportItem(
        f"{key}_yardsticks",
        f"Baseline error by {factor}",
        table=comparison.build_table(compute_level_metrics, comparison.baselines),
        is_collapsed=True,
    )
    if len(comparison.subjects) < 2:
        return
    tables = {
        level: compare_variants(
            {name: rows[rows[column] == level] for name, rows in comparison.rows.items()},
            _list_pairs(comparison),
        )
        for level in levels
    }
    yield ReportItem(
        f"paired_by_{column}",
        f"Paired tests by {factor}",
        table=pd.concat(tables, names=[column]).reset_index(0),
        is_collapsed=True,
    )


def _list_pairs(comparison: Comparison) -> list[Pair]:
    """Pair the analysed variant with the other variants or, if there are none, the baselines."""
    analysed = comparison.analysed_variant
    other_variants = [variant for variant in comparison.ranked_variants if variant != analysed]
    return [(analysed, name) for name in other_variants or comparison.baselines]


def _build_illumination_items(comparison: Comparison) -> Iterator[ReportItem]:
    """Contrast the conditions `low` and `high`, which are BH-rPPG's illumination levels."""

    def compute_condition_maes(rows: pd.DataFrame) -> dict[str, float]:
        maes_bpm = average_over_seeds(rows, "condition").mae_bpm.reindex(comparison.conditions)
        return dict(maes_bpm.dropna().add_suffix("_mae_bpm"))

    names = [
        name for name, rows in comparison.rows.items() if {"low", "high"} <= set(rows.condition)
    ]
    pairs = [pair for pair in _list_pairs(comparison) if set(pair) <= set(names)]
    if len(comparison.subjects) < 2 or not pairs:
        return
    table = comparison.build_table(compute_condition_maes, names)
    table["low_minus_high_bpm"] = table.low_mae_bpm - table.high_mae_bpm
    yield ReportItem(
        "illumination_pooled",
        "Pooled MAE by illumination level",
        table=table,
        headings={f"{level}_mae_bpm": f"MAE, {level} (bpm)" for level in comparison.conditions},
    )
    yield ReportItem(
        "illumination",
        "Robustness to low illumination",
        "The increase is a subject's MAE under low illumination minus that under high "
        "illumination. A positive improvement means that the first variant's increase is smaller.",
        compare_degradation(comparison.rows, pairs, "low", "high"),
        headings={
            "rise_bpm": "Increase, first (bpm)",
            "other_rise_bpm": "Increase, second (bpm)",
        },
    )


def _build_attribute_items(comparison: Comparison) -> Iterator[ReportItem]:
    rows = comparison.rows[comparison.analysed_variant]
    for column in ATTRIBUTES:
        if column not in rows or len(levels := sorted(set(rows[column]))) < 2:
            continue
        error_item, *remaining_items = _build_level_items(comparison, column, levels, column)
        caption = "Bars show the per-subject MAE. The groups may contain different subjects."
        if error_item.caption:
            caption += f" In the table: {error_item.caption}"
        yield replace(error_item, caption=caption, figure=_plot_levels(comparison, column, levels))
        yield from remaining_items


def _plot_levels(comparison: Comparison, column: str, levels: list[str]) -> Figure:
    variants = comparison.ranked_variants[: len(COLOURS)]
    figure, (ax,) = create_subplots(1)
    bar_width = 0.7 / len(variants)
    for index, variant in enumerate(variants):
        maes_bpm = average_over_seeds(comparison.rows[variant], column).person_mae_bpm
        centres = np.arange(len(levels)) + bar_width * (index - (len(variants) - 1) / 2)
        ax.bar(centres, maes_bpm.reindex(levels), bar_width, color=get_colour(index), label=variant)
    ax.set_xticks(range(len(levels)), [level.replace(" (", "\n(") for level in levels])
    ax.set(xlabel=format_heading(column), ylabel="MAE (bpm)")
    add_legend(figure, ax)
    return figure


def _build_heart_rate_items(comparison: Comparison) -> Iterator[ReportItem]:
    unique_rows = comparison.rows[comparison.analysed_variant].drop_duplicates(WINDOW_KEYS)
    subject_ranges = (
        unique_rows.groupby("subject")
        .reference_bpm.agg(lowest_bpm="min", median_bpm="median", highest_bpm="max", windows="size")
        .sort_values("highest_bpm")
    )
    yield ReportItem(
        "reference",
        "Distribution of the reference heart rate",
        "Left: all scored windows. Right: each subject's range and median. Subjects who reach "
        f"{HIGH_RATE_BPM} bpm are shown in orange.",
        subject_ranges.reset_index(),
        _plot_reference_rates(unique_rows, subject_ranges),
        is_collapsed=True,
    )
    table = comparison.build_table(
        lambda rows: average_over_seeds(
            rows.assign(band=assign_rate_bands(rows.reference_bpm)), "band"
        )
    )
    yield ReportItem(
        "bands",
        "Error by reference heart rate",
        table=table,
        is_collapsed=len(table) > 16,
        headings={"band": "Reference (bpm)"},
    )
    trained_variants = [
        variant
        for variant in comparison.find_variants_with("training_range")
        if (comparison.rows[variant].training_range != "").any()
    ]
    if trained_variants:
        yield ReportItem(
            "training_range",
            "Error inside and outside the training range",
            "Windows are grouped by whether the reference heart rate is below, within or above "
            "the range of the model's training labels. This analysis uses the test labels and is "
            "post hoc.",
            comparison.build_table(
                lambda rows: average_over_seeds(rows, "training_range"), trained_variants
            ),
        )


def _plot_reference_rates(rows: pd.DataFrame, subject_ranges: pd.DataFrame) -> Figure:
    figure, (histogram_ax, range_ax) = create_subplots(
        2, row_height_in=max(2.2, 0.12 * len(subject_ranges)), sharex=True
    )
    is_high_subject = subject_ranges.highest_bpm >= HIGH_RATE_BPM
    is_high_row = rows.subject.isin(subject_ranges.index[is_high_subject])
    edges_bpm = np.arange(rows.reference_bpm.min() // 2 * 2, rows.reference_bpm.max() + 2.1, 2)
    histogram_ax.hist(
        [rows.reference_bpm[~is_high_row], rows.reference_bpm[is_high_row]],
        edges_bpm.tolist(),
        stacked=True,
        histtype="stepfilled",
        color=COLOURS[:2],
    )
    histogram_ax.set(xlabel="Reference heart rate (bpm)", ylabel="Windows")
    positions = np.arange(len(subject_ranges))
    colours = np.where(is_high_subject, COLOURS[1], COLOURS[0])
    range_ax.hlines(positions, subject_ranges.lowest_bpm, subject_ranges.highest_bpm, GREY)
    range_ax.scatter(subject_ranges.median_bpm, positions, 14, colours, zorder=3)
    range_ax.set_yticks(positions, subject_ranges.index, size=7)
    range_ax.set(xlabel="Reference heart rate (bpm)", ylabel="Subject")
    return figure


def _build_bland_altman_item(comparison: Comparison) -> ReportItem:
    variants = comparison.ranked_variants[:MAX_PLOTTED_VARIANTS]
    figure, axes = create_subplots(len(variants), 2 if len(variants) == 4 else 3, sharey=True)
    for index, (variant, ax) in enumerate(zip(variants, axes, strict=True)):
        rows = comparison.rows[variant]
        ax.plot(
            (rows.hr_bpm + rows.reference_bpm) / 2,
            rows.error_bpm,
            ".",
            ms=3 if len(rows) > 100 else 6,
            mew=0,
            color=get_colour(index),
            alpha=float(np.clip(300 / len(rows), 0.12, 0.7)),
            rasterized=True,
        )
        for name, value_bpm in compute_bland_altman(rows).items():
            ax.axhline(value_bpm, color=BLACK, lw=0.8, ls="-" if name == "bias_bpm" else "--")
        ax.set_title(variant)
    figure.supxlabel("Mean of estimated and reference heart rate (bpm)", size="medium")
    figure.supylabel("Estimate − reference (bpm)", size="medium")
    return ReportItem(
        "agreement",
        "Bland–Altman analysis",
        "The solid line is the bias, and the dashed lines are the 95 % limits of agreement "
        "(±1.96 SD), pooled over seeds. The limits are descriptive, because windows are not "
        "independent.",
        comparison.build_table(compute_bland_altman),
        figure,
    )


def _build_offset_items(comparison: Comparison) -> Iterator[ReportItem]:
    """Check whether the ranking depends on the overlap between windows."""
    table = comparison.build_table(compute_offset_metrics, comparison.ranked_variants)
    maes_bpm = table.pivot(index="offset_s", columns="variant", values="mae_bpm")
    maes_bpm = maes_bpm[comparison.ranked_variants]
    summary = pd.DataFrame(
        {
            "mean_mae_bpm": maes_bpm.mean(),
            "lowest_mae_bpm": maes_bpm.min(),
            "highest_mae_bpm": maes_bpm.max(),
            "tilings_won": maes_bpm.eq(maes_bpm.min(axis=1), axis=0).sum(),
        }
    )
    yield ReportItem(
        "offsets_summary",
        "Error on non-overlapping windows",
        f"Consecutive windows overlap. The MAE is recomputed on {len(maes_bpm)} subsets of "
        "non-overlapping windows, one for each start offset.",
        summary.reset_index(),
        headings={"tilings_won": "Offsets ranked first"},
    )
    yield ReportItem("offsets", "Error by window offset", table=table, is_collapsed=True)
