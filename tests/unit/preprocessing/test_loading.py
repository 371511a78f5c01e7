"""Loading a cohort from traces and from video, through the cache."""

import shutil

import numpy as np
import pytest

from rppg.config.schema import DatasetConfig, ProtocolConfig
from rppg.errors import UserError
from rppg.preprocessing.cache import Cache
from rppg.preprocessing.extractors.traces import TraceExtractor
from rppg.preprocessing.inputs.bvp import BVPInputSpec
from rppg.preprocessing.loading import load_cohort, load_compatible_cohort, requires_decoding
from rppg.simulate.dataset import Simulation
from tests.support.preprocessing import run_tasks_in_process
from tests.support.traces import make_traces, write_trace_dataset

PROTOCOL = ProtocolConfig.from_mapping(
    {"name": "default", "reference": "waveform", "margin_s": 0, "published": None}
)
EXTRACTOR = TraceExtractor(landmark_interval=6)


def create_dataset_config(root, **values):
    return DatasetConfig.from_mapping({"name": "manifest", "root": str(root), **values})


@pytest.fixture(scope="module", autouse=True)
def no_worker_processes():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("rppg.preprocessing.cache.run_tasks", run_tasks_in_process)
        monkeypatch.setattr("rppg.simulate.tasks.run_tasks", run_tasks_in_process)
        yield


@pytest.fixture(scope="module")
def simulated_root(tmp_path_factory, no_worker_processes):
    root = tmp_path_factory.mktemp("simulated") / "data"
    Simulation(n_subjects=2, duration_s=2, fps=10, size_px=96).write(root)
    return root


@pytest.fixture
def video_root(simulated_root, tmp_path):
    """A copy of the videos s01-c1 and s02-c1, which a test may modify."""
    return shutil.copytree(simulated_root, tmp_path / "data")


@pytest.fixture
def cache_directory(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def load(cache_directory):
    """Return a function that loads a manifest with a new `Cache` object, as a command does."""

    def load_manifest(root, extractor=EXTRACTOR, **values):
        dataset = create_dataset_config(root, **values)
        return load_cohort(dataset, PROTOCOL, extractor, Cache(cache_directory))

    return load_manifest


def read_entry_mtimes(cache_directory):
    return {path: path.stat().st_mtime_ns for path in cache_directory.rglob("*.npz")}


def test_cache_entries_are_reused(load, video_root, cache_directory):
    load(video_root)
    expected = read_entry_mtimes(cache_directory)
    load(video_root)
    assert len(expected) == 2
    assert read_entry_mtimes(cache_directory) == expected


def test_another_landmark_interval_gets_its_own_entries(load, video_root, cache_directory):
    load(video_root)
    load(video_root, TraceExtractor(landmark_interval=2))
    assert len(read_entry_mtimes(cache_directory)) == 4


def test_cache_does_not_hide_a_video_that_became_corrupt(load, video_root):
    load(video_root)
    (video_root / "s02-c1.mkv").write_bytes(b"not a video")
    with pytest.raises(UserError, match=r"s02-c1: .* cannot be decoded") as error_info:
        load(video_root)
    assert "dataset.exclude=[s02-c1]" in str(error_info.value)


def test_excluded_video_is_not_decoded(load, video_root, cache_directory):
    (video_root / "s02-c1.mkv").write_bytes(b"not a video")
    assert load(video_root, exclude=["s02-c1"]).excluded == {"s02-c1": "dataset.exclude"}
    assert len(read_entry_mtimes(cache_directory)) == 1


def test_exclusion_keeps_the_entries_of_the_other_recordings(load, video_root, cache_directory):
    load(video_root)
    expected = read_entry_mtimes(cache_directory)
    load(video_root, exclude=["s02-c1"])
    assert read_entry_mtimes(cache_directory) == expected


def test_video_requires_decoding_until_it_is_cached(video_root, cache_directory):
    dataset, cache = create_dataset_config(video_root), Cache(cache_directory)
    assert requires_decoding(dataset, EXTRACTOR, cache)
    assert not read_entry_mtimes(cache_directory)
    load_cohort(dataset, PROTOCOL, EXTRACTOR, cache)
    assert not requires_decoding(dataset, EXTRACTOR, cache)


def test_purged_entry_requires_decoding(load, video_root, cache_directory):
    load(video_root)
    next(cache_directory.rglob("*.npz")).unlink()
    assert requires_decoding(create_dataset_config(video_root), EXTRACTOR, Cache(cache_directory))


def test_traces_require_no_decoding(manifest, cache_directory):
    assert not requires_decoding(create_dataset_config(manifest), EXTRACTOR, Cache(cache_directory))


def test_one_cache_loads_a_cohort_once(manifest, cache_directory):
    arguments = create_dataset_config(manifest), PROTOCOL, EXTRACTOR, Cache(cache_directory)
    assert load_cohort(*arguments) is load_cohort(*arguments)


def test_face_is_found_in_every_simulated_frame(load, video_root):
    assert [recording.face_fraction for recording in load(video_root).recordings] == [1, 1]


@pytest.mark.parametrize(("layout", "file_name"), [("pure", ""), ("manifest", "manifest.csv")])
def test_only_the_marker_file_makes_a_dataset_simulated(layout, file_name, tmp_path):
    root = tmp_path / "data"
    Simulation(layout, n_subjects=1, duration_s=2, fps=10, size_px=64).write(root)
    dataset = create_dataset_config(root / file_name, name=layout)
    assert load_cohort(dataset, PROTOCOL, EXTRACTOR, Cache(tmp_path / "cache")).is_simulated
    (root / "simulated.json").unlink()
    assert not load_cohort(dataset, PROTOCOL, EXTRACTOR, Cache(tmp_path / "cache")).is_simulated


def test_unknown_name_in_exclude_is_rejected(load, manifest):
    with pytest.raises(UserError, match=r"dataset\.exclude names \['nobody'\]"):
        load(manifest, exclude=["nobody"])


def test_recording_with_too_few_face_frames_is_excluded(load, tmp_path):
    occluded = make_traces(70, 12)
    occluded["rgb"][:180] = np.nan
    manifest = write_trace_dataset(tmp_path / "data", {"a": occluded, "b": 80})
    cohort = load(manifest, min_face_share=0.6)
    assert cohort.subjects == ["b"]
    assert list(cohort.excluded.values()) == ["a face in only 50% of the frames"]


def test_subject_with_a_high_reference_variance_is_excluded(load, tmp_path):
    accelerating = make_traces(70)
    times_s = accelerating["time_s"]
    accelerating["ppg"] = np.sin(2 * np.pi * (60 * times_s + times_s**2 / 4) / 60)
    manifest = write_trace_dataset(tmp_path / "data", {"a": accelerating, "b": 80})
    assert load(manifest, max_reference_sd_bpm=1.0).subjects == ["b"]


def test_recording_that_the_model_cannot_read_is_rejected(tmp_path, cache_directory):
    manifest = write_trace_dataset(tmp_path / "data", {"a": 70}, roi_count=1)
    spec = BVPInputSpec("pos", (45, 150), n_regions=3)
    with pytest.raises(UserError, match=r"has 1 ROI\(s\), but this model requires 3"):
        load_compatible_cohort(
            create_dataset_config(manifest), PROTOCOL, spec, 6, Cache(cache_directory)
        )
