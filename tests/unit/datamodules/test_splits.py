import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rppg.datamodules.splits import (
    Split,
    check_no_leakage,
    split_fixed,
    split_k_fold,
    split_leave_one_subject_out,
)
from rppg.errors import UserError
from tests.support.cohorts import create_stub_cohort

COHORT = create_stub_cohort({"a": 60, "b": 130, "c": 72, "d": 75, "e": 90, "f": 61})


def test_leave_one_subject_out_tests_each_subject_in_name_order():
    folds = split_leave_one_subject_out(COHORT, None)
    assert [fold.test for fold in folds] == [[subject] for subject in "abcdef"]


def test_leave_one_subject_out_validates_on_the_median_subject():
    folds = split_leave_one_subject_out(COHORT, None)
    assert [fold.val for fold in folds] == [["d"], ["c"], ["d"], ["c"], ["c"], ["d"]]
    assert folds[0].train == ["b", "c", "e", "f"]


@settings(derandomize=True, deadline=None)
@given(st.integers(4, 30), st.integers(2, 4), st.none() | st.integers(0, 99))
def test_k_fold_partitions_the_subjects(subject_count, fold_count, seed):
    cohort = create_stub_cohort({f"s{index}": 60 + index for index in range(subject_count)})
    folds = split_k_fold(cohort, None, fold_count, seed)
    assert sorted(subject for fold in folds for subject in fold.test) == cohort.subjects
    assert all(sorted(fold.train + fold.val + fold.test) == cohort.subjects for fold in folds)


def test_fixed_split_fills_in_omitted_lists():
    expected = Split(["a", "d", "e", "f"], ["c"], ["b"])
    assert split_fixed(COHORT, None, None, None, ["b"]) == [expected]


def test_fixed_split_keeps_explicit_lists():
    assert split_fixed(COHORT, None, ["a"], [], ["b"]) == [Split(["a"], [], ["b"])]


def test_fixed_split_rejects_an_unknown_subject():
    with pytest.raises(UserError, match=r"split.test names \['z'\]"):
        split_fixed(COHORT, None, None, None, ["z"])


def test_every_subject_of_a_test_dataset_is_tested():
    (fold,) = split_leave_one_subject_out(COHORT, create_stub_cohort({"x": 70, "a": 80}, "other"))
    assert fold.test == ["a", "x"]
    assert sorted(fold.train + fold.val) == COHORT.subjects


def test_subject_in_two_splits_is_leakage():
    with pytest.raises(UserError, match="a would be in both the train and the test"):
        check_no_leakage(Split(["a"], [], ["a"]), COHORT, None)


def test_distinct_recordings_are_not_leakage():
    check_no_leakage(Split(["a"], [], ["x"]), COHORT, create_stub_cohort({"x": 70}, "other"))


def test_copied_recording_is_leakage():
    test_cohort = create_stub_cohort({"x": 70}, "other")
    test_cohort.recordings[0].fingerprint = COHORT.recordings[0].fingerprint
    with pytest.raises(UserError, match="are the same recording"):
        check_no_leakage(Split(["a"], [], ["x"]), COHORT, test_cohort)
