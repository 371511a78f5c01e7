"""The outputs that a job stores for each test recording."""

from typing import cast

import numpy as np
import pandas as pd

from rppg.datasets.consent import may_show_frames
from rppg.inference.baseline import estimate_baseline_rates_bpm, project_waveform
from rppg.inference.diagnostics import compute_diagnostics
from rppg.inference.estimator import Estimator
from rppg.inference.postprocessing import RatePostprocessor
from rppg.preprocessing.inputs.bvp import BVPInputSpec
from rppg.preprocessing.recording import PreprocessedRecording


def predict_test_recording(
    estimator: Estimator,
    recording: PreprocessedRecording,
    *,
    track: bool | str = False,
    abstain: bool = False,
    is_waveform_protocol: bool,
    diagnostics: bool,
    show_faces: bool,
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """Run `estimator` and the baseline on a labelled recording.

    Args:
        track, abstain: see `RatePostprocessor`. They apply if the model outputs a distribution.
        is_waveform_protocol: store the input BVP of a rate model as its predicted waveform.
        diagnostics: add `compute_diagnostics`, unless a waveform is stored.
        show_faces: store the frame of the attention maps, if the subject has consented.

    Returns:
        `recording.windows` with the model's columns and `baseline_bpm`, and the arrays of the
        recording's predictions file.
    """
    prediction = estimator.predict_recording(recording)
    columns, arrays = prediction.windows, prediction.to_arrays()
    if estimator.model.outputs_distribution:
        columns = RatePostprocessor(track, abstain).process_windows(prediction, recording)
    if prediction.waveform is None:
        if is_waveform_protocol and estimator.model.supports_waveform_protocols:
            input_spec = cast(BVPInputSpec, estimator.input_spec)
            arrays = project_waveform(input_spec, recording).to_arrays()
        elif diagnostics:
            diagnostic_columns, example_arrays = recording.get_or_compute(compute_diagnostics)
            columns, arrays = columns.join(diagnostic_columns), arrays | example_arrays
    if show_faces and prediction.attention_frame is not None and may_show_frames(recording.source):
        arrays["frame"] = prediction.attention_frame
    baseline_bpm = recording.get_or_compute(estimate_baseline_rates_bpm)
    return recording.windows.join(columns).assign(baseline_bpm=baseline_bpm), arrays
