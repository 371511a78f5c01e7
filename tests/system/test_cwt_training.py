"""A complete job of the default model: what it learns, its files, its report and its W&B run."""

import numpy as np
import pytest

from tests.support.commands import FAST_TRAINING_OVERRIDES, get_manifest_overrides
from tests.support.traces import write_trace_dataset
from tests.support.wandb_files import read_offline_runs

RATES_BPM = {"a": 90, "b": 60, "c": 72, "d": 85, "e": 105, "f": 122}


@pytest.fixture(scope="module")
def job(create_cli, tmp_path_factory):
    manifest = write_trace_dataset(tmp_path_factory.mktemp("data"), RATES_BPM)
    overrides = [*FAST_TRAINING_OVERRIDES, "trainer.max_epochs=8", "logger=wandb"]
    return create_cli().run("train", *get_manifest_overrides(manifest), *overrides)


@pytest.fixture(scope="module")
def wandb_run(job):
    (run,) = read_offline_runs(job.directory)
    return run


def test_config_records_the_split(job):
    assert job.config["subjects"] == {"train": ["b", "c", "e", "f"], "val": ["d"], "test": ["a"]}


def test_every_window_of_the_test_subject_has_a_row(job):
    assert job.windows.subject.tolist() == ["a"] * 33
    assert job.metrics["windows"] == {"expected": 33, "used": 13, "excluded": {"margin": 20}}


def test_model_learns_the_heart_rate(job):
    assert (job.windows.hr_bpm - 90).abs().mean() < 4


def test_constant_baseline_is_the_training_median(job):
    assert job.windows.constant_bpm[0] == pytest.approx((72 + 105) / 2, abs=0.5)


def test_saved_profiles_reproduce_the_estimates(job):
    arrays = np.load(job.directory / "predictions" / "r0.npz")
    expected_bpm = arrays["profile"].astype(float) @ arrays["axis_bpm"]
    np.testing.assert_allclose(job.windows.hr_bpm, expected_bpm, atol=0.1)


@pytest.mark.parametrize("key", ["timeline", "stages", "readout_profiles"])
def test_report_has_the_item(job, key):
    assert f'id="{key}"' in (job.directory / "report.html").read_text()


def test_report_header_links_to_no_url(job):
    assert "http" not in (job.directory / "report.html").read_text().partition("base64")[0]


def test_wandb_run_has_every_epoch(wandb_run):
    assert (wandb_run.kind, wandb_run.epochs, wandb_run.exit_code) == ("job", list(range(8)), 0)


def test_wandb_run_has_the_results(job, wandb_run):
    assert wandb_run.summary["mae_bpm"] == job.metrics["mae_bpm"]
    assert wandb_run.config["readout"]["name"] == "soft_argmax"
    assert {"timeline", "by_subject", "val_loss"} <= wandb_run.logged_keys


def test_evaluating_the_checkpoint_reproduces_the_windows(job, cli):
    evaluation = cli.run("evaluate", f"checkpoint={job.directory / 'model.ckpt'}", "report=false")
    expected = (job.directory / "windows.csv").read_bytes()
    assert (evaluation.directory / "windows.csv").read_bytes() == expected
