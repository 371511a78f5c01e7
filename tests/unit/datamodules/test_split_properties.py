"""K-fold splits of generated cohorts, against independent oracles."""

import statistics

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold

from rppg.datamodules.splits import split_k_fold
from tests.support.cohorts import create_stub_cohort
from tests.support.properties import DETERMINISTIC

RATES_BY_SUBJECT = st.lists(st.integers(45, 170), min_size=5, max_size=15).map(
    lambda rates_bpm: {f"s{index:02}": rate_bpm for index, rate_bpm in enumerate(rates_bpm)}
)
FOLD_COUNTS = st.integers(2, 5)


@DETERMINISTIC
@given(RATES_BY_SUBJECT, FOLD_COUNTS)
def test_folds_equal_scikit_learn(rates_bpm, fold_count):
    subjects = np.array(list(rates_bpm))
    folds = split_k_fold(create_stub_cohort(rates_bpm), None, fold_count, None)
    for fold, (train, test) in zip(folds, KFold(fold_count).split(subjects), strict=True):
        assert fold.test == subjects[test].tolist()
        assert sorted(fold.train + fold.val) == subjects[train].tolist()


@DETERMINISTIC
@given(RATES_BY_SUBJECT, FOLD_COUNTS)
def test_validation_subject_has_the_median_heart_rate(rates_bpm, fold_count):
    for fold in split_k_fold(create_stub_cohort(rates_bpm), None, fold_count, None):
        candidates_bpm = [rates_bpm[subject] for subject in rates_bpm.keys() - fold.test]
        medians_bpm = statistics.median_low(candidates_bpm), statistics.median_high(candidates_bpm)
        assert rates_bpm[fold.val[0]] in medians_bpm
