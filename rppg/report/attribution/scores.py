"""The plausibility and faithfulness scores of attribution methods, with their baselines."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rppg.evaluation.attribution import compute_refinement
from rppg.evaluation.paired import ALPHA, is_significant_improvement
from rppg.report.items import ReportItem
from rppg.report.style import BLACK, add_legend, create_subplots, get_colour
from rppg.report.terms import PAIRED_TEST_DESCRIPTION, SCORE_NAMES, capitalise_text, format_count

# scores.csv has the score of each baseline in the column `<baseline>_<score>`.
BASELINES = ("uniform", "random", "untrained")
PLAUSIBILITY_SCORES = ("coverage", "cardiac_share")
GROUP_KEYS = ["group", "method"]


def summarise_scores(scores: pd.DataFrame, paired_tests: pd.DataFrame) -> list[str]:
    """Return a headline, each method's medians, and the tests of the best method.

    Args:
        paired_tests: the result of `compare_saco`. A method is called the most faithful only if
            all its tests are significant.
    """
    medians = _compute_medians(scores.assign(group="")).set_index("method")
    sentences = [
        f"{method}: {_describe_medians(row, _list_scores(scores))}."
        for method, row in medians.iterrows()
    ]
    if medians.saco.isna().all():
        return ["No attribution map could be scored for faithfulness.", *sentences]
    best = paired_tests.method.iloc[0] if len(paired_tests) else medians.saco.idxmax()
    tests = [test for test in paired_tests.itertuples() if test.method == best]

    saco = f"a median SaCo of {medians.saco[best]:.2f}"
    if pd.notna(medians.loc[best].get("random_saco")):
        percentile = scores.random_saco[scores.method == best].quantile(0.95)
        relation = "above" if medians.saco[best] > percentile else "not above"
        saco += f", which is {relation} the 95th percentile of random maps ({percentile:.2f})"
    if not tests:
        headline = f"{best} has {saco}."
    elif all(map(is_significant_improvement, tests)):
        headline = f"{best} is the most faithful method, with {saco}."
    else:
        headline = f"No method significantly outperforms all others. {best} has {saco}."
    return [headline, *sentences, *map(_describe_test, tests)]


def build_score_items(scores: pd.DataFrame, paired_tests: pd.DataFrame) -> Iterator[ReportItem]:
    """Yield the medians, distributions and tests. `paired_tests` is from `compare_saco`."""
    score_columns = _list_scores(scores)
    yield ReportItem(
        "medians",
        "Median scores and baselines",
        "Medians over clips. Skin coverage is the fraction of a map that lies on skin, and the "
        "cardiac fraction is the fraction near the reference heart rate; both measure "
        "plausibility only. SaCo, from −1 to 1, measures faithfulness: whether removing the "
        "regions with the highest attribution changes the output most. The baselines are a "
        "uniform map, a random map, and the same method applied to untrained weights. SaCo is "
        "undefined for a uniform map.",
        _compute_medians(scores),
        headings={column: capitalise_text(SCORE_NAMES[column]) for column in score_columns}
        | {
            f"{baseline}_{column}": f"({baseline})"
            for baseline in BASELINES
            for column in score_columns
        },
    )
    yield ReportItem(
        "violins",
        "Distribution of scores",
        "Each point is one clip. A horizontal line is the median of random maps.",
        figure=_plot_violins(scores, score_columns),
    )
    if len(missing := scores[scores.reason != ""]):
        table = missing.groupby(["method", "reason"]).size().reset_index(name="clips")
        yield ReportItem("missing", "Missing scores", table=table)
    if len(paired_tests) and paired_tests.people.max() > 1:
        yield ReportItem(
            "paired",
            "Paired tests of SaCo",
            "The improvement is the increase in a subject's mean SaCo with the first method, on "
            f"the clips that both scored. {PAIRED_TEST_DESCRIPTION} Holm's correction is applied "
            "to all pairs.",
            paired_tests,
        )


def build_stage_items(scores: pd.DataFrame) -> Iterator[ReportItem]:
    """Yield the tables of methods that have one map per stage of the network."""
    if "coverage_pre_1" in scores and len(refinement := compute_refinement(scores)):
        yield ReportItem(
            "refinement",
            "Skin coverage of pre-attention and refined attention",
            "Means over stages. Standard errors (SE) are over subjects.",
            refinement,
            headings={"pre": "Pre-attention", "refined": "Refined attention"},
        )
    coverage_columns = list(scores.filter(regex="^coverage_"))
    coverages = scores.melt(GROUP_KEYS, coverage_columns, "map", "fraction").dropna()
    if len(coverages):
        coverages["map"] = coverages["map"].str.removeprefix("coverage_")
        table = coverages.groupby([*GROUP_KEYS, "map"], sort=False).fraction.agg(["mean", "std"])
        yield ReportItem(
            "stages",
            "Skin coverage by map",
            table=table.sort_index(level=GROUP_KEYS, sort_remaining=False).reset_index(),
            is_collapsed=True,
            headings={"std": "SD"},
        )
    if leak_columns := list(scores.filter(regex="^leak_")):
        yield ReportItem(
            "leakage",
            "Attribution leakage",
            "The fraction of each stage's attribution that passes between regions which top-k "
            "routing did not connect in either of the stage's blocks.",
            scores.groupby(GROUP_KEYS, sort=False)[leak_columns].mean().dropna().reset_index(),
            headings={column: column.replace("leak_", "Stage ") for column in leak_columns},
        )


def _list_scores(scores: pd.DataFrame) -> list[str]:
    """Return the columns of the plausibility scores that have values, and then SaCo."""
    columns = [name for name in PLAUSIBILITY_SCORES if name in scores and scores[name].count()]
    return [*columns, "saco"]


def _compute_medians(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the median of each score and of its baselines, by group and method."""
    columns = [
        column
        for score in _list_scores(scores)
        for column in (score, *(f"{baseline}_{score}" for baseline in BASELINES))
        if column in scores
    ]
    groups = scores.groupby(GROUP_KEYS, sort=False)
    return groups[columns].median().assign(clips=groups.size()).reset_index()


