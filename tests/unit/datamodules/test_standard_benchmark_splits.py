"""The standard splits of MMPD, UBFC-Phys, COHFACE, SCAMPS and iBVP."""

from types import SimpleNamespace

import pytest

from rppg.datamodules.standard import split_standard
from rppg.errors import UserError


def create_cohort(name, all_subjects, excluded_subjects=()):
    subjects = sorted(set(all_subjects) - set(excluded_subjects))
    return SimpleNamespace(name=name, subjects=subjects, all_subjects=tuple(sorted(all_subjects)))


def test_mmpd_is_split_by_subject_number_before_exclusions():
    subjects = [f"subject{number}" for number in range(1, 34)]
    (split,) = split_standard(create_cohort("mmpd", subjects, subjects[:5]), None)
    assert set(split.train) == set(subjects[5:23])
    assert (split.val, split.test) == (subjects[23:26], subjects[26:])


@pytest.mark.parametrize(
    ("name", "subject_format"),
    [
        ("mmpd", "subject{}"),
        ("ubfc_phys", "s{}"),
        ("cohface", "{}"),
        ("scamps", "P{:06}"),
        ("ibvp", "p{:02}"),
    ],
)
def test_cross_dataset_split_validates_on_the_last_fifth(name, subject_format):
    subjects = [subject_format.format(number) for number in range(1, 16)]
    (split,) = split_standard(create_cohort(name, subjects), create_cohort("pure", ["01", "02"]))
    assert set(split.train) == set(subjects[:12])
    assert (split.val, split.test) == (subjects[12:], ["01", "02"])


def test_source_dataset_without_a_test_dataset_raises():
    with pytest.raises(UserError, match="only with a test_dataset"):
        split_standard(create_cohort("scamps", ["P000001"]), None)
