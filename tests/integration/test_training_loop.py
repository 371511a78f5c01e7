"""`train_model` on a model of a few parameters: resume, workers, schedules and callbacks."""

from functools import cache as memoise

import numpy as np
import pytest
import torch
from torch import nn

from rppg.commands.composition import compose_job_config
from rppg.errors import UserError
from rppg.jobs.cohorts import load_cohorts
from rppg.jobs.planning import plan_folds
from rppg.jobs.training import train_model
from rppg.models.factory import inspect_model
from rppg.models.rate import RateModel
from rppg.modules.rate import RateModule
from rppg.preprocessing.cache import Cache
from rppg.results.directory import JobDirectory
from tests.support.commands import FAST_TRAINING_OVERRIDES, get_manifest_overrides
from tests.support.training import has_equal_weights, read_history, read_weights


class SmallRateModel(RateModel):
    """Has dropout and batch norm, so its results depend on the seeds and on the batch order."""

    def __init__(self, input_spec):
        super().__init__(input_spec)
        self.norm = nn.BatchNorm1d(20)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(20, 1))

    def represent(self, pulse):
        return torch.fft.rfft(pulse).abs()[:, :, 6:26, None].expand(-1, -1, -1, 2)

    def estimate(self, features, mask):
        return {"hr_bpm": 90 + 10 * self.head(self.norm(features.mean(dim=(1, 3))))[:, 0]}


class InterruptError(Exception):
    pass


@pytest.fixture(scope="module")
def train(cache, manifest, tmp_path_factory):
    """Return a function that trains in `directory`, or in a new one, and returns the directory."""
    shared_cache = Cache(cache)

    @memoise
    def plan_job(overrides):
        base_overrides = [*get_manifest_overrides(manifest), *FAST_TRAINING_OVERRIDES]
        config = compose_job_config(*base_overrides, "trainer.precision=32-true", *overrides)
        return plan_folds(config, shared_cache)[0]

    def run_training(*overrides, directory=None, on_epoch=None):
        spec, directory = plan_job(overrides), directory or tmp_path_factory.mktemp("job")
        cohort, _ = load_cohorts(spec, shared_cache)
        torch.manual_seed(0)
        model = SmallRateModel(inspect_model(spec.model).input_spec)
        train_model(model, spec, cohort, JobDirectory(directory), on_epoch=on_epoch)
        return directory

    return run_training


@pytest.fixture
def script_val_losses(monkeypatch):
    """Return a function that fixes each epoch's validation loss, and records that epoch's bias."""

    def set_val_losses(losses):
        compute_loss, biases = RateModule.compute_loss, {}

        def compute_scripted_loss(module, batch):
            if module.training:
                return compute_loss(module, batch)
            biases[module.current_epoch] = module.model.norm.bias.clone()
            return torch.tensor(losses[module.current_epoch]), {}

        monkeypatch.setattr(RateModule, "compute_loss", compute_scripted_loss)
        return biases

    return set_val_losses


def interrupt_training(train, directory, epoch_count, *overrides):
    def raise_at_epoch(history):
        if len(history) == epoch_count:
            raise InterruptError

    with pytest.raises(InterruptError):
        train(*overrides, directory=directory, on_epoch=raise_at_epoch)


def assert_equal_results(first_directory, second_directory):
    assert read_history(first_directory).equals(read_history(second_directory))
    assert has_equal_weights(first_directory, second_directory)


@pytest.mark.parametrize(
    "overrides",
    [
        ["schedule.patience=1", "optimizer.lr=0.3"],
        ["schedule=one_cycle"],
        ["schedule=one_cycle", "num_workers=2"],
        ["schedule=one_cycle", "trainer.check_val_every_n_epoch=2"],
        ["schedule=one_cycle", "trainer.max_steps=17"],
        [
            "schedule=one_cycle",
            "trainer.max_steps=17",
            "split=fixed",
            "split.test=[ann]",
            "split.val=[]",
        ],
    ],
    ids=["plateau", "one_cycle", "workers", "val_interval", "max_steps", "max_steps_without_val"],
)
def test_resume_is_exact(train, tmp_path, overrides):
    overrides = ["trainer.max_epochs=6", "augmentation=frequency_rescaling", *overrides]
    interrupt_training(train, tmp_path, 3, *overrides)
    history_lengths = []
    train(*overrides, directory=tmp_path, on_epoch=lambda rows: history_lengths.append(len(rows)))
    assert history_lengths[0] == 4
    assert read_history(tmp_path).lr.nunique() > 1
    assert_equal_results(tmp_path, train(*overrides))


