"""The ONNX export of every trainable architecture, against torch."""

import numpy as np
import onnxruntime
import pytest
import torch

from rppg.commands.composition import list_group_options
from rppg.inference.onnx import create_example_inputs, export_onnx
from tests.support.commands import build_test_model
from tests.support.networks import get_small_model_overrides

# test_export_command.py covers ridge.
MODEL_NAMES = [
    name
    for name in list_group_options("model")
    if name != "ridge" and not name.endswith(("_fft", "_argmax", "_ego"))
]


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_exported_model_matches_torch(name, tmp_path):
    overrides = get_small_model_overrides(name, depth=1, clip_frames=16, size_px="[64,48]")
    model = build_test_model(*overrides).eval()
    export_onnx(model, path := tmp_path / "model.onnx")
    inputs = create_example_inputs(model, window_count=1, roi_count=2)
    arrays = {key: tensor.numpy() for key, tensor in inputs.items()}
    actual, *_ = onnxruntime.InferenceSession(path).run(None, arrays)
    with torch.no_grad():
        output = model(**inputs)
    expected = (output if model.outputs_waveform else output["hr_bpm"]).numpy()
    np.testing.assert_allclose(actual, expected, atol=1e-3 * np.abs(expected).max())
