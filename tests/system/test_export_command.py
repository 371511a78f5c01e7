"""rppg-export with the bundled weights, checked with ONNX Runtime."""

import json

import numpy as np
import onnxruntime
import pytest

from rppg import Predictor
from tests.support.commands import ROOT
from tests.support.prediction import write_traces
from tests.support.preprocessing import preprocess_traces
from tests.support.traces import make_traces


@pytest.fixture(scope="module")
def onnx_path(create_cli):
    return create_cli().run("export").directory / "model.onnx"


@pytest.fixture(scope="module")
def session(onnx_path):
    return onnxruntime.InferenceSession(onnx_path)


def test_file_contains_no_local_path(onnx_path):
    content = onnx_path.read_bytes()
    for text in (str(onnx_path.parents[1]), str(ROOT), "site-packages"):
        assert text.encode() not in content


def test_metadata_has_the_input_spec(session):
    input_spec = json.loads(session.get_modelmeta().custom_metadata_map["rppg.input"])
    assert input_spec["band_bpm"] == [40, 200]


@pytest.mark.parametrize(
    ("hr_bpm", "roi_count", "duration_s"), [(48, 1, 10), (93, 3, 14), (171, 64, 12)]
)
def test_rates_match_the_predictor(session, tmp_path, hr_bpm, roi_count, duration_s):
    arrays, predictor = make_traces(hr_bpm, duration_s, roi_count=roi_count), Predictor(track=False)
    inputs = predictor.model.input.build_inputs(preprocess_traces(arrays))
    (actual_bpm,) = session.run(["hr_bpm"], inputs.select_windows(np.arange(len(inputs.mask))))
    expected_bpm = predictor(write_traces(tmp_path / "a.npz", arrays)).windows.hr_bpm
    np.testing.assert_allclose(actual_bpm, expected_bpm, atol=0.01)
    np.testing.assert_allclose(actual_bpm, hr_bpm, atol=0.7)


def test_existing_file_is_not_overwritten(cli, onnx_path):
    assert "exists" in cli.run_expecting_error("export", output=onnx_path.parent)
