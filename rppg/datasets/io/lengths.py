"""Tolerances for differences between the lengths of a video and of its labels."""

from collections.abc import Sized
from pathlib import Path

from rppg.errors import UserError

FRAME_COUNT_TOLERANCE = 2  # recorders stop the video and the sensor up to two frames apart
FPS_TOLERANCE = 0.05  # the fraction by which webcams fall below their nominal frame rate
# The largest relative difference that dropped frames explain. UBFC-rPPG's largest is 22 %.
MAX_LENGTH_MISMATCH = 0.25


def count_matched_frames(
    label_rows: Sized, frames: Sized | None, label_path: Path, relative_tolerance: float = 0.0
) -> int:
    """Return the number of frames that have a label row; all rows if `frames` is None.

    Raises if the two lengths differ by over FRAME_COUNT_TOLERANCE and by over
    `relative_tolerance` times the number of label rows.
    """
    if frames is None:
        return len(label_rows)
    tolerance = max(FRAME_COUNT_TOLERANCE, relative_tolerance * len(label_rows))
    if abs(len(frames) - len(label_rows)) > tolerance:
        raise UserError(
            f"There are {len(frames)} frames, but {label_path} describes {len(label_rows)}. "
            "Check that neither is truncated, and that both belong to the same recording."
        )
    return min(len(frames), len(label_rows))


def compute_length_tolerance_s(video_s: float) -> float:
    """Return the accepted difference between the durations of a reference and its video.

    It applies when the two are not known to share a clock.
    """
    return max(5.0, 0.1 * video_s)


def is_length_plausible(reference_s: float, video_s: float) -> bool:
    return abs(reference_s - video_s) <= MAX_LENGTH_MISMATCH * video_s
