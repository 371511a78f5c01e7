"""Simulated NCKU-rPPG video: reading, clip selection and conversion by rppg-prepare."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from rppg.datamodules.datasets import ClipDataset
from rppg.datamodules.standard import split_standard
from rppg.datasets.ncku import read_ncku, write_ncku
from rppg.errors import UserError
from rppg.simulate.dataset import Simulation
from rppg.video.decode import read_video_frames
from tests.support.cohorts import load_cohort_and_model
from tests.support.training import SMALL_WSFG_OVERRIDES

SIMULATION = Simulation("ncku", 2, 2, 11, size_px=128)


def load_ncku(cache, root):
    return load_cohort_and_model(
        cache, "dataset=ncku", f"dataset.root={root}", "model=rhythmformer"
    )


@pytest.fixture(scope="module")
def raw_root(tmp_path_factory):
    SIMULATION.write(root := tmp_path_factory.mktemp("ncku") / "raw", workers=1)
    (root / "300" / "._300_speak_20260101_120000_camera1.MP4").write_text("")
    (root / "300" / "300_rotate_20260101_120000_camera1.MP4").write_text("")
    return root


@pytest.fixture(scope="module")
def raw_cohort_and_model(cache, raw_root):
    return load_ncku(cache, raw_root)


@pytest.fixture(scope="module")
def raw_video(raw_cohort_and_model):
    cohort, model = raw_cohort_and_model
    return model.input.get_inputs(cohort.recordings[1])


@pytest.fixture(scope="module")
def converted_root(create_cli, raw_root):
    root = raw_root.with_name("converted")
    create_cli().run(
        "prepare", "dataset=ncku", f"dataset.root={raw_root}", "workers=1", f"convert={root}"
    )
    return root


@pytest.fixture(scope="module")
def converted_cohort_and_model(cache, converted_root):
    return load_ncku(cache, converted_root)


def test_video_without_an_alignment_file_is_skipped(raw_root):
    skipped = read_ncku(raw_root, "static_level3").skipped
    assert skipped == {"300_rotate_20260101_120000": "0 alignment files"}


@pytest.mark.parametrize("subject_index", [0, 1])  # their videos have opposite rotations
def test_raw_frames_equal_the_simulated_frames(raw_root, subject_index):
    recording = read_ncku(raw_root, "static_level3").recordings[subject_index]
    expected = list(SIMULATION.simulate_recording(subject_index, 1).frames)
    assert np.array_equal([image for _, image in recording.read_frames()], expected)


def test_clip_with_a_zero_padded_label_is_dropped(raw_cohort_and_model):
    cohort, model = raw_cohort_and_model
    # 550 frames contain two clips, and the label of the second ends in zeros.
    expected = [(index, 0) for index in range(4)]
    assert ClipDataset(cohort.recordings, model.input).sample_starts == expected


def test_converted_recordings_keep_their_metadata(converted_root):
    recordings = read_ncku(converted_root).recordings[1:3]
    assert [(item.name, item.subject, item.condition) for item in recordings] == [
        ("subject002", "300", "static_level3"),
        ("subject003", "301", "static_level1"),
    ]


def test_converted_frames_equal_the_crops(converted_root, raw_video):
    media = read_ncku(converted_root).recordings[1].media
    frames = [image for _, image in read_video_frames(media)]
    assert np.array_equal(frames, raw_video.read_frames(0, 550))


def test_converted_label_equals_the_raw_label(converted_cohort_and_model, raw_video):
    cohort, model = converted_cohort_and_model
    label = model.input.get_inputs(cohort.recordings[1]).label
    np.testing.assert_allclose(label, raw_video.label, atol=1e-4)


def test_converted_dataset_is_split_by_subject(converted_cohort_and_model):
    cohort, _ = converted_cohort_and_model
    assert cohort.subjects == ["300", "301"]
    assert len(split_standard(cohort, None)[0].test) == 1


def test_session_mapping_assigns_the_subjects(converted_root, tmp_path):
    root = shutil.copytree(converted_root, tmp_path / "copy")
    rows = [f"subject00{number},/a/7_speak_20230921_020514_camera1.MP4" for number in range(1, 5)]
    (root / "session_mapping.csv").write_text("\n".join(["output_subject,video", *rows]))
    assert {recording.subject for recording in read_ncku(root).recordings} == {"7"}


def test_session_mapping_is_required(converted_root, tmp_path):
    root = shutil.copytree(converted_root, tmp_path / "copy")
    (root / "session_mapping.csv").unlink()
    with pytest.raises(UserError, match="a recording, not a subject"):
        read_ncku(root)


class TestMissingFace:
    @pytest.fixture(scope="class")
    @classmethod
    def cohort_and_model(cls, cache, tmp_path_factory):
        """Three recordings of 600 frames, with 0, 90 and 150 blank frames from frame 100."""
        root, simulation = (
            tmp_path_factory.mktemp("blank"),
            Simulation("ncku", 3, 1, 12, size_px=128),
        )
        for subject_index, blank_count in enumerate([0, 90, 150]):
            recording = simulation.simulate_recording(subject_index, 0)
            frames = np.array(list(recording.frames))
            frames[100 : 100 + blank_count] = 128
            write_ncku(root, replace(recording, frames=frames))
        overrides = ["dataset=ncku", f"dataset.root={root}", *SMALL_WSFG_OVERRIDES]
        return load_cohort_and_model(cache, *overrides)

    def test_recording_below_min_face_share_is_excluded(self, cohort_and_model):
        ((name, reason),) = cohort_and_model[0].excluded.items()
        assert name == "302_static_level1_20260101_120000"
        assert "a face in only 7" in reason

    def test_clips_without_a_face_are_dropped(self, cohort_and_model):
        cohort, model = cohort_and_model
        complete_starts, gap_starts = (
            set(model.input.get_inputs(recording).find_valid_clip_starts(32, 32))
            for recording in cohort.recordings
        )
        assert sorted(complete_starts - gap_starts) in ([96, 128, 160], [96, 128, 160, 192])
        assert gap_starts <= complete_starts
