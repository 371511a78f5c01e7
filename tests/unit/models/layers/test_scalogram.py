import numpy as np
import pytest
import pywt
import torch

from rppg.models.layers.scalogram import Scalogram


@pytest.mark.parametrize(
    ("band_bpm", "precision"), [((45, 150), 10), ((45, 150), 12), ((21, 200), 12)]
)
def test_scalogram_matches_pywavelets(band_bpm, precision):
    signals = np.random.default_rng(0).standard_normal((2, 3, 600))
    scales = 0.8125 * 60 / (np.linspace(*band_bpm, 300) / 60)
    coefficients = np.moveaxis(pywt.cwt(signals, scales, "morl", precision=precision)[0], 0, 2)
    expected = np.abs(coefficients).reshape(2, 3, 300, 100, 6).mean(axis=-1)
    actual = Scalogram(band_bpm, precision)(torch.from_numpy(signals)).numpy()
    assert np.abs(actual - expected).max() < 1e-3 * expected.max()
