"""An error of rppg-predict states the requirement or the measured value, not only the input."""

import os
import re

import numpy as np
import pytest

from rppg.video.encode import write_video


@pytest.mark.parametrize(
    ("override", "requirement"),
    [
        ("track=maybe", "boolean or 'causal'"),
        ("seconds=5", "only applies to a camera or to stream=true"),
        ("fps=0", "greater than 0"),
    ],
)
def test_invalid_override_is_reported_with_its_requirement(cli, override, requirement):
    assert requirement in cli.run_expecting_error("predict", "input=x", override)


def test_truncated_video_is_reported_with_both_durations(cli, tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (140, 32, 32, 3), np.uint8)
    write_video(path := tmp_path / "video.mkv", frames, np.arange(140) / 10)
    os.truncate(path, path.stat().st_size // 2)
    message = cli.run_expecting_error("predict", f"input={path}")
    assert re.search(r"header gives 1[34]\.\d s, but the last frame is at [67]\.\d s", message)
