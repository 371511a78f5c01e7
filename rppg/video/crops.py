"""Face crops around smoothed landmark boxes, as in the XAI paper."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.ndimage import median_filter
from scipy.signal import savgol_filter

from rppg.dsp.sampling import Signal
from rppg.video.opencv import cv2
from rppg.video.rois import FrameFeatures

BOX_SCALE = 1.6
UPWARD_SHIFT = 0.08  # as a fraction of the box's side, to include the forehead
MEDIAN_FRAMES, SMOOTHING_FRAMES = 5, 11
LOOKAHEAD_FRAMES = MEDIAN_FRAMES // 2 + SMOOTHING_FRAMES // 2 + 1
MAX_BUFFERED_FRAMES = 64  # boxes are not interpolated across longer gaps


def smooth_boxes(extents_px: np.ndarray) -> np.ndarray:
    """Return smoothed square boxes (frames, 3): centre x, centre y and side, in pixels.

    Args:
        extents_px: (frames, 2, 2) minimum and maximum x and y of the face. Frames with NaN are
            interpolated; if all frames are NaN, so is the result.
    """
    sides_px = BOX_SCALE * (extents_px[:, 1] - extents_px[:, 0]).max(axis=1)
    boxes_px = np.c_[extents_px.mean(axis=1) - np.outer(sides_px, [0, UPWARD_SHIFT]), sides_px]
    valid_indices = np.flatnonzero(np.isfinite(sides_px))
    if not len(valid_indices):
        return boxes_px
    boxes_px = Signal(valid_indices, boxes_px[valid_indices]).interpolate(np.arange(len(boxes_px)))
    boxes_px = median_filter(boxes_px, (MEDIAN_FRAMES, 1), mode="nearest")
    if len(boxes_px) < SMOOTHING_FRAMES:
        return boxes_px
    return savgol_filter(boxes_px, SMOOTHING_FRAMES, 2, axis=0)


def crop_face(image: np.ndarray, box_px: np.ndarray, size_px: tuple[int, int]) -> np.ndarray:
    """Return the square `box_px` of `image`, resampled to uint8 (*size_px, 3).

    Args:
        box_px: (3,) centre x, centre y and side. The box is shifted and shrunk to fit the image.
            A box with NaN gives a black crop.
        size_px: height and width.
    """
    if np.isnan(box_px).any():
        return np.zeros((*size_px, 3), np.uint8)
    image_size_px = np.array(image.shape[1::-1])
    side_px = min(box_px[2], image_size_px.min())
    corner_px = np.clip(box_px[:2] - side_px / 2, 0, image_size_px - side_px)
    # A box on integer pixels would move in steps whose effect far exceeds the pulse signal. So
    # apply a box filter of the fractional width of an output pixel, and sample at subpixels.
    strides_px = side_px / np.array(size_px[::-1])
    kernels = [_create_box_kernel(stride_px) for stride_px in strides_px]
    margin_px = len(max(kernels, key=len))
    left, top = origin_px = np.maximum(corner_px.astype(int) - margin_px, 0)
    right, bottom = (corner_px + side_px).astype(int) + margin_px + 1
    blurred = cv2.sepFilter2D(image[top:bottom, left:right], -1, kernels[0], kernels[1])
    offset_px = corner_px - origin_px + strides_px / 2 - 0.5
    crop_to_patch = np.column_stack([np.diag(strides_px), offset_px])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(blurred, crop_to_patch, size_px[::-1], None, flags, cv2.BORDER_REPLICATE)


def _create_box_kernel(width_px: float) -> np.ndarray:
    radius = math.ceil((width_px - 1) / 2)
    weights = (width_px / 2 + 0.5 - np.abs(np.arange(-radius, radius + 1))).clip(0, 1)
    return weights / weights.sum()


def crop_frames(
    frames: Iterable[FrameFeatures], size_px: tuple[int, int]
) -> Iterator[FrameFeatures]:
    """Yield the features of each frame, with `image` cropped and without `extent_px`.

    Only the frames that `smooth_boxes` needs as context are buffered.
    """
    buffer: list[FrameFeatures] = []
    past_extents_px = np.empty((0, 2, 2))

    def flush_frames(count: int) -> Iterator[FrameFeatures]:
        nonlocal past_extents_px
        buffered_extents_px = [features["extent_px"] for features in buffer]
        extents_px = np.concatenate([past_extents_px, buffered_extents_px])
        start, stop = len(past_extents_px), len(past_extents_px) + count
        past_extents_px = extents_px[:stop][-MAX_BUFFERED_FRAMES:]
        for box_px in smooth_boxes(extents_px)[start:stop]:
            features = buffer.pop(0)
            del features["extent_px"]
            yield features | {"image": crop_face(features["image"], box_px, size_px)}

    for features in frames:
        buffer.append(features)
        is_in_gap = np.isnan(features["extent_px"]).any()
        if len(buffer) >= (MAX_BUFFERED_FRAMES if is_in_gap else 3 * LOOKAHEAD_FRAMES):
            yield from flush_frames(len(buffer) - LOOKAHEAD_FRAMES)
    if buffer:
        yield from flush_frames(len(buffer))


def resize_image(image: np.ndarray, size_px: tuple[int, int]) -> np.ndarray:
    """Resize `image` by area averaging to (*size_px, channels); `size_px` is height and width."""
    return cv2.resize(image, size_px[::-1], interpolation=cv2.INTER_AREA).reshape(*size_px, -1)


def convert_channels(image: np.ndarray, channel_count: int) -> np.ndarray:
    """Convert `image` (height, width, 1 or 3) to greyscale or RGB, according to `channel_count`."""
    if image.shape[2] == channel_count:
        return image
    conversion = cv2.COLOR_RGB2GRAY if channel_count == 1 else cv2.COLOR_GRAY2RGB
    return cv2.cvtColor(image, conversion).reshape(*image.shape[:2], channel_count)
