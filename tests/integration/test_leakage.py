"""Training subjects are never scored, under any spelling, label or copy of their recordings."""

import shutil

import pytest
import torch

from rppg.checkpoints.checkpoint import Checkpoint
from rppg.errors import UserError
from rppg.files import compute_digest
from tests.support.commands import STORED_DIRECTORY, get_manifest_overrides
from tests.support.traces import make_traces, write_trace_dataset
from tests.support.training import (
    ONE_EPOCH_OVERRIDES,
    get_test_dataset_overrides,
    plan_evaluation_subjects,
    plan_training,
)

RATES_BPM = {"p01": 62, "p02": 78, "p03": 95, "p04": 118}
SPLIT_OVERRIDES = ["split=fixed", "split.train=[p02,p03]", "split.val=[p04]"]


@pytest.fixture(scope="module")
def train(create_cli):
    """Return a function that trains for one batch, and returns the job."""
    base_overrides = [*ONE_EPOCH_OVERRIDES, "trainer.limit_train_batches=1"]
    return lambda *overrides: create_cli().run("train", *base_overrides, *overrides)


@pytest.fixture
def write_dataset(tmp_path):
    """Return a function that writes traces, and returns the overrides that select them."""
    return lambda subjects: get_manifest_overrides(write_trace_dataset(tmp_path / "new", subjects))


@pytest.fixture(scope="module")
def training_data(tmp_path_factory):
    return get_manifest_overrides(write_trace_dataset(tmp_path_factory.mktemp("train"), RATES_BPM))


@pytest.fixture(scope="module")
def checkpoint(train, training_data):
    return train(*training_data, *SPLIT_OVERRIDES, "split.test=[p01]").directory / "model.ckpt"


def test_two_spellings_in_one_manifest_are_rejected(write_dataset, cache):
    with pytest.raises(UserError, match="'p-02' and 'p02' differ only"):
        plan_training(cache, *write_dataset(RATES_BPM | {"p-02": 70}))


def test_equal_name_in_a_test_manifest_is_leakage(training_data, tmp_path, cache):
    manifest = write_trace_dataset(tmp_path, {"p01": 70, "zed": 90})
    with pytest.raises(UserError, match=r"p01 would be in both.*test_dataset\.people=others"):
        plan_training(cache, *training_data, *get_test_dataset_overrides(manifest))


def test_equal_name_in_another_dataset_is_another_subject(
    checkpoint, write_dataset, tmp_path, cache
):
    content = torch.load(checkpoint, weights_only=True)
    content["settings"]["dataset"]["name"], content["source"] = "ibvp", "another namespace"
    torch.save(content, path := tmp_path / "model.ckpt")
    assert plan_evaluation_subjects(path, cache, *write_dataset({"p02": 71}))["test"] == ["p02"]


def test_test_split_of_a_job_scored_on_validation_is_checked(
    train, checkpoint, write_dataset, cache
):
    data = write_dataset({"p02": 64, "x": 70, "y": 75, "z": 90})
    job = train(*data, "split=fixed", "split.test=[p02,x]", "score=val", f"init_from={checkpoint}")
    subjects = plan_evaluation_subjects(job.directory / "model.ckpt", cache)
    assert subjects == {"test": ["x"], "seen": ["p02"]}


def test_released_checkpoint_recognises_its_subjects(write_dataset, cache):
    path = STORED_DIRECTORY / "job" / "model.ckpt"
    name = Checkpoint.load(path).spec.subjects.train[0].upper()
    subjects = plan_evaluation_subjects(path, cache, *write_dataset({name: 71, "x": 83}))
    assert subjects["seen"] == [name]


def test_released_fingerprint_format_is_recognised(checkpoint, write_dataset, tmp_path, cache):
    """In a checkpoint of version 0.1.0, `seen` holds only digests of complete traces."""
    content = torch.load(checkpoint, weights_only=True)
    content["seen"] = [compute_digest(make_traces(71)["rgb"])]
    torch.save(content, path := tmp_path / "model.ckpt")
    subjects = plan_evaluation_subjects(path, cache, *write_dataset({"copy": 71, "x": 83}))
    assert subjects["seen"] == ["copy"]


