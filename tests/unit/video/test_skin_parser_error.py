"""The error message for a face parser that ONNX Runtime cannot run."""

import pytest

from rppg.errors import UserError
from rppg.video.skin import SkinSegmenter


def test_invalid_parser_error_states_the_cause(tmp_path):
    (path := tmp_path / "invalid.onnx").write_text("no model")
    with pytest.raises(UserError, match="does not parse"):
        SkinSegmenter(None, path)
