import numpy as np
import pandas as pd
import pytest

from rppg.evaluation.error_analysis import (
    QUALITY_FEATURES,
    compute_cohen_kappa,
    compute_quality_scores,
    compute_risk_coverage,
)
from tests.support.evaluation import create_scored_rows


def test_kappa_equals_its_definition():
    x, y = map(pd.Series, np.random.default_rng(0).integers(0, 5, (2, 40)))
    first, second = x > 1, x + y > 4
    chance = first.mean() * second.mean() + (1 - first.mean()) * (1 - second.mean())
    expected = ((first == second).mean() - chance) / (1 - chance)
    assert compute_cohen_kappa(first, second) == pytest.approx(expected)


@pytest.mark.filterwarnings("error")
def test_kappa_of_a_single_class_is_nan():
    assert np.isnan(compute_cohen_kappa(pd.Series([False] * 3), pd.Series([False] * 3)))


def test_quality_scores_are_calibrated_on_the_other_folds():
    rows, rng = create_scored_rows(), np.random.default_rng(0)
    rows = rows.assign(
        fold=rows.subject, instability_bpm=rng.random(960), spectral_entropy=rng.random(960)
    )
    in_fold = rows.fold == "s0"
    rows.loc[in_fold, QUALITY_FEATURES] += 5
    features, calibration = (
        rows.loc[mask, QUALITY_FEATURES].values for mask in (in_fold, ~in_fold)
    )
    expected = ((features - calibration.mean(axis=0)) / calibration.std(axis=0)).sum(axis=1)
    scores = compute_quality_scores(rows)[in_fold]
    np.testing.assert_allclose(scores.q, expected)
    assert scores.rejected.all()


def test_risk_coverage_retains_the_lowest_q_first():
    curve = compute_risk_coverage(pd.Series([9.0, -1, 3, 7]), pd.Series([3.0, 0, 1, np.nan]))
    assert curve.to_dict() == pytest.approx({1 / 3: 1, 2 / 3: 2, 1: 13 / 3})
