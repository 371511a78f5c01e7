"""One job from the command line: its files, its reproducibility and its errors."""

import shutil

import pytest

from rppg.modules.rate import RateModule
from tests.support.commands import FAST_TRAINING_OVERRIDES, get_manifest_overrides
from tests.support.traces import make_traces, write_trace_dataset
from tests.support.training import (
    NO_REPORT_OVERRIDES,
    ONE_EPOCH_OVERRIDES,
    has_equal_weights,
    read_history,
)
from tests.support.wandb_files import read_offline_runs


@pytest.fixture(scope="module")
def train(create_cli, manifest):
    def run_training(*overrides):
        base_overrides = [*get_manifest_overrides(manifest), *ONE_EPOCH_OVERRIDES]
        return create_cli().run("train", *base_overrides, *overrides)

    return run_training


@pytest.fixture(scope="module")
def job(train):
    return train("seed=0")


def test_same_seed_gives_equal_weights(train, job):
    assert has_equal_weights(job.directory, train("seed=0").directory)


@pytest.mark.parametrize("overrides", [["seed=1"], ["seed=0", "loss=l1"]], ids=["seed", "loss"])
def test_other_config_gives_other_weights(train, job, overrides):
    assert not has_equal_weights(job.directory, train(*overrides).directory)


def test_test_subject_does_not_affect_the_weights(train, job, tmp_path):
    manifest = write_trace_dataset(tmp_path, {"ann": 140, "bo": 78, "cy": 95, "di": 118})
    changed_job = train("seed=0", *get_manifest_overrides(manifest))
    assert has_equal_weights(job.directory, changed_job.directory)


def test_metrics_record_the_training_range(train):
    overrides = ["split=fixed", "split.test=[ann]", "split.val=[di]"]
    job = train(*overrides, "dataset.train_range_bpm=[50,100]")
    assert job.metrics["training_range_bpm"] == pytest.approx([78, 95], abs=0.5)


def test_non_finite_loss_fails_the_job(cli, manifest):
    overrides = [*ONE_EPOCH_OVERRIDES, "readout=gap", "optimizer.lr=1e30"]
    message = cli.run_expecting_error("train", *get_manifest_overrides(manifest), *overrides)
    assert "not finite in epoch 0" in message
    assert not (cli.output / "metrics.json").exists()


@pytest.fixture(scope="module")
def mixed_roi_overrides(tmp_path_factory):
    traces = {
        subject: make_traces(hr_bpm, roi_count=roi_count)
        for subject, hr_bpm, roi_count in [("a", 70, 2), ("b", 60, 1), ("c", 80, 3), ("d", 99, 3)]
    }
    return get_manifest_overrides(write_trace_dataset(tmp_path_factory.mktemp("mixed"), traces))


def test_recordings_may_differ_in_roi_count(train, mixed_roi_overrides):
    assert train(*mixed_roi_overrides).windows.hr_bpm.notna().all()


def test_cross_attention_requires_three_rois(cli, mixed_roi_overrides):
    message = cli.run_expecting_error("train", *mixed_roi_overrides, "model.fusion=cross_attention")
    assert "has 1 ROI" in message


def test_network_is_not_evaluated_without_a_checkpoint(cli):
    assert "has to be trained" in cli.run_expecting_error("evaluate", "model=cwt_cnn")


def test_checkpoint_fixes_the_model(cli, job):
    overrides = [f"checkpoint={job.directory / 'model.ckpt'}", "model=pos_fft"]
    assert "fixes its model" in cli.run_expecting_error("evaluate", *overrides)


def test_moved_dataset_keeps_its_test_subjects(cli, job, manifest, tmp_path):
    overrides = get_manifest_overrides(shutil.copytree(manifest.parent, tmp_path / "moved"))
    checkpoint = f"checkpoint={job.directory / 'model.ckpt'}"
    evaluation = cli.run("evaluate", checkpoint, *overrides, *NO_REPORT_OVERRIDES)
    assert set(evaluation.windows.subject) == {"ann"}


@pytest.fixture(scope="module")
def evaluate_other_dataset(create_cli, job, tmp_path_factory):
    """Evaluates on single-ROI recordings whose subject `bo` has a training subject's name."""
    rates_bpm = {"ann": 71, "bo": 66, "x": 99}
    manifest = write_trace_dataset(tmp_path_factory.mktemp("other"), rates_bpm, roi_count=1)
    checkpoint = f"checkpoint={job.directory / 'model.ckpt'}"
    base_overrides = [checkpoint, *get_manifest_overrides(manifest), *NO_REPORT_OVERRIDES]
    return lambda *overrides: create_cli().run("evaluate", *base_overrides, *overrides)


