"""No weights file, checkpoint or result directory can execute code."""

import pickle
import shutil

import numpy as np
import pytest
import torch

from tests.support.commands import (
    FAST_TRAINING_OVERRIDES,
    STORED_DIRECTORY,
    edit_config,
    get_manifest_overrides,
)
from tests.support.faults import MaliciousPickle

DATASET = STORED_DIRECTORY / "data"


@pytest.fixture
def marker_path(tmp_path):
    """The directory that each payload would create. A test fails if it exists afterwards."""
    path = tmp_path / "executed"
    yield path
    assert not path.exists()


@pytest.mark.parametrize("file_format", ["torch", "pickle"])
@pytest.mark.parametrize(
    "command_line",
    [
        "evaluate checkpoint={path}",
        "explain checkpoint={path}",
        "explain runs={path.parent}",
        "predict checkpoint={path} input={manifest.parent}",
        "export checkpoint={path}",
        "convert weights={path} model=physnet dataset=pure",
        "train init_from={path} dataset=manifest dataset.root={manifest}",
        "train backbone_from={path} model=pulseformer dataset=egoppg",
    ],
)
def test_weights_file_executes_no_code(
    cli, manifest, tmp_path, marker_path, command_line, file_format
):
    path, content = tmp_path / "model.ckpt", {"format": 1, "settings": MaliciousPickle(marker_path)}
    if file_format == "torch":
        torch.save(content, path)
    else:
        path.write_bytes(pickle.dumps(content, protocol=2))
    arguments = [template.format(path=path, manifest=manifest) for template in command_line.split()]
    assert f"{path} is corrupt" in cli.run_expecting_error(*arguments)


def test_resume_checkpoint_executes_no_code(cli, manifest, marker_path):
    overrides = [*get_manifest_overrides(manifest), *FAST_TRAINING_OVERRIDES, "readout=gap"]
    overrides += ["optimizer.lr=1e30"]  # diverges, which leaves an unfinished job to resume
    assert "not finite" in cli.run_expecting_error("train", *overrides)
    torch.save({"state_dict": MaliciousPickle(marker_path)}, path := cli.output / "last.ckpt")
    message = cli.run_expecting_error("train", *overrides)
    assert str(path) in message
    assert "Delete" in message


@pytest.mark.parametrize(
    ("command", "overrides"),
    [("evaluate", get_manifest_overrides(DATASET)), ("predict", [f"input={DATASET}"])],
)
@pytest.mark.parametrize(
    ("key", "value", "expected_message"),
    [
        ("name", "os.mkdir", "no model named"),
        ("name", "../dataset/synthetic", "no model named"),
        ("_target_", "os.mkdir", "_target_"),
    ],
)
def test_checkpoint_cannot_select_an_import_path(
    cli, tmp_path, key, value, expected_message, command, overrides
):
    content = torch.load(STORED_DIRECTORY / "job" / "model.ckpt", weights_only=True)
    content["settings"]["model"][key] = value
    torch.save(content, path := tmp_path / "model.ckpt")
    assert expected_message in cli.run_expecting_error(command, f"checkpoint={path}", *overrides)


@pytest.fixture
def job_directory(tmp_path):
    return shutil.copytree(STORED_DIRECTORY / "job", tmp_path / "runs")


def test_stored_predictions_execute_no_code(cli, job_directory, marker_path):
    path = job_directory / "predictions" / "r0.npz"
    np.savez(path, profile=np.array([MaliciousPickle(marker_path)]))
    assert f"{path} is corrupt" in cli.run_expecting_error("report", f"runs={job_directory}")


def test_stored_seed_executes_no_code(cli, job_directory, marker_path):
    edit_config(job_directory, seed=f"@pd.io.common.os.mkdir('{marker_path}')")  # a pandas query
    assert "is corrupt (seed is" in cli.run_expecting_error("report", f"runs={job_directory}")


def test_stored_yaml_executes_no_code(cli, job_directory, marker_path):
    content = f"job: !!python/object/apply:os.mkdir ['{marker_path}']"
    (job_directory / "config.yaml").write_text(content)
    assert "not valid YAML" in cli.run_expecting_error("report", f"runs={job_directory}")
