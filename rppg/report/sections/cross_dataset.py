"""The cross-dataset table: each method's MAE on each test dataset."""

from collections.abc import Iterator

import pandas as pd

from rppg.evaluation.metrics import compute_subject_mae
from rppg.evaluation.protocols import average_protocol_metrics
from rppg.report.comparison import Comparison
from rppg.report.items import ReportItem, ReportSection
from rppg.report.revisions import append_revision
from rppg.report.terms import format_count
from rppg.report.variant_names import name_variants


def build_cross_dataset_section(comparisons: list[Comparison], suffix: str) -> ReportSection | None:
    """Return the section, with `suffix` appended to its item's key.

    Returns None unless the `comparisons` are of distinct datasets under one protocol, and have a
    variant in common.
    """
    comparisons = [comparison for comparison in comparisons if comparison.ranked_variants]
    datasets = {comparison.dataset_name for comparison in comparisons}
    if len(comparisons) < 2 or len(datasets) < len(comparisons):
        return None
    protocol = comparisons[0].protocol
    if any(comparison.protocol != protocol for comparison in comparisons):
        return None
    cells = pd.DataFrame(
        [cell for comparison in comparisons for cell in _iterate_cells(comparison)],
        columns=["variant", "trained_on", "tested", "mae_bpm"],
    )
    if not cells.duplicated(["variant"]).any():
        return None
    table = cells.pivot(index=["trained_on", "variant"], columns="tested", values="mae_bpm")
    item = ReportItem(
        f"matrix{suffix}",
        "MAE by test dataset",
        f"MAE in bpm, {protocol.name} protocol. Values are comparable only within a column.",
        table.add_suffix("_bpm").reset_index(),
        headings={f"{dataset}_bpm": dataset for dataset in datasets},
    )
    return ReportSection(
        append_revision("Cross-dataset evaluation", comparisons[0].revision),
        [f"MAE of {format_count(len(table), 'method')} on {len(datasets)} test datasets."],
        {"Results": [item]},
    )


def _iterate_cells(comparison: Comparison) -> Iterator[tuple[str, str, str, float]]:
    """Yield (method name, training dataset, test dataset, MAE in bpm) for each variant."""
    groups: dict[str, list[str]] = {}
    for variant in comparison.ranked_variants:
        spec = comparison.get_spec(variant)
        training_dataset = spec.data.dataset.name if spec.training else "(untrained)"
        groups.setdefault(training_dataset, []).append(variant)
    for training_dataset, variants in groups.items():
        configs = {variant: comparison.variants[variant][0].config for variant in variants}
        for variant, method in name_variants(configs, always_name_model=True).items():
            rows = comparison.rows[variant]
            mae_bpm = (
                average_protocol_metrics(rows, comparison.mean_over)["mae_bpm"]
                if comparison.mean_over
                else compute_subject_mae(rows).mean()
            )
            yield method, training_dataset, comparison.dataset_name, mae_bpm
