"""The error metrics against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from rppg.evaluation.metrics import summarise_windows
from tests.support.evaluation import create_windows


@pytest.fixture
def windows():
    """Rows 0 to 9 are unscored, and rows 8 to 14 have no estimate."""
    table = create_windows()
    table.loc[:9, "unscored"] = "margin"
    table.loc[8:14, ["hr_bpm", "reason"]] = np.nan, "no face"
    return table


def test_metrics_equal_reference_implementations(windows):
    rows = windows.loc[15:]
    rates_bpm, error_bpm = (rows.reference_bpm, rows.hr_bpm), rows.hr_bpm - rows.reference_bpm
    subject_maes_bpm = [errors.abs().mean() for _, errors in error_bpm.groupby(rows.subject)]
    expected = {
        "mae_bpm": metrics.mean_absolute_error(*rates_bpm),
        "rmse_bpm": metrics.root_mean_squared_error(*rates_bpm),
        "mape_percent": 100 * metrics.mean_absolute_percentage_error(*rates_bpm),
        "pearson_r": stats.pearsonr(*rates_bpm).statistic,
        "within_5_bpm": np.mean(np.abs(error_bpm) <= 5),
        "person_mae_bpm": np.mean(subject_maes_bpm),
        "upper_limit_bpm": np.mean(error_bpm) + 1.96 * stats.tstd(error_bpm),
        "constant_mae_bpm": np.abs(rows.reference_bpm - 90).mean(),
        "answered": 945 / 950,
    }
    actual = summarise_windows(windows)
    assert {key: actual[key] for key in expected} == pytest.approx(expected)


def test_every_window_is_counted_once(windows):
    assert summarise_windows(windows)["windows"] == {
        "expected": 960,
        "used": 945,
        "excluded": {"margin": 10, "no face": 5},
    }


def test_pearson_r_of_a_constant_estimate_is_nan():
    assert np.isnan(summarise_windows(create_windows().assign(hr_bpm=70.0))["pearson_r"])


def test_mae_of_no_windows_is_nan():
    assert np.isnan(summarise_windows(create_windows()[:0])["mae_bpm"])
