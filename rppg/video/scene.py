"""Control signals of a frame: the background colours, and the change from the previous frame."""

from collections.abc import Sequence

import numpy as np

from rppg.video.opencv import cv2

# Rows are thin enough to resolve the bands that mains flicker causes with a rolling shutter.
PATCH_ROW_COUNT, PATCH_COLUMN_COUNT = 8, 8
THUMBNAIL_SIZE_PX = (128, 96)  # width and height; a patch is the mean of 192 samples


class SceneSampler:
    """Samples consecutive frames of one video on a fixed grid of pixels."""

    def __init__(self) -> None:
        self.previous_thumbnail: np.ndarray | None = None

    def sample_frames(
        self, images: Sequence[np.ndarray], landmarks_px: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Measure RGB `images`, given the face's `landmarks_px` (n, points, 2).

        Returns:
            background: (n, 64, 3) mean colours of a grid of patches, from 0 to 255. A patch that
                overlaps the face is NaN.
            change: (n,) mean absolute difference from the previous frame inside the face's box,
                in 8-bit intensity units. NaN for the first frame and without a face.
        """
        width_px, height_px = THUMBNAIL_SIZE_PX
        row_px, column_px = height_px // PATCH_ROW_COUNT, width_px // PATCH_COLUMN_COUNT
        scale = np.divide(THUMBNAIL_SIZE_PX, images[0].shape[1::-1])
        low_px, high_px = landmarks_px.min(axis=1) * scale, landmarks_px.max(axis=1) * scale
        corners_px = np.stack([np.floor(low_px), np.ceil(high_px)], axis=1)
        boxes_px = np.nan_to_num(corners_px).clip(0, THUMBNAIL_SIZE_PX).astype(int).tolist()

        integrals = np.empty((len(images), PATCH_ROW_COUNT + 1, PATCH_COLUMN_COUNT + 1, 3))
        overlaps_face = np.zeros((len(images), PATCH_ROW_COUNT, PATCH_COLUMN_COUNT, 1), bool)
        change = np.full(len(images), np.nan)
        for index, (image, box_px) in enumerate(zip(images, boxes_px, strict=True)):
            (left, top), (right, bottom) = box_px
            thumbnail = cv2.resize(image, THUMBNAIL_SIZE_PX, interpolation=cv2.INTER_NEAREST)
            integrals[index] = cv2.integral(thumbnail)[::row_px, ::column_px]
            rows = slice(top // row_px, -(-bottom // row_px))
            overlaps_face[index, rows, left // column_px : -(-right // column_px)] = True
            face = thumbnail[top:bottom, left:right]
            if self.previous_thumbnail is not None and face.size:
                previous_face = self.previous_thumbnail[top:bottom, left:right]
                change[index] = cv2.norm(face, previous_face, cv2.NORM_L1) / face.size
            self.previous_thumbnail = thumbnail
        means = np.diff(np.diff(integrals, axis=1), axis=2) / (row_px * column_px)
        background = np.where(overlaps_face, np.nan, means).reshape(len(images), -1, 3)
        return {"background": background, "change": change}
