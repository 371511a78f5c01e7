"""Which face is tracked, when faces enter, leave or appear together."""

import numpy as np
import pytest

from rppg.video.opencv import cv2
from rppg.video.rois import extract_traces
from tests.support.faces import remove_face, simulate_face_frames

SIDE_PX = 192


@pytest.fixture(scope="module")
def faces():
    return {"light": simulate_face_frames(0.0, 6), "dark": simulate_face_frames(1.0, 6)}


def track_forehead_x_px(frames):
    timed_frames = ((index / 30, np.ascontiguousarray(frame)) for index, frame in enumerate(frames))
    return extract_traces(timed_frames, landmark_interval=6)["centre_px"][:, 0, 0]


def stack_horizontally(left_frames, right_frames):
    return np.concatenate([left_frames, right_frames], axis=2)


@pytest.mark.parametrize(("subject", "bystander"), [("light", "dark"), ("dark", "light")])
@pytest.mark.parametrize("entry_frame", [20, 70], ids=["subject present", "subject absent"])
def test_second_face_never_replaces_the_subject(faces, subject, bystander, entry_frame):
    frames = stack_horizontally(
        remove_face(faces[subject], 60, 130), remove_face(faces[bystander], 0, entry_frame)
    )
    x_px = track_forehead_x_px(frames)
    assert np.isnan(x_px[60:130]).all()
    assert (x_px[:54] < SIDE_PX).all()
    assert (x_px[138:] < SIDE_PX).all()


def test_another_face_at_the_same_position_is_not_tracked(faces):
    x_px = track_forehead_x_px([*remove_face(faces["light"], 30, 90)[:90], *faces["dark"][90:]])
    assert np.isfinite(x_px[:24]).all()
    assert np.isnan(x_px[30:]).all()


def test_subject_is_found_again_at_another_position(faces):
    frames = stack_horizontally(
        remove_face(faces["light"], 60, None), remove_face(faces["light"], 0, 120)
    )
    x_px = track_forehead_x_px(frames)
    assert (x_px[:54] < SIDE_PX).all()
    assert (x_px[126:] > SIDE_PX).all()


def test_larger_of_two_faces_is_tracked(faces):
    small = np.pad(faces["light"][:12], [(0, 0), (32, 32), (32, 32), (0, 0)], "edge")
    large = np.array([cv2.resize(frame, (256, 256)) for frame in faces["dark"][:12]])
    assert (track_forehead_x_px(stack_horizontally(small, large)) > 256).all()
    assert (track_forehead_x_px(stack_horizontally(large, small)) < 256).all()