class TestOtherSpelling:
    @pytest.fixture(scope="class", params=["P02", "p2", "p_03", "P-4"])
    @classmethod
    def name(cls, request):
        return request.param

    @pytest.fixture(scope="class")
    @classmethod
    def manifest(cls, name, tmp_path_factory):
        rates_bpm = {name: 71, "x": 83, "y": 99, "z": 104}
        return write_trace_dataset(tmp_path_factory.mktemp("spelling"), rates_bpm)

    def test_evaluation_excludes_the_subject(self, name, manifest, checkpoint, cache):
        subjects = plan_evaluation_subjects(checkpoint, cache, *get_manifest_overrides(manifest))
        assert subjects == {"test": ["x", "y", "z"], "seen": [name]}

    def test_people_label_includes_the_subject(self, name, manifest, checkpoint, cache):
        overrides = [*get_manifest_overrides(manifest), "dataset.people=others"]
        assert name in plan_evaluation_subjects(checkpoint, cache, *overrides)["test"]

    def test_cross_dataset_training_is_rejected(self, name, manifest, training_data, cache):
        with pytest.raises(UserError, match=f"{name} would be in both"):
            plan_training(cache, *training_data, *get_test_dataset_overrides(manifest))

    def test_fine_tuning_is_rejected(self, name, manifest, checkpoint, cache):
        overrides = [*get_manifest_overrides(manifest), f"init_from={checkpoint}", "fold=all"]
        with pytest.raises(UserError, match=f"would score {name}"):
            plan_training(cache, *overrides)

    def test_attribution_is_rejected(self, name, checkpoint, write_dataset, cli):
        overrides = [f"checkpoint={checkpoint}", *write_dataset({name: 71})]
        assert "trained on every subject" in cli.run_expecting_error("explain", *overrides)


class TestPeopleLabel:
    """A job whose test dataset has different subjects with the names of two training subjects."""

    @pytest.fixture(scope="class")
    @classmethod
    def test_manifest(cls, tmp_path_factory):
        return write_trace_dataset(tmp_path_factory.mktemp("test"), {"p02": 66, "p03": 88})

    @pytest.fixture(scope="class", params=["test_dataset", "dataset"])
    @classmethod
    def job(cls, request, train, training_data, test_manifest):
        overrides = [*training_data, *get_test_dataset_overrides(test_manifest), *SPLIT_OVERRIDES]
        return train(*overrides, f"{request.param}.people=others")

    @pytest.fixture
    def checkpoint(self, job):
        return job.directory / "model.ckpt"

    def test_job_scores_all_test_subjects(self, job):
        assert set(job.windows.subject) == {"p02", "p03"}

    def test_label_applies_to_the_original_test_dataset(self, checkpoint, cache):
        assert plan_evaluation_subjects(checkpoint, cache) == {"test": ["p02", "p03"]}

    def test_label_applies_to_a_moved_test_dataset(
        self, checkpoint, test_manifest, tmp_path, cache
    ):
        data = get_manifest_overrides(shutil.copytree(test_manifest.parent, tmp_path / "moved"))
        assert plan_evaluation_subjects(checkpoint, cache, *data) == {"test": ["p02", "p03"]}

    def test_label_does_not_apply_to_evaluation_on_other_data(
        self, checkpoint, write_dataset, cache
    ):
        data = write_dataset({"p02": 71, "x": 83})
        assert plan_evaluation_subjects(checkpoint, cache, *data)["seen"] == ["p02"]

    def test_label_does_not_apply_to_fine_tuning(self, checkpoint, write_dataset, cache):
        data = write_dataset({"p02": 71, "x": 83, "y": 99})
        with pytest.raises(UserError, match="would score p02"):
            plan_training(cache, *data, f"init_from={checkpoint}")

    def test_fine_tuned_checkpoint_keeps_the_ancestor_subjects(
        self, train, checkpoint, write_dataset, tmp_path, cache
    ):
        manifest = write_trace_dataset(tmp_path / "tuning", {"a": 64, "b": 75, "c": 90})
        overrides = ["dataset.people=clinic", f"init_from={checkpoint}"]
        path = train(*get_manifest_overrides(manifest), *overrides).directory / "model.ckpt"
        data = write_dataset({"P3": 71, "B": 83, "x": 99})
        assert plan_evaluation_subjects(path, cache, *data) == {"test": ["x"], "seen": ["B", "P3"]}


class TestRenamedCopy:
    @pytest.fixture(
        params=[
            (frames, scale)
            for frames in (slice(1, None), slice(None, -1), slice(211, 560))
            for scale in (1, 1 / 255)
        ],
        ids=lambda param: f"{param[0].start}:{param[0].stop}*{param[1]:.2g}",
    )
    def copy(self, request):
        """The trimmed and scaled traces of a training subject."""
        frames, scale = request.param
        arrays = {key: values[frames] for key, values in make_traces(RATES_BPM["p03"]).items()}
        return arrays | {"rgb": scale * arrays["rgb"]}

    def test_evaluation_excludes_the_copy(self, copy, checkpoint, write_dataset, cache):
        data = write_dataset({"copy": copy, "x": make_traces(RATES_BPM["p03"], seed=1)})
        subjects = plan_evaluation_subjects(checkpoint, cache, *data)
        assert subjects == {"test": ["x"], "seen": ["copy"]}

    def test_copy_in_the_test_dataset_is_rejected(self, copy, training_data, tmp_path, cache):
        manifest = write_trace_dataset(tmp_path, {"copy": copy})
        with pytest.raises(UserError, match="are the same recording"):
            plan_training(cache, *training_data, *get_test_dataset_overrides(manifest))

    def test_copy_in_the_same_dataset_is_rejected(self, copy, write_dataset, cache):
        with pytest.raises(UserError, match="are the same recording"):
            plan_training(cache, *write_dataset(RATES_BPM | {"copy": copy}))
