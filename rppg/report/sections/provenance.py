"""Experimental details: training curves, computational cost, window counts and exclusions."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.ticker import MaxNLocator

from rppg.evaluation.metrics import count_windows
from rppg.report.comparison import Comparison
from rppg.report.items import ReportItem
from rppg.report.style import COLOURS, MAX_PLOTTED_VARIANTS, add_legend, create_subplots
from rppg.results.job import JobResult, PooledResult

LOSS_LABELS = {"train_loss": "training", "val_loss": "validation"}
# By the value of protocol.reference.
REFERENCE_NAMES = {"waveform": "contact PPG waveform", "oximeter": "pulse oximeter's readings"}


def build_provenance_items(comparison: Comparison) -> Iterator[ReportItem]:
    yield from _build_training_items(comparison)
    yield ReportItem(
        "cost",
        "Computational cost",
        "Latency per window at batch size 1, as the median over jobs. Face tracking (including "
        "video decoding) and colour projection run once per recording, so their time is divided "
        "by its number of windows.",
        pd.DataFrame(
            {"variant": variant, **_summarise_cost(comparison.list_jobs(variant))}
            for variant in comparison.variants
        ),
        headings={"epoch_s": "Training epoch (s)"},
    )
    yield _build_count_item(comparison)
    yield from _build_exclusion_items(comparison)
    yield from _build_reader_note_items(comparison)


def _build_training_items(comparison: Comparison) -> Iterator[ReportItem]:
    histories = {
        variant: [history for job in comparison.list_jobs(variant) if len(history := job.history)]
        for variant in comparison.ranked_variants
    }
    variants = [variant for variant in histories if histories[variant]][:MAX_PLOTTED_VARIANTS]
    if not variants:
        return
    figure, axes = create_subplots(len(variants), 2 if len(variants) == 4 else 3, row_height_in=2.1)
    for variant, ax in zip(variants, axes, strict=True):
        # One line with a NaN row after each job renders much faster than one line per job.
        epochs = pd.concat(table.reindex(range(len(table) + 1)) for table in histories[variant])
        alpha = max(0.3, len(histories[variant]) ** -0.5)
        for (column, label), colour in zip(LOSS_LABELS.items(), COLOURS, strict=False):
            if column in epochs:
                ax.plot(
                    epochs.epoch,
                    epochs[column],
                    ".-",
                    ms=2,
                    lw=0.8,
                    alpha=alpha,
                    c=colour,
                    label=label,
                )
        ax.set(title=variant, xlabel="Epoch", ylabel="Loss", ylim=(0, None))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    add_legend(figure, axes[0])
    yield ReportItem("training", "Training curves", "One line per fold and seed.", figure=figure)


def _summarise_cost(jobs: list[JobResult]) -> dict[str, Any]:
    costs = pd.DataFrame(job.cost for job in jobs)
    latencies_ms = costs.filter(regex="_ms$").astype(float).dropna(axis=1, how="all").median()
    epochs = pd.concat(job.history for job in jobs)
    precisions = {precision for job in jobs for precision in job.metrics["precision"].values()}
    return {
        "parameters": costs.parameters[0],
        **latencies_ms,
        "total_ms": latencies_ms.sum(),
        **({"epoch_s": epochs.elapsed_s.median()} if len(epochs) else {}),
        "precision": ", ".join(sorted(filter(None, precisions))),
        "device": ", ".join(costs.device.unique()),
    }


def _build_count_item(comparison: Comparison) -> ReportItem:
    has_seeds = any(len(results) > 1 for results in comparison.variants.values())
    table = pd.DataFrame(
        {
            "variant": variant,
            **({"seed": result.seed} if has_seeds else {}),
            **_count_result(result, comparison.subjects),
        }
        for variant, results in comparison.variants.items()
        for result in results
    )
    return ReportItem(
        "counts",
        "Window counts",
        _describe_reference(comparison),
        table,
        headings={
            "used": "Evaluated",
            "not_used": "Excluded",
            "reference_outside_band": "Reference outside the model's band",
        },
    )


def _count_result(result: PooledResult, subjects: list[str]) -> dict[str, Any]:
    windows = result.windows[result.windows.subject.isin(subjects)]
    counts = count_windows(windows)
    references_bpm = windows.reference_bpm[windows.unscored == ""]
    band_bpm = result.folds[0].spec.model.architecture.arguments["band_bpm"]
    return {
        "jobs": len(result.folds),
        "recordings": windows.recording.nunique(),
        "windows": counts["expected"],
        "used": counts["used"],
        "not_used": ", ".join(f"{count} {reason}" for reason, count in counts["excluded"].items()),
        "reference_outside_band": (~references_bpm.between(*band_bpm)).sum(),
        "commit": ", ".join(sorted(set(map(_format_commit, result.folds)))),
    }


def _format_commit(job: JobResult) -> str:
    git = job.spec.provenance.git
    return (git.commit or "none")[:10] + (" (dirty)" if git.dirty else "")


def _describe_reference(comparison: Comparison) -> str:
    protocol = comparison.protocol
    if protocol.published:
        description = f"Windows and reference heart rates follow the {protocol.name} protocol."
    else:
        description = (
            f"The reference heart rate is computed from the {REFERENCE_NAMES[protocol.reference]}. "
            f"Windows within {protocol.margin_s:g} s of either end of a recording are not scored."
        )
    fallbacks = {
        f"{recording}: {source}"
        for variant in comparison.variants
        for job in comparison.list_jobs(variant)
        for recording, source in job.metrics["other_reference"].items()
    }
    if fallbacks:
        description += (
            f" These recordings lack the {REFERENCE_NAMES[protocol.reference]} and use another "
            f"reference: {'; '.join(sorted(fallbacks))}."
        )
    return description


def _build_exclusion_items(comparison: Comparison) -> Iterator[ReportItem]:
    reasons = {
        recording: reason
        for results in comparison.variants.values()
        for result in results
        for recording, reason in result.metrics["recordings"]["excluded"].items()
    }
    if reasons:
        table = pd.DataFrame(list(reasons.items()), columns=["recording", "reason"])
        yield ReportItem(
            "excluded", "Excluded recordings", table=table, is_collapsed=len(table) > 8
        )


def _build_reader_note_items(comparison: Comparison) -> Iterator[ReportItem]:
    rows = {
        (recording, note)
        for variant in comparison.variants
        for job in comparison.list_jobs(variant)
        for recording, notes in job.reader_notes.items()
        for note in notes
    }
    if rows:
        yield ReportItem(
            "notes",
            "Data corrections and assumptions",
            "Applied by the dataset reader.",
            pd.DataFrame(sorted(rows), columns=["recording", "note"]),
            is_collapsed=len(rows) > 8,
        )
