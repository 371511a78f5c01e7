import numpy as np
import pytest

from rppg.commands.composition import compose_job_config
from rppg.datamodules.base import RPPGDataModule
from rppg.datamodules.splits import Split, split_leave_one_subject_out
from rppg.errors import UserError
from rppg.models.factory import inspect_model
from tests.support.cohorts import load_cohort_and_model
from tests.support.commands import get_manifest_overrides
from tests.support.traces import make_traces, write_trace_dataset

SPLIT = Split(train=["bo", "cy"], val=["di"], test=["ann"])  # 78 and 95; 118; 62 bpm


@pytest.fixture(scope="module")
def input_spec():
    return inspect_model(compose_job_config().model).input_spec


@pytest.fixture(scope="module")
def cohort(cache, manifest):
    return load_cohort_and_model(cache, *get_manifest_overrides(manifest))[0]


def load_trace_cohort(cache, directory, subjects):
    manifest = write_trace_dataset(directory, subjects)
    return load_cohort_and_model(cache, *get_manifest_overrides(manifest))[0]


def create_datamodule(cohort, input_spec, split=SPLIT, **arguments):
    arguments = {"batch_size": 4, "seed": 0, "stride_s": 2.0} | arguments
    return RPPGDataModule(cohort, input_spec, split, **arguments)


def test_batch_targets_belong_to_the_indexed_recordings(cohort, input_spec):
    datamodule = create_datamodule(cohort, input_spec)
    batch = next(iter(datamodule.train_dataloader()))
    subjects = [datamodule.recordings["train"][index].subject for index in batch["recording_index"]]
    expected_bpm = [{"bo": 78, "cy": 95}[subject] for subject in subjects]
    assert batch["targets"]["hr_bpm"].tolist() == pytest.approx(expected_bpm, abs=0.5)
    assert batch["inputs"]["pulse"].shape == (4, 3, 600)


def test_extra_fraction_adds_marked_samples(cohort, input_spec):
    datamodule = create_datamodule(cohort, input_spec, extra_fraction=0.5)
    is_extra = np.concatenate([batch["is_extra"] for batch in datamodule.train_dataloader()])
    assert (len(datamodule.datasets["train"]), len(is_extra), is_extra.sum()) == (8, 12, 4)


def test_rois_are_padded_to_the_largest_count(cache, tmp_path, input_spec):
    traces = {"a": make_traces(60, roi_count=1), "b": make_traces(80, roi_count=3)}
    cohort = load_trace_cohort(cache, tmp_path, traces)
    datamodule = create_datamodule(cohort, input_spec, Split(["a", "b"], [], []), batch_size=8)
    (batch,) = datamodule.train_dataloader()
    roi_counts = batch["inputs"]["mask"].sum(dim=1)
    assert roi_counts.tolist() == [(1, 3)[index] for index in batch["recording_index"]]


def test_range_limits_the_training_samples(cohort, input_spec):
    datamodule = create_datamodule(cohort, input_spec, range_bpm=[50, 90])
    assert datamodule.datasets["train"].rates_bpm == pytest.approx(78, abs=0.5)


def test_empty_training_split_names_the_range(cohort, input_spec):
    with pytest.raises(UserError, match=r"train split .* within dataset.train_range_bpm=\[110"):
        create_datamodule(cohort, input_spec, range_bpm=[110, 130])


def test_all_recordings_of_a_subject_are_in_one_split(cache, tmp_path, input_spec):
    manifest = write_trace_dataset(tmp_path, {str(index): 60 + 7 * index for index in range(6)})
    rows = [f"{'abc'[index % 3]},r{index}.npz" for index in range(6)]
    manifest.write_text("\n".join(["subject,traces", *rows]))
    cohort, _ = load_cohort_and_model(cache, *get_manifest_overrides(manifest))
    for split in split_leave_one_subject_out(cohort, None):
        recordings = create_datamodule(cohort, input_spec, split).recordings
        train, val = ([item.subject for item in recordings[name]] for name in ("train", "val"))
        assert sorted(train + val + 2 * split.test) == list("aabbcc")
        assert len(set(train)) == len(set(val)) == 1


def test_subject_without_a_face_is_not_selected_for_validation(cache, tmp_path):
    faceless = make_traces(80)
    faceless["rgb"][:] = np.nan
    cohort = load_trace_cohort(cache, tmp_path, {"a": 99, "b": 60, "c": faceless, "d": 95})
    assert split_leave_one_subject_out(cohort, None)[0].val == ["d"]
