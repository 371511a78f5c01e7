"""Segmentation of the facial skin, including the nose, in a face crop."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rppg.errors import UserError
from rppg.video.crops import resize_image
from rppg.video.decode import read_image_frames
from rppg.video.facemesh import FaceMesh
from rppg.video.opencv import cv2

FACEMESH_SIDE_PX = 256
PARSER_SIDE_PX = 512
PARSER_CLASSES = (1, 10)  # skin and nose, in BiSeNet's numbering of the CelebAMask-HQ classes
IMAGENET_MEAN, IMAGENET_SD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
FACE_OVAL_LANDMARKS = [
    10, 21, 54, 58, 67, 93, 103, 109, 127, 132, 136, 148, 149, 150, 152, 162, 172, 176, 234, 251,
    284, 288, 297, 323, 332, 338, 356, 361, 365, 377, 378, 379, 389, 397, 400, 454,
]  # fmt: skip
# The lips, the two eyes and the two brows.
NON_SKIN_LANDMARKS = (
    [0, 17, 37, 39, 40, 61, 84, 91, 146, 181, 185, 267, 269, 270, 291, 314, 321, 375, 405, 409],
    [249, 263, 362, 373, 374, 380, 381, 382, 384, 385, 386, 387, 388, 390, 398, 466],
    [7, 33, 133, 144, 145, 153, 154, 155, 157, 158, 159, 160, 161, 163, 173, 246],
    [276, 282, 283, 285, 293, 295, 296, 300, 334, 336],
    [46, 52, 53, 55, 63, 65, 66, 70, 105, 107],
)


@dataclass(frozen=True)
class SkinSegmenter:
    """Provides skin masks from mask files, from a face parser or, without either, from FaceMesh.

    Attributes:
        masks: a directory of `<recording>-<clip>.png` or `<recording>.png`; non-zero is skin.
        parser: an ONNX face parser with the input and the classes of BiSeNet.
    """

    masks: Path | None
    parser: Path | None

    def __post_init__(self) -> None:
        if self.masks and self.parser:
            raise UserError(
                "masks and parser are both set. Give masks=DIR or parser=FILE, not both."
            )
        if self.masks and not self.masks.is_dir():
            raise UserError(
                f"masks={self.masks} is not a directory. Give a directory of PNG masks."
            )
        if self.parser:
            self._run_parser(np.zeros((8, 8, 3), np.uint8))  # an invalid file fails before any work

    @property
    def source(self) -> str:
        """The value of `skin_source` in the results."""
        return "files" if self.masks else "parser" if self.parser else "facemesh"

    @property
    def input_paths(self) -> list[Path]:
        """The user's files on which the masks depend."""
        if self.masks:
            return sorted(self.masks.glob("*.png"))
        return [self.parser] if self.parser else []

    def segment_skin(
        self, frame: np.ndarray, recording_name: str, clip_index: int
    ) -> np.ndarray | None:
        """Return the bool mask (height, width) of `frame` (height, width, 1 or 3); None if empty.

        `recording_name` and `clip_index` select the file in `masks`.
        """
        if self.masks:
            stems = f"{recording_name}-{clip_index}", recording_name
            paths = [self.masks / f"{stem}.png" for stem in stems]
            images = read_image_frames([path for path in paths if path.exists()])
            mask = next((image.any(axis=2) for _, image in images), None)
        else:
            rgb = np.ascontiguousarray(np.broadcast_to(frame, (*frame.shape[:2], 3)))
            mask = self._run_parser(rgb) if self.parser else _segment_by_landmarks(rgb)
        if mask is None:
            return None
        resized = resize_image(np.asarray(mask, np.float32), frame.shape[:2])[..., 0] > 0.5
        return resized if resized.any() else None

    @cached_property
    def _session(self) -> Any:
        try:
            import onnxruntime
        except ModuleNotFoundError as error:
            raise UserError("parser=FILE requires the onnx extra: pip install '.[onnx]'") from error
        return onnxruntime.InferenceSession(self.parser, providers=["CPUExecutionProvider"])

    def _run_parser(self, frame: np.ndarray) -> np.ndarray:
        side_px = PARSER_SIDE_PX
        image = (cv2.resize(frame, (side_px, side_px)) / 255 - IMAGENET_MEAN) / IMAGENET_SD
        batch = image.transpose(2, 0, 1)[None].astype(np.float32)
        try:
            (scores,) = self._session.run(None, {self._session.get_inputs()[0].name: batch})[0]
        except Exception as error:  # ONNX Runtime's errors have no narrower base class
            raise UserError(
                f"parser={self.parser} does not parse a 1×3×{side_px}×{side_px} image: {error}"
            ) from error
        if scores.ndim != 3 or len(scores) <= max(PARSER_CLASSES):
            raise UserError(
                f"parser={self.parser} outputs the shape {scores.shape}; expected the scores of "
                "BiSeNet's 19 classes for each pixel."
            )
        return np.isin(scores.argmax(axis=0), PARSER_CLASSES)


def _segment_by_landmarks(frame: np.ndarray) -> np.ndarray | None:
    """Return a mask of the face oval without the eyes, brows and lips; None without a face."""
    size_px = FACEMESH_SIDE_PX, FACEMESH_SIDE_PX
    enlarged = cv2.resize(frame, size_px, interpolation=cv2.INTER_CUBIC)
    if not (faces := FaceMesh().detect_faces(enlarged)):
        return None
    mask = np.zeros(size_px, np.uint8)
    points_px = np.rint(faces[0]).astype(np.int32)
    cv2.fillConvexPoly(mask, cv2.convexHull(points_px[FACE_OVAL_LANDMARKS]), 1)
    for indices in NON_SKIN_LANDMARKS:
        cv2.fillConvexPoly(mask, cv2.convexHull(points_px[indices]), 0)
    return mask
