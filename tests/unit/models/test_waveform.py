from types import SimpleNamespace

import numpy as np
import pytest
import torch

from rppg.models.waveform import normalise_video
from rppg.modules.losses import Hybrid
from rppg.preprocessing.extractors.crops import CropExtractor
from tests.support import golden
from tests.support.commands import build_test_model
from tests.support.networks import requires_cuda


@pytest.mark.parametrize(
    ("normalisation", "key"),
    [("standardised", "video_standardized"), ("diff_normalised", "video_diff_normalized")],
)
def test_normalisation_matches_rppg_toolbox(normalisation, key, tmp_path):
    arrays, extractor = golden.load_outputs("postprocess"), CropExtractor((4, 4), 3, 1)
    video, entry_path = arrays["normalise/video"], tmp_path / "entry.npz"
    recording = SimpleNamespace(is_cropped=True, read_frames=lambda: enumerate(video))
    extractor.write_entry(recording, entry_path)
    statistics = torch.tensor(extractor.read_entry(entry_path)["statistics"])
    features = normalise_video(torch.tensor(video)[None], statistics[None], normalisation)
    actual = features[0].movedim(0, -1)
    assert len(actual) >= 9
    np.testing.assert_allclose(actual, arrays[f"normalise/{key}"][: len(actual)], atol=1e-5)


@pytest.mark.parametrize(
    ("device", "dtype"),
    [
        ("cpu", torch.bfloat16),
        pytest.param("cuda", torch.bfloat16, marks=requires_cuda),
        pytest.param("cuda", torch.float16, marks=requires_cuda),
    ],
)
@pytest.mark.parametrize("input_scale", [0.0, 1.0, 300.0])
@pytest.mark.parametrize("overrides", ["model=wsfg", "model=rhythmformer model.top_k=4"])
def test_mixed_precision_training_stays_finite(overrides, input_scale, device, dtype):
    model = build_test_model(
        *overrides.split(), "model.size_px=[16,32]", "model.width=8", "model.clip_frames=32"
    ).to(device)
    with torch.autocast(device, dtype):
        waveform = model.estimate(input_scale * torch.randn(2, 3, 32, 16, 32, device=device))
    loss = Hybrid(30, False, [0.2, 1, 1])(waveform.float(), torch.randn(2, 32, device=device))
    loss.backward()
    assert loss.isfinite()
    if input_scale:
        assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
