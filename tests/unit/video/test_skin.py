import numpy as np
import onnx
import pytest
from onnx import helper

from rppg.errors import UserError
from rppg.simulate.dataset import Simulation
from rppg.video.skin import SkinSegmenter


@pytest.fixture(scope="module")
def skin_mask():
    frame = next(iter(Simulation(motion=0).simulate_recording(0, 0).frames))
    return SkinSegmenter(None, None).segment_skin(frame, "", 0)


@pytest.mark.parametrize(
    ("y", "x", "is_skin"),
    [(0.58, 0.37, True), (0.55, 0.5, True), (0.452, 0.395, False), (0.1, 0.1, False)],
    ids=["cheek", "nose", "eye", "background"],
)
def test_facemesh_segments_the_skin(skin_mask, y, x, is_skin):
    assert skin_mask[round(192 * y), round(192 * x)] == is_skin


def test_frame_without_a_face_has_no_mask():
    assert SkinSegmenter(None, None).segment_skin(np.zeros((192, 192, 3), np.uint8), "", 0) is None


def write_colour_parser(path):
    """Write a face parser that classifies red as skin, green as nose and blue as hair."""
    weights = np.zeros((19, 3, 1, 1), np.float32)
    weights[1, 0], weights[10, 1], weights[17, 2] = 1, 1, 1
    image, scores = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in "xy"
    )
    node = helper.make_node("Conv", ["x", "w"], ["y"])
    initialiser = onnx.numpy_helper.from_array(weights, "w")
    graph = helper.make_graph([node], "parser", [image], [scores], [initialiser])
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path)
    return path


def test_parser_mask_includes_the_nose_but_not_the_hair(tmp_path):
    segmenter = SkinSegmenter(None, write_colour_parser(tmp_path / "parser.onnx"))
    frame = np.repeat(
        255 * np.eye(4, 3, dtype=np.uint8)[None], 4, axis=0
    )  # red, green, blue, black
    assert segmenter.segment_skin(frame, "", 0)[0].tolist() == [True, True, False, False]


def test_invalid_parser_file_is_rejected(tmp_path):
    (path := tmp_path / "invalid.onnx").write_text("no model")
    with pytest.raises(UserError, match=r"invalid\.onnx"):
        SkinSegmenter(None, path)
