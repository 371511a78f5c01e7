import numpy as np
import pytest

from rppg.simulate.dataset import Simulation
from rppg.video.rois import compute_mean_rgb, extract_traces
from tests.support.faces import simulate_face_frames

RECTANGLE_PX = np.array([[10.0, 10], [30, 10], [30, 20], [10, 20]])


@pytest.fixture
def gradient_image():
    """Red is 4 times x, and green is 5 times y."""
    image = np.zeros((40, 60, 3), np.uint8)
    image[..., 0], image[..., 1] = 4 * np.arange(60), 5 * np.arange(40)[:, None]
    return image


def test_roi_colour_is_the_mean_inside_the_polygon(gradient_image):
    actual = compute_mean_rgb(gradient_image, RECTANGLE_PX)
    np.testing.assert_allclose(actual, [4 * 19.5, 5 * 14.5, 0], atol=1)


def test_roi_that_exceeds_the_image_is_nan(gradient_image):
    assert np.isnan(compute_mean_rgb(gradient_image, RECTANGLE_PX - 11)).all()


def test_only_frames_without_a_face_are_nan():
    frames = list(Simulation(duration_s=2).simulate_recording(0, 0).frames)
    frames[21:40] = [np.full_like(frames[0], 128)] * 19
    rgb = extract_traces(enumerate(frames), landmark_interval=1)["rgb"]
    assert np.isnan(rgb[21:40]).all()
    assert np.isfinite(rgb[:21]).all()
    assert np.isfinite(rgb[41:]).all()


def test_only_cells_outside_the_image_are_nan():
    frames = np.ascontiguousarray(simulate_face_frames(0.3, 2)[:3, :, :120])
    cells = extract_traces(enumerate(frames), 1, cells=True)["cells"].reshape(3, 8, 8, 3)
    assert np.isnan(cells[:, :, -1]).all()
    assert np.isfinite(cells[:, :, :4]).all()
