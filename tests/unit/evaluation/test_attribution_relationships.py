"""Correlations between attribution scores and heart rate errors."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rppg.evaluation.attribution import compute_refinement, compute_relationships, count_directions


def create_scores(within_slope, between_slope, subject_count=8, clip_count=20):
    """Return a row per clip, whose error is linear in coverage within and between subjects."""
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(subject_count), clip_count)
    deviations, noise = rng.standard_normal((2, len(subjects)))
    columns = {
        "subject": subjects.astype(str),
        "coverage": 10 * subjects + deviations,
        "error_bpm": between_slope * subjects + within_slope * deviations + noise,
    }
    return pd.DataFrame(columns).assign(
        group="g", method="raw", saco=np.nan, waveform_r=np.nan, snr_db=np.nan
    )


def test_within_subject_correlation_is_a_mean_of_fisher_transforms():
    scores = create_scores(within_slope=-0.6, between_slope=5)
    correlations = [
        stats.spearmanr(rows.coverage, rows.error_bpm).statistic
        for _, rows in scores.groupby("subject")
    ]
    z_values = np.arctanh(correlations)
    (row,) = compute_relationships(scores).itertuples()
    assert row.within_rho == pytest.approx(np.tanh(z_values.mean()))
    assert row.within_p == pytest.approx(stats.ttest_1samp(z_values, 0).pvalue)


def test_within_subject_correlation_is_not_confounded_by_subject():
    (row,) = compute_relationships(create_scores(within_slope=-0.6, between_slope=5)).itertuples()
    assert row.pooled_rho > 0.9
    assert row.between_rho == pytest.approx(1)
    assert row.within_rho < -0.3


@pytest.mark.parametrize(("within_slope", "direction"), [(-0.6, "negative"), (0, "none")])
def test_direction_follows_the_within_subject_slope(within_slope, direction):
    relationships = compute_relationships(create_scores(within_slope, between_slope=5))
    assert count_directions(relationships)[direction].tolist() == [1]


@pytest.mark.parametrize(
    ("subject_count", "clip_count", "is_reported"), [(3, 4, True), (2, 9, False), (9, 3, False)]
)
def test_correlation_needs_three_subjects_with_four_clips(subject_count, clip_count, is_reported):
    relationships = compute_relationships(create_scores(1, 0, subject_count, clip_count))
    assert relationships.within_rho.notna().tolist() == [is_reported]


def test_refinement_is_a_paired_difference_over_subjects():
    columns = {"coverage_pre_1": [0.1, 0.3, 0.6], "coverage_refined_1": [0.3, 0.3, 0.9]}
    scores = pd.DataFrame(columns).assign(subject=list("aab"), group="g", method="raw")
    row = compute_refinement(scores).iloc[0]
    assert (row.pre, row.change, row.se_change) == pytest.approx((0.4, 0.2, 0.1))
