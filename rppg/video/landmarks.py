"""Tracking one subject's landmarks: measured a few times per second, and interpolated between."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rppg.video.cuts import EditDetector, resize_face
from rppg.video.decode import TimedFrame
from rppg.video.facemesh import FaceMesh

# The longest time between two landmark measurements. It keeps the frequency of the landmark jitter
# above any heart rate.
MAX_INTERVAL_S = 0.2
# A face within NEAR_FACE_WIDTHS of the last position is "near". After an absence of up to
# MAX_BRIEF_ABSENCE_FRAMES, a near face is accepted without a comparison with the template.
NEAR_FACE_WIDTHS, MAX_BRIEF_ABSENCE_FRAMES = 0.6, 30
TEMPLATE_SIZE_PX, TEMPLATE_AVERAGING_LENGTH = 12, 50
# Limits on the distance from the template: for a near face, and for a face elsewhere or after an
# edit. Among nine real subjects, the distance of another subject's face was 0.15 or more.
MAX_DISTANCE_NEAR, MAX_DISTANCE_ELSEWHERE = 0.2, 0.14


class LandmarkedFrame(NamedTuple):
    """A frame with its landmarks (points, 2): x and y in pixels, NaN without the subject's face."""

    time_s: float
    image: np.ndarray
    points_px: np.ndarray


class FaceTracker:
    """Tracks the largest face of the first detection. Once lost, only a matching face is accepted.

    Args:
        landmark_indices: (points,) the FaceMesh landmarks to return.
    """

    def __init__(self, landmark_indices: np.ndarray) -> None:
        self.face_mesh, self.landmark_indices = FaceMesh(), landmark_indices
        self.landmarks_px: np.ndarray | None = None  # all 468; None while the face is lost
        self.last_points_px: np.ndarray | None = None  # the last result that was not None
        self.absent_frame_count = 0
        self.template, self.template_count = np.zeros(1), 0  # a running mean of face thumbnails
        self.edit_detector, self.is_after_edit = EditDetector(), False

    def locate_subject(self, images: Sequence[np.ndarray]) -> np.ndarray | None:
        """Return the subject's landmarks (points, 2) in the last of `images`; None if absent.

        Args:
            images: all frames since the previous call.
        """
        image = images[-1]
        if self.landmarks_px is not None:
            self.landmarks_px = self.face_mesh.track_face(image, self.landmarks_px)
        if self.last_points_px is not None:
            self.edit_detector.add_frames(images, self.last_points_px)
            # FaceMesh would track any face that replaces the subject's at about the same position.
            if not self.is_after_edit and self._is_lost_or_dissimilar(image):
                self.is_after_edit = self.edit_detector.detect_edit(self.last_points_px)
        if self.landmarks_px is None or self.is_after_edit:
            self.landmarks_px = self._detect_subject(image)
        if self.landmarks_px is None:
            self.absent_frame_count += len(images)
            return None
        points_px = self.landmarks_px[self.landmark_indices]
        if self.last_points_px is None:
            self.edit_detector.add_frames([image], points_px)
        self.last_points_px, self.absent_frame_count, self.is_after_edit = points_px, 0, False
        self._update_template(image, points_px)
        return points_px

    def _is_lost_or_dissimilar(self, image: np.ndarray) -> bool:
        if self.landmarks_px is None:
            return True
        points_px = self.landmarks_px[self.landmark_indices]
        return self._compute_distance(image, points_px) > MAX_DISTANCE_ELSEWHERE

    def _update_template(self, image: np.ndarray, points_px: np.ndarray) -> None:
        is_inside_image = ((points_px >= 0) & (points_px < image.shape[1::-1])).all()
        if not self.template_count or is_inside_image:
            self.template_count = min(self.template_count + 1, TEMPLATE_AVERAGING_LENGTH)
            thumbnail = _extract_thumbnail(image, points_px)
            self.template = self.template + (thumbnail - self.template) / self.template_count

    def _detect_subject(self, image: np.ndarray) -> np.ndarray | None:
        faces = self.face_mesh.detect_faces(image)
        costs = [self._compute_match_cost(image, face[self.landmark_indices]) for face in faces]
        return faces[np.argmin(costs)] if faces and min(costs) <= 1 else None

    def _compute_match_cost(self, image: np.ndarray, points_px: np.ndarray) -> float:
        """Return a cost that is lowest for the subject's face, and above 1 for a rejected face."""
        if self.last_points_px is None:
            return -np.ptp(points_px, axis=0).prod()
        displacement_px = np.linalg.norm(points_px - self.last_points_px, axis=1).mean()
        displacement = displacement_px / np.ptp(self.last_points_px[:, 0]) / NEAR_FACE_WIDTHS
        is_near = displacement < 1 and not self.is_after_edit
        if is_near and self.absent_frame_count <= MAX_BRIEF_ABSENCE_FRAMES:
            return displacement - 1
        max_distance = MAX_DISTANCE_NEAR if is_near else MAX_DISTANCE_ELSEWHERE
        return self._compute_distance(image, points_px) / max_distance

    def _compute_distance(self, image: np.ndarray, points_px: np.ndarray) -> float:
        """Return the RMS difference between a face's thumbnail and the subject's template."""
        return np.sqrt(np.square(_extract_thumbnail(image, points_px) - self.template).mean())


def _extract_thumbnail(image: np.ndarray, points_px: np.ndarray) -> np.ndarray:
    """Return a thumbnail of the face, divided by its mean brightness."""
    thumbnail = resize_face(image, points_px, TEMPLATE_SIZE_PX)
    return thumbnail / max(thumbnail.mean(), 1)


class LandmarkInterpolator:
    """Buffers frames until the next landmark measurement, and interpolates their landmarks.

    Args:
        landmark_indices: (points,) the FaceMesh landmarks to return.
        landmark_interval: frames between two measurements; fewer if MAX_INTERVAL_S requires it.
            The first and the last frame are always measured.
    """

    def __init__(self, landmark_indices: np.ndarray, landmark_interval: int) -> None:
        self.tracker, self.landmark_interval = FaceTracker(landmark_indices), landmark_interval
        self.buffer: list[TimedFrame] = []
        self.missing_points_px = np.full((len(landmark_indices), 2), np.nan)
        self.last_measured: LandmarkedFrame | None = None

    def push_frame(self, time_s: float, image: np.ndarray) -> list[LandmarkedFrame]:
        """Add a frame. If it is due for a measurement, return all buffered frames; else none."""
        self.buffer.append((time_s, image))
        if self.last_measured is None or (count := len(self.buffer)) == self.landmark_interval:
            return self.flush()
        next_interval_s = (time_s - self.last_measured.time_s) * (count + 1) / count
        return self.flush() if next_interval_s > 1.1 * MAX_INTERVAL_S else []

    def flush(self) -> list[LandmarkedFrame]:
        """Measure the landmarks of the newest frame, and return all buffered frames."""
        if not (frames := self.buffer):
            return []
        measured_px = self.tracker.locate_subject([image for _, image in frames])
        end_px = self.missing_points_px if measured_px is None else measured_px
        start_px = self.last_measured.points_px if self.last_measured else end_px
        interpolated_px = np.linspace(start_px, end_px, len(frames) + 1)[1:-1]
        landmarked = [
            LandmarkedFrame(*frame, points_px)
            for frame, points_px in zip(frames, [*interpolated_px, end_px], strict=True)
        ]
        self.buffer, self.last_measured = [], landmarked[-1]
        return landmarked
