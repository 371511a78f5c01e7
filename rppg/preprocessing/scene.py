"""Windows of the skin's colour and of control signals that contain no pulse, for abstention."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from rppg.preprocessing.inputs.rgb_traces import RGBTraceInputSpec, resample_to_windows
from rppg.preprocessing.recording import PreprocessedRecording
from rppg.preprocessing.timeline import MIN_FPS
from rppg.video import CELLS_PER_SIDE

LOG_OFFSET = 8.0  # in 8-bit intensity units; bounds the noise of dark patches after the logarithm
# A patch whose log colour differs from the skin's by these percentages is at distance 1.
CHROMATICITY_SCALE, BRIGHTNESS_SCALE = 12.0, 60.0
MAX_SKIN_DISTANCE, MIN_BACKGROUND_DISTANCE = 0.7, 1.0
CELL_INDICES = np.arange(CELLS_PER_SIDE**2).reshape(CELLS_PER_SIDE, CELLS_PER_SIDE)
CENTRAL_CELL_INDICES = CELL_INDICES[1:-2, 2:-2].ravel()
IS_INTERIOR_CELL = np.isin(CELL_INDICES.ravel(), CELL_INDICES[1:-1, 1:-1])
# A frame repeats the previous image if its change is at most this fraction of the largest nearby.
MIN_UPDATE_FRACTION = 0.4
# Equal to the spec of the bundled model, so that the windows are computed once for both.
FACE_INPUT_SPEC = RGBTraceInputSpec((40.0, 200.0), cells=True, motion=True)
CHUNK_WINDOW_COUNT = 64  # bounds the memory for a long recording


@dataclass(frozen=True)
class SceneWindows:
    """First differences at 30 Hz. Colours are in percent of their intensity. NaN is missing data.

    Attributes:
        skin: (windows, 3, 299) mean RGB of the skin.
        skin_rois: (windows, rois, 299) green of each skin ROI.
        other_rois: (windows, rois, 299) green of each non-skin ROI, such as hair and eyes.
        background: (windows, patches, 299) green of the patches that are not skin-coloured.
        motion: (windows, 4, 299) position and width in percent of the face's width, and tilt in
            hundredths of a radian. Zeros without landmarks.
        change: (windows, 299) mean absolute pixel difference in the face. Not differenced.
        update_hz: (windows,) rate of the frames that do not repeat the previous image.
        has_pixels: false for a traces file, whose `change` is that of its ROI means.
    """

    skin: np.ndarray
    skin_rois: np.ndarray
    other_rois: np.ndarray
    background: np.ndarray
    motion: np.ndarray
    change: np.ndarray
    update_hz: np.ndarray
    has_pixels: bool


def iterate_scene_windows(recording: PreprocessedRecording) -> Iterator[tuple[slice, SceneWindows]]:
    """Yield consecutive slices of the recording's windows, each with its signals."""
    face = FACE_INPUT_SPEC.get_inputs(recording)
    frame_count = len(recording.labels.frame_times_s)
    background = recording.arrays.get("background", np.full((frame_count, 1, 3), np.nan))
    background = resample_to_windows(recording, background[:frame_count])
    change = resample_to_windows(recording, _measure_change(recording)[:, None])[:, 0, :, 1:]
    is_grid = face.mask.shape[1] == CELLS_PER_SIDE**2 and "cells" in recording.arrays
    for start in range(0, recording.window_count, CHUNK_WINDOW_COUNT):
        rows = slice(start, start + CHUNK_WINDOW_COUNT)
        rois, patches = _to_log_percent(face.pulse[rows]), _to_log_percent(background[rows])
        skin_colour, is_skin, is_other = _classify_rois(rois, face.mask[rows], is_grid)
        patch_distances = _compute_distances(patches.mean(axis=-1), skin_colour)
        is_background = patch_distances > MIN_BACKGROUND_DISTANCE
        differences = np.diff(rois)
        weights = is_skin / is_skin.sum(axis=1, keepdims=True).clip(1)
        scene = SceneWindows(
            skin=np.einsum("wr,wrct->wct", weights.astype(np.float32), differences),
            skin_rois=np.where(is_skin[..., None], differences[:, :, 1], np.nan),
            other_rois=np.where(is_other[..., None], differences[:, :, 1], np.nan),
            background=np.where(is_background[..., None], np.diff(patches[:, :, 1]), np.nan),
            motion=100 * np.diff(face.auxiliary_inputs["motion"][rows]),
            change=change[rows, 0],
            update_hz=change[rows, 1].mean(axis=-1) * recording.fps,
            has_pixels="change" in recording.arrays,
        )
        yield rows, scene


def _classify_rois(
    rois: np.ndarray, mask: np.ndarray, is_grid: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the skin's log colour (windows, 3), and masks (windows, rois) of skin and non-skin.

    Args:
        rois: (windows, rois, 3, samples) log colours.
        mask: (windows, rois), true for a valid ROI.
        is_grid: the ROIs are the cells of the face grid. Otherwise every valid ROI is skin.
    """
    colours = np.where(mask[:, :, None], rois.mean(axis=-1), np.nan)
    central_colours = colours[:, CENTRAL_CELL_INDICES] if is_grid else colours
    skin_colour = np.ma.median(np.ma.masked_invalid(central_colours), axis=1).filled(np.nan)
    if not is_grid:
        return skin_colour, mask, np.zeros_like(mask)
    distances = _compute_distances(colours, skin_colour)
    is_skin = (distances < MAX_SKIN_DISTANCE) & IS_INTERIOR_CELL
    is_skin = np.where(is_skin.any(axis=1, keepdims=True), is_skin, mask)
    return skin_colour, is_skin, distances > MIN_BACKGROUND_DISTANCE


def _measure_change(recording: PreprocessedRecording) -> np.ndarray:
    """Return (frames, 2): each frame's change, and 0 if it repeats the previous image, else 1."""
    if "change" in recording.arrays:
        change = recording.get_signal("change").values
        radius = round(recording.fps / MIN_FPS)
        threshold = MIN_UPDATE_FRACTION * maximum_filter1d(np.nan_to_num(change), 2 * radius + 1)
    else:  # a traces file has only ROI means, which repeat exactly
        colours = np.ma.masked_invalid(recording.get_rgb_traces().values)
        change = np.r_[np.nan, np.abs(np.diff(colours, axis=0)).mean(axis=(1, 2)).filled(np.nan)]
        threshold = 0
    return np.column_stack([change, change > threshold])


def _to_log_percent(intensities: np.ndarray) -> np.ndarray:
    return 100 * np.log(intensities + LOG_OFFSET)


def _compute_distances(colours: np.ndarray, skin_colour: np.ndarray) -> np.ndarray:
    """Return the distance of log `colours` (windows, n, 3) from `skin_colour` (windows, 3)."""
    differences = colours - skin_colour[:, None]
    brightness = differences.mean(axis=-1)
    chromaticity = np.linalg.norm(differences - brightness[..., None], axis=-1)
    return np.hypot(chromaticity / CHROMATICITY_SCALE, brightness / BRIGHTNESS_SCALE)
