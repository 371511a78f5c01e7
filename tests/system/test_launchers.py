"""train.py in its own process: each Hydra launcher, two ranks, kills and requeues."""

import shutil
import signal
import subprocess
from collections import Counter

import pandas as pd
import pytest
import torch

from rppg.files import lock_file
from tests.support.commands import FAST_TRAINING_OVERRIDES, get_manifest_overrides
from tests.support.processes import wait_until
from tests.support.wandb_files import read_offline_runs

SMALL_OVERRIDES = [*FAST_TRAINING_OVERRIDES, "diagnostics=false"]
SWEEP_OVERRIDES = ["-m", *SMALL_OVERRIDES, "readout=soft_argmax,gap", "fold=0,1", "logger=wandb"]
TWO_RANKS = ["trainer.devices=2", "trainer.accelerator=cpu", "logger=wandb"]
JOBLIB = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
SUBMITIT_LOCAL = ["hydra/launcher=submitit_local"]
SLURM = ["hydra/launcher=submitit_slurm", "hydra.launcher.timeout_min=20"]
TWO_TASKS = "hydra.launcher.tasks_per_node=2"
LONG_EPOCH_COUNT = 6  # leaves time to kill a job between its first last.ckpt and its end

requires_slurm = pytest.mark.skipif(
    not shutil.which("sinfo") or subprocess.run(["sinfo"], capture_output=True).returncode != 0,
    reason="needs a running Slurm; see .ci/start-slurm",
)


def assert_one_wandb_run_per_result(sweep, epoch_count):
    runs = read_offline_runs(sweep.directory)
    assert Counter(run.kind for run in runs) == {"job": 4, "pooled": 2, "summary": 1}
    assert {run.exit_code for run in runs} == {0}
    actual = {run.name: (run.epochs, run.summary["mae_bpm"]) for run in runs if run.kind == "job"}
    epochs = list(range(epoch_count))
    assert actual == {job.directory.name: (epochs, job.metrics["mae_bpm"]) for job in sweep.jobs}


@pytest.fixture(scope="module")
def long_sweep_overrides(manifest):
    overrides = [*get_manifest_overrides(manifest), *SWEEP_OVERRIDES]
    return [*overrides, f"trainer.max_epochs={LONG_EPOCH_COUNT}"]


@pytest.fixture(scope="module")
def sequential_sweep(create_cli, long_sweep_overrides):
    return create_cli().run_subprocess("train", *long_sweep_overrides)


def test_sequential_sweep_logs_one_run_per_result(sequential_sweep):
    assert_one_wandb_run_per_result(sequential_sweep, LONG_EPOCH_COUNT)


@pytest.mark.parametrize(
    "launcher",
    [JOBLIB, SUBMITIT_LOCAL, pytest.param(SLURM, marks=requires_slurm)],
    ids=["joblib", "submitit_local", "slurm"],
)
def test_launcher_logs_one_run_per_result(cli, manifest, launcher):
    overrides = [*get_manifest_overrides(manifest), *SWEEP_OVERRIDES, *launcher]
    assert_one_wandb_run_per_result(cli.run_subprocess("train", *overrides), epoch_count=2)


def test_killed_sweep_resumes_to_the_uninterrupted_results(
    cli, long_sweep_overrides, sequential_sweep
):
    def count_files(name):
        return len(list(cli.output.glob(f"jobs/*/{name}")))

    for condition in (
        lambda: count_files("metrics.json") == 1 and count_files("last.ckpt"),
        lambda: count_files("model.ckpt") == 3,
        lambda: list(cli.output.glob("reports/*/tables")),
    ):
        cli.kill_when(condition, "train", *long_sweep_overrides)
    sweep = cli.run_subprocess("train", *long_sweep_overrides)
    assert sweep.read_tables() == sequential_sweep.read_tables()
    assert_one_wandb_run_per_result(sweep, LONG_EPOCH_COUNT)


@pytest.fixture(
    scope="module",
    params=[
        pytest.param([], id="torchrun"),
        pytest.param([*SUBMITIT_LOCAL, TWO_TASKS], id="submitit_local"),
        pytest.param([*SLURM, TWO_TASKS], id="slurm", marks=requires_slurm),
    ],
)
def two_rank_sweep(request, create_cli, manifest):
    """Two folds on two ranks. The 7 validation windows do not divide evenly between the ranks."""
    return create_cli().run_subprocess(
        "train",
        "-m",
        *get_manifest_overrides(manifest),
        *SMALL_OVERRIDES,
        *TWO_RANKS,
        "train_stride_s=1",
        "fold=0,1",
        "trainer.precision=32-true",  # the precision of testing
        *request.param,
    )


