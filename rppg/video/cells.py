"""A grid of cells that is anchored to the face landmarks."""

import math
from collections.abc import Sequence

import numpy as np

from rppg.video import CELLS_PER_SIDE
from rppg.video.opencv import cv2

# Each anchor is the mean of FaceMesh landmarks that facial expressions hardly move. The rows are
# the two temples, the forehead, and the area under the nose.
ANCHOR_LANDMARKS = np.array(
    [
        [234, 127, 93, 33, 116, 143],
        [454, 356, 323, 263, 345, 372],
        [10, 151, 67, 297, 108, 337],
        [2, 98, 327, 164, 205, 425],
    ]
)
# (x, y). GRID_SIZE is in multiples of the distances temple to temple and forehead to nose.
# GRID_ORIGIN is the top left corner's offset from the mean of the anchors, as a fraction of the
# grid's width and height.
GRID_ORIGIN, GRID_SIZE = np.array([-0.5, -0.36]), np.array([1.2, 2.1])
CELL_CENTRES = (
    np.array([(x, y) for y, x in np.ndindex(CELLS_PER_SIDE, CELLS_PER_SIDE)]) + 0.5
) / CELLS_PER_SIDE
SMOOTHING_TIME_CONSTANT_S = 0.4
LAG_TOLERANCE = 0.01  # in face widths
MAX_CELL_SIDE_PX = 40
SKIN_CELL_INDICES = [11, 33, 38]  # on the forehead and the cheeks


class CellGrid:
    """Samples the mean colours of the cells in consecutive frames.

    Landmark jitter would exceed the pulse signal, so the anchors are smoothed by a causal
    exponential filter. Its time constant is SMOOTHING_TIME_CONSTANT_S while the lag is within
    LAG_TOLERANCE, and shrinks as the lag grows.
    """

    def __init__(self) -> None:
        self.smoothed_anchors_px: np.ndarray | None = None
        self.cell_side_px = 1

    def sample_cells(
        self, images: Sequence[np.ndarray], anchors_px: np.ndarray, intervals_s: np.ndarray
    ) -> np.ndarray:
        """Return the mean RGB (frames, CELLS_PER_SIDE², 3) of the cells, in row-major order.

        A cell is NaN if there is no face, or if its centre lies outside the image.

        Args:
            images: uint8 RGB frames (height, width, 3).
            anchors_px: (frames, 4, 2) x and y of the anchors; NaN without a face.
            intervals_s: (frames,) time since the previous frame.
        """
        states = [
            self._smooth_anchors(*frame) for frame in zip(anchors_px, intervals_s, strict=True)
        ]
        smoothed_px, cell_sides_px = (np.array(column) for column in zip(*states, strict=True))
        axes_px = (smoothed_px[:, 1::2] - smoothed_px[:, ::2]).mT * GRID_SIZE
        origins_px = smoothed_px.mean(axis=1) + axes_px @ GRID_ORIGIN
        grid_sides_px = CELLS_PER_SIDE * cell_sides_px
        grid_to_image = np.dstack([axes_px / grid_sides_px[:, None, None], origins_px])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        integrals = np.full((len(images), CELLS_PER_SIDE + 1, CELLS_PER_SIDE + 1, 3), np.nan)
        for index in np.flatnonzero(np.isfinite(origins_px[:, 0])).tolist():
            size_px, stride = (grid_sides_px[index],) * 2, cell_sides_px[index]
            face = cv2.warpAffine(
                images[index], grid_to_image[index], size_px, None, flags, cv2.BORDER_REPLICATE
            )
            integrals[index] = cv2.integral(face)[::stride, ::stride]
        sums = np.diff(np.diff(integrals, axis=1), axis=2).reshape(len(images), -1, 3)
        centres_px = origins_px[:, None] + CELL_CENTRES @ axes_px.mT
        is_inside = ((centres_px >= 0) & (centres_px < images[0].shape[1::-1])).all(axis=2)
        means = sums / np.square(cell_sides_px)[:, None, None]
        return np.where(is_inside[..., None], means, np.nan)

    def _smooth_anchors(self, anchors_px: np.ndarray, interval_s: float) -> tuple[np.ndarray, int]:
        """Return the smoothed anchors (4, 2), and the side of a cell after resampling."""
        if math.isnan(width_px := math.dist(anchors_px[0], anchors_px[1])):
            self.smoothed_anchors_px = None
            return anchors_px, 1
        if self.smoothed_anchors_px is None:
            # Fixed while the face is tracked, because a change would put a step into every trace.
            side_px = math.ceil(GRID_SIZE[0] * width_px / CELLS_PER_SIDE)
            self.cell_side_px = min(MAX_CELL_SIDE_PX, side_px)
            self.smoothed_anchors_px = anchors_px
        lag_px = self.smoothed_anchors_px - anchors_px
        squared_lag = np.vdot(lag_px, lag_px) / len(lag_px) / (LAG_TOLERANCE * width_px) ** 2
        decay = math.exp(-interval_s / SMOOTHING_TIME_CONSTANT_S * (1 + squared_lag))
        self.smoothed_anchors_px = anchors_px + lag_px * decay
        return self.smoothed_anchors_px, self.cell_side_px


def compute_head_motion(anchors_px: np.ndarray) -> np.ndarray:
    """Return (frames, 4) from `anchors_px` (frames, 4, 2): x, y, width in px, and tilt in rad."""
    temple_vector_px = anchors_px[:, 1] - anchors_px[:, 0]
    tilt_rad = np.arctan2(temple_vector_px[:, 1], temple_vector_px[:, 0])
    width_px = np.hypot(*temple_vector_px.T)
    return np.c_[anchors_px.mean(axis=1), width_px, tilt_rad].astype(np.float32)
