"""Kills, full disks and concurrent commands. A rerun must give the output of a run without faults.

For a longer search, set the environment variables FAULT_MOMENTS (kills per test) and FAULT_SEED.
"""

import os
import shutil
import signal
import sys
from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import torch

from rppg.files import compute_digest
from rppg.simulate.dataset import Simulation
from tests.support.commands import FAST_TRAINING_OVERRIDES, CommandOutput, get_manifest_overrides
from tests.support.faults import CommandProcess, Fault, find_temporary_files
from tests.support.processes import wait_until
from tests.support.wandb_files import read_offline_runs

KILL_COUNT = int(os.environ.get("FAULT_MOMENTS", 4))
SEED = int(os.environ.get("FAULT_SEED", 0))
SMALL_OVERRIDES = [*FAST_TRAINING_OVERRIDES, "train_stride_s=4", "diagnostics=false"]
TRAINING_OVERRIDES = {
    "job": [*SMALL_OVERRIDES, "trainer.max_epochs=4", "logger=wandb"],
    "sweep": ["-m", *SMALL_OVERRIDES, "readout=soft_argmax,gap", "fold=0,1", "logger=wandb"],
}
DISK_FULL_MESSAGE = "Not enough disk space"
LOG_NUMBERS = count()


class Command:
    """A command that can be run in any directory, which gets its output and its cache."""

    def __init__(self, name, overrides):
        self.name, self.overrides = name, overrides

    def start(self, directory, *overrides, **fault_options):
        arguments = [f"output={directory / 'out'}", f"cache={directory / 'cache'}", *overrides]
        fault = Fault(directory, **fault_options)
        log_path = directory.parent / f"command-{next(LOG_NUMBERS)}.log"
        return CommandProcess(self.name, [*self.overrides, *arguments], fault, log_path)

    def run_reference(self, directory):
        """Run without a fault, and keep the process and its outputs for comparison."""
        self.reference_process = self.start(directory)
        assert self.reference_process.wait_or_kill() == 0, self.reference_process.log
        self.expected_outputs = snapshot_outputs(directory)
        return self

    def assert_rerun_recovers(self, directory):
        process = self.start(directory)
        assert process.wait_or_kill() == 0, process.log
        assert snapshot_outputs(directory) == self.expected_outputs
        assert not find_temporary_files(directory)


def snapshot_outputs(directory):
    """Return a digest for each file by relative path, and a summary of each W&B run."""
    paths = (path for path in directory.rglob("*") if path.is_file() and "wandb" not in path.parts)
    runs = Counter(
        (run.name, run.exit_code, *run.epochs, run.summary.get("mae_bpm"))
        for run in read_offline_runs(directory / "out")
    )
    return {path.relative_to(directory): compute_result_digest(path) for path in paths}, runs


def compute_result_digest(path):
    """Return None for a file that holds timings or no results."""
    if path.suffix == ".ckpt":
        state_dict = torch.load(path, weights_only=True)["state_dict"]
        return compute_digest([tensor.numpy() for tensor in state_dict.values()])
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return compute_digest({name: arrays[name] for name in arrays if name != "elapsed_s"})
    is_result = path.suffix in (".csv", ".frames") or path.name == "metrics.json"
    has_timings = path.stem in ("history", "cost")
    return compute_digest(path.read_bytes()) if is_result and not has_timings else None


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    root = tmp_path_factory.mktemp("videos")
    Simulation(n_subjects=2, duration_s=3, size_px=96).write(root, workers=1)
    return root


@pytest.fixture(scope="module")
def preprocessing(videos, tmp_path_factory):
    overrides = [*get_manifest_overrides(videos), "model=wsfg", "model.size_px=[32,32]"]
    command = Command("prepare", [*overrides, "workers=1"])
    return command.run_reference(tmp_path_factory.mktemp("preprocessed"))


@pytest.fixture(scope="module", params=TRAINING_OVERRIDES)
def training(request, manifest, tmp_path_factory):
    overrides = [*get_manifest_overrides(manifest), *TRAINING_OVERRIDES[request.param]]
    return Command("train", overrides).run_reference(tmp_path_factory.mktemp("trained"))


def test_training_recovers_from_kills_at_random_steps(training, tmp_path):
    """Each run resumes the previous one, so together the kills span the whole command."""
    mean_step_count = training.reference_process.step_count / KILL_COUNT
    for step in np.random.default_rng(SEED).integers(2, max(12, 2 * mean_step_count), KILL_COUNT):
        process = training.start(tmp_path, kill_at_step=step)
        assert process.wait_or_kill() in (0, -signal.SIGKILL), process.log
        assert len(find_temporary_files(tmp_path)) <= 2
    training.assert_rerun_recovers(tmp_path)


