"""Run short training jobs, and compare their weights and histories."""

import sys

import pandas as pd
import torch

from rppg.commands.composition import compose_job_config
from rppg.commands.evaluation_config import compose_evaluation_config
from rppg.commands.overrides import parse_overrides
from rppg.jobs.planning import plan_evaluation, plan_folds
from rppg.preprocessing.cache import Cache
from tests.support.commands import FAST_TRAINING_OVERRIDES, ROOT

NO_REPORT_OVERRIDES = ["report=false", "diagnostics=false"]
ONE_EPOCH_OVERRIDES = [*FAST_TRAINING_OVERRIDES, *NO_REPORT_OVERRIDES, "trainer.max_epochs=1"]
SMALL_WSFG_OVERRIDES = [
    "model=wsfg",
    "model.size_px=[16,16]",
    "model.width=4",
    "model.clip_frames=32",
    "trainer.max_epochs=1",
]


def get_test_dataset_overrides(manifest):
    return ["test_dataset=manifest", f"test_dataset.root={manifest}"]


def plan_training(cache_directory, *overrides):
    """Return the JobSpecs of train.py."""
    config = compose_job_config(*FAST_TRAINING_OVERRIDES, *overrides)
    return plan_folds(config, Cache(cache_directory))


def plan_evaluation_subjects(checkpoint_path, cache_directory, *overrides):
    """Return the `subjects` mapping of evaluate.py's job."""
    overrides = parse_overrides([f"checkpoint={checkpoint_path}", *overrides])
    config = compose_evaluation_config("evaluate", overrides)
    return plan_evaluation(config, Cache(cache_directory)).subjects.to_mapping()


def read_weights(directory):
    return torch.load(directory / "model.ckpt", weights_only=True)["state_dict"]


def has_equal_weights(first_directory, second_directory):
    first, second = read_weights(first_directory), read_weights(second_directory)
    return all(map(torch.equal, first.values(), second.values(), strict=True))


def read_history(directory):
    """Return history.csv without its timings."""
    return pd.read_csv(directory / "history.csv").drop(columns="elapsed_s")


def create_batch(inputs, targets):
    sample_count = len(next(iter(targets.values())))
    return {
        "inputs": inputs,
        "targets": targets,
        "recording_index": torch.zeros(sample_count, dtype=torch.long),
        "start_s": torch.zeros(sample_count),
        "is_extra": torch.zeros(sample_count, dtype=torch.bool),
    }


def assert_no_local_path(path, tmp_path):
    """Assert that the file names neither pytest's temporary directory, the clone nor Python's."""
    content = path.read_bytes()
    for directory in (tmp_path.parent, ROOT, sys.prefix):
        assert str(directory).encode() not in content
