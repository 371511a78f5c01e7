"""No result is more readable than the recordings that it derives from."""

import os

import pytest

from tests.support.commands import STORED_DIRECTORY, get_manifest_overrides
from tests.support.permissions import get_file_modes, use_default_umask
from tests.support.traces import write_trace_dataset

pytestmark = pytest.mark.skipif(os.name != "posix", reason="tests POSIX modes")


@pytest.fixture(scope="module", autouse=True)
def default_umask():
    with use_default_umask():
        yield


@pytest.fixture(scope="module")
def dataset(tmp_path_factory, default_umask):
    """Two recordings, of which only r1.npz is private."""
    rates_bpm = {"x": 70, "y": 90}
    root = write_trace_dataset(tmp_path_factory.mktemp("data"), rates_bpm, duration_s=21).parent
    root.chmod(0o755)  # pytest creates it with 0o700
    (root / "r1.npz").chmod(0o600)
    return root


@pytest.fixture(scope="module")
def evaluation(create_cli, dataset):
    return create_cli().run("evaluate", *get_manifest_overrides(dataset), "diagnostics=false")


def test_evaluation_follows_the_least_readable_recording(evaluation):
    assert get_file_modes(evaluation.directory) == {0o600}


def test_report_follows_its_results(cli, evaluation):
    evaluation.directory.parent.chmod(0o755)  # pytest creates it with 0o700
    assert get_file_modes(cli.run("report", f"runs={evaluation.directory}").directory) == {0o600}


def test_attribution_follows_the_least_readable_recording(cli, dataset):
    checkpoint_path = STORED_DIRECTORY / "job" / "model.ckpt"
    overrides = [f"checkpoint={checkpoint_path}", "steps=2", "chance=false", "protocol.margin_s=0"]
    attribution = cli.run("explain", *get_manifest_overrides(dataset), *overrides, "max_clips=1")
    assert get_file_modes(attribution.directory) == {0o600}


def test_prediction_follows_the_least_readable_recording(cli, dataset):
    prediction = cli.run("predict", f"input={dataset}", "plot=false")
    assert get_file_modes(prediction.directory) == {0o600}


def test_prediction_for_a_public_recording_is_public(cli, dataset):
    prediction = cli.run("predict", f"input={dataset / 'r0.npz'}")
    assert get_file_modes(prediction.directory) == {0o644}
