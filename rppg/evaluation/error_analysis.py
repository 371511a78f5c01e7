"""The CWT paper's error analyses, which relate a model's errors to its input signal's quality."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from rppg.evaluation.correlation import compute_pearson, compute_spearman
from rppg.evaluation.metrics import compute_subject_mae

NON_CARDIAC_DISTANCE_BPM = 10.0
FAILURE_THRESHOLDS_BPM = (5.0, 10.0)
REJECTED_FRACTION = 0.15
QUALITY_FEATURES = ["instability_bpm", "spectral_entropy"]
# windows.csv has the dominant frequency of each signal in the column `<signal>_bpm`.
SIGNAL_NAMES = ("contact", "chrom", "pos", "green", "fastica")


def detect_non_cardiac_windows(rows: pd.DataFrame) -> pd.Series:
    """Return 1 where CHROM's dominant frequency is over 10 bpm from the reference, otherwise 0.

    The value is NaN where CHROM has no dominant frequency.
    """
    distance_bpm = (rows.chrom_bpm - rows.reference_bpm).abs()
    return (distance_bpm > NON_CARDIAC_DISTANCE_BPM).astype(float).where(distance_bpm.notna())


def compute_subject_dominance(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each subject's fraction of `non_cardiac` windows and `mae_bpm`."""
    return pd.DataFrame(
        {
            "non_cardiac": detect_non_cardiac_windows(rows).groupby(rows.subject).mean(),
            "mae_bpm": compute_subject_mae(rows),
        }
    )


def correlate_dominance_with_error(rows: pd.DataFrame) -> dict[str, float]:
    """Correlate the fraction of non-cardiac windows with the MAE, across subjects."""
    subjects = compute_subject_dominance(rows).dropna()
    return {
        "spearman_rho": compute_spearman(subjects.non_cardiac, subjects.mae_bpm)[0],
        "pearson_r": compute_pearson(subjects.non_cardiac.to_numpy(), subjects.mae_bpm.to_numpy()),
    }


def compute_cohen_kappa(first: pd.Series, second: pd.Series) -> float:
    """Return Cohen's κ of two boolean series; NaN unless both classes occur."""
    if len({*first, *second}) < 2:  # scikit-learn would warn
        return np.nan
    from sklearn.metrics import cohen_kappa_score  # slow to import, and often not needed

    return cohen_kappa_score(first, second)


def compute_failure_agreement(variant_rows: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return Cohen's κ for each pair of variants, on which subjects' MAE exceeds a threshold."""
    maes_bpm = pd.DataFrame(
        {variant: compute_subject_mae(rows) for variant, rows in variant_rows.items()}
    ).dropna()
    return pd.DataFrame(
        {"variant": first, "against": second}
        | {
            f"kappa_over_{threshold_bpm:g}_bpm": compute_cohen_kappa(
                maes_bpm[first] > threshold_bpm, maes_bpm[second] > threshold_bpm
            )
            for threshold_bpm in FAILURE_THRESHOLDS_BPM
        }
        for first, second in combinations(variant_rows, 2)
    )


def summarise_subject(rows: pd.DataFrame) -> dict[str, float]:
    """Summarise one subject's `rows` for a case study.

    For each signal, `<signal>_bpm` is the median dominant frequency and `<signal>_cardiac` the
    fraction of windows in which that frequency is within 10 bpm of the reference.
    """
    summary = {
        "mae_bpm": compute_subject_mae(rows).mean(),
        "reference_bpm": rows.reference_bpm.median(),
    }
    for signal in SIGNAL_NAMES:
        dominant_bpm = rows[f"{signal}_bpm"]
        distance_bpm = (dominant_bpm - rows.reference_bpm).abs().dropna()
        summary[f"{signal}_bpm"] = dominant_bpm.dropna().median()
        summary[f"{signal}_cardiac"] = (distance_bpm <= NON_CARDIAC_DISTANCE_BPM).mean()
    return summary | {
        column: rows[column].mean() for column in ("motion_px", "motion_share") if column in rows
    }


def compute_quality_scores(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each window's quality score `q` (higher is worse) and whether it is `rejected`.

    The standardisation and the rejection threshold of a fold are computed from the other folds
    only. If `rows` has a single fold, those of a subject are computed from the other subjects.
    """
    groups = rows.fold if rows.fold.nunique() > 1 else rows.subject
    scores = pd.DataFrame({"q": np.nan, "rejected": False}, rows.index)
    features = rows[QUALITY_FEATURES].dropna()
    for group in groups.unique():
        in_group = groups[features.index] == group
        calibration = features[~in_group]
        q = ((features - calibration.mean()) / calibration.std(ddof=0)).sum(axis=1, skipna=False)
        threshold = q[~in_group].quantile(1 - REJECTED_FRACTION)
        scores.loc[q.index[in_group], "q"] = q[in_group]
        scores.loc[q.index[in_group], "rejected"] = q[in_group] > threshold
    return scores


def compute_risk_coverage(errors_bpm: pd.Series, q: pd.Series) -> pd.Series:
    """Return the MAE of the windows with the lowest `q`, indexed by the fraction retained."""
    sorted_errors_bpm = errors_bpm.abs()[q.dropna().sort_values(kind="stable").index].to_numpy()
    counts = np.arange(1, len(sorted_errors_bpm) + 1)
    return pd.Series(sorted_errors_bpm.cumsum() / counts, counts / max(len(counts), 1))
