"""The protocol by which a model declares its input."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import asdict
from typing import Any, ClassVar, Literal, Protocol, cast

import numpy as np

from rppg.errors import UserError
from rppg.preprocessing.extractors.base import Extractor
from rppg.preprocessing.recording import PreprocessedRecording
from rppg.preprocessing.timeline import MIN_FPS

type InputKind = Literal["bvp", "rgb_traces", "clips"]

BAND_LIMITS_BPM = (20.0, 60 * MIN_FPS / 2)  # up to the Nyquist frequency of the slowest video


class InputSpec[Inputs](Protocol):
    """What a model reads, and how to compute that from a recording.

    An implementation is a frozen dataclass that inherits from this protocol. Its fields are stored
    in ONNX metadata, so their names are a file format.

    Attributes:
        kind: the key by which higher layers look up code that depends on the form of the input.
        band_bpm: the lowest and the highest heart rate that the model can estimate.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    kind: ClassVar[InputKind]
    band_bpm: tuple[float, float]

    @abstractmethod
    def create_extractor(self, landmark_interval: int) -> Extractor:
        """Return the extractor of the arrays that `build_inputs` reads.

        Args:
            landmark_interval: frames between two runs of FaceMesh.
        """

    @abstractmethod
    def find_incompatibility(self, recording: PreprocessedRecording) -> str | None:
        """Return why the model cannot read `recording`, or None if it can."""

    @abstractmethod
    def build_inputs(self, recording: PreprocessedRecording) -> Inputs:
        """Compute the model's inputs for a complete, compatible `recording`."""

    @abstractmethod
    def create_example_inputs(self, window_count: int, roi_count: int) -> dict[str, np.ndarray]:
        """Return deterministic, plausible arguments for the model's `forward`, by name.

        The counts apply to the axes that the model accepts in any size.
        """

    def get_inputs(self, recording: PreprocessedRecording) -> Inputs:
        """Return `build_inputs(recording)`, computed once for all equal specs. Do not modify it."""
        return recording.get_or_compute(self.build_inputs, key=cast(Hashable, self))

    def to_mapping(self) -> dict[str, Any]:
        return asdict(self)


def validate_band(band_bpm: Sequence[float]) -> tuple[float, float]:
    """Return `band_bpm` as a pair of floats, or raise if it is not within BAND_LIMITS_BPM."""
    min_bpm, max_bpm = BAND_LIMITS_BPM
    if len(band_bpm) != 2 or not min_bpm <= band_bpm[0] < band_bpm[1] < max_bpm:
        raise UserError(
            f"model.band_bpm is {list(band_bpm)}; it must be [low,high] within "
            f"{min_bpm:g}–{max_bpm:g} bpm."
        )
    return float(band_bpm[0]), float(band_bpm[1])
