"""Checkpoints in the commands that need video or the ONNX exporter."""

import pytest
import torch

from rppg.simulate.dataset import Simulation
from tests.support import golden
from tests.support.commands import get_manifest_overrides
from tests.support.training import NO_REPORT_OVERRIDES, ONE_EPOCH_OVERRIDES, assert_no_local_path


@pytest.fixture(scope="module")
def pure_overrides(tmp_path_factory):
    data_directory = tmp_path_factory.mktemp("data")
    Simulation("pure", 2, 1, 11, size_px=96).write(data_directory / "pure", workers=1)
    return [f"data_dir={data_directory}", "protocol.margin_s=0", "workers=1", *NO_REPORT_OVERRIDES]


@pytest.fixture
def convert_pure_weights(cli, tmp_path):
    """Return a function that converts weights trained on PURE, and returns `checkpoint=FILE`."""

    def convert_weights(*overrides):
        torch.save(golden.generate_state_dict("factorizephys"), path := tmp_path / "weights.pth")
        overrides = ["model=factorizephys", "model.size_px=[48,48]", "dataset=pure", *overrides]
        job = cli.run("convert", f"weights={path}", *overrides, output=tmp_path / "converted")
        return f"checkpoint={job.directory / 'model.ckpt'}"

    return convert_weights


def test_converted_weights_are_not_scored_on_their_training_dataset(
    cli, convert_pure_weights, pure_overrides
):
    message = cli.run_expecting_error("evaluate", convert_pure_weights(), *pure_overrides)
    assert "trained on every subject of dataset=pure" in message


def test_converted_weights_are_scored_on_held_out_subjects(
    cli, convert_pure_weights, pure_overrides
):
    job = cli.run("evaluate", convert_pure_weights("held_out=[02]"), *pure_overrides)
    assert set(job.windows.subject) == {"02"}


def test_onnx_file_contains_no_local_path(cli, manifest, tmp_path):
    pytest.importorskip("onnxscript")
    overrides = [*get_manifest_overrides(manifest), *ONE_EPOCH_OVERRIDES]
    job = cli.run("train", *overrides, output=tmp_path / "job")
    export = cli.run("export", f"checkpoint={job.directory / 'model.ckpt'}")
    assert_no_local_path(export.directory / "model.onnx", tmp_path)
