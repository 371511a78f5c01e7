import numpy as np
import pytest

from rppg.video.crops import crop_face, crop_frames, smooth_boxes

# The intensity is twice the column index.
RAMP_IMAGE = np.tile((2 * np.arange(120, dtype=np.uint8))[None, :, None], (80, 1, 3))


def test_smoothed_boxes_follow_the_paper_rule_despite_bad_detections():
    extents_px = np.array([[100.0, 200], [180, 300]]) + np.arange(40)[:, None, None] * [1, 0]
    extents_px[10:14] = np.nan
    extents_px[25] += [0, 90]
    expected_px = np.c_[140 + np.arange(40), np.full(40, 250 - 0.08 * 160), np.full(40, 160)]
    np.testing.assert_allclose(smooth_boxes(extents_px), expected_px, atol=1e-6)


def test_crop_has_subpixel_accuracy():
    crop = crop_face(RAMP_IMAGE, np.array([60.5, 40, 40]), (8, 8))
    assert crop.mean() == pytest.approx(120, abs=0.1)


def test_box_beyond_the_border_is_shifted_into_the_image():
    crop = crop_face(RAMP_IMAGE, np.array([5.0, 0, 40]), (40, 40))
    assert np.array_equal(crop, RAMP_IMAGE[:40, :40])


def test_streamed_crops_match_crops_from_the_complete_trajectory():
    rng = np.random.default_rng(0)
    image = rng.integers(0, 256, (90, 120, 3), np.uint8)
    extents_px = np.array([[40, 30], [70, 60]]) + rng.normal(0, 0.3, (200, 2, 2)).cumsum(axis=0)
    extents_px[:5] = extents_px[20:45] = extents_px[100:129] = extents_px[-4:] = np.nan
    frames = ({"image": image, "extent_px": extent_px} for extent_px in extents_px)
    actual = [features["image"] for features in crop_frames(frames, (8, 8))]
    expected = [crop_face(image, box_px, (8, 8)) for box_px in smooth_boxes(extents_px)]
    np.testing.assert_allclose(actual, expected, atol=1)
