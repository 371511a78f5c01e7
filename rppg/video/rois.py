"""Per-frame features of a tracked face: the three skin ROIs of the CWT paper, and the cell grid."""

from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

import numpy as np

from rppg.parallel import prefetch_items
from rppg.video.cells import ANCHOR_LANDMARKS, SKIN_CELL_INDICES, CellGrid, compute_head_motion
from rppg.video.decode import TimedFrame
from rppg.video.landmarks import LandmarkedFrame, LandmarkInterpolator
from rppg.video.opencv import cv2
from rppg.video.scene import SceneSampler

# FaceMesh landmarks at the corners of the forehead, the right cheek and the left cheek.
ROI_LANDMARKS = np.array([[67, 297, 296, 66], [116, 120, 203, 147], [349, 340, 411, 423]])
# On the jaw and the brows, which bound the common 68-point landmark set.
OUTLINE_LANDMARKS = np.array([[127, 234, 132, 172], [356, 454, 361, 397], [148, 152, 105, 334]])
SUBPIXEL_BITS = 4
PREFETCHED_FRAME_COUNT = 8
DEFAULT_INTERVAL_S = 1 / 30  # for frames without timestamps; used only to smooth the cell grid

# The features of one frame, by name. See `ROIExtractor`.
FrameFeatures = dict[str, Any]


class ROIExtractor:
    """Extracts `FrameFeatures` from consecutive frames. A value that is not visible is NaN.

    The features are always:
        time_s, image: the frame.
        rgb: (3, 3) mean RGB of each ROI, from 0 to 255. Without `rois`, that of three cells.
        change: mean absolute difference from the previous frame; see `SceneSampler`.
    With `rois`:
        centre_px: (3, 2) x and y of the centre of each ROI.
        extent_px: (2, 2) minimum and maximum x and y of the face.
    With `cells`:
        cells: (64, 3) mean RGB of each cell of the `CellGrid`.
        motion: (4,) see `compute_head_motion`.
        background: (64, 3) mean RGB of the patches around the face; see `SceneSampler`.

    Args:
        landmark_interval: frames between two runs of FaceMesh; see `LandmarkInterpolator`.
    """

    def __init__(self, landmark_interval: int, cells: bool = False, rois: bool = True) -> None:
        indices = np.concatenate([ROI_LANDMARKS, OUTLINE_LANDMARKS, ANCHOR_LANDMARKS], axis=None)
        self.interpolator = LandmarkInterpolator(indices, landmark_interval)
        self.includes_rois = rois
        self.cell_grid = CellGrid() if cells else None
        self.scene_sampler = SceneSampler()
        self.previous_time_s = np.nan

    def push_frame(self, time_s: float, image: np.ndarray) -> list[FrameFeatures]:
        """Add a frame, and return the features of the frames whose landmarks are now known."""
        return self._compute_features(self.interpolator.push_frame(time_s, image))

    def flush(self) -> list[FrameFeatures]:
        """Return the features of the frames that are still buffered."""
        return self._compute_features(self.interpolator.flush())

    def extract_features(self, frames: Iterable[TimedFrame]) -> Iterator[FrameFeatures]:
        """Yield the features of all `frames`. Decoding, FaceMesh and sampling each use a thread."""

        def iterate_batches() -> Iterator[list[LandmarkedFrame]]:
            for frame in prefetch_items(frames, PREFETCHED_FRAME_COUNT):
                if batch := self.interpolator.push_frame(*frame):
                    yield batch

        with closing(prefetch_items(iterate_batches(), 1)) as batches:
            for batch in batches:
                yield from self._compute_features(batch)
            yield from self.flush()

    def _compute_features(self, frames: list[LandmarkedFrame]) -> list[FrameFeatures]:
        if not frames:
            return []
        times_s, images, _ = zip(*frames, strict=True)
        points_px = np.array([frame.points_px for frame in frames])
        roi_points_px, outline_px, anchor_points_px = np.split(
            points_px, np.cumsum([ROI_LANDMARKS.size, OUTLINE_LANDMARKS.size]), axis=1
        )
        scene = self.scene_sampler.sample_frames(images, points_px)
        columns: dict[str, Any] = {"time_s": times_s, "image": images, "change": scene["change"]}
        if self.cell_grid:
            anchors_px = anchor_points_px.reshape(-1, *ANCHOR_LANDMARKS.shape, 2).mean(axis=2)
            intervals_s = np.diff([self.previous_time_s, *times_s])
            intervals_s = np.where(intervals_s > 0, intervals_s, DEFAULT_INTERVAL_S)
            cells = self.cell_grid.sample_cells(images, anchors_px, intervals_s)
            columns |= {
                "cells": cells,
                "rgb": cells[:, SKIN_CELL_INDICES],
                "motion": compute_head_motion(anchors_px),
                "background": scene["background"],
            }
            self.previous_time_s = times_s[-1]
        if self.includes_rois:
            rois_px = roi_points_px.reshape(-1, *ROI_LANDMARKS.shape, 2)
            columns |= {
                "rgb": [
                    [compute_mean_rgb(image, polygon_px) for polygon_px in polygons_px]
                    for image, polygons_px in zip(images, rois_px, strict=True)
                ],
                "centre_px": rois_px.mean(axis=2),
                "extent_px": np.stack([outline_px.min(axis=1), outline_px.max(axis=1)], axis=1),
            }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def extract_traces(
    frames: Iterable[TimedFrame], landmark_interval: int, cells: bool = False
) -> dict[str, np.ndarray]:
    """Return each feature of an `ROIExtractor`, except `image`, as an array (frames, ...)."""
    return stack_features(ROIExtractor(landmark_interval, cells).extract_features(frames))


def stack_features(frames: Iterable[FrameFeatures]) -> dict[str, np.ndarray]:
    """Stack each feature except `image` into an array (frames, ...); float32 except `time_s`."""
    # Accumulated as bytes, because each small long-lived array would pin a frame's worth of heap.
    times_s, shapes = array("d"), {}
    buffers: dict[str, bytearray] = {}
    for features in frames:
        times_s.append(features["time_s"])
        for key in sorted(features.keys() - {"image", "time_s"}):
            values = np.asarray(features[key], np.float32)
            buffers.setdefault(key, bytearray()).extend(values.tobytes())
            shapes[key] = values.shape
    return {"time_s": np.array(times_s)} | {
        key: np.frombuffer(buffer, np.float32).reshape(-1, *shapes[key])
        for key, buffer in buffers.items()
    }


def compute_mean_rgb(image: np.ndarray, polygon_px: np.ndarray) -> np.ndarray:
    """Return the mean (3,) inside a convex `polygon_px` (n, 2); NaN if it exceeds the image."""
    image_size_px = np.array(image.shape[1::-1])
    if not ((polygon_px >= 0) & (polygon_px < image_size_px)).all():
        return np.full(3, np.nan)
    left, top = origin_px = np.maximum(polygon_px.min(axis=0).astype(int) - 2, 0)
    right, bottom = polygon_px.max(axis=0).astype(int) + 3
    patch = image[top:bottom, left:right]
    # The mask is anti-aliased, so that the mean is continuous as the polygon moves across pixels.
    mask = np.zeros(patch.shape[:2], np.uint8)
    vertices = np.rint((polygon_px - origin_px - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.fillConvexPoly(mask, cv2.convexHull(vertices), 255, cv2.LINE_AA, SUBPIXEL_BITS)
    weights = mask.ravel().astype(np.float32)
    return weights @ patch.reshape(-1, 3).astype(np.float32) / weights.sum()