def test_training_subject_is_excluded_from_evaluation(evaluate_other_dataset):
    evaluation = evaluate_other_dataset()
    assert set(evaluation.windows.subject) == {"ann", "x"}
    assert evaluation.metrics["recordings"]["excluded"] == {"r1": "the person was in training"}


def test_people_label_makes_equal_names_different_subjects(evaluate_other_dataset):
    evaluation = evaluate_other_dataset("dataset.people=others")
    assert set(evaluation.windows.subject) == {"ann", "bo", "x"}


class TestResumeFromMidEpoch:
    OVERRIDES = (
        *NO_REPORT_OVERRIDES,
        "trainer.max_epochs=3",
        "augmentation=frequency_rescaling",
        "schedule=one_cycle",
    )

    @pytest.fixture(scope="class")
    @classmethod
    def resumed(cls, create_cli, manifest):
        """The job after a failure in the second batch of epoch 1, and the epochs that it reran."""
        cli, compute_loss, epochs = create_cli(), RateModule.compute_loss, []
        overrides = [*get_manifest_overrides(manifest), *FAST_TRAINING_OVERRIDES, *cls.OVERRIDES]

        def fail_once(module, batch):
            epochs.append(module.current_epoch)
            if epochs.count(1) == 2:
                raise OSError("No space left on device")
            return compute_loss(module, batch)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(RateModule, "compute_loss", fail_once)
            cli.run_expecting_error("train", *overrides, "logger=wandb")
            batch_count = len(epochs)
            return cli.run("train", *overrides, "logger=wandb"), set(epochs[batch_count:])

    def test_only_unfinished_epochs_are_run(self, resumed):
        assert resumed[1] == {1, 2}

    def test_results_equal_an_uninterrupted_job(self, resumed, train):
        actual, expected = resumed[0].directory, train(*self.OVERRIDES).directory
        assert read_history(actual).equals(read_history(expected))
        assert has_equal_weights(actual, expected)

    def test_wandb_run_has_each_epoch_once(self, resumed):
        assert [run.epochs for run in read_offline_runs(resumed[0].directory)] == [[0, 1, 2]]


class TestOutputOwnership:
    @pytest.fixture(scope="class")
    @classmethod
    def overrides(cls, manifest):
        return [*get_manifest_overrides(manifest), *NO_REPORT_OVERRIDES]

    @pytest.fixture(scope="class")
    @classmethod
    def used_cli(cls, create_cli, overrides):
        """A runner whose output directory has a finished evaluation, and that job's tables."""
        cli = create_cli()
        return cli, cli.run("evaluate", *overrides).read_tables()

    @pytest.mark.parametrize(
        "arguments", [("evaluate", "model=chrom_fft"), ("train", "model=pos_fft", "fold=all")]
    )
    def test_other_job_cannot_replace_the_results(self, used_cli, overrides, arguments):
        cli, tables = used_cli
        assert "results of another job" in cli.run_expecting_error(*arguments, *overrides)
        assert cli.run("evaluate", *overrides).read_tables() == tables

    def test_unrelated_config_file_is_not_replaced(self, cli, overrides, tmp_path):
        (tmp_path / "config.yaml").write_text("unrelated: true")
        message = cli.run_expecting_error("evaluate", *overrides, output=tmp_path)
        assert "results of another job" in message

    def test_directory_is_reserved_before_the_job_runs(self, cli, overrides, monkeypatch):
        messages = []

        def start_other_job(*arguments, **keywords):
            messages.append(cli.run_expecting_error("evaluate", *overrides, "model=chrom_fft"))
            raise KeyboardInterrupt

        monkeypatch.setattr("rppg.jobs.launcher.run_job", start_other_job)
        with pytest.raises(SystemExit, match="130"):
            cli.run("evaluate", *overrides)
        assert "results of another job" in messages[0]


class TestNoWindows:
    @pytest.fixture(scope="class")
    @classmethod
    def evaluation(cls, create_cli, tmp_path_factory):
        manifest = write_trace_dataset(tmp_path_factory.mktemp("short"), {"a": 70}, duration_s=8)
        return create_cli().run("evaluate", *get_manifest_overrides(manifest))

    def test_error_metrics_are_null(self, evaluation):
        assert evaluation.windows.empty
        assert evaluation.metrics["mae_bpm"] is None

    def test_recording_is_counted_as_excluded(self, evaluation):
        expected = {"expected": 1, "used": 0, "excluded": {"r0": "shorter than one window"}}
        assert evaluation.metrics["recordings"] == expected

    def test_report_says_that_nothing_was_scored(self, evaluation):
        assert "No window could be scored" in (evaluation.directory / "report.html").read_text()
