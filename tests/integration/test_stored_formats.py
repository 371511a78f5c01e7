"""Files of every released format open. Newer and corrupt files are rejected by name."""

import shutil
from functools import reduce
from operator import getitem

import numpy as np
import pandas as pd
import pytest
import torch

from rppg.checkpoints.checkpoint import FORMAT as CHECKPOINT_FORMAT
from rppg.results.directory import FORMAT as RESULT_FORMAT
from tests.support.commands import (
    STORED_DIRECTORY,
    CommandOutput,
    edit_config,
    get_manifest_overrides,
)

STORED_JOB = CommandOutput(STORED_DIRECTORY / "job")
CHECKPOINT_PATH = STORED_JOB.directory / "model.ckpt"
DATASET_OVERRIDES = get_manifest_overrides(STORED_DIRECTORY / "data")
INVALID_CHECKPOINT_MESSAGE = "is not a model.ckpt"


@pytest.fixture
def stored_copy(tmp_path):
    return shutil.copytree(STORED_DIRECTORY, tmp_path / "stored")


@pytest.fixture
def checkpoint_content():
    return torch.load(CHECKPOINT_PATH, weights_only=True)


def evaluate_expecting_error(cli, checkpoint_content, directory):
    torch.save(checkpoint_content, path := directory / "edited.ckpt")
    return cli.run_expecting_error("evaluate", f"checkpoint={path}", *DATASET_OVERRIDES)


def test_current_formats_have_stored_files():
    for version in (RESULT_FORMAT, CHECKPOINT_FORMAT):
        assert (STORED_DIRECTORY.parent / f"format-{version}" / "job" / "model.ckpt").exists()


def test_evaluating_the_checkpoint_gives_the_stored_windows(cli):
    overrides = [*DATASET_OVERRIDES, "diagnostics=false", "report=false"]
    windows = cli.run("evaluate", f"checkpoint={CHECKPOINT_PATH}", *overrides).windows
    columns = ["start_s", "hr_bpm", "low_bpm", "high_bpm", "reference_bpm", "constant_bpm"]
    np.testing.assert_allclose(windows[columns], STORED_JOB.windows[columns], atol=0.02)


def test_predicting_with_the_checkpoint_gives_the_stored_heart_rates(cli):
    overrides = [f"input={STORED_DIRECTORY / 'data' / 'r0.npz'}", "abstain=false", "plot=false"]
    windows = cli.run("predict", f"checkpoint={CHECKPOINT_PATH}", *overrides).windows
    np.testing.assert_allclose(windows.hr_bpm, STORED_JOB.windows.hr_bpm, atol=0.02)


def test_report_on_the_job_has_its_stored_mae(cli):
    directory = cli.run("report", f"runs={STORED_JOB.directory}").directory
    best_row = pd.read_csv(directory / "tables" / "overall.csv").iloc[0]
    assert best_row.mae_bpm == pytest.approx(STORED_JOB.metrics["mae_bpm"], abs=1e-5)


def test_report_on_the_attribution_has_its_stored_saco(cli):
    (saco,) = pd.read_csv(STORED_DIRECTORY / "explanation" / "scores.csv").saco
    directory = cli.run("report", f"runs={STORED_DIRECTORY / 'explanation'}").directory
    assert f"SaCo of {saco:.2f}" in (directory / "report.html").read_text()


@pytest.mark.parametrize("command_line", ["evaluate", "explain", "export", "predict input=x.mp4"])
def test_checkpoint_of_a_newer_format_is_rejected(cli, tmp_path, command_line):
    torch.save({"format": CHECKPOINT_FORMAT + 1, "new_key": ""}, path := tmp_path / "model.ckpt")
    message = cli.run_expecting_error(*command_line.split(), f"checkpoint={path}")
    assert "Upgrade rppg-lab" in message


@pytest.mark.parametrize("kind", ["job", "explanation"])
def test_report_rejects_results_of_a_newer_format(cli, stored_copy, kind):
    edit_config(stored_copy / kind, **{kind: {"id": "new", "format": RESULT_FORMAT + 1}})
    assert "Upgrade rppg-lab" in cli.run_expecting_error("report", f"runs={stored_copy / kind}")


def test_output_directory_of_a_newer_format_is_rejected(cli, stored_copy):
    edit_config(stored_copy / "job", job={"id": "new", "format": RESULT_FORMAT + 1})
    message = cli.run_expecting_error("evaluate", *DATASET_OVERRIDES, output=stored_copy / "job")
    assert "Upgrade rppg-lab" in message


@pytest.mark.parametrize(
    ("name", "truncate"),
    [
        ("windows.csv", lambda content: content[: content.rindex(b"\n", 0, -1) + 1]),
        ("windows.csv", lambda content: content[:-12]),
        ("windows.csv", lambda content: b""),
        ("metrics.json", lambda content: content[:100]),
        ("metrics.json", lambda content: b"{}"),
        ("predictions/r0.npz", lambda content: content[:1000]),
        ("config.yaml", lambda content: content[: content.rindex(b"\ngit:")]),
    ],
)
def test_truncated_result_file_is_named(cli, stored_copy, name, truncate):
    path = stored_copy / "job" / name
    path.write_bytes(truncate(path.read_bytes()))
    assert f"{path} is corrupt" in cli.run_expecting_error("report", f"runs={stored_copy / 'job'}")


def test_checkpoint_with_zeroed_bytes_is_rejected(cli, checkpoint_content, tmp_path):
    weights = max(checkpoint_content["state_dict"].values(), key=torch.numel).numpy().tobytes()
    path = tmp_path / "model.ckpt"
    path.write_bytes(CHECKPOINT_PATH.read_bytes().replace(weights, bytes(len(weights))))
    message = cli.run_expecting_error("evaluate", f"checkpoint={path}", *DATASET_OVERRIDES)
    assert f"{path} is corrupt" in message


@pytest.mark.parametrize("changes", [{"settings": {}}, {"state_dict": None}, {"rates_bpm": [1.0]}])
def test_checkpoint_with_an_incomplete_entry_is_rejected(
    cli, checkpoint_content, tmp_path, changes
):
    message = evaluate_expecting_error(cli, checkpoint_content | changes, tmp_path)
    assert INVALID_CHECKPOINT_MESSAGE in message


@pytest.mark.parametrize(
    ("key", "value", "expected_message"),
    [
        ("tracking.every_frames", "6", INVALID_CHECKPOINT_MESSAGE),
        ("subjects.test", [["ann"]], INVALID_CHECKPOINT_MESSAGE),
        ("model.width", "wide", "model.width is 'wide'"),
        ("model.cells", "false", "model.cells is 'false'"),
        ("protocol.margin_s", "5", INVALID_CHECKPOINT_MESSAGE),
        ("abstain", None, INVALID_CHECKPOINT_MESSAGE),
        ("trainer.precision", 32, INVALID_CHECKPOINT_MESSAGE),
    ],
)
def test_checkpoint_with_a_config_value_of_the_wrong_type_is_rejected(
    cli, checkpoint_content, tmp_path, key, value, expected_message
):
    *parent_keys, name = key.split(".")
    reduce(getitem, parent_keys, checkpoint_content["settings"])[name] = value
    assert expected_message in evaluate_expecting_error(cli, checkpoint_content, tmp_path)
