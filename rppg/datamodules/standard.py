"""DataModules with a dataset's published splits, which `split=standard` selects.

A file in conf/dataset names its DataModule in `_datamodule_`. Splits are computed from all subjects
of the dataset, so excluding one subject does not move another to a different split.
"""

import numpy as np

from rppg.config.registry import get_datamodule_path, import_target
from rppg.datamodules.base import RPPGDataModule
from rppg.datamodules.splits import Split, split_leave_one_subject_out
from rppg.datasets.io.discovery import get_natural_sort_key
from rppg.errors import UserError
from rppg.preprocessing.cohort import Cohort

CROSS_DATASET_TRAIN_FRACTION = 0.8


class PUREDataModule(RPPGDataModule):
    @classmethod
    def create_standard_splits(
        cls, cohort: Cohort, test_cohort: Cohort | None, seed: int
    ) -> list[Split]:
        """Train on the first 60 % of the subjects, and test the remainder."""
        return [split_by_fraction(cohort, test_cohort, list_all_subjects(cohort), 0.6)]


class UBFCDataModule(RPPGDataModule):
    @classmethod
    def create_standard_splits(
        cls, cohort: Cohort, test_cohort: Cohort | None, seed: int
    ) -> list[Split]:
        """Train on the first 72 % of DATASET_2, and test the remainder. DATASET_1 is unused."""
        subjects = [name for name in list_all_subjects(cohort) if name.startswith("subject")]
        return [split_by_fraction(cohort, test_cohort, subjects, 0.72)]


class BHDataModule(RPPGDataModule):
    @classmethod
    def create_standard_splits(
        cls, cohort: Cohort, test_cohort: Cohort | None, seed: int
    ) -> list[Split]:
        return split_leave_one_subject_out(cohort, test_cohort)


class EgoPPGDataModule(RPPGDataModule):
    @classmethod
    def create_standard_splits(
        cls, cohort: Cohort, test_cohort: Cohort | None, seed: int
    ) -> list[Split]:
        """Return five folds of consecutive subjects. `seed` draws two validation subjects each."""
        subjects = list_all_subjects(cohort)
        folds = [fold.tolist() for fold in np.array_split(subjects, 5) if len(fold)]
        splits = []
        for test in [[]] if test_cohort else folds:
            remaining = [subject for subject in subjects if subject not in test]
            val_indices = np.random.RandomState(seed).permutation(len(remaining))[:2]
            val = [remaining[index] for index in val_indices]
            train = [subject for subject in remaining if subject not in val]
            splits.append(restrict_split(Split(train, val, test), cohort, test_cohort))
        return splits


class NCKUDataModule(RPPGDataModule):
    @classmethod
    def create_standard_splits(
        cls, cohort: Cohort, test_cohort: Cohort | None, seed: int
    ) -> list[Split]:
        """Test 12 of every 77 subjects, without validation.

        The paper does not list its test subjects. `seed` draws them from the whole dataset, so that
        every scenario tests the same subjects.
        """
        subjects = list_all_subjects(cohort)
        if test_cohort:
            return [split_for_test_cohort(cohort, test_cohort, subjects)]
        test_count = max(1, round(len(subjects) * 12 / 77))
        test = np.random.default_rng(seed).permutation(subjects)[:test_count].tolist()
        train = [subject for subject in subjects if subject not in test]
        return [restrict_split(Split(train, [], test), cohort, None)]


class SourceDataModule(RPPGDataModule):
    """For a dataset whose only published split is as the source of a cross-dataset test."""

    @classmethod
    def create_standard_splits(
        cls, cohort: Cohort, test_cohort: Cohort | None, seed: int
    ) -> list[Split]:
        if not test_cohort:
            raise UserError(
                f"dataset={cohort.name} has a standard split only with a test_dataset. Add one, or "
                "use split=loso, kfold or fixed."
            )
        subjects = sorted(list_all_subjects(cohort), key=get_natural_sort_key)
        return [split_for_test_cohort(cohort, test_cohort, subjects)]


class MMPDDataModule(SourceDataModule):
    @classmethod
    def create_standard_splits(
        cls, cohort: Cohort, test_cohort: Cohort | None, seed: int
    ) -> list[Split]:
        """Split the subjects in numerical order: 70 % train, 10 % validation and 20 % test."""
        if test_cohort:
            return super().create_standard_splits(cohort, test_cohort, seed)
        subjects = sorted(list_all_subjects(cohort), key=get_natural_sort_key)
        val_start, test_start = int(0.7 * len(subjects)), int(0.8 * len(subjects))
        split = Split(subjects[:val_start], subjects[val_start:test_start], subjects[test_start:])
        return [restrict_split(split, cohort, None)]


def get_datamodule_class(dataset_name: str) -> type[RPPGDataModule]:
    """Return the `_datamodule_` of conf/dataset/<dataset_name>.yaml, or else `RPPGDataModule`."""
    if (path := get_datamodule_path(dataset_name)) is None:
        return RPPGDataModule
    target = import_target(path, f"dataset={dataset_name}")
    if not (isinstance(target, type) and issubclass(target, RPPGDataModule)):
        raise UserError(
            f"`_datamodule_` of dataset={dataset_name} is {path}; it must be a subclass of "
            "rppg.datamodules.base.RPPGDataModule."
        )
    return target


def split_standard(cohort: Cohort, test_cohort: Cohort | None, seed: int = 0) -> list[Split]:
    """Return the published folds of the dataset of `cohort`."""
    return get_datamodule_class(cohort.name).create_standard_splits(cohort, test_cohort, seed)


def list_all_subjects(cohort: Cohort) -> list[str]:
    """Return the subjects of the dataset, including those that are excluded from `cohort`."""
    return list(cohort.all_subjects or cohort.subjects)


def restrict_split(split: Split, cohort: Cohort, test_cohort: Cohort | None) -> Split:
    """Drop the subjects that are not in `cohort`. All of `test_cohort` replaces `split.test`."""
    train, val, test = (
        [subject for subject in cohort.subjects if subject in subjects]
        for subjects in (split.train, split.val, split.test)
    )
    return Split(train, val, test_cohort.subjects if test_cohort else test)


def split_by_fraction(
    cohort: Cohort, test_cohort: Cohort | None, subjects: list[str], train_fraction: float
) -> Split:
    """Train on the first `train_fraction` of `subjects` and test the rest, as RhythmFormer does.

    There is no validation split. With a `test_cohort`, `split_for_test_cohort` applies instead.
    """
    if test_cohort:
        return split_for_test_cohort(cohort, test_cohort, subjects)
    train_count = int(train_fraction * len(subjects))
    return restrict_split(Split(subjects[:train_count], [], subjects[train_count:]), cohort, None)


def split_for_test_cohort(cohort: Cohort, test_cohort: Cohort, subjects: list[str]) -> Split:
    """Train on the first 80 % of `subjects`, validate on the rest, and test `test_cohort`."""
    train_count = int(CROSS_DATASET_TRAIN_FRACTION * len(subjects))
    split = Split(subjects[:train_count], subjects[train_count:], [])
    return restrict_split(split, cohort, test_cohort)
