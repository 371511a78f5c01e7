import numpy as np
import pytest

from rppg.simulate.face import draw_face
from rppg.video.facemesh import FaceMesh
from rppg.video.opencv import cv2

# The expected positions are those of MediaPipe 0.10.14, given the two images in sequence.
LANDMARK_INDICES = [1, 10, 33, 152, 263]
DETECTED_PX = [
    (236.04, 147.71), (209.77, 75.27), (187.15, 130.75), (256.63, 204.57), (261.36, 103.05),
]  # fmt: skip
TRACKED_PX = [(249.44, 146.07), (209.96, 76.76), (199.42, 137.33), (282.91, 202.8), (270.36, 99.15)]


@pytest.fixture(scope="module")
def face_mesh():
    return FaceMesh()


def draw_rotated_face(angle_deg, shift_px):
    face = draw_face(0.3, 0.0, 256)[0].astype(np.uint8)
    transform = cv2.getRotationMatrix2D((128, 128), angle_deg, 1)
    transform[0, 2] += shift_px
    return cv2.warpAffine(face, transform, (400, 240), borderMode=cv2.BORDER_REPLICATE)


def test_detected_landmarks_equal_mediapipe(face_mesh):
    (landmarks_px,) = face_mesh.detect_faces(draw_rotated_face(20, 100))
    np.testing.assert_allclose(landmarks_px[LANDMARK_INDICES], DETECTED_PX, atol=0.15)


def test_tracked_landmarks_equal_mediapipe(face_mesh):
    (previous_px,) = face_mesh.detect_faces(draw_rotated_face(20, 100))
    landmarks_px = face_mesh.track_face(draw_rotated_face(30, 112), previous_px)
    np.testing.assert_allclose(landmarks_px[LANDMARK_INDICES], TRACKED_PX, atol=0.15)


@pytest.mark.parametrize("shape", [(1, 1), (240, 400), (2000, 3)])
def test_uniform_image_has_no_face(face_mesh, shape):
    image = np.full((*shape, 3), 90, np.uint8)
    (previous_px,) = face_mesh.detect_faces(draw_rotated_face(0, 0))
    assert face_mesh.detect_faces(image) == []
    assert face_mesh.track_face(image, previous_px) is None