def read_best_epoch(job):
    return pd.read_csv(job.directory / "history.csv").nsmallest(1, "val_loss").iloc[0]


def test_two_ranks_log_each_job_once(two_rank_sweep):
    runs = read_offline_runs(two_rank_sweep.directory)
    assert Counter(run.kind for run in runs) == {"job": 2, "pooled": 1, "summary": 1}


def test_two_ranks_score_each_window_once(two_rank_sweep):
    for job in two_rank_sweep.jobs:
        assert job.windows.start_s.tolist() == [index / 2 for index in range(33)]


def test_batch_size_is_global_across_ranks(two_rank_sweep):
    job = two_rank_sweep.jobs[0]
    state_dict = torch.load(job.directory / "model.ckpt", weights_only=True)["state_dict"]
    # 14 training windows in global batches of 4 are 4 steps per epoch, for any number of ranks.
    assert state_dict["backbone.1.1.num_batches_tracked"] == 4 * (read_best_epoch(job).epoch + 1)


def test_two_ranks_validate_each_window_once(two_rank_sweep, cli, manifest, tmp_path):
    job = two_rank_sweep.jobs[0]
    val_subjects = job.config["subjects"]["val"]
    # evaluate.py scores no subject that matches the checkpoint's names or fingerprints.
    checkpoint = torch.load(job.directory / "model.ckpt", weights_only=True)
    checkpoint["settings"]["subjects"] |= {"test": val_subjects, "val": []}
    checkpoint["seen"] = []
    torch.save(checkpoint, path := tmp_path / "unrestricted.ckpt")
    overrides = [*get_manifest_overrides(manifest), "diagnostics=false", "report=false"]
    windows = cli.run("evaluate", f"checkpoint={path}", *overrides).windows
    windows = windows[windows.subject.isin(val_subjects) & windows.unscored.isna()][::2]
    expected_mae_bpm = (windows.hr_bpm - windows.reference_bpm).abs().mean()
    assert read_best_epoch(job).val_mae_bpm == pytest.approx(expected_mae_bpm, abs=1e-3)


@pytest.mark.parametrize(
    "launcher", [[], [*SUBMITIT_LOCAL, TWO_TASKS]], ids=["torchrun", "submitit_local"]
)
def test_two_rank_job_started_twice_trains_once(cli, manifest, launcher):
    overrides = [*get_manifest_overrides(manifest), *SMALL_OVERRIDES, *TWO_RANKS, "report=false"]
    processes = [cli.start_process("train", *overrides, *launcher) for _ in range(2)]
    exit_statuses = [process.wait(timeout=600) for process in processes]
    assert exit_statuses == [0, 0], [process.log for process in processes]
    assert [run.epochs for run in read_offline_runs(cli.output)] == [[0, 1]]


@requires_slurm
def test_requeued_job_resumes_in_the_same_wandb_run(cli, manifest):
    process = cli.start_process(
        "train",
        *get_manifest_overrides(manifest),
        *SMALL_OVERRIDES,
        *TWO_RANKS,
        *SLURM,
        TWO_TASKS,
        "hydra.launcher.name=requeued",
        "trainer.max_epochs=40",
        "patience=null",
        "report=false",
    )
    wait_until((cli.output / "last.ckpt").exists)
    (first_run_directory,) = cli.output.glob("wandb/offline-run-*")
    job_id = subprocess.check_output(["squeue", "-h", "-n", "requeued", "-o", "%A"], text=True)
    subprocess.run(["scontrol", "requeue", job_id.strip()], check=True)
    assert process.wait(timeout=600) == 0, process.log
    (run,) = read_offline_runs(cli.output)
    assert first_run_directory.name.endswith(run.id)
    assert not first_run_directory.exists()
    assert run.epochs == list(range(40))
    log = "".join(path.read_text() for path in cli.output.glob("launcher/.submitit/*/*_0_log.out"))
    assert log.count("epoch 0 ") == 1


@pytest.mark.parametrize(
    "overrides", [TWO_RANKS, ["hydra/launcher=basic"], JOBLIB], ids=["torchrun", "basic", "joblib"]
)
def test_sigterm_stops_the_training_processes(cli, manifest, overrides):
    endless_overrides = [*SMALL_OVERRIDES, "trainer.max_epochs=9999", "patience=null"]
    process = cli.start_process(
        "train", *get_manifest_overrides(manifest), *endless_overrides, *overrides
    )
    try:
        # The epoch line shows that logging works in the process that trains.
        wait_until(lambda: (cli.output / "last.ckpt").exists() and "epoch 0 " in process.log)
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=120) == 128 + signal.SIGTERM
        with lock_file(cli.output / ".lock", wait=False):  # a surviving job would hold the lock
            assert not (cli.output / "model.ckpt").exists()
    finally:
        process.kill()
