"""Face landmarks from the two networks of MediaPipe's FaceMesh: a detector and a landmark network.

Private code represents a position as the complex number x + iy, so that rotation is multiplication.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from rppg.console import suppress_stderr
from rppg.paths import PACKAGE_DIR
from rppg.video.opencv import cv2

WEIGHTS_DIRECTORY = PACKAGE_DIR / "weights" / "facemesh"
MAX_FACE_COUNT = 4
# MediaPipe's own values for these networks.
BOX_SCALE, MIN_MERGE_IOU, EYE_CORNER_LANDMARKS = 1.5, 0.3, [33, 263]
DETECTOR_GRIDS = ((16, 2), (8, 6))  # cells per side, and anchors per cell


class RotatedBox(NamedTuple):
    """The square of an image that is a network's input.

    Attributes:
        top_edge_px: the vector from the top left corner to the top right corner.
    """

    centre_px: complex
    top_edge_px: complex

    @classmethod
    def from_points(cls, points_px: np.ndarray, eyes_px: np.ndarray) -> RotatedBox:
        """Return the enlarged bounding square of `points_px`, rotated to level `eyes_px` (2,)."""
        x_px, y_px = points_px.real, points_px.imag
        centre_px = complex(x_px.min() + x_px.max(), y_px.min() + y_px.max()) / 2
        side_px = BOX_SCALE * max(np.ptp(x_px), np.ptp(y_px))
        return cls(centre_px, side_px * np.exp(1j * np.angle(eyes_px[1] - eyes_px[0])))

    def to_image_px(self, positions: np.ndarray | complex) -> np.ndarray:
        """Convert `positions` in the box, from 0 to 1 + 1j, to pixels of the image."""
        return self.centre_px + self.top_edge_px * (np.asarray(positions) - (0.5 + 0.5j))


class LiteRTNetwork:
    """One of the two networks.

    Args:
        name: the stem of its weights file.
        input_min: the input value for a black pixel. White is 1.
        border_mode: OpenCV's padding for the part of a box that lies outside the image.
    """

    def __init__(self, name: str, input_min: float, border_mode: int) -> None:
        from ai_edge_litert.interpreter import Interpreter

        with suppress_stderr():
            self.interpreter = Interpreter(str(WEIGHTS_DIRECTORY / f"{name}.tflite"), num_threads=1)
            self.interpreter.allocate_tensors()
        (input_details,) = self.interpreter.get_input_details()
        self.input_index, self.side_px = input_details["index"], int(input_details["shape"][1])
        self.output_indices = [output["index"] for output in self.interpreter.get_output_details()]
        self.input_min, self.border_mode = input_min, border_mode

    def __call__(self, image: np.ndarray, box: RotatedBox) -> tuple[np.ndarray, np.ndarray]:
        """Return the predicted coordinates, in units of the side of `box`, and the face logits."""
        stride, corner = box.top_edge_px / self.side_px, box.to_image_px(0)
        crop_to_image = np.array(
            [[stride.real, -stride.imag, corner.real], [stride.imag, stride.real, corner.imag]]
        )
        crop = cv2.warpAffine(
            image,
            crop_to_image,
            (self.side_px, self.side_px),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=self.border_mode,
        )
        scaled = crop * np.float32((1 - self.input_min) / 255) + np.float32(self.input_min)
        self.interpreter.set_tensor(self.input_index, scaled[None])
        self.interpreter.invoke()
        coordinates, logits = map(self.interpreter.get_tensor, self.output_indices)
        return coordinates.astype(float).squeeze() / self.side_px, logits.ravel()


class FaceMesh:
    """Finds landmarks (468, 2), x and y in pixels, in uint8 RGB images. Not thread-safe."""

    def __init__(self) -> None:
        self.detector = LiteRTNetwork("face_detection_short_range", -1, cv2.BORDER_CONSTANT)
        self.landmark_network = LiteRTNetwork("face_landmark", 0, cv2.BORDER_REPLICATE)
        self.anchors = np.concatenate(
            [
                _compute_cell_centres(cell_count).repeat(anchor_count)
                for cell_count, anchor_count in DETECTOR_GRIDS
            ]
        )

    def detect_faces(self, image: np.ndarray) -> list[np.ndarray]:
        """Return the landmarks of up to MAX_FACE_COUNT faces, by descending detection score."""
        boxes = islice(self._detect_boxes(image), MAX_FACE_COUNT)
        faces = (self._predict_landmarks(image, box) for box in boxes)
        return [landmarks_px for landmarks_px in faces if landmarks_px is not None]

    def track_face(self, image: np.ndarray, previous_px: np.ndarray) -> np.ndarray | None:
        """Return the landmarks of the face near the landmarks `previous_px`; None without one."""
        points_px = previous_px @ [1, 1j]
        box = RotatedBox.from_points(points_px, points_px[EYE_CORNER_LANDMARKS])
        return self._predict_landmarks(image, box)

    def _predict_landmarks(self, image: np.ndarray, box: RotatedBox) -> np.ndarray | None:
        coordinates, (logit,) = self.landmark_network(image, box)
        points_px = box.to_image_px(coordinates[0::3] + 1j * coordinates[1::3])
        return np.column_stack([points_px.real, points_px.imag]) if logit > 0 else None

    def _detect_boxes(self, image: np.ndarray) -> Iterator[RotatedBox]:
        """Yield a box for each face, by weighted non-maximum suppression of the proposals."""
        height_px, width_px = image.shape[:2]
        image_box = RotatedBox(complex(width_px, height_px) / 2, max(width_px, height_px))
        coordinates, logits = self.detector(image, image_box)
        regressions = coordinates.view(complex)  # a box's centre and size, then the two eyes
        centres, sizes = self.anchors + regressions[:, 0], regressions[:, 1]
        corners = np.column_stack([centres - sizes / 2, centres + sizes / 2])
        eyes = self.anchors[:, None] + regressions[:, 2:4]
        remaining = np.flatnonzero((logits > 0) & (sizes.real > 0) & (sizes.imag > 0))
        while len(remaining):
            best_index = remaining[logits[remaining].argmax()]
            is_merged = _compute_iou(corners[remaining], corners[best_index]) > MIN_MERGE_IOU
            merged, remaining = remaining[is_merged], remaining[~is_merged]
            weights = 1 / (1 + np.exp(-logits[merged]))
            yield RotatedBox.from_points(
                image_box.to_image_px(np.average(corners[merged], 0, weights)),
                image_box.to_image_px(np.average(eyes[merged], 0, weights)),
            )


def _compute_cell_centres(cell_count: int) -> np.ndarray:
    """Return the centres (cell_count, cell_count) of a grid over the unit square."""
    positions = (np.arange(cell_count) + 0.5) / cell_count
    return positions + 1j * positions[:, None]


def _compute_iou(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Return the intersection over union (n,) of `boxes` (n, 2) and `box` (2,), as corner pairs."""
    (lows, highs), (low, high) = np.split(boxes.view(float), 2, 1), np.split(box.view(float), 2)
    intersection = (np.minimum(highs, high) - np.maximum(lows, low)).clip(0).prod(axis=1)
    return intersection / ((highs - lows).prod(axis=1) + (high - low).prod() - intersection)
