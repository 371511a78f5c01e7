"""No command writes into a dataset, or overwrites the results of another run."""

import errno
import os
import shutil

import pandas as pd
import pytest
import torch

from rppg.inference.predictor import Predictor
from tests.support import golden
from tests.support.commands import STORED_DIRECTORY, edit_config, get_manifest_overrides
from tests.support.traces import write_trace_dataset

COMMANDS = ["train", "evaluate", "explain", "predict", "prepare", "report", "convert", "export"]


def write_dataset(directory):
    return write_trace_dataset(directory, {"x": 70, "y": 90}, duration_s=21).parent


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file() and path.name != ".lock")
    return {path: path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def shared_dataset(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("data"))


@pytest.fixture
def dataset(shared_dataset):
    """A dataset directory. A test fails if it adds or removes a path there."""
    paths = sorted(shared_dataset.rglob("*"))
    yield shared_dataset
    assert sorted(shared_dataset.rglob("*")) == paths


@pytest.fixture(scope="module")
def overrides_by_command(shared_dataset, tmp_path_factory):
    """Valid overrides for each command that writes files. All refer to `shared_dataset`."""
    directory = tmp_path_factory.mktemp("inputs")
    torch.save(
        golden.generate_state_dict("factorizephys"), weights_path := directory / "weights.pth"
    )
    checkpoint = torch.load(STORED_DIRECTORY / "job" / "model.ckpt", weights_only=True)
    checkpoint["settings"]["dataset"]["root"] = str(shared_dataset)
    torch.save(checkpoint, checkpoint_path := directory / "model.ckpt")
    runs_directory = shutil.copytree(STORED_DIRECTORY / "job", directory / "runs")
    edit_config(runs_directory, dataset=checkpoint["settings"]["dataset"])
    dataset_overrides = get_manifest_overrides(shared_dataset)
    return {
        "train": [*dataset_overrides, "model=pos_fft", "split=everyone"],
        "evaluate": [f"checkpoint={checkpoint_path}"],
        "explain": [f"checkpoint={checkpoint_path}", "protocol.margin_s=0"],
        "predict": [f"input={shared_dataset}", "plot=false"],
        "prepare": dataset_overrides,
        "report": [f"runs={runs_directory}"],
        "convert": [f"weights={weights_path}", "model=factorizephys", *dataset_overrides],
        "export": [f"checkpoint={checkpoint_path}"],
    }


@pytest.mark.parametrize("command", COMMANDS)
def test_output_inside_the_dataset_is_rejected(
    cli, overrides_by_command, dataset, tmp_path, command
):
    (tmp_path / "link").symlink_to(dataset)
    for output in (dataset, dataset / "a" / "b", tmp_path / "link" / "a"):
        message = cli.run_expecting_error(command, *overrides_by_command[command], output=output)
        assert "output=DIR outside" in message


@pytest.mark.parametrize("command", ["train", "evaluate", "explain", "prepare"])
def test_cache_inside_the_dataset_is_rejected(cli, overrides_by_command, dataset, command):
    overrides = [*overrides_by_command[command], f"cache={dataset}/cache"]
    assert "cache=DIR outside" in cli.run_expecting_error(command, *overrides)


def test_converted_copy_inside_the_dataset_is_rejected(cli, dataset):
    overrides = [*get_manifest_overrides(dataset), f"convert={dataset}/converted"]
    assert "convert=DIR outside" in cli.run_expecting_error("prepare", *overrides)


def test_output_inside_the_test_dataset_is_rejected(cli, dataset):
    overrides = ["test_dataset=manifest", f"test_dataset.root={dataset}"]
    message = cli.run_expecting_error("train", *overrides, output=dataset / "a")
    assert "output=DIR outside" in message


def test_output_beside_the_manifest_file_is_rejected(cli, dataset):
    overrides = get_manifest_overrides(dataset / "manifest.csv")
    assert "output=DIR outside" in cli.run_expecting_error("evaluate", *overrides, output=dataset)


def test_default_output_inside_the_dataset_is_rejected(cli, dataset, monkeypatch):
    monkeypatch.chdir(dataset)
    message = cli.run_expecting_error("evaluate", *get_manifest_overrides("."), output="null")
    assert "output=DIR outside" in message


@pytest.fixture
def parent_manifest(tmp_path):
    """A manifest with one recording beside it, and one in its subdirectory `data`."""
    shutil.move(write_dataset(tmp_path / "data") / "r0.npz", tmp_path)
    (manifest := tmp_path / "custom.csv").write_text("subject,traces\nx,r0.npz\ny,data/r1.npz")
    return manifest


@pytest.mark.parametrize("output", ["data", "data/results"])
def test_output_in_the_directory_of_a_listed_recording_is_rejected(
    cli, parent_manifest, tmp_path, output
):
    overrides = get_manifest_overrides(parent_manifest)
    message = cli.run_expecting_error("prepare", *overrides, output=tmp_path / output)
    assert "output=DIR outside" in message


def test_output_in_another_subdirectory_of_the_manifest_is_allowed(cli, parent_manifest):
    audit = cli.run("prepare", *get_manifest_overrides(parent_manifest))
    assert (audit.directory / "audit.csv").exists()


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("job_path", [".", "jobs/a", "x/a"], ids=["job", "sweep", "user"])
def test_existing_results_are_not_overwritten(cli, overrides_by_command, job_path, command):
    shutil.copytree(STORED_DIRECTORY / "job", cli.output / job_path)
    names = ["reference.csv", "model.onnx", *([] if job_path == "." else ["report.html"])]
    for name in names:
        (cli.output / name).write_text("existing")
    expected_files = read_files(cli.output)
    assert "another output=DIR" in cli.run_expecting_error(command, *overrides_by_command[command])
    assert read_files(cli.output) == expected_files


@pytest.fixture
def forbid_computation(monkeypatch):
    """Fail the test when any command reaches its expensive step."""
    for target in (
        "rppg.preprocessing.cache.Cache.extract_missing",
        "rppg.inference.predictor.Predictor.__call__",
        "rppg.inference.onnx.export_onnx",
        "rppg.jobs.reporting.write_report",
    ):
        monkeypatch.setattr(target, lambda *_, target=target, **__: pytest.fail(f"{target} ran."))


@pytest.mark.usefixtures("forbid_computation")
@pytest.mark.parametrize("command", COMMANDS)
def test_unwritable_output_is_reported_before_any_computation(cli, overrides_by_command, command):
    cli.output.write_text("a regular file")
    overrides, output = overrides_by_command[command], cli.output / "results"
    assert "not writable" in cli.run_expecting_error(command, *overrides, output=output)


@pytest.mark.usefixtures("forbid_computation")
@pytest.mark.parametrize("command", COMMANDS)
def test_output_without_flock_is_reported_before_any_computation(
    cli, overrides_by_command, monkeypatch, command
):
    def raise_enosys(*arguments):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr("fcntl.flock", raise_enosys)
    overrides, output = overrides_by_command[command], cli.output / "results"
    assert "does not support flock" in cli.run_expecting_error(command, *overrides, output=output)


def test_user_file_named_scores_csv_is_not_a_finished_attribution(cli, overrides_by_command):
    cli.output.mkdir()
    (cli.output / "scores.csv").write_text("existing\n")
    message = cli.run_expecting_error("explain", *overrides_by_command["explain"])
    assert "names of results" in message


def test_audit_replaces_only_an_audit_of_the_same_dataset(cli, dataset, manifest):
    expected_tables = cli.run("prepare", *get_manifest_overrides(dataset)).read_tables()
    message = cli.run_expecting_error("prepare", *get_manifest_overrides(manifest))
    assert "another dataset" in message
    assert cli.run("prepare", *get_manifest_overrides(dataset)).read_tables() == expected_tables


def test_slower_of_two_predictions_into_one_output_is_rejected(cli, dataset, monkeypatch):
    predict = Predictor.__call__

    def predict_after_another_command(*arguments, **options):
        monkeypatch.setattr(Predictor, "__call__", predict)
        cli.run("predict", f"input={dataset / 'r1.npz'}", "plot=false")
        return predict(*arguments, **options)

    monkeypatch.setattr(Predictor, "__call__", predict_after_another_command)
    message = cli.run_expecting_error("predict", f"input={dataset / 'r0.npz'}", "plot=false")
    assert "another job" in message
    assert set(pd.read_csv(cli.output / "windows.csv").recording) == {"r1"}
