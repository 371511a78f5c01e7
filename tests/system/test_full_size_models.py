import pytest
import torch

from rppg.modules.losses import compute_pearson_r
from tests.support.commands import build_test_model
from tests.support.networks import DEVICES


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("overrides", "batch_size", "clip_shape"),
    [
        ("experiment=wsfg_paper", 8, (128, 48, 128, 1)),
        ("model=rhythmformer", 1, (160, 128, 128, 3)),
        ("experiment=xai_paper", 1, (256, 128, 128, 3)),
        ("model=rhythmformer dataset=egoppg", 1, (128, 48, 128, 1)),
    ],
)
def test_every_weight_gets_a_finite_gradient_at_the_paper_size(
    overrides, batch_size, clip_shape, device
):
    model = build_test_model(*overrides.split()).to(device)
    assert (model.input.clip_frames, *model.input.size_px, model.input.channels) == clip_shape
    batch_size = batch_size if device == "cuda" else min(batch_size, 2)
    video = torch.randint(256, (batch_size, *clip_shape), dtype=torch.uint8, device=device)
    waveform = model(video, torch.tensor([[128.0, 74, 105, 0.5]] * batch_size, device=device))
    compute_pearson_r(waveform, torch.randn(batch_size, clip_shape[0], device=device)).backward()
    parameters = dict(model.named_parameters())
    assert all(parameter.grad.isfinite().all() for parameter in parameters.values())
    assert all(parameter.grad.any() for name, parameter in parameters.items() if "bias" not in name)
