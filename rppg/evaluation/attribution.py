"""Correlations between attribution scores and a model's performance.

`scores` is a table with one row per clip and attribution method: the columns of scores.csv, with
`group`, `variant`, `dataset` and `explanation` added.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from rppg.evaluation.correlation import compute_spearman
from rppg.evaluation.paired import ALPHA

PERFORMANCE_COLUMNS = ("error_bpm", "waveform_r", "snr_db")
# The pairs of columns that are correlated.
RELATIONSHIPS = [
    *((metric, score) for metric in PERFORMANCE_COLUMNS for score in ("skin", "saco")),
    ("saco", "skin"),
]
MIN_CLIP_COUNT = 4
MIN_SUBJECT_COUNT = 3
MIN_CONDITION_COUNT = 3
MIN_ABSOLUTE_RHO = 0.10  # a weaker correlation counts as absent, even if it is significant


def add_skin_column(scores: pd.DataFrame) -> pd.DataFrame:
    """Add `skin`: the last stage's skin coverage for a method with stages, otherwise `coverage`."""
    last_stage = scores.get("coverage_refined_3", scores.coverage)
    has_stages = scores.method.isin(scores.method[last_stage.notna()])
    return scores.assign(skin=last_stage.where(has_stages, scores.coverage))


def correlate_within_subjects(clips: pd.DataFrame, x: str, y: str) -> dict[str, float]:
    """Average each subject's Spearman ρ of the columns `x` and `y`, and test the mean against 0.

    The mean and the t-test use Fisher's z-transform. `people` is the number of subjects included.
    """
    groups = [group for _, group in clips.groupby("subject") if len(group) >= MIN_CLIP_COUNT]
    rhos = np.array([compute_spearman(group[x], group[y], MIN_CLIP_COUNT)[0] for group in groups])
    # z is infinite at |ρ| = 1, so |ρ| is clipped halfway to its value after one adjacent rank swap.
    limits = np.array([1 - 6 / (len(group) ** 3 - len(group)) for group in groups])
    z = np.arctanh(rhos.clip(-limits, limits)[np.isfinite(rhos)])
    if len(z) < MIN_SUBJECT_COUNT:
        return {"people": len(z), "within_rho": np.nan, "within_p": np.nan}
    p_value = stats.ttest_1samp(z, 0).pvalue if np.ptp(z) > 1e-9 else np.nan
    return {"people": len(z), "within_rho": float(np.tanh(z.mean())), "within_p": float(p_value)}


def compute_relationships(scores: pd.DataFrame) -> pd.DataFrame:
    """Return one row per group, method and pair in `RELATIONSHIPS`.

    Each has Spearman's ρ and its p value `within` subjects, `pooled`, and `between` subjects.
    """
    rows = []
    for (group, method), clips in add_skin_column(scores).groupby(["group", "method"], sort=False):
        for x, y in RELATIONSHIPS:
            complete = clips.dropna(subset=[x, y])
            row = {
                "group": group,
                "method": method,
                "relationship": f"{x} ~ {y}",
                "clips": len(complete),
                **correlate_within_subjects(complete, x, y),
            }
            levels = {
                "pooled": (complete, MIN_CLIP_COUNT),
                "between": (complete.groupby("subject")[[x, y]].mean(), MIN_SUBJECT_COUNT + 1),
            }
            for level, (table, min_count) in levels.items():
                row[f"{level}_rho"], row[f"{level}_p"] = compute_spearman(
                    table[x], table[y], min_count
                )
            rows.append(row)
    return pd.DataFrame(rows).query("clips > 0")


def count_directions(relationships: pd.DataFrame) -> pd.DataFrame:
    """Count the groups in which a within-subject correlation is negative, absent or positive."""
    rho, p_value = relationships.within_rho, relationships.within_p
    is_significant = (p_value < ALPHA) & (rho.abs() >= MIN_ABSOLUTE_RHO)
    directions = {
        "negative": is_significant & (rho < 0),
        "none": ~is_significant & p_value.notna(),
        "positive": is_significant & (rho > 0),
        "untested": p_value.isna(),
    }
    groups = relationships.assign(**directions).groupby(["relationship", "method"], sort=False)
    return groups[list(directions)].sum().reset_index()


def summarise_levels(relationships: pd.DataFrame) -> pd.DataFrame:
    """Summarise each relationship's pooled, within-subject and between-subject coefficients."""
    rows = []
    for name, table in relationships.groupby("relationship", sort=False):
        for level in ("pooled", "within", "between"):
            rhos = table[f"{level}_rho"].dropna()
            rows.append(
                {
                    "relationship": name,
                    "level": level,
                    "coefficients": len(rhos),
                    "significant": (table[f"{level}_p"] < ALPHA).sum(),
                    "median_rho": rhos.median(),
                    "largest_rho": rhos.abs().max(),
                }
            )
    return pd.DataFrame(rows)


def correlate_methods(scores: pd.DataFrame) -> pd.DataFrame:
    """Correlate the skin coverage, and the SaCo, of each pair of methods over all clips."""
    keys = ["group", "explanation", "recording", "start_s", "method"]
    by_method = scores.set_index(keys)[["coverage", "saco"]].unstack("method")
    rows = []
    for first, second in combinations(scores.method.unique(), 2):
        row = {"method": first, "against": second}
        for score in ("coverage", "saco"):
            row[f"{score}_rho"], row[f"{score}_p"] = compute_spearman(
                by_method[score][first], by_method[score][second], MIN_CLIP_COUNT
            )
        rows.append(row)
    return pd.DataFrame(rows)


def correlate_scenarios(scores: pd.DataFrame) -> pd.DataFrame:
    """Correlate the conditions' medians within each dataset, variant and method.

    Each condition is one observation. A variant with fewer than `MIN_CONDITION_COUNT` has no row.
    """
    keys = ["dataset", "variant", "method"]
    conditions = add_skin_column(scores).groupby([*keys, "condition"], sort=False)
    medians = conditions[[*PERFORMANCE_COLUMNS, "skin", "saco"]].median()
    rows = [
        (
            *key,
            f"{x} ~ {y}",
            len(table[[x, y]].dropna()),
            *compute_spearman(table[x], table[y], MIN_CONDITION_COUNT),
        )
        for key, table in medians.groupby(keys, sort=False)
        if len(table) >= MIN_CONDITION_COUNT
        for x, y in RELATIONSHIPS
    ]
    return pd.DataFrame(
        rows, columns=[*keys, "relationship", "groups", "spearman_rho", "spearman_p"]
    )


def compute_refinement(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the skin coverage of `pre`-attention and `refined` attention, and the `change`.

    Each is averaged over stages, clips and then subjects; `se_<column>` is over subjects.
    """
    coverage = {
        kind: scores.filter(regex=f"^coverage_{kind}_").mean(axis=1, skipna=False)
        for kind in ("pre", "refined")
    }
    coverage["change"] = coverage["refined"] - coverage["pre"]
    clips = scores.assign(**coverage).dropna(subset="change")
    subjects = clips.groupby(["group", "method", "subject"], sort=False)[list(coverage)].mean()
    table = subjects.groupby(["group", "method"], sort=False).agg(["mean", "sem"])
    names = [f"se_{column}" if statistic == "sem" else column for column, statistic in table]
    return table.set_axis(names, axis=1).reset_index()
