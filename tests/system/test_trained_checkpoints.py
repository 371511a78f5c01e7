"""Reusing a trained checkpoint: fine-tuning, evaluation elsewhere, and jobs with equal training."""

import shutil

import pandas as pd
import pytest

from rppg.checkpoints.checkpoint import Checkpoint
from rppg.errors import UserError
from rppg.jobs import training
from tests.support.commands import get_manifest_overrides
from tests.support.traces import write_trace_dataset
from tests.support.training import (
    NO_REPORT_OVERRIDES,
    ONE_EPOCH_OVERRIDES,
    assert_no_local_path,
    get_test_dataset_overrides,
    plan_evaluation_subjects,
    plan_training,
    read_weights,
)


@pytest.fixture(scope="module")
def job(create_cli, manifest):
    return create_cli().run("train", *get_manifest_overrides(manifest), *ONE_EPOCH_OVERRIDES)


@pytest.fixture(scope="module")
def checkpoint(job):
    return job.directory / "model.ckpt"


@pytest.fixture(scope="module")
def other_manifest(tmp_path_factory):
    return write_trace_dataset(tmp_path_factory.mktemp("other"), {"eve": 70, "fay": 84, "gus": 101})


class TestFineTuning:
    @pytest.fixture(scope="class")
    @classmethod
    def test_manifest(cls, tmp_path_factory):
        return write_trace_dataset(tmp_path_factory.mktemp("test"), {"hal": 74})

    @pytest.fixture(scope="class")
    @classmethod
    def tuned_directory(cls, create_cli, checkpoint, other_manifest, test_manifest):
        data = [*get_manifest_overrides(other_manifest), *get_test_dataset_overrides(test_manifest)]
        overrides = [f"init_from={checkpoint}", "seed=1", "optimizer.lr=1e-6"]
        return create_cli().run("train", *data, *ONE_EPOCH_OVERRIDES, *overrides).directory

    def test_training_starts_from_the_checkpoint(self, job, tuned_directory):
        before, after = (
            read_weights(directory)["backbone.1.0.weight"]
            for directory in (job.directory, tuned_directory)
        )
        assert 0 < (after - before).abs().max() < 1e-4

    def test_ancestor_subjects_are_excluded_from_evaluation(self, tuned_directory, manifest, cache):
        data = get_manifest_overrides(manifest)
        subjects = plan_evaluation_subjects(tuned_directory / "model.ckpt", cache, *data)
        assert subjects["test"] == ["ann"]

    def test_checkpoint_contains_no_local_path(self, tuned_directory, tmp_path):
        assert_no_local_path(tuned_directory / "model.ckpt", tmp_path)

    def test_load_restores_the_test_dataset_root(self, tuned_directory, test_manifest):
        config = Checkpoint.load(tuned_directory / "model.ckpt").config
        assert config["test_dataset"]["root"] == str(test_manifest)

    @pytest.mark.parametrize(
        ("overrides", "message"),
        [
            (["fold=1"], "would score bo"),
            (["score=val"], "would score"),
            (["model.projection=pos"], "Add model.projection=chrom"),
            (["readout=gap"], "does not match this model"),
        ],
    )
    def test_incompatible_config_is_rejected(self, checkpoint, manifest, cache, overrides, message):
        data = get_manifest_overrides(manifest)
        with pytest.raises(UserError, match=message):
            plan_training(cache, *data, f"init_from={checkpoint}", *overrides)

    def test_other_model_is_rejected(self, checkpoint, cli):
        message = cli.run_expecting_error("train", "model=gap_cnn", f"init_from={checkpoint}")
        assert "Add model=cwt_cnn" in message


class TestLocalPaths:
    @pytest.fixture(scope="class")
    @classmethod
    def evaluation(cls, create_cli, checkpoint):
        return create_cli().run("evaluate", f"checkpoint={checkpoint}", *NO_REPORT_OVERRIDES)

    def test_checkpoint_contains_no_local_path(self, checkpoint, tmp_path):
        assert_no_local_path(checkpoint, tmp_path)

    def test_dataset_is_found_through_the_adjacent_config(self, job, evaluation):
        assert evaluation.windows.hr_bpm.equals(job.windows.hr_bpm)

    @pytest.mark.parametrize("command", ["evaluate", "explain"])
    @pytest.mark.parametrize("has_other_config", [False, True])
    def test_moved_checkpoint_needs_the_dataset_root(
        self, cli, checkpoint, evaluation, tmp_path, command, has_other_config
    ):
        if has_other_config:
            shutil.copy(evaluation.directory / "config.yaml", tmp_path)
        message = cli.run_expecting_error(
            command, f"checkpoint={shutil.copy(checkpoint, tmp_path)}"
        )
        assert "dataset=manifest dataset.root=PATH" in message

    def test_moved_checkpoint_reproduces_the_estimates(
        self, cli, job, checkpoint, manifest, tmp_path
    ):
        overrides = [*get_manifest_overrides(manifest), *NO_REPORT_OVERRIDES]
        evaluation = cli.run(
            "evaluate", f"checkpoint={shutil.copy(checkpoint, tmp_path)}", *overrides
        )
        assert evaluation.windows.hr_bpm.equals(job.windows.hr_bpm)


class TestCheckpointReuse:
    @pytest.fixture(scope="class")
    @classmethod
    def overrides(cls, manifest, other_manifest):
        data = [*get_manifest_overrides(manifest), *get_test_dataset_overrides(other_manifest)]
        return [*data, *ONE_EPOCH_OVERRIDES, "trainer.limit_train_batches=1"]

    @pytest.fixture(scope="class")
    @classmethod
    def sweep(cls, create_cli, overrides):
        """Three jobs from two commands that differ only in their test subjects; then a new seed.

        Returns:
            The three jobs, and the total number of trainings after each of the three commands.
        """
        cli, train_model, calls, training_counts = create_cli(), training.train_model, [], []

        def count_training(*arguments, **keywords):
            calls.append(None)
            train_model(*arguments, **keywords)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(training, "train_model", count_training)
            for excluded in ("[eve,fay],[fay,gus]", "[eve,gus]"):
                jobs = cli.run("train", "-m", *overrides, f"test_dataset.exclude={excluded}").jobs
                training_counts.append(len(calls))
            cli.run("train", "-m", *overrides, "test_dataset.exclude=[eve,gus]", "seed=1")
        return jobs, [*training_counts, len(calls)]

    def test_jobs_that_differ_only_in_test_subjects_train_once(self, sweep):
        jobs, training_counts = sweep
        assert (len(jobs), training_counts[:2]) == (3, [1, 1])

    def test_other_seed_trains_again(self, sweep):
        assert sweep[1][2] == 2

    def test_reused_weights_give_the_results_of_a_separate_job(self, sweep, cli, overrides):
        expected = cli.run("train", *overrides, "test_dataset.exclude=[eve,gus]")
        (actual,) = (job for job in sweep[0] if job.config["job"] == expected.config["job"])
        pd.testing.assert_frame_equal(actual.windows, expected.windows)
        assert actual.metrics["precision"] == expected.metrics["precision"]
