import pytest
import torch

from tests.support.commands import build_test_model


@pytest.mark.parametrize(("name", "channels"), [("tscan", 6), ("efficientphys", 3)])
def test_clips_of_a_batch_are_independent(name, channels):
    model = build_test_model(f"model={name}", "model.clip_frames=16", "model.size_px=[12,12]")
    clips = torch.randn(3, channels, 16, 12, 12)
    expected = torch.cat([model.eval().estimate(clip[None]) for clip in clips])
    torch.testing.assert_close(model.estimate(clips), expected)
