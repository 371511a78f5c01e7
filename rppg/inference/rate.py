"""The estimator for models that predict a heart rate from a window of traces."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from rppg.inference.precision import FULL_PRECISION, use_precision
from rppg.inference.prediction import RateProfile, RecordingPrediction
from rppg.models.rate import RateModel
from rppg.preprocessing import timeline
from rppg.preprocessing.inputs.windows import WindowInputs, WindowInputSpec
from rppg.preprocessing.recording import PreprocessedRecording

ACCELERATOR_BATCH_SIZE = 32
# Relative error of a window's duration, and therefore of its heart rate. The second value applies
# if the timestamps are evenly spaced at a mean frame rate, which hides dropped frames.
RELATIVE_CLOCK_ERROR, AVERAGED_RELATIVE_CLOCK_ERROR = 0.003, 0.012
# `pulse_steps` is the file and ONNX name of `RecordingPrediction.bvp_differences`.
ARRAY_OUTPUT_NAMES = ("profile", "pulse_steps")
NON_FINITE_OUTPUT = "the model's output is not finite"


@dataclass(frozen=True)
class RateEstimator:
    """Implements `Estimator` by running `model` on batches of windows."""

    model: RateModel
    device: torch.device

    stream_stride_s: ClassVar[float] = timeline.STRIDE_S
    has_dynamic_shapes: ClassVar[bool] = True

    @property
    def input_spec(self) -> WindowInputSpec:
        return self.model.input

    @property
    def precision(self) -> str:
        """Always float32: the readout needs it, and a rate model is cheap to run."""
        return FULL_PRECISION

    def predict_recording(self, recording: PreprocessedRecording) -> RecordingPrediction:
        inputs = self.input_spec.get_inputs(recording)
        outputs = self._predict_windows(inputs)
        profile_values = outputs.pop("profile", None)
        bvp_differences = outputs.pop("pulse_steps", None)

        has_failed = (inputs.reason == "") & ~np.isfinite(outputs["hr_bpm"])
        outputs["hr_bpm"][has_failed] = np.nan
        reasons = np.where(has_failed, NON_FINITE_OUTPUT, inputs.reason)

        clock_error, profile = _estimate_clock_error(recording), None
        if profile_values is not None:
            axis_bpm = np.linspace(*self.input_spec.band_bpm, profile_values.shape[1])
            profile = RateProfile(profile_values, axis_bpm, clock_error)
        starts_s = timeline.compute_window_starts_s(recording.labels.frame_times_s)
        return RecordingPrediction(
            windows=pd.DataFrame(outputs | {"reason": reasons}),
            profile=profile,
            bvp_differences=bvp_differences,
            extras={"start_s": starts_s, "clock_error": np.array(clock_error)},
        )

    def measure_stage_latencies(
        self, recording: PreprocessedRecording, measure_ms: Callable[[Callable[[], object]], float]
    ) -> dict[str, float]:
        """Return each stage's milliseconds per window; see `Estimator`.

        The projection runs once per recording, so its time is divided by the window count.
        """
        batch = load_window_batch(self.input_spec.get_inputs(recording), np.array([0]), self.device)
        pulse, batch["mask"] = batch.pop("pulse"), torch.ones_like(batch["mask"])
        features = self.model.represent(pulse)
        projection_ms = measure_ms(lambda: self.input_spec.build_inputs(recording))
        return {
            "projection_ms": projection_ms / recording.window_count,
            "representation_ms": measure_ms(lambda: self.model.represent(pulse)),
            "network_ms": measure_ms(lambda: self.model.estimate(features, **batch)),
        }

    @torch.inference_mode()
    def _predict_windows(self, inputs: WindowInputs) -> dict[str, np.ndarray]:
        """Return the scalar outputs and ARRAY_OUTPUT_NAMES, with NaN rows for invalid windows."""
        window_count, valid_indices = len(inputs.reason), np.flatnonzero(inputs.reason == "")
        is_cpu = self.device.type == "cpu"
        batch_size = self.model.cpu_batch_size if is_cpu else ACCELERATOR_BATCH_SIZE
        outputs = {"hr_bpm": np.full(window_count, np.nan)}
        for start in range(0, len(valid_indices), batch_size):
            indices = valid_indices[start : start + batch_size]
            with use_precision(self.precision, self.device):
                estimate = self.model(**load_window_batch(inputs, indices, self.device))
            for name, values in estimate.items():
                if values.ndim == 1 or name in ARRAY_OUTPUT_NAMES:
                    if name not in outputs:
                        outputs[name] = np.full((window_count, *values.shape[1:]), np.nan)
                    outputs[name][indices] = values.cpu().numpy()
        return outputs


def load_window_batch(
    inputs: WindowInputs, indices: np.ndarray, device: torch.device
) -> dict[str, Tensor]:
    """Return the arguments of a rate model's `forward` for the windows at `indices`."""
    arrays = inputs.select_windows(indices)
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


def _estimate_clock_error(recording: PreprocessedRecording) -> float:
    is_averaged = not recording.source.is_traces and timeline.has_averaged_timestamps(
        recording.labels.frame_times_s
    )
    return AVERAGED_RELATIVE_CLOCK_ERROR if is_averaged else RELATIVE_CLOCK_ERROR
