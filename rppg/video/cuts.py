"""Detection of video edits (cuts and cross-fades) from the image detail in the face's box."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from rppg.video.opencv import cv2

DETAIL_SIZE_PX, SHADING_SIGMA_PX = 24, 3.0
# Consecutive frames of nine real faces correlated by 0.85 or more; across a cut, by 0.71 at most.
MIN_CORRELATION = 0.75
HISTORY_STRIDE_FRAMES, HISTORY_LENGTH = 3, 50  # 5 s at 30 fps
# Midway through a cross-fade, a frame is a linear blend of two uncorrelated frames. Midway through
# a movement, a frame is no such blend.
MAX_UNRELATED_CORRELATION, MIN_BLEND_CORRELATION, MIN_BLEND_WEIGHT = 0.35, 0.95, 0.3


class EditDetector:
    """Stores the latest frames, and downsampled frames of the last few seconds."""

    def __init__(self) -> None:
        self.latest_images: list[np.ndarray] = []
        self.history: deque[tuple[np.ndarray, int]] = deque(maxlen=HISTORY_LENGTH)
        self.frame_count = 0

    def add_frames(self, images: Sequence[np.ndarray], points_px: np.ndarray) -> None:
        """Record the next `images`. The face's `points_px` (n, 2) set the downsampling factor."""
        self.latest_images = [*self.latest_images[-1:], *images]
        factor = max(1, int(np.ptp(points_px[:, 0])) // (2 * DETAIL_SIZE_PX))
        for image in images[-self.frame_count % HISTORY_STRIDE_FRAMES :: HISTORY_STRIDE_FRAMES]:
            size_px = -(-image.shape[1] // factor), -(-image.shape[0] // factor)
            downsampled = cv2.resize(image, size_px, interpolation=cv2.INTER_NEAREST)
            self.history.append((downsampled, factor))
        self.frame_count += len(images)

    def detect_edit(self, points_px: np.ndarray) -> bool:
        """Return whether the latest frames contain a cut or end a cross-fade around `points_px`."""
        if contains_cut(self.latest_images, points_px):
            return True
        details = [_extract_detail(image, points_px / factor) for image, factor in self.history]
        return _contains_blend(np.array(details))


def resize_face(image: np.ndarray, points_px: np.ndarray, size_px: int) -> np.ndarray:
    """Return the bounding box of `points_px` (n, 2) as a (size_px, size_px, 3) thumbnail."""
    corners_px = np.array([points_px.min(axis=0), points_px.max(axis=0)])
    (left, top), (right, bottom) = corners_px.astype(int).clip(0, np.array(image.shape[1::-1]) - 1)
    face = image[top : bottom + 1, left : right + 1]
    stride = max(1, min(face.shape[:2]) // (4 * size_px))
    return cv2.resize(face[::stride, ::stride], (size_px,) * 2, interpolation=cv2.INTER_AREA)


def contains_cut(images: Sequence[np.ndarray], points_px: np.ndarray) -> bool:
    """Return whether the box around `points_px` (n, 2) changes abruptly between adjacent `images`.

    Shading is removed first, so that a change of illumination does not count as a cut.
    """
    details = np.array([_extract_detail(image, points_px) for image in images])
    return bool((np.vecdot(details[1:], details[:-1]) < MIN_CORRELATION).any())


def _contains_blend(details: np.ndarray) -> bool:
    """Return whether a row of `details` (frames, n) is a blend of an earlier row and the last."""
    correlations = details @ details.T
    for start in np.flatnonzero(np.abs(correlations[-1]) < MAX_UNRELATED_CORRELATION):
        endpoints = [int(start), -1]
        projections = correlations[endpoints, start + 1 : -1]
        weights = np.linalg.pinv(correlations[np.ix_(endpoints, endpoints)]) @ projections
        is_explained = (weights * projections).sum(axis=0) > MIN_BLEND_CORRELATION**2
        if (is_explained & (weights.min(axis=0) > MIN_BLEND_WEIGHT)).any():
            return True
    return False


def _extract_detail(image: np.ndarray, points_px: np.ndarray) -> np.ndarray:
    """Return the face's high-pass filtered log brightness as a unit vector."""
    brightness = np.log1p(resize_face(image, points_px, DETAIL_SIZE_PX).mean(axis=2))
    detail = (brightness - cv2.GaussianBlur(brightness, (0, 0), SHADING_SIGMA_PX)).ravel()
    return detail / max(np.linalg.norm(detail), 1e-6)
