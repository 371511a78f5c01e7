"""Paired tests. The subject is the unit, because one subject's windows are not independent."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

RESAMPLE_COUNT = 20_000
ALPHA = 0.05
WINDOW_KEYS = ["subject", "recording", "start_s"]

type Pair = tuple[str, str]


def run_paired_tests(differences: np.ndarray) -> dict[str, float]:
    """Test whether `differences` (n_subjects,) are centred on zero. Both tests are two-sided.

    Returns:
        The subject count (`people`), the numbers of positive (`wins`) and negative (`losses`)
        differences, the median with its 95 % bootstrap confidence interval, the rank-biserial
        correlation, and the Wilcoxon and sign-flip permutation tests. With fewer than two
        subjects, the interval and the tests are NaN.
    """
    nonzero = differences[differences != 0]
    ranks = stats.rankdata(np.abs(nonzero))
    result = {
        "people": len(differences),
        "wins": int((differences > 0).sum()),
        "losses": int((differences < 0).sum()),
        "median_gain_bpm": float(np.median(differences)) if len(differences) else np.nan,
        "low_bpm": np.nan,
        "high_bpm": np.nan,
        "rank_biserial": ranks @ np.sign(nonzero) / ranks.sum() if len(nonzero) else np.nan,
        "wilcoxon_w": np.nan,
        "wilcoxon_p": np.nan,
        "permutation_p": np.nan,
    }
    if len(differences) < 2:
        return result
    if not len(nonzero):
        return result | {"low_bpm": 0.0, "high_bpm": 0.0, "wilcoxon_p": 1.0, "permutation_p": 1.0}
    resampling: dict[str, Any] = {"n_resamples": RESAMPLE_COUNT, "rng": np.random.default_rng(0)}
    result["low_bpm"], result["high_bpm"] = stats.bootstrap(
        (differences,), np.median, confidence_level=1 - ALPHA, method="percentile", **resampling
    ).confidence_interval
    result["wilcoxon_w"], result["wilcoxon_p"] = stats.wilcoxon(differences)
    result["permutation_p"] = stats.permutation_test(
        (differences,), np.mean, permutation_type="samples", **resampling
    ).pvalue
    return result


def adjust_holm(p_values: np.ndarray) -> np.ndarray:
    """Apply Holm's correction to one family of p values. NaN counts as no test and stays NaN."""
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def build_comparison_table(tests: Mapping[Pair, Mapping[str, float]]) -> pd.DataFrame:
    """Return one row per pair (`variant`, `against`), with Holm-corrected p values."""
    table = pd.DataFrame(
        [{"variant": first, "against": second, **test} for (first, second), test in tests.items()]
    )
    for test_name in ("wilcoxon", "permutation") if tests else ():
        adjusted = adjust_holm(table[f"{test_name}_p"].to_numpy())
        table.insert(list(table).index(f"{test_name}_p") + 1, f"{test_name}_holm_p", adjusted)
    return table


def is_significant_improvement(test: Any) -> bool:
    """Return whether a comparison table's row significantly favours the first of its pair."""
    return bool(test.wilcoxon_holm_p < ALPHA and test.rank_biserial > 0)


def compare_variants(
    variant_rows: Mapping[str, pd.DataFrame], pairs: Iterable[Pair]
) -> pd.DataFrame:
    """Test each pair's subject MAEs. A positive gain means that the first variant's is lower."""
    tests = {}
    for first, second in pairs:
        errors_bpm, common_fraction = _align_errors(variant_rows[first], variant_rows[second])
        gains_bpm = (errors_bpm["second"] - errors_bpm["first"]).groupby("subject").mean()
        tests[first, second] = run_paired_tests(gains_bpm.to_numpy()) | {
            "shared_windows": common_fraction
        }
    return build_comparison_table(tests)


def compare_degradation(
    variant_rows: Mapping[str, pd.DataFrame],
    pairs: Iterable[Pair],
    degraded_condition: str,
    control_condition: str,
) -> pd.DataFrame:
    """Test each pair's increase in subject MAE from `control_condition` to `degraded_condition`.

    A positive gain means that the first variant's increase is smaller.
    """
    tests = {}
    for first, second in pairs:
        errors_bpm, _ = _align_errors(variant_rows[first], variant_rows[second])
        maes_bpm = errors_bpm.groupby(["condition", "subject"]).mean()
        increases_bpm = (
            maes_bpm.loc[degraded_condition] - maes_bpm.loc[control_condition]
        ).dropna()
        tests[first, second] = {
            "rise_bpm": increases_bpm["first"].mean(),
            "other_rise_bpm": increases_bpm["second"].mean(),
        } | run_paired_tests((increases_bpm["second"] - increases_bpm["first"]).to_numpy())
    return build_comparison_table(tests)


def compare_saco(scores: pd.DataFrame) -> pd.DataFrame:
    """Test each pair of attribution methods' mean SaCo per subject, on the clips that both scored.

    `scores` has one row per clip and method. In each pair, the method with the higher median is
    `method` and the other is `against`.
    """
    clip_keys = ["dataset", "subject", "explanation", "recording", "clip"]
    saco = scores.pivot(index=clip_keys, columns="method", values="saco")
    ranked_methods = saco.median().dropna().sort_values(ascending=False, kind="stable").index
    tests = {}
    for first, second in combinations(ranked_methods, 2):
        gains = (saco[first] - saco[second]).dropna().groupby(["dataset", "subject"]).mean()
        tests[first, second] = run_paired_tests(gains.to_numpy())
    unitless_names = {"median_gain_bpm": "median_gain", "low_bpm": "low", "high_bpm": "high"}
    return build_comparison_table(tests).rename(columns={"variant": "method", **unitless_names})


def _align_errors(
    first_rows: pd.DataFrame, second_rows: pd.DataFrame
) -> tuple[pd.DataFrame, float]:
    """Return two variants' absolute errors, averaged over seeds, on their common windows.

    Returns:
        A table with the columns `first` and `second`, and its length as a fraction of the windows
        in which either variant has an estimate.
    """
    errors_bpm = pd.concat(
        {
            column: rows.error_bpm.abs()
            .groupby([rows[key] for key in [*WINDOW_KEYS, "condition"]])
            .mean()
            for column, rows in {"first": first_rows, "second": second_rows}.items()
        },
        axis=1,
    )
    return errors_bpm.dropna(), errors_bpm.notna().all(axis=1).mean()
