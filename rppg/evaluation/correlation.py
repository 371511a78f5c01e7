"""Correlation coefficients that are NaN, without a warning, where they are undefined."""

import numpy as np
import pandas as pd
from scipy import stats


def compute_pearson(x: np.ndarray, y: np.ndarray) -> float:
    """Return Pearson's r of two (n,) arrays; NaN if n < 2 or either array is constant."""
    if len(x) < 2 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return np.nan
    return float(np.corrcoef(x, y)[0, 1])


def compute_spearman(x: pd.Series, y: pd.Series, min_count: int = 2) -> tuple[float, float]:
    """Return Spearman's ρ and its p value over the rows where neither `x` nor `y` is NaN.

    Both are NaN if there are fewer than `min_count` such rows or either series is constant.
    """
    pairs = pd.DataFrame({"x": x, "y": y}).dropna()
    if len(pairs) < min_count or (pairs.nunique() < 2).any():
        return np.nan, np.nan
    rho, p_value = stats.spearmanr(pairs.x, pairs.y)
    return float(rho), float(p_value)
