"""The main results: metrics overall, by subject and by seed, and the paired tests."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from rppg.evaluation.breakdowns import average_over_seeds, compute_seed_metrics
from rppg.evaluation.metrics import compute_interval_metrics, compute_subject_mae
from rppg.evaluation.paired import compare_variants
from rppg.evaluation.protocols import average_protocol_metrics
from rppg.report.comparison import Comparison
from rppg.report.items import ReportItem
from rppg.report.style import BLACK, FIGURE_WIDTH_IN, GREY, get_colour
from rppg.report.terms import AVERAGING_DESCRIPTIONS, PAIRED_TEST_DESCRIPTION

STANDARD_ERROR_DESCRIPTIONS = {
    "windows": " Standard errors (SE) treat windows as independent.",
    "people": " Standard errors (SE) are over subjects.",
    "folds": "",
}


def build_result_items(comparison: Comparison, paired_tests: pd.DataFrame) -> Iterator[ReportItem]:
    """Yield the main results. `paired_tests` is the result of `summary.compare_pairs`."""
    yield _build_overall_item(comparison)
    yield ReportItem(
        "people",
        "MAE by subject",
        "Each point is one subject, on a logarithmic axis. Boxes show the median and the "
        "quartiles. The subject with the highest MAE is labelled.",
        comparison.build_table(
            lambda rows: average_over_seeds(rows, "subject").drop(columns="person_mae_bpm")
        ),
        _plot_subject_errors(comparison),
        is_collapsed=True,
    )
    if len(comparison.subjects) > 1:
        yield ReportItem(
            "paired",
            "Paired tests",
            "The improvement is the reduction in a subject's MAE with the first variant, on the "
            f"windows that both estimated, averaged over seeds. {PAIRED_TEST_DESCRIPTION} Holm's "
            "correction is applied to the pairs of variants, and separately to the comparisons "
            "with baselines.",
            paired_tests,
            is_collapsed=len(paired_tests) > 16,
        )
    yield from _build_interval_items(comparison)
    yield from _build_seed_items(comparison)
    yield from _build_protocol_items(comparison)


def _build_overall_item(comparison: Comparison) -> ReportItem:
    seed_tables = {name: compute_seed_metrics(rows) for name, rows in comparison.rows.items()}
    table = pd.DataFrame(
        {"variant": name, **seeds.mean(), "answered": comparison.compute_coverage(name)}
        for name, seeds in seed_tables.items()
    )
    sds_bpm = [seeds.person_mae_bpm.std() for seeds in seed_tables.values()]
    if np.isfinite(sds_bpm).any():
        table.insert(2, "person_mae_sd_bpm", sds_bpm)
    return ReportItem(
        "overall",
        "Heart rate estimation error",
        "Per-subject MAE weights subjects equally and determines the ranking; the other metrics "
        "are pooled over windows. All are means over seeds. Coverage is the percentage of scored "
        "windows with an estimate. The constant baseline is the median heart rate of the training "
        "set or, for an untrained model, of the other subjects. The untrained baseline is POS "
        "with an FFT peak (pos_fft) or, for monochrome video, the spectral peak of the intensity.",
        table,
        headings={"person_mae_sd_bpm": "SD over seeds", "answered": "Coverage"},
    )


def _build_interval_items(comparison: Comparison) -> Iterator[ReportItem]:
    if variants := comparison.find_variants_with("low_bpm"):
        yield ReportItem(
            "intervals",
            "Prediction intervals",
            "The percentage of windows whose 90 % prediction interval contains the reference "
            "heart rate, and the median width of the interval.",
            comparison.build_table(compute_interval_metrics, variants),
            headings={"covered_share": "Interval coverage", "interval_bpm": "Median width (bpm)"},
        )


def _build_seed_items(comparison: Comparison) -> Iterator[ReportItem]:
    variants = [
        variant
        for variant in comparison.ranked_variants
        if comparison.rows[variant].seed.nunique() > 1
    ]
    if not variants:
        return
    yield ReportItem(
        "seeds",
        "Error by seed",
        table=comparison.build_table(compute_seed_metrics, variants),
        is_collapsed=len(variants) > 4,
    )
    yield ReportItem(
        "seed_spread",
        "Standard deviation over seeds",
        table=comparison.build_table(
            lambda rows: compute_seed_metrics(rows).drop(columns="windows").std().to_dict(),
            variants,
        ),
    )
    best, *runners_up = variants
    if not runners_up or len(comparison.subjects) < 2:
        return
    tables = {}
    for seed in comparison.rows[best].seed.unique():
        seed_rows = {name: rows[rows.seed == seed] for name, rows in comparison.rows.items()}
        pairs = [(best, variant) for variant in runners_up if len(seed_rows[variant])]
        tables[seed] = compare_variants(seed_rows, pairs)
    yield ReportItem(
        "paired_by_seed",
        "Paired tests by seed",
        table=pd.concat(tables, names=["seed"]).reset_index(0),
        is_collapsed=True,
    )


def _build_protocol_items(comparison: Comparison) -> Iterator[ReportItem]:
    if mean_over := comparison.mean_over:
        yield ReportItem(
            "protocol",
            f"Metrics under the {comparison.protocol.name} protocol",
            "Use these metrics for comparison with published results. "
            + AVERAGING_DESCRIPTIONS[mean_over]
            + STANDARD_ERROR_DESCRIPTIONS[mean_over],
            comparison.build_table(
                lambda rows: average_protocol_metrics(rows, mean_over), comparison.ranked_variants
            ),
        )


def _plot_subject_errors(comparison: Comparison) -> Figure:
    figure = Figure((FIGURE_WIDTH_IN, 0.9 + 0.42 * len(comparison.rows)), layout="constrained")
    ax, rng = figure.subplots(), np.random.default_rng(0)
    for index, (name, rows) in enumerate(comparison.rows.items()):
        maes_bpm = compute_subject_mae(rows).clip(lower=0.01)  # the axis is logarithmic
        ax.boxplot(
            maes_bpm,
            positions=[index],
            orientation="horizontal",
            widths=0.6,
            showfliers=False,
            showcaps=False,
            boxprops={"color": GREY},
            whiskerprops={"color": GREY},
            medianprops={"color": BLACK},
        )
        jittered_y = index + rng.uniform(-0.18, 0.18, len(maes_bpm))
        colour = get_colour(index) if name in comparison.variants else GREY
        ax.scatter(maes_bpm, jittered_y, 16, colour, zorder=3)
        worst_index = maes_bpm.to_numpy().argmax()
        ax.annotate(
            maes_bpm.index[worst_index],
            xy=(maes_bpm.iloc[worst_index], jittered_y[worst_index]),
            xytext=(5, 0),
            textcoords="offset points",
            va="center",
            size=7,
        )
    ax.set(xscale="log", xlabel="MAE (bpm)")
    ax.margins(x=0.12)
    ax.set_yticks(range(len(comparison.rows)), list(comparison.rows))
    ax.invert_yaxis()
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    return figure
