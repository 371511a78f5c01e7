import numpy as np
from scipy import signal

from rppg.dsp.postprocess import compute_welch_psd


def test_a_zero_padded_welch_spectrum_equals_scipy():
    samples = np.random.default_rng(0).standard_normal(700)
    frequencies_hz, expected = signal.welch(samples, 50, nperseg=256, nfft=200_000)
    _, actual = compute_welch_psd(samples, 50, (0.75, 2.5), 200_000)
    np.testing.assert_allclose(actual, expected[(frequencies_hz > 0.75) & (frequencies_hz < 2.5)])
