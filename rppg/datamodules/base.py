"""The DataModule that serves any cohort to any model."""

import logging
import sys
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, SequentialSampler

from rppg.datamodules.datasets import (
    ClipDataset,
    DuplicatedDataset,
    Sample,
    SampleDataset,
    WindowDataset,
)
from rppg.datamodules.samplers import SeededSampler, ShardedBatchSampler
from rppg.datamodules.splits import Split
from rppg.errors import UserError
from rppg.preprocessing.cohort import Cohort
from rppg.preprocessing.inputs.spec import InputSpec

logger = logging.getLogger(__name__)

# A dataset's windows are overlapping views. Forked workers share them; pickling would copy each.
WORKER_START_METHOD = "fork" if sys.platform == "linux" else None


class RPPGDataModule(LightningDataModule):
    """Serves the train and validation subjects of `split`. It never reads the test subjects.

    Loading a sample draws no random numbers, so batches depend only on `seed` and the epoch.

    Args:
        batch_size: the global batch size. Each rank loads a shard of every batch.
        stride_s: the interval between samples. With None, samples do not overlap.
        range_bpm: [low, high], to keep only the samples whose reference is in that range.
        extra_fraction: the fraction of training samples that each epoch duplicates for an
            augmentation to transform.
        num_workers: the number of worker processes of each DataLoader.

    Attributes:
        dataset_classes: the dataset class for each `InputSpec.kind`.
        recordings: the recordings of "train" and "val".
        datasets: the samples of "train" and "val".
    """

    dataset_classes: ClassVar[dict[str, Callable[..., SampleDataset]]] = {
        "bvp": WindowDataset,
        "rgb_traces": WindowDataset,
        "clips": ClipDataset,
    }

    def __init__(
        self,
        cohort: Cohort,
        input_spec: InputSpec[Any],
        split: Split,
        *,
        batch_size: int,
        seed: int,
        stride_s: float | None = None,
        range_bpm: Sequence[float] | None = None,
        extra_fraction: float = 0.0,
        num_workers: int = 0,
    ) -> None:
        super().__init__()
        self.batch_size, self.num_workers = batch_size, num_workers
        subjects = {"train": split.train, "val": split.val}
        self.recordings = {name: cohort.select_subjects(subjects[name]) for name in subjects}
        create_dataset = self.dataset_classes[input_spec.kind]
        self.datasets = {
            name: create_dataset(recordings, input_spec, stride_s, range_bpm)
            for name, recordings in self.recordings.items()
        }
        if range_bpm and self.recordings["val"] and not len(self.datasets["val"]):
            logger.info(
                "No validation sample has a heart rate within dataset.train_range_bpm=%s, so "
                "validation uses all heart rates.",
                list(range_bpm),
            )
            self.datasets["val"] = create_dataset(self.recordings["val"], input_spec, stride_s)
        for name, dataset in self.datasets.items():
            if self.recordings[name] and not len(dataset):
                raise UserError(_describe_empty_split(name, subjects[name], range_bpm))
        self.train_sampler = SeededSampler(len(self.datasets["train"]), seed, extra_fraction)

    @classmethod
    def create_standard_splits(
        cls, cohort: Cohort, test_cohort: Cohort | None, seed: int
    ) -> list[Split]:
        """Return the folds that papers on this dataset use, for `split=standard`."""
        raise UserError(
            f"dataset={cohort.name} has no standard split. Use split=loso, kfold or fixed."
        )

    @property
    def rate_range_bpm(self) -> tuple[float, float]:
        """The lowest and the highest reference heart rate of the train and validation samples."""
        rates_bpm = np.concatenate([dataset.rates_bpm for dataset in self.datasets.values()])
        return float(rates_bpm.min()), float(rates_bpm.max())

    def train_dataloader(self) -> DataLoader[Sample]:
        dataset = self.datasets["train"]
        if self.train_sampler.extra_count:
            dataset = DuplicatedDataset(dataset)
        return self._create_loader(dataset, self.train_sampler)

    def val_dataloader(self) -> DataLoader[Sample] | list[DataLoader[Sample]]:
        dataset = self.datasets["val"]
        return self._create_loader(dataset, SequentialSampler(dataset)) if len(dataset) else []

    def state_dict(self) -> dict[str, Any]:
        """Return the next epoch. Checkpoints are saved at the end of an epoch."""
        return {"epoch": self.train_sampler.epoch + 1}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        # On resume, workers start to prefetch before Lightning calls `set_epoch`.
        self.train_sampler.set_epoch(state_dict["epoch"])

    def _create_loader(
        self, dataset: SampleDataset, sampler: SeededSampler | SequentialSampler
    ) -> DataLoader[Sample]:
        trainer = self.trainer
        rank, rank_count = (trainer.global_rank, trainer.world_size) if trainer else (0, 1)
        return DataLoader(
            dataset,
            batch_sampler=ShardedBatchSampler(
                sampler, dataset.roi_counts, self.batch_size, rank, rank_count
            ),
            collate_fn=dataset.collate_samples,
            num_workers=self.num_workers,
            persistent_workers=self.num_workers > 0,
            multiprocessing_context=WORKER_START_METHOD if self.num_workers else None,
            pin_memory=bool(trainer and trainer.strategy.root_device.type == "cuda"),
            # Otherwise the number of draws from the global generator would depend on num_workers.
            generator=torch.Generator(),
        )


def _describe_empty_split(name: str, subjects: list[str], range_bpm: Sequence[float] | None) -> str:
    condition = f", within dataset.train_range_bpm={list(range_bpm)}" if range_bpm else ""
    return (
        f"The {name} split (subjects {subjects}) has 0 samples. A sample needs a detected face and "
        f"a valid label for a whole window or clip{condition}. Run rppg-prepare and see audit.csv."
    )
