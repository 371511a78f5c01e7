"""The interface through which testing, prediction, streams and attribution run any model."""

from collections.abc import Callable
from typing import Any, ClassVar, Protocol

import torch

from rppg.inference.precision import CPU, FULL_PRECISION
from rppg.inference.prediction import RecordingPrediction
from rppg.inference.rate import RateEstimator
from rppg.inference.waveform import WaveformEstimator
from rppg.models.factory import Model
from rppg.models.rate import RateModel
from rppg.preprocessing.inputs.spec import InputSpec
from rppg.preprocessing.recording import PreprocessedRecording


class Estimator(Protocol):
    """A model in evaluation mode, with the code that applies it to a whole recording.

    Attributes:
        stream_stride_s: interval between the windows that a stream estimates.
        has_dynamic_shapes: whether an exported model accepts any window count and ROI count.
    """

    stream_stride_s: ClassVar[float]
    has_dynamic_shapes: ClassVar[bool]

    @property
    def model(self) -> Model: ...

    @property
    def input_spec(self) -> InputSpec[Any]: ...

    @property
    def device(self) -> torch.device: ...

    @property
    def precision(self) -> str:
        """The precision in which `predict_recording` runs the model."""
        ...

    def predict_recording(self, recording: PreprocessedRecording) -> RecordingPrediction:
        """Estimate the heart rate in each window of `recording`, without postprocessing."""
        ...

    def measure_stage_latencies(
        self, recording: PreprocessedRecording, measure_ms: Callable[[Callable[[], object]], float]
    ) -> dict[str, float]:
        """Return each stage's milliseconds per window, at a batch size of 1.

        Args:
            recording: a recording with at least one window.
            measure_ms: returns the duration of one call of its argument.
        """
        ...


def create_estimator(
    model: Model, device: torch.device = CPU, precision: str = FULL_PRECISION
) -> Estimator:
    """Move `model` to `device`, set evaluation mode, and return the estimator for its kind.

    Args:
        precision: a result of `resolve_precision`. It applies to waveform models only.
    """
    model.to(device).eval()
    if isinstance(model, RateModel):
        return RateEstimator(model, device)
    return WaveformEstimator(model, device, precision)
