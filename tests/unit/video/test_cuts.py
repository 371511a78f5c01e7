import numpy as np

from rppg.video.cuts import contains_cut
from tests.support.photographs import render_frames

FACE_CORNERS_PX = np.array([[32, 40], [96, 106]])


def test_illumination_change_is_not_a_cut():
    image = next(render_frames())
    gain = np.linspace(0.2, 1, 128)[:, None] * [1, 0.8, 0.5]
    assert not contains_cut([image, (image * gain).astype(np.uint8)], FACE_CORNERS_PX)


def test_sudden_displacement_is_a_cut():
    image = next(render_frames())
    assert contains_cut([image, np.roll(image, 5, axis=0)], FACE_CORNERS_PX)
