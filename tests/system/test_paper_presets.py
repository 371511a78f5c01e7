"""The experiments and sweeps that reproduce a paper use its data, frames and precision."""

from itertools import product

import pytest

from rppg.commands.composition import compose_config, compose_job_config
from rppg.commands.overrides import expand_sweep, read_sweep_file
from rppg.config.schema import JobConfig
from rppg.models.factory import inspect_model
from rppg.preprocessing.cache import Cache
from rppg.preprocessing.loading import list_recordings, load_cohort
from rppg.simulate.dataset import Simulation
from tests.support.networks import get_small_model_overrides
from tests.support.preprocessing import run_tasks_in_process

SLOW_FPS, DURATION_S = 23, 4


def compose_sweep(name, *arguments, required_value=None):
    """Return the sweep's configs; with `required_value`, those in which an override has it."""
    return [
        JobConfig.from_mapping(compose_config("train", overrides))
        for entry in read_sweep_file(name)
        for overrides in expand_sweep([*entry, *arguments])
        if required_value is None or any(override.value == required_value for override in overrides)
    ]


def test_cross_dataset_sweep_uses_the_toolbox_subset_of_ubfc_phys(cache, tmp_path):
    for number, task in product(range(1, 57), ("T1", "T2", "T3")):
        directory = tmp_path / "ubfc_phys" / f"s{number}"
        directory.mkdir(parents=True, exist_ok=True)
        (directory / f"vid_s{number}_{task}.avi").touch()
        (directory / f"bvp_s{number}_{task}.csv").touch()
    configs = compose_sweep("cross_dataset", f"data_dir={tmp_path}", required_value="ubfc_phys")
    recording_counts = [
        len(list_recordings(config.scored_dataset, Cache(cache, 1)).recordings)
        for config in configs
        if config.scored_dataset.name == "ubfc_phys"
    ]
    assert recording_counts == [56 * 3 - 67] * 18


@pytest.mark.parametrize("name", ["wsfg_transform", "wsfg_comparison"])
def test_wsfg_sweep_runs_in_float32(name):
    assert {config.trainer.precision for config in compose_sweep(name)} == {"32-true"}


@pytest.fixture(scope="module", autouse=True)
def in_process_tasks():
    """Starting a worker process costs more than simulating or extracting these short videos."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("rppg.simulate.tasks.run_tasks", run_tasks_in_process)
        monkeypatch.setattr("rppg.preprocessing.cache.run_tasks", run_tasks_in_process)
        yield


@pytest.fixture(scope="module")
def slow_ubfc_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    simulation = Simulation("ubfc", n_subjects=1, duration_s=DURATION_S, fps=SLOW_FPS, size_px=96)
    simulation.write(directory / "ubfc", workers=1)
    return directory


@pytest.mark.parametrize("experiment", ["rhythmformer_paper", "xai_paper", "toolbox"])
def test_preset_does_not_resample_a_slow_ubfc_recording(cache, slow_ubfc_directory, experiment):
    config = compose_job_config(
        f"experiment={experiment}",
        "dataset=ubfc",
        f"data_dir={slow_ubfc_directory}",
        *get_small_model_overrides("rhythmformer"),
    )
    input_spec = inspect_model(config.model).input_spec
    extractor = input_spec.create_extractor(config.data.tracking.every_frames)
    cohort = load_cohort(config.data.dataset, config.data.protocol, extractor, Cache(cache, 1))
    video = input_spec.build_inputs(cohort.recordings[0])
    assert video.source_positions.tolist() == list(range(DURATION_S * SLOW_FPS))
