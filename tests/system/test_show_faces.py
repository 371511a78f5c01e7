"""A video frame is saved only with show_faces=true, and never for a subject without consent."""

import numpy as np
import pytest

from rppg.simulate.dataset import Simulation

# UBFC-rPPG's subjects 21 and 27 did not consent to the publication of their images.
TEST_SUBJECTS = ["subject3", "subject21", "subject27"]


@pytest.fixture(scope="module")
def job(create_cli, tmp_path_factory):
    root = tmp_path_factory.mktemp("data") / "ubfc"
    Simulation("ubfc", n_subjects=5, duration_s=4, size_px=96).write(root, 1)
    subjects = ["subject1", "subject2", *TEST_SUBJECTS]
    for directory, subject in zip(sorted(root.glob("subject*")), subjects, strict=True):
        directory.rename(root / subject)
    return create_cli().run(
        "train", "dataset=ubfc", f"dataset.root={root}", "workers=1", "split=fixed",
        "split.train=[subject1]", "split.val=[subject2]", f"split.test=[{','.join(TEST_SUBJECTS)}]",
        "model=wsfg", "model.size_px=[32,32]", "model.width=4", "model.clip_frames=96",
        "trainer.max_epochs=1", "report=false",
    )  # fmt: skip


def list_subjects_with_frames(output):
    paths = list(output.directory.glob("*/*.npz"))
    assert len(paths) == len(TEST_SUBJECTS)
    return [path.stem.partition("-")[0] for path in paths if "frame" in np.load(path)]


def test_train_saves_no_frame_by_default(job):
    assert list_subjects_with_frames(job) == []


def test_evaluate_saves_frames_of_consenting_subjects_only(cli, job):
    output = cli.run("evaluate", f"checkpoint={job.directory}/model.ckpt", "show_faces=true")
    assert list_subjects_with_frames(output) == ["subject3"]


@pytest.mark.parametrize(("show_faces", "expected"), [("false", []), ("true", ["subject3"])])
def test_explain_saves_frames_of_consenting_subjects_on_request(cli, job, show_faces, expected):
    output = cli.run(
        "explain", f"checkpoint={job.directory}/model.ckpt", f"show_faces={show_faces}",
        "methods=[integrated_gradients]", "steps=2", "chance=false", f"report={show_faces}",
    )  # fmt: skip
    assert list_subjects_with_frames(output) == expected
