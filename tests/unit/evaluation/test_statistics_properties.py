"""Error metrics and paired tests on generated inputs, against their definitions."""

import statistics
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rppg.evaluation.metrics import compute_error_metrics
from rppg.evaluation.paired import run_paired_tests
from tests.support.properties import DETERMINISTIC


@DETERMINISTIC
@given(st.lists(st.tuples(st.integers(40, 200), st.integers(40, 200)), min_size=1, max_size=20))
def test_error_metrics_equal_their_definitions(pairs_bpm):
    windows = pd.DataFrame(pairs_bpm, columns=["hr_bpm", "reference_bpm"])
    actual = compute_error_metrics(windows.assign(error_bpm=windows.hr_bpm - windows.reference_bpm))
    try:
        pearson_r = statistics.correlation(*zip(*pairs_bpm, strict=True))
    except statistics.StatisticsError:
        pearson_r = np.nan
    errors_bpm = [estimate - reference for estimate, reference in pairs_bpm]
    expected = {
        "mae_bpm": statistics.fmean(map(abs, errors_bpm)),
        "rmse_bpm": statistics.fmean(error**2 for error in errors_bpm) ** 0.5,
        "mape_percent": statistics.fmean(
            100 * abs(estimate / reference - 1) for estimate, reference in pairs_bpm
        ),
        "pearson_r": pearson_r,
        "within_5_bpm": statistics.fmean(abs(error) <= 5 for error in errors_bpm),
    }
    assert actual == pytest.approx(expected, nan_ok=True)


def compute_exact_p_value(values):
    """Return the fraction of all sign assignments whose sum is at least as extreme as observed."""
    sums = [abs(np.dot(signs, values)) for signs in product([1, -1], repeat=len(values))]
    return np.mean(np.array(sums) >= abs(sum(values)))


@settings(DETERMINISTIC, max_examples=15)
@given(st.lists(st.integers(-40, 40).filter(bool), min_size=2, max_size=8, unique_by=abs))
def test_paired_p_values_equal_an_enumeration_of_all_signs(differences):
    magnitudes = sorted(map(abs, differences))
    signed_ranks = [np.sign(value) * (1 + magnitudes.index(abs(value))) for value in differences]
    actual = run_paired_tests(np.array(differences, float))
    assert actual["permutation_p"] == pytest.approx(compute_exact_p_value(differences))
    assert actual["wilcoxon_p"] == pytest.approx(compute_exact_p_value(signed_ranks))
