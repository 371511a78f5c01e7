from dataclasses import replace

import pytest

from rppg.datamodules.standard import split_standard
from rppg.errors import UserError
from tests.support.cohorts import create_stub_cohort

UBFC_NUMBERS = [1, 3, 4, 5, *range(8, 19), 20, *range(22, 28), *range(30, 50)]
PURE = create_stub_cohort({f"{number:02}": 70 for number in range(1, 11)}, "pure")
UBFC = create_stub_cohort({f"subject{number}": 70 for number in UBFC_NUMBERS}, "ubfc")
EGOPPG = create_stub_cohort({f"{number:03}": 70 for number in range(1, 26)}, "egoppg")


def test_pure_tests_the_last_four_subjects():
    assert split_standard(PURE, None)[0].test == ["07", "08", "09", "10"]


def test_exclusion_moves_no_other_subject():
    recordings = PURE.select_subjects(set(PURE.subjects) - {"07"})
    cohort = replace(PURE, recordings=recordings, all_subjects=tuple(PURE.subjects))
    assert split_standard(cohort, None)[0].test == ["08", "09", "10"]


def test_ubfc_is_split_in_lexicographic_order():
    expected = [f"subject{number}" for number in [*range(41, 50), 5, 8, 9]]
    assert split_standard(UBFC, None)[0].test == expected


def test_cross_dataset_split_validates_on_the_last_fifth():
    assert split_standard(PURE, UBFC)[0].val == ["09", "10"]
    expected = [f"subject{number}" for number in [*range(44, 50), 5, 8, 9]]
    assert split_standard(UBFC, PURE)[0].val == expected


def test_egoppg_folds_equal_the_published_folds():
    folds = split_standard(EGOPPG, None, 0)
    assert [fold.test[0] for fold in folds] == ["001", "006", "011", "016", "021"]
    assert [fold.val for fold in folds] == [["007", "024"], *[["002", "024"]] * 3, ["002", "019"]]
    assert len(folds[0].train) == 18


def test_seed_selects_the_egoppg_validation_subjects():
    assert split_standard(EGOPPG, None, 100)[0].val == ["023", "025"]


def test_dataset_without_a_datamodule_has_no_standard_split():
    with pytest.raises(UserError, match="dataset=manifest has no standard split"):
        split_standard(create_stub_cohort({"a": 70}), None)
