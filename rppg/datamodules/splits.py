"""Subject-wise splits. Each `split_*` function is an option of conf/split, and returns all folds.

`cohort` is the preprocessed `dataset`, and `test_cohort` the `test_dataset` if there is one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rppg.errors import UserError
from rppg.preprocessing.cohort import Cohort
from rppg.preprocessing.subjects import select_same_subjects

MIN_VALIDATION_FACE_FRACTION = 0.5


@dataclass(frozen=True)
class Split:
    """The subject names of one fold. With a `test_dataset`, `test` refers to its subjects."""

    train: list[str]
    val: list[str]
    test: list[str]


def split_leave_one_subject_out(cohort: Cohort, test_cohort: Cohort | None) -> list[Split]:
    """Return one fold per subject, in name order, or one cross-dataset fold."""
    if test_cohort:
        return split_cross_dataset(cohort, test_cohort)
    return [_create_split(cohort, [subject]) for subject in cohort.subjects]


def split_k_fold(
    cohort: Cohort, test_cohort: Cohort | None, n_folds: int, seed: int | None
) -> list[Split]:
    """Return `n_folds` folds of near-equal size. `seed` shuffles subjects; None sorts them."""
    if test_cohort:
        raise UserError(
            f"split=kfold tests within one dataset, but test_dataset={test_cohort.name} is set. "
            "Omit one of them."
        )
    subjects = cohort.subjects
    if not 2 <= n_folds <= len(subjects):
        raise UserError(
            f"split.n_folds is {n_folds}; it must be from 2 to the number of subjects, "
            f"{len(subjects)}."
        )
    ordered_subjects = (
        np.array(subjects) if seed is None else np.random.default_rng(seed).permutation(subjects)
    )
    return [
        _create_split(cohort, sorted(test.tolist()))
        for test in np.array_split(ordered_subjects, n_folds)
    ]


def split_cross_dataset(cohort: Cohort, test_cohort: Cohort | None) -> list[Split]:
    """Return one fold that trains and validates on `cohort`, and tests all of `test_cohort`."""
    if not test_cohort:
        raise UserError("split=cross needs a second dataset, such as test_dataset=ubfc.")
    split = _create_split(cohort, [])
    return [Split(split.train, split.val, test_cohort.subjects)]


def split_test_only(cohort: Cohort, test_cohort: Cohort | None) -> list[Split]:
    """Return one fold that tests all subjects, for an untrained model."""
    return [Split([], [], (test_cohort or cohort).subjects)]


def split_fixed(
    cohort: Cohort,
    test_cohort: Cohort | None,
    train: Sequence[str] | None,
    val: Sequence[str] | None,
    test: Sequence[str] | None,
) -> list[Split]:
    """Return one fold with the given subjects.

    Args:
        train: None for all subjects outside `val` and `test`.
        val: None for the result of `select_validation_subject`.
        test: None for all subjects of `test_cohort`.
    """
    if not (test or test_cohort):
        raise UserError(
            "split=fixed needs test subjects. Add, for example, 'split.test=[s01,s02]'."
        )
    scored_cohort = test_cohort or cohort
    _check_subjects_exist("split.train", train, cohort)
    _check_subjects_exist("split.val", val, cohort)
    _check_subjects_exist("split.test", test, scored_cohort)
    test = sorted(set(test or scored_cohort.subjects))
    held_out = {*(val or []), *([] if test_cohort else test)}
    remaining = [subject for subject in cohort.subjects if subject not in held_out]
    if val is None:
        unassigned = [subject for subject in remaining if subject not in (train or [])]
        val = select_validation_subject(cohort, unassigned or remaining)
        train = [subject for subject in train or remaining if subject not in val]
    return [Split(sorted(set(remaining if train is None else train)), sorted(set(val)), test)]


def select_validation_subject(cohort: Cohort, subjects: Sequence[str]) -> list[str]:
    """Apply the CWT paper's rule: select the subject whose mean heart rate is nearest the median.

    Returns:
        One of `subjects` (the first by name in a tie), or none if no subject is eligible.
    """
    means_bpm = {
        subject: rates_bpm.mean()
        for subject in subjects
        if len(rates_bpm := cohort.get_scored_rates_bpm([subject]))
    }
    # A subject whose face is rarely detected would leave no validation samples.
    eligible_subjects = {
        recording.subject
        for recording in cohort.select_subjects(means_bpm)
        if recording.has_varying_trace and recording.face_fraction > MIN_VALIDATION_FACE_FRACTION
    }
    if not eligible_subjects:
        return []
    median_bpm = np.median(list(means_bpm.values()))
    distances_bpm = {
        subject: round(abs(means_bpm[subject] - median_bpm), 6)
        for subject in sorted(eligible_subjects)
    }
    return [min(distances_bpm, key=distances_bpm.__getitem__)]


def check_no_leakage(split: Split, cohort: Cohort, test_cohort: Cohort | None) -> None:
    """Raise if a subject, or a copy of a recording, is in two of train, val and test."""
    cohorts = {"train": cohort, "val": cohort, "test": test_cohort or cohort}
    subjects = {"train": split.train, "val": split.val, "test": split.test}
    for first, second in combinations(cohorts, 2):
        if not (subjects[first] and subjects[second]):
            continue
        shared_subjects = select_same_subjects(subjects[second], subjects[first])
        if (
            shared_subjects
            and cohorts[first].subject_namespace == cohorts[second].subject_namespace
        ):
            message = (
                f"{', '.join(sorted(shared_subjects))} would be in both the {first} and the "
                f"{second} split of {cohorts[first].name}, which would inflate the score. Assign "
                "each subject to one split."
            )
            if cohorts[second] is not cohorts[first]:
                message += (
                    " If different subjects have the same name, add test_dataset.people=others, or "
                    "any label that differs from dataset.people."
                )
            raise UserError(message)
        for original, copy in cohorts[first].find_copies(cohorts[second]):
            if original.subject in subjects[first] and copy.subject in subjects[second]:
                raise UserError(
                    f"{original.name} ({first}) and {copy.name} ({second}) are the same recording, "
                    "in whole or in part, which would inflate the score. Give both the same "
                    "subject name, or add one to dataset.exclude."
                )


def _create_split(cohort: Cohort, test: list[str]) -> Split:
    """Divide the subjects outside `test` into one validation subject and the train subjects."""
    remaining = [subject for subject in cohort.subjects if subject not in test]
    val = select_validation_subject(cohort, remaining)
    return Split([subject for subject in remaining if subject not in val], val, test)


def _check_subjects_exist(key: str, subjects: Sequence[str] | None, cohort: Cohort) -> None:
    if unknown_subjects := sorted(set(subjects or []) - set(cohort.subjects)):
        raise UserError(
            f"{key} names {unknown_subjects}, which {cohort.name} does not contain. Choose from "
            f"{cohort.subjects}."
        )
