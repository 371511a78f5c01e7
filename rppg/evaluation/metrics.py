"""Heart rate error metrics, from a table with one row per window."""

from typing import Any

import numpy as np
import pandas as pd

from rppg.evaluation.correlation import compute_pearson

TOLERANCE_BPM = 5.0
# The columns of windows.csv with a baseline's estimate, and that baseline's name in report tables.
BASELINE_COLUMNS = {"baseline_bpm": "untrained baseline", "constant_bpm": "constant"}


def select_scored_windows(windows: pd.DataFrame) -> pd.DataFrame:
    """Return the windows that the protocol scores and that have an estimate.

    Adds the column `error_bpm`: the estimate minus the reference.
    """
    rows = windows[(windows.unscored == "") & windows.hr_bpm.notna()]
    return rows.assign(error_bpm=rows.hr_bpm - rows.reference_bpm)


def compute_error_metrics(rows: pd.DataFrame) -> dict[str, float]:
    """Return the metrics pooled over all `rows`. An undefined metric is NaN."""
    error_bpm, reference_bpm = rows.error_bpm.to_numpy(), rows.reference_bpm.to_numpy()
    absolute_error_bpm = np.abs(error_bpm)
    return {
        "mae_bpm": _compute_mean(absolute_error_bpm),
        "rmse_bpm": np.sqrt(_compute_mean(absolute_error_bpm**2)),
        "mape_percent": 100 * _compute_mean(absolute_error_bpm / reference_bpm),
        "pearson_r": compute_pearson(rows.hr_bpm.to_numpy(), reference_bpm),
        "within_5_bpm": _compute_mean(absolute_error_bpm <= TOLERANCE_BPM),
    }


def compute_group_metrics(rows: pd.DataFrame, columns: str | list[str]) -> pd.DataFrame:
    """Return the error metrics and the window count of `rows` grouped by `columns`."""
    groups = rows.groupby(columns, observed=True)
    table = pd.DataFrame(
        [compute_error_metrics(group) for _, group in groups],
        index=groups.size().index,
        columns=list(compute_error_metrics(rows[:0])),
    )
    return table.assign(windows=groups.size())


def compute_subject_mae(rows: pd.DataFrame) -> pd.Series:
    """Return the MAE in bpm, indexed by subject. If `rows` has seeds, they are weighted equally."""
    keys = [rows[column] for column in ("subject", "seed") if column in rows]
    return rows.error_bpm.abs().groupby(keys).mean().groupby("subject").mean()


def compute_bland_altman(rows: pd.DataFrame) -> dict[str, float]:
    """Return the bias and the 95 % limits of agreement.

    The limits are descriptive only, because overlapping windows are not independent.
    """
    bias_bpm, half_width_bpm = rows.error_bpm.mean(), 1.96 * rows.error_bpm.std()
    return {
        "bias_bpm": bias_bpm,
        "lower_limit_bpm": bias_bpm - half_width_bpm,
        "upper_limit_bpm": bias_bpm + half_width_bpm,
    }


def compute_interval_metrics(rows: pd.DataFrame) -> dict[str, float]:
    """Return the coverage and median width of the 90 % prediction intervals, if `rows` has any."""
    if "low_bpm" not in rows:
        return {}
    is_covered = rows.reference_bpm.between(rows.low_bpm, rows.high_bpm).to_numpy()
    return {
        "covered_share": _compute_mean(is_covered),
        "interval_bpm": (rows.high_bpm - rows.low_bpm).median(),
    }


def count_windows(windows: pd.DataFrame) -> dict[str, Any]:
    """Return the number of windows that are `expected`, `used`, and `excluded` for each reason."""
    used_index = select_scored_windows(windows).index
    reasons = windows.unscored.where(windows.unscored != "", windows.reason).drop(used_index)
    return {
        "expected": len(windows),
        "used": len(used_index),
        "excluded": reasons.value_counts().sort_index().to_dict(),
    }


def summarise_windows(windows: pd.DataFrame) -> dict[str, Any]:
    """Return the pooled metrics and the window counts, by their keys in metrics.json."""
    rows = select_scored_windows(windows)
    baseline_maes = {
        f"{column.removesuffix('_bpm')}_mae_bpm": (rows[column] - rows.reference_bpm).abs().mean()
        for column in BASELINE_COLUMNS
    }
    return {
        **compute_error_metrics(rows),
        "person_mae_bpm": compute_subject_mae(rows).mean(),
        **compute_bland_altman(rows),
        **baseline_maes,
        **compute_interval_metrics(rows),
        "answered": _compute_mean(windows.hr_bpm[windows.unscored == ""].notna().to_numpy()),
        "windows": count_windows(windows),
    }


def _compute_mean(values: np.ndarray) -> float:
    """Return the mean; NaN, without NumPy's warning, for an empty array."""
    return float(values.mean()) if len(values) else np.nan
