"""A model either trains on a dataset, or is rejected with a reason before any video is decoded.

Compatibility depends only on the input spec. The cases are therefore every dataset with one model
of each input kind, and every model with one dataset, instead of the full product.
"""

from functools import cache

import pytest

from rppg.commands.composition import compose_job_config, list_group_options
from rppg.config.registry import find_config_file
from rppg.files import read_yaml
from rppg.models.factory import inspect_model
from rppg.preprocessing.cache import Cache
from rppg.preprocessing.loading import list_recordings
from rppg.simulate.dataset import Simulation
from tests.support.networks import get_small_model_overrides
from tests.support.preprocessing import run_tasks_in_process
from tests.support.traces import write_trace_dataset

# "traces" is a manifest of traces files, and "manifest" one of videos.
DATASETS = [name for name in list_group_options("dataset") if name != "synthetic"] + ["traces"]
TRACE_DATASETS = ("traces", "varied")
IMU_DATASETS = ("manifest", "egoppg")
MODELS = list_group_options("model")
REPRESENTATIVE_MODELS = {
    "bvp": "pos_fft",
    "rgb_traces": "ridge",
    "clips": "physnet",
    "clips_with_imu": "pulseformer",
}
ONE_STEP_OVERRIDES = [
    "split=fixed",
    "split.val=[]",
    "protocol.margin_s=0",
    "trainer.max_epochs=1",
    "trainer.limit_train_batches=1",
    "diagnostics=false",
    "report=false",
    "workers=1",
]


def get_input_kind(model):
    """Return the expected key of REPRESENTATIVE_MODELS, without building the model."""
    if "clip_frames" in read_yaml(find_config_file("model", model)):
        return "clips_with_imu" if model == "pulseformer" else "clips"
    return "rgb_traces" if model == "ridge" else "bvp"


def get_expected_error(model, dataset):
    input_kind = get_input_kind(model)
    if not input_kind.startswith("clips"):
        return "shows no face" if dataset == "egoppg" else None
    if dataset in TRACE_DATASETS:
        return "is a traces file, but this model reads video"
    return "has no IMU" if input_kind == "clips_with_imu" and dataset not in IMU_DATASETS else None


PAIRS = [(model, dataset) for dataset in DATASETS for model in REPRESENTATIVE_MODELS.values()] + [
    (model, "egoppg" if get_input_kind(model).startswith("clips") else "traces")
    for model in MODELS
    if model not in REPRESENTATIVE_MODELS.values()
]


@pytest.fixture(scope="module", autouse=True)
def in_process_tasks():
    """Starting a worker process costs more than simulating or extracting these short videos."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("rppg.simulate.tasks.run_tasks", run_tasks_in_process)
        monkeypatch.setattr("rppg.preprocessing.cache.run_tasks", run_tasks_in_process)
        yield


@pytest.fixture(scope="module")
def write_dataset(tmp_path_factory):
    """Return a function that writes a dataset of two subjects once, and returns its overrides."""

    @cache
    def write_once(name):
        if name == "varied":
            arguments = ["n_subjects=2", "per_person=[0,0,1]", "hr_bpm=[70,75]"]
            return ["dataset=varied", *(f"dataset.{argument}" for argument in arguments)]
        root = tmp_path_factory.mktemp(name)
        if name == "traces":
            manifest = write_trace_dataset(root, {"a": 70, "b": 90}, duration_s=11)
            return ["dataset=manifest", f"dataset.root={manifest}"]
        duration_s = 16 if name == "ncku" else 11
        Simulation(name, n_subjects=2, duration_s=duration_s, size_px=96).write(root, workers=1)
        return [f"dataset={name}", f"dataset.root={root}"]

    return write_once


@pytest.mark.parametrize(
    ("model", "dataset"), [pair for pair in PAIRS if not get_expected_error(*pair)]
)
def test_compatible_pair_scores_every_window(cli, write_dataset, monkeypatch, model, dataset):
    monkeypatch.setattr("rppg.inference.latency.MAX_REPEAT_COUNT", 1)
    overrides = [*write_dataset(dataset), *get_small_model_overrides(model), *ONE_STEP_OVERRIDES]
    listing = list_recordings(compose_job_config(*overrides).data.dataset, Cache(cli.cache, 1))
    job = cli.run("train", *overrides, f"split.test=[{listing.recordings[0].subject}]")
    assert job.metrics["recordings"]["used"] == 1
    assert job.metrics["windows"]["used"] > 0
    assert job.windows.hr_bpm.notna().all()


@pytest.mark.parametrize(
    ("model", "dataset"), [pair for pair in PAIRS if get_expected_error(*pair)]
)
def test_incompatible_pair_is_rejected_before_decoding(
    cli, write_dataset, monkeypatch, model, dataset
):
    monkeypatch.setattr(Cache, "extract_missing", lambda *_: pytest.fail("Decoding started."))
    overrides = [*write_dataset(dataset), *get_small_model_overrides(model), *ONE_STEP_OVERRIDES]
    assert get_expected_error(model, dataset) in cli.run_expecting_error("train", *overrides)


def test_every_model_has_the_input_kind_that_its_cases_assume():
    actual = {}
    for model in MODELS:
        spec = inspect_model(compose_job_config(*get_small_model_overrides(model)).model).input_spec
        actual[model] = "clips_with_imu" if getattr(spec, "reads_imu", False) else spec.kind
    assert actual == {model: get_input_kind(model) for model in MODELS}
