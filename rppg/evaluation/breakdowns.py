"""Error metrics broken down by seed, by heart rate range and by window offset."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rppg.evaluation.metrics import compute_group_metrics
from rppg.evaluation.protocols import compute_protocol_group_metrics
from rppg.preprocessing.timeline import STRIDE_S, WINDOW_S

BAND_EDGES_BPM = (60, 80, 100, 120, 140)
OFFSET_COUNT = round(WINDOW_S / STRIDE_S)


def assign_rate_bands(rates_bpm: pd.Series) -> pd.Series:
    """Return the name of each heart rate's band. A band includes its lower edge."""
    inner_names = [f"{low}–{high}" for low, high in pairwise(BAND_EDGES_BPM)]
    names = [f"under {BAND_EDGES_BPM[0]}", *inner_names, f"{BAND_EDGES_BPM[-1]} and over"]
    return pd.cut(rates_bpm, [-np.inf, *BAND_EDGES_BPM, np.inf], right=False, labels=names)


def compute_seed_metrics(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Return the mean subject MAE and the pooled metrics, indexed by `columns` and seed."""
    keys = [*columns, "seed"]
    # `columns` may include "subject", so the inner grouping needs a copy under another name.
    errors = rows.assign(absolute_error_bpm=rows.error_bpm.abs(), subject_id=rows.subject)
    subject_maes_bpm = errors.groupby(
        [*keys, "subject_id"], observed=True
    ).absolute_error_bpm.mean()
    table = compute_group_metrics(rows, keys)
    table.insert(0, "person_mae_bpm", subject_maes_bpm.groupby(keys, observed=True).mean())
    return table


def average_over_seeds(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return the metrics for each value of `column`, computed per seed and then averaged."""
    return compute_seed_metrics(rows, column).groupby(column, observed=True).mean()


def average_by_protocol(rows: pd.DataFrame, column: str, mean_over: str | None) -> pd.DataFrame:
    """Return `average_over_seeds`, with each seed's windows averaged over `mean_over`, if given."""
    seed_tables = [
        compute_protocol_group_metrics(seed_rows, column, mean_over)
        for _, seed_rows in rows.groupby("seed")
    ]
    return average_over_seeds(rows, column).assign(**pd.concat(seed_tables).groupby(column).mean())


def compute_offset_metrics(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the metrics of each subset of non-overlapping windows, indexed by `offset_s`."""
    offset_indices = (rows.start_s / STRIDE_S).round().astype(int) % OFFSET_COUNT
    return average_over_seeds(rows.assign(offset_s=STRIDE_S * offset_indices), "offset_s")


def describe_cohort(windows: pd.DataFrame) -> dict[str, Any]:
    """Return the cohort's counts and the distribution of its scored reference heart rates."""
    references_bpm = windows.reference_bpm[windows.unscored == ""]
    return {
        "subjects": windows.subject.nunique(),
        "recordings": windows.recording.nunique(),
        "windows": len(references_bpm),
        "lowest_bpm": round(float(references_bpm.min()), 1),
        "highest_bpm": round(float(references_bpm.max()), 1),
        "windows_by_band": assign_rate_bands(references_bpm).value_counts(sort=False).to_dict(),
    }
