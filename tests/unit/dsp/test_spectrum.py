import numpy as np
from scipy.signal import periodogram

from rppg.dsp.spectrum import compute_power_spectrum


def test_power_spectrum_equals_scipy_periodogram():
    window = np.random.default_rng(0).standard_normal(600)
    axis_bpm, actual = compute_power_spectrum(window, 60, (45.0, 150.0), taper=0.5)
    axis_hz, expected = periodogram(window, 60, ("tukey", 0.5), nfft=36000)
    expected = np.interp(axis_bpm, 60 * axis_hz, expected)
    np.testing.assert_allclose(actual / actual.max(), expected / expected.max(), atol=1e-4)