def _describe_medians(medians: pd.Series, score_columns: list[str]) -> str:
    descriptions = []
    for score in score_columns:
        if pd.isna(medians[score]):
            continue
        baselines = ", ".join(
            f"{baseline} {value:.2f}"
            for baseline in BASELINES
            if pd.notna(value := medians.get(f"{baseline}_{score}"))
        )
        description = f"{SCORE_NAMES[score]} {medians[score]:.2f}"
        descriptions.append(f"{description} (baselines: {baselines})" if baselines else description)
    return "; ".join(descriptions) or "no score"


def _describe_test(test: Any) -> str:
    """Describe one row of `compare_saco`."""
    result = "not tested"
    if test.people > 1:
        conclusion = "significant" if test.wilcoxon_holm_p < ALPHA else "not significant"
        result = f"Holm-corrected p = {test.wilcoxon_holm_p:.2g}, {conclusion}"
    return (
        f"{test.method} compared with {test.against}: higher SaCo for {test.wins} of "
        f"{format_count(test.people, 'subject')} ({result})."
    )


def _plot_violins(scores: pd.DataFrame, score_columns: list[str]) -> Figure:
    """Plot one subplot per score, with one violin per method and group."""
    methods, groups = list(scores.method.unique()), list(scores.group.unique())
    rng, width = np.random.default_rng(0), 0.8 / len(groups)
    figure, axes = create_subplots(len(score_columns), max_columns=1, row_height_in=2.3)
    for column, ax in zip(score_columns, axes, strict=True):
        for (group, method), clips in scores.groupby(GROUP_KEYS, sort=False):
            values, colour = clips[column].dropna(), get_colour(groups.index(group))
            centre = methods.index(method) - 0.4 + (groups.index(group) + 0.5) * width
            if values.nunique() > 1:
                violin: Any = ax.violinplot(values, [centre], widths=width, showextrema=False)
                violin["bodies"][0].set(facecolor=colour, alpha=0.3)
            jittered_x = centre + width * rng.uniform(-0.2, 0.2, len(values))
            label = group if method == methods[0] else None
            ax.plot(jittered_x, values, ".", ms=3, color=colour, label=label)
            if (random_column := f"random_{column}") in clips and clips[random_column].count():
                limits = centre - width / 2, centre + width / 2
                ax.hlines(clips[random_column].median(), *limits, BLACK, lw=1)
        ax.set_xticks(range(len(methods)), [method.replace("_", " ") for method in methods])
        ax.set_ylabel(capitalise_text(SCORE_NAMES[column]))
    add_legend(figure, axes[0])
    return figure
