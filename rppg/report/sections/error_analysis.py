"""The CWT paper's error analyses, which relate errors to the quality of the input signal."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from rppg.evaluation import error_analysis
from rppg.evaluation.correlation import compute_spearman
from rppg.evaluation.error_analysis import (
    FAILURE_THRESHOLDS_BPM,
    NON_CARDIAC_DISTANCE_BPM,
    REJECTED_FRACTION,
    SIGNAL_NAMES,
)
from rppg.evaluation.metrics import BASELINE_COLUMNS, compute_subject_mae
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
from rppg.report.terms import format_heading

PLOTTED_DESCRIPTORS = {
    "cardiac_energy": "Cardiac energy (fraction of total)",
    "peak_prominence": "Peak prominence (peak-to-mean ratio)",
    "peak_deviation_bpm": "Peak deviation from the reference (bpm)",
}
DESCRIPTORS = [*PLOTTED_DESCRIPTORS, "cardiac_snr_db", "spectral_entropy", "instability_bpm"]
CASE_STUDY_COUNT = 3
MIN_PLOTTED_COVERAGE = 0.05


def build_error_analysis_items(comparison: Comparison) -> Iterator[ReportItem]:
    yield from _build_kappa_items(comparison)
    variants = comparison.find_variants_with("chrom_bpm")  # a rate model with diagnostics=true
    if comparison.analysed_variant not in variants:
        return
    yield _build_case_study_item(comparison)
    yield _build_descriptor_item(comparison)
    if len(comparison.subjects) > 1:
        yield from _build_dominance_items(comparison, variants)
        yield _build_quality_item(comparison, variants)
    if variants := [name for name in variants if "attention_entropy" in comparison.rows[name]]:
        yield ReportItem(
            "attention",
            "Attention over ROIs",
            "An entropy of 1 means uniform attention. The other columns are Spearman "
            "correlations with the attention entropy, over windows.",
            comparison.build_table(_correlate_attention, variants),
            headings={"cardiac_snr_db_rho": "Cardiac SNR ρ"},
        )


def _build_kappa_items(comparison: Comparison) -> Iterator[ReportItem]:
    constant_baseline = BASELINE_COLUMNS["constant_bpm"]
    rows = {name: rows for name, rows in comparison.rows.items() if name != constant_baseline}
    if len(comparison.subjects) > 1 and len(rows) > 1:
        yield ReportItem(
            "kappa",
            "Agreement on high-error subjects",
            "Cohen's κ between two methods, for whether a subject's MAE exceeds the threshold. κ "
            "is undefined if both methods put all subjects in the same class.",
            error_analysis.compute_failure_agreement(rows),
            is_collapsed=len(rows) > 4,
            headings={
                f"kappa_over_{threshold:g}_bpm": f"κ, MAE > {threshold:g} bpm"
                for threshold in FAILURE_THRESHOLDS_BPM
            },
        )


def _build_case_study_item(comparison: Comparison) -> ReportItem:
    rows = comparison.rows[comparison.analysed_variant]
    subjects = compute_subject_mae(rows).nlargest(CASE_STUDY_COUNT).index
    table = pd.DataFrame(
        {"subject": subject, **error_analysis.summarise_subject(rows[rows.subject == subject])}
        for subject in subjects
    )
    worst_rows = rows[rows.subject == subjects[0]]
    recording = worst_rows.error_bpm.abs().groupby(worst_rows.recording).mean().idxmax()
    # The plotted columns are the same for every seed.
    windows = worst_rows[worst_rows.recording == recording].drop_duplicates("start_s")
    return ReportItem(
        "cases",
        f"Subjects with the highest MAE for {comparison.analysed_variant}",
        "For each signal, the median dominant frequency, and the percentage of windows in which "
        f"the dominant frequency is cardiac: within {NON_CARDIAC_DISTANCE_BPM:g} bpm of the "
        "reference. Motion is the standard deviation of the face position in a window, and motion "
        "power is the percentage of its power at CHROM's dominant frequency. The figure shows "
        f"recording {recording}.",
        table,
        _plot_case_study(windows.sort_values("start_s")),
        headings={"motion_share": "Motion power"},
    )


def _plot_case_study(windows: pd.DataFrame) -> Figure:
    video_signals = [signal for signal in SIGNAL_NAMES if signal != "contact"]
    has_motion = "motion_px" in windows and bool(windows.motion_px.notna().any())
    axes_count = len(video_signals) + has_motion
    figure, axes = create_subplots(axes_count, axes_count, row_height_in=2.3)
    starts_s = windows.start_s
    for signal, ax in zip(video_signals, axes, strict=False):
        ax.plot(starts_s, windows[f"{signal}_bpm"], ".", ms=3, label="dominant frequency")
        ax.plot(starts_s, windows.reference_bpm, ".", ms=1.5, color=BLACK, label="reference")
        ax.set(title=format_heading(signal), xlabel="Window start (s)", ylim=(40, 155))
    axes[0].set_ylabel("Frequency (bpm)")
    if has_motion:
        axes[-1].plot(starts_s, windows.motion_px, color=COLOURS[1])
        axes[-1].set(title="Head motion (px)", xlabel="Window start (s)", ylim=(0, None))
    add_legend(figure, axes[0])
    return figure


def _build_descriptor_item(comparison: Comparison) -> ReportItem:
    rows, conditions = comparison.rows[comparison.analysed_variant], comparison.conditions
    values = rows[DESCRIPTORS].assign(non_cardiac=error_analysis.detect_non_cardiac_windows(rows))
    caption = "Descriptors of the CHROM scalogram, averaged over ROIs, time and windows."
    figure = None
    if len(conditions) > 1:
        caption += " Each grey line is one subject."
        figure = _plot_descriptors(
            values.groupby([rows.condition, rows.subject]).mean(), conditions
        )
    table = values.groupby(rows.condition).mean().reindex(conditions).reset_index()
    return ReportItem("profiles", "Spectral descriptors by condition", caption, table, figure)


def _plot_descriptors(subject_means: pd.DataFrame, conditions: list[str]) -> Figure:
    figure, axes = create_subplots(len(PLOTTED_DESCRIPTORS), row_height_in=2.8)
    positions = range(len(conditions))
    for (column, title), ax in zip(PLOTTED_DESCRIPTORS.items(), axes, strict=True):
        table = subject_means[column].unstack("condition").reindex(columns=conditions)
        ax.plot(table.to_numpy().T, ".-", color=GREY, lw=0.6, ms=3)
        ax.boxplot(
            [table[condition].dropna() for condition in conditions],
            positions=positions,
            showfliers=False,
            medianprops={"color": COLOURS[1]},
        )
        ax.set_xticks(positions, conditions, rotation=30, ha="right")
        ax.set_title(title)
    return figure


def _build_dominance_items(comparison: Comparison, variants: list[str]) -> Iterator[ReportItem]:
    subjects = error_analysis.compute_subject_dominance(
        comparison.rows[comparison.analysed_variant]
    )
    figure, (ax,) = create_subplots(1)
    ax.scatter(100 * subjects.non_cardiac, subjects.mae_bpm, 18)
    ax.set(xlabel="Non-cardiac windows (%)", ylabel="MAE (bpm)", title=comparison.analysed_variant)
    yield ReportItem(
        "dominance",
        "Non-cardiac dominance",
        "Each subject's MAE against the percentage of windows in which CHROM's dominant frequency "
        f"is more than {NON_CARDIAC_DISTANCE_BPM:g} bpm from the reference. A high correlation "
        "indicates that errors originate in the input signal rather than in the readout.",
        comparison.build_table(error_analysis.correlate_dominance_with_error, variants),
        figure,
    )
    yield ReportItem(
        "dominance_by_person",
        "Non-cardiac dominance by subject",
        table=subjects.reset_index(),
        is_collapsed=True,
    )


def _build_quality_item(comparison: Comparison, variants: list[str]) -> ReportItem:
    figure, (ax,) = create_subplots(1, row_height_in=2.8)
    table_rows = []
    for index, variant in enumerate(variants):
        seed_metrics: list[dict[str, float]] = []
        for _, rows in comparison.rows[variant].groupby("seed"):
            scores = error_analysis.compute_quality_scores(rows)
            if index < MAX_PLOTTED_VARIANTS:
                curve = error_analysis.compute_risk_coverage(rows.error_bpm, scores.q)
                curve = curve[curve.index >= MIN_PLOTTED_COVERAGE]
                label = None if seed_metrics else variant
                ax.plot(100 * curve.index, curve, color=get_colour(index), label=label)
            absolute_error_bpm = rows.error_bpm.abs()
            seed_metrics.append(
                {
                    "mae_bpm": absolute_error_bpm.mean(),
                    "kept_mae_bpm": absolute_error_bpm[~scores.rejected].mean(),
                    "rejected": scores.rejected.mean(),
                    "spearman_rho": compute_spearman(scores.q, absolute_error_bpm)[0],
                }
            )
        table_rows.append({"variant": variant, **pd.DataFrame(seed_metrics).mean()})
    ax.set(xlabel="Windows retained, lowest Q first (%)", ylabel="MAE (bpm)", ylim=(0, None))
    add_legend(figure, ax)
    return ReportItem(
        "quality",
        "Window rejection by the quality score Q",
        "Q is the sum of the scalogram's standardised instability and spectral entropy, and needs "
        f"no reference. The standardisation and the {100 * REJECTED_FRACTION:g} % rejection "
        "threshold are computed from the subjects of the other folds. ρ is between Q and the "
        "absolute error. The table shows means over seeds, and the figure one curve per seed.",
        pd.DataFrame(table_rows),
        figure,
        headings={"kept_mae_bpm": "MAE after rejection (bpm)", "rejected": "Rejected windows"},
    )


def _correlate_attention(rows: pd.DataFrame) -> dict[str, float]:
    entropy, measures = rows.attention_entropy, rows[DESCRIPTORS].assign(error=rows.error_bpm.abs())
    rhos = {
        f"{column.removesuffix('_bpm')}_rho": compute_spearman(entropy, measures[column])[0]
        for column in measures
    }
    return {"attention_entropy": entropy.mean(), **rhos}