def test_results_do_not_depend_on_num_workers(train):
    overrides = ["trainer.max_epochs=3", "augmentation=frequency_rescaling"]
    assert_equal_results(train(*overrides), train(*overrides, "num_workers=2"))


def test_resume_after_early_stopping_trains_no_further(train, tmp_path):
    overrides = ["trainer.max_epochs=40", "patience=1", "optimizer.lr=0.3"]
    uninterrupted = train(*overrides)
    epoch_count = len(read_history(uninterrupted))
    assert epoch_count < 40
    interrupt_training(train, tmp_path, epoch_count, *overrides)
    assert_equal_results(train(*overrides, directory=tmp_path), uninterrupted)


def test_resume_keeps_the_early_stopping_count(train, tmp_path, script_val_losses):
    script_val_losses([3.0, 1.0] + [2.0] * 8)
    overrides = ["trainer.max_epochs=10", "patience=3"]
    interrupt_training(train, tmp_path, 3, *overrides)
    assert len(read_history(train(*overrides, directory=tmp_path))) == 5


def test_default_recipe_halves_the_learning_rate_until_early_stopping(train, script_val_losses):
    script_val_losses([3.0, 1.0] + [2.0] * 30)
    history = read_history(train("trainer.max_epochs=80", "trainer.limit_train_batches=1"))
    assert history.lr.tolist() == [5e-4] * 9 + [2.5e-4] * 7 + [1.25e-4]


@pytest.mark.parametrize(("keep_best", "expected_epoch"), [("true", 1), ("false", 3)])
def test_keep_best_selects_the_saved_epoch(train, script_val_losses, keep_best, expected_epoch):
    biases = script_val_losses([3.0, 1.0, 1.0, 2.0])
    directory = train("trainer.max_epochs=4", f"keep_best={keep_best}")
    assert torch.equal(read_weights(directory)["norm.bias"], biases[expected_epoch])


def test_history_has_one_column_per_metric(train):
    assert list(read_history(train("monitor=rmse_bpm"))) == [
        "epoch", "lr", "train_loss", "train_mae_bpm", "val_loss", "val_mae_bpm", "val_rmse_bpm",
    ]  # fmt: skip


def test_rmse_is_the_root_of_the_mean_over_all_batches(train):
    overrides = ["monitor=rmse_bpm", "loss=mse", "batch_size=3", "train_stride_s=1"]
    history = read_history(train(*overrides))
    np.testing.assert_allclose(history.val_rmse_bpm**2, history.val_loss, rtol=1e-5)


def test_epoch_without_validation_has_no_validation_metrics(train):
    history = read_history(train("trainer.max_epochs=4", "trainer.check_val_every_n_epoch=2"))
    assert history.val_loss.notna().tolist() == [False, True, False, True]


def test_batch_norm_statistics_start_as_cumulative_means(train):
    running_mean = read_weights(train("trainer.max_epochs=1"))["norm.running_mean"]
    # A unit-variance sinusoid of 600 samples has a spectral peak of about 400.
    assert running_mean.max() > 150


def test_validation_subject_outside_the_training_range_is_still_used(train):
    overrides = ["split=fixed", "split.test=[ann]", "split.val=[di]"]
    history = read_history(train(*overrides, "dataset.train_range_bpm=[50,100]"))
    assert history.val_loss.notna().all()


def test_non_finite_loss_names_its_samples(train):
    with pytest.raises(
        UserError, match=r"not finite in epoch 0, train batch 1: r\d at [\d.]+ s, r"
    ):
        train("optimizer.lr=1e30")