def test_training_recovers_from_a_full_disk(training, tmp_path):
    step_count = training.reference_process.step_count
    step = np.random.default_rng(SEED).integers(step_count // 8, step_count // 2)
    for fault_options in ({"max_file_bytes": 30_000}, {"disk_full_from_step": step}):
        process = training.start(tmp_path, **fault_options)
        assert process.wait_or_kill() == 1
        assert DISK_FULL_MESSAGE in process.log
        assert "Traceback" not in process.log
        assert not find_temporary_files(tmp_path)
    training.assert_rerun_recovers(tmp_path)


def test_concurrent_copies_of_a_command_give_the_output_of_one(training, tmp_path):
    processes = [training.start(tmp_path) for _ in range(2)]
    exit_statuses = [process.wait_or_kill() for process in processes]
    assert exit_statuses == [0, 0], [process.log for process in processes]
    assert snapshot_outputs(tmp_path) == training.expected_outputs


def test_preprocessing_recovers_from_kills_at_random_times(preprocessing, tmp_path):
    for _ in range(2):  # killed while writing frames
        stale_paths = set(find_temporary_files(tmp_path))
        process = preprocessing.start(tmp_path)
        wait_until(
            lambda stale_paths=stale_paths: set(find_temporary_files(tmp_path)) - stale_paths,
            interval_s=0.005,
        )
        process.kill()
    assert len(find_temporary_files(tmp_path)) <= 1
    for fraction in np.random.default_rng(SEED).uniform(0.5, 1, KILL_COUNT // 2):
        timeout_s = fraction * preprocessing.reference_process.elapsed_s
        assert preprocessing.start(tmp_path).wait_or_kill(timeout_s) in (0, -signal.SIGKILL)
    preprocessing.assert_rerun_recovers(tmp_path)


def test_full_cache_is_not_reported_as_an_error_of_a_recording(preprocessing, tmp_path):
    process = preprocessing.start(tmp_path, max_file_bytes=50_000)
    assert process.wait_or_kill() == 1
    assert DISK_FULL_MESSAGE in process.log
    assert "exclude" not in process.log
    assert not find_temporary_files(tmp_path)
    assert not (tmp_path / "out").exists()
    preprocessing.assert_rerun_recovers(tmp_path)


@pytest.fixture(scope="module")
def shared_cache(preprocessing, tmp_path_factory):
    """The directory of two concurrent commands with one cache, and the second one's output."""
    directory, second_output = tmp_path_factory.mktemp("shared"), tmp_path_factory.mktemp("second")
    processes = [
        preprocessing.start(directory),
        preprocessing.start(directory, f"output={second_output}"),
    ]
    assert [process.wait_or_kill() for process in processes] == [0, 0]
    return directory, second_output


def test_concurrent_commands_share_one_cache(preprocessing, shared_cache):
    directory, second_output = shared_cache
    assert snapshot_outputs(directory) == preprocessing.expected_outputs
    expected_tables = CommandOutput(directory / "out").read_tables()
    assert CommandOutput(second_output).read_tables() == expected_tables


def test_partly_purged_cache_is_rebuilt(preprocessing, shared_cache, tmp_path):
    shutil.copytree(shared_cache[0], tmp_path, dirs_exist_ok=True)
    first_path, second_path = sorted(tmp_path.rglob("*.frames"))
    first_path.unlink()
    os.truncate(second_path.with_suffix(".npz"), 100)
    preprocessing.assert_rerun_recovers(tmp_path)


def test_video_modified_without_changing_size_or_mtime_is_decoded_again(videos, tmp_path):
    video = shutil.copytree(videos, tmp_path / "data") / "s01-c1.mkv"
    overrides = [*get_manifest_overrides(video.parent), "dataset.exclude=[s02]"]
    command = Command("prepare", overrides).run_reference(tmp_path)
    status = video.stat()
    video.write_bytes(bytes(status.st_size))
    os.utime(video, ns=(status.st_atime_ns, status.st_mtime_ns))
    process = command.start(tmp_path)
    assert process.wait_or_kill() == 1
    assert "cannot be decoded" in process.log


@pytest.mark.skipif(sys.platform != "linux", reason="finds the worker through /proc")
def test_killed_worker_fails_the_command_with_the_name_of_its_recording(videos, tmp_path):
    overrides = [*get_manifest_overrides(videos), "workers=1", "logger=none"]
    process = Command("evaluate", overrides).start(tmp_path)
    wait_until(lambda: list(tmp_path.rglob("*.lock")), interval_s=0.005)
    for path in Path(f"/proc/{process.pid}/task").glob("*/children"):
        for pid in path.read_text().split():
            os.kill(int(pid), signal.SIGKILL)
    assert process.wait_or_kill() == 1
    assert "s01-c1: the worker process died" in process.log
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
def test_signal_during_training_stops_the_sweep_with_its_status(manifest, tmp_path, signal_number):
    endless_overrides = ["trainer.max_epochs=9999", "patience=null", "logger=none", "fold=all"]
    overrides = [*get_manifest_overrides(manifest), *SMALL_OVERRIDES, *endless_overrides]
    process = Command("train", overrides).start(tmp_path)
    wait_until(lambda: list(tmp_path.rglob("last.ckpt")))
    process.send_signal(signal_number)
    assert process.wait_or_kill(120) == 128 + signal_number
    assert "Job 1" in process.log
    assert "Job 2" not in process.log
    assert not list(tmp_path.rglob("model.ckpt"))
