"""The paired tests against exact enumeration, reference implementations and planted effects."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from rppg.evaluation.metrics import select_scored_windows
from rppg.evaluation.paired import (
    adjust_holm,
    compare_degradation,
    compare_variants,
    run_paired_tests,
)
from tests.support.evaluation import create_scored_rows, create_windows

SMALL_SAMPLE = np.array([1.5, -0.5, 2.0, 3.0, -1.0, 4.0, 0.25, 2.5])
LARGE_SAMPLE = np.random.default_rng(0).normal(0.4, 1, 38)


def compute_p_value(noise_seed, second_sd_bpm):
    """Compare a variant with an error SD of 2 bpm to one with `second_sd_bpm`."""
    rows = {
        "first": create_scored_rows(noise_seed),
        "second": create_scored_rows(noise_seed + 1000, noise_sd_bpm=second_sd_bpm),
    }
    return compare_variants(rows, [("first", "second")]).wilcoxon_holm_p[0]


@pytest.fixture(scope="module")
def degradation_tests():
    rows = {
        "control": create_scored_rows(1),
        "degraded": create_scored_rows(2, low_light_sd_bpm=5),
        "biased": select_scored_windows(create_windows(3).eval("hr_bpm = hr_bpm + 20")),
    }
    pairs = [("control", "degraded"), ("control", "biased")]
    return compare_degradation(rows, pairs, "low", "high").set_index("against")


def test_rank_statistics_equal_a_manual_calculation():
    result = run_paired_tests(SMALL_SAMPLE)
    # The negative differences have ranks 2 and 3, and all ranks sum to 36.
    assert (result["wins"], result["losses"], result["wilcoxon_w"]) == (6, 2, 5)
    assert result["rank_biserial"] == pytest.approx((31 - 5) / 36)


def test_p_values_equal_exact_enumeration():
    result, signs = run_paired_tests(SMALL_SAMPLE), np.array(list(product([-1, 1], repeat=8)))
    assert result["wilcoxon_p"] == pytest.approx(np.mean(np.abs(signs @ np.arange(1, 9)) >= 26))
    expected_permutation_p = np.mean(np.abs(signs @ SMALL_SAMPLE) >= SMALL_SAMPLE.sum())
    assert result["permutation_p"] == pytest.approx(expected_permutation_p)


def test_the_confidence_interval_is_a_percentile_bootstrap_of_the_median():
    resamples = np.random.default_rng(1).choice(LARGE_SAMPLE, (10_000, len(LARGE_SAMPLE)))
    expected = np.quantile(np.median(resamples, axis=1), [0.025, 0.975])
    result = run_paired_tests(LARGE_SAMPLE)
    assert [result["low_bpm"], result["high_bpm"]] == pytest.approx(expected, abs=0.05)


def test_wilcoxon_p_equals_the_two_sample_form():
    expected = stats.wilcoxon(LARGE_SAMPLE + 3, np.full(38, 3.0)).pvalue
    assert run_paired_tests(LARGE_SAMPLE)["wilcoxon_p"] == expected


def test_holm_correction_equals_statsmodels_on_the_finite_p_values():
    p_values = np.random.default_rng(0).uniform(0, 0.4, 9)
    expected = np.insert(multipletests(p_values, method="holm")[1], 3, np.nan)
    np.testing.assert_allclose(adjust_holm(np.insert(p_values, 3, np.nan)), expected)


def test_a_planted_effect_is_significant():
    assert all(compute_p_value(seed, 2.6) < 0.01 for seed in range(5))


def test_the_false_positive_rate_is_alpha():
    false_positive_count = sum(compute_p_value(seed, 2.0) < 0.05 for seed in range(60))
    assert stats.binomtest(false_positive_count, 60, 0.05).pvalue > 0.05


def test_a_pair_is_compared_on_its_common_windows():
    windows = create_windows()
    has_large_error = windows.start_s < 5
    windows.loc[has_large_error, "hr_bpm"] += 30
    abstaining_windows = windows.assign(hr_bpm=windows.hr_bpm.mask(has_large_error))
    rows = {
        "abstaining": select_scored_windows(abstaining_windows),
        "complete": select_scored_windows(windows),
    }
    test = compare_variants(rows, [("abstaining", "complete")]).iloc[0]
    assert (test.median_gain_bpm, test.wilcoxon_p, test.shared_windows) == (0, 1, 0.75)


def test_the_degradation_test_detects_an_increase_under_low_illumination(degradation_tests):
    test = degradation_tests.loc["degraded"]
    assert test.median_gain_bpm == pytest.approx(5 * np.sqrt(2 / np.pi), abs=0.6)
    assert test.permutation_holm_p < 0.01


def test_the_degradation_test_ignores_a_bias_in_both_conditions(degradation_tests):
    assert degradation_tests.permutation_holm_p["biased"] > 0.05
