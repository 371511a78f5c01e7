"""Correlations of attribution scores with the model's performance, and between methods."""

from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rppg.config.schema import DatasetConfig
from rppg.evaluation import attribution
from rppg.evaluation.paired import ALPHA
from rppg.report.items import ReportItem
from rppg.report.style import GREY, create_subplots, get_colour
from rppg.report.terms import SCORE_NAMES, capitalise_text
from rppg.results.attribution import AttributionResult


def build_relationship_items(
    scores: pd.DataFrame, results_by_id: Mapping[str, AttributionResult]
) -> Iterator[ReportItem]:
    if len(relationships := attribution.compute_relationships(scores)):
        yield ReportItem(
            "relationships",
            "Correlation of scores with performance",
            "Spearman's ρ is computed within each subject, averaged with Fisher's z-transform and "
            f"tested over subjects. It requires {attribution.MIN_CLIP_COUNT} clips per subject "
            f"and {attribution.MIN_SUBJECT_COUNT} subjects. The least-squares lines are a visual "
            "guide only.",
            relationships,
            _plot_relationships(scores),
            is_collapsed=True,
            headings={
                f"{level}_{statistic}": f"{level.capitalize()}-subject {symbol}"
                for level in ("within", "between")
                for statistic, symbol in {"rho": "ρ", "p": "p"}.items()
            },
        )
        yield ReportItem(
            "directions",
            "Direction of within-subject correlations",
            f"The number of groups with p < {ALPHA:g} and an absolute ρ of at least "
            f"{attribution.MIN_ABSOLUTE_RHO:g}. The p values are not corrected for multiple "
            "comparisons.",
            attribution.count_directions(relationships),
            is_collapsed=True,
        )
        yield ReportItem(
            "levels",
            "Pooled, within-subject and between-subject correlations",
            "Correlations over pooled clips mainly reflect differences between subjects, and "
            "their p values overstate the evidence.",
            attribution.summarise_levels(relationships),
            is_collapsed=True,
            headings={"largest_rho": "Largest absolute ρ"},
        )
    if scores.method.nunique() > 1:
        yield ReportItem(
            "methods",
            "Agreement between methods",
            "Spearman correlations of two methods' scores, over all clips.",
            attribution.correlate_methods(scores),
        )
    yield from _build_scenario_items(scores, results_by_id)


def _build_scenario_items(
    scores: pd.DataFrame, results_by_id: Mapping[str, AttributionResult]
) -> Iterator[ReportItem]:
    """Yield the XAI paper's Table 11. If any result is of NCKU-rPPG, omit the other datasets."""
    ncku_ids = [
        result.id for result in results_by_id.values() if _is_ncku(result.spec.data.dataset)
    ]
    included_scores = scores[scores.explanation.isin(ncku_ids)] if ncku_ids else scores
    if len(table := attribution.correlate_scenarios(included_scores)):
        yield ReportItem(
            "scenarios",
            "Correlations across scenarios",
            f"The median of each {'NCKU-rPPG scenario' if ncku_ids else 'condition'} is one "
            "observation, within one dataset and variant. These correlations are descriptive.",
            table,
            is_collapsed=True,
            headings={"groups": "Scenarios"},
        )


def _is_ncku(dataset: DatasetConfig) -> bool:
    """Return whether `dataset` is NCKU-rPPG, or a simulation of its layout."""
    return dataset.arguments.get("layout", dataset.name) == "ncku"


def _plot_relationships(scores: pd.DataFrame) -> Figure | None:
    """Plot a grid of scatter plots, with one row per relationship and one column per method."""
    scores = attribution.add_skin_column(scores)
    methods, groups = list(scores.method.unique()), list(scores.group.unique())
    pairs = [pair for pair in attribution.RELATIONSHIPS if len(scores.dropna(subset=list(pair)))]
    if not pairs:
        return None
    figure, axes = create_subplots(len(pairs) * len(methods), len(methods), row_height_in=1.7)
    for ((y, x), method), ax in zip(product(pairs, methods), axes, strict=True):
        clips = scores[scores.method == method].dropna(subset=[x, y])
        colours = [get_colour(groups.index(group)) for group in clips.group]
        ax.scatter(clips[x], clips[y], 7, colours, lw=0, rasterized=True)
        if clips[x].nunique() > 1:
            limits = clips[x].agg(["min", "max"])
            coefficients = np.polyfit(clips[x], clips[y], 1)
            ax.plot(limits, np.polyval(coefficients, limits), color=GREY, lw=1)
        # A subject counts separately in each group.
        grouped_clips = clips.assign(subject=clips.group + clips.subject)
        test = attribution.correlate_within_subjects(grouped_clips, y, x)
        title = method.replace("_", " ")
        if np.isfinite(test["within_p"]):
            title += f"\nρ = {test['within_rho']:.2f}, p = {test['within_p']:.2g}"
        ax.set_title(title, size=7.5)
        ax.set_xlabel(capitalise_text(SCORE_NAMES[x]))
        if method == methods[0]:
            ax.set_ylabel(capitalise_text(SCORE_NAMES[y]))
    return figure
