import numpy as np
import pytest

from rppg.dsp.tones import ToneAnalyser, find_strongest_tone

SAMPLE_RATE_HZ = 30


@pytest.fixture(scope="module")
def differences():
    """Two tones at 84 bpm with an amplitude of 2, and a phase difference of 1 radian."""
    times_s = np.arange(300) / SAMPLE_RATE_HZ
    signals = [2 * np.cos(2 * np.pi * 1.4 * times_s + phase) for phase in (0, 1)]
    return np.diff(signals + np.random.default_rng(0).normal(0, 0.01, (2, 300)))[None]


def measure_tone(differences, rate_bpm):
    return ToneAnalyser(np.array([rate_bpm]), 299, SAMPLE_RATE_HZ).measure_tone(differences)


def test_tone_has_its_planted_amplitude(differences):
    np.testing.assert_allclose(np.abs(measure_tone(differences, 84.0).amplitude), 2, rtol=0.01)


def test_tone_has_its_planted_phase(differences):
    first, second = measure_tone(differences, 84.0).amplitude[0]
    assert np.angle(second / first) == pytest.approx(1, abs=0.01)


def test_peak_snr_is_zero_on_the_flank_of_a_tone(differences):
    peak, flank = measure_tone(differences, 84.0), measure_tone(differences, 88.0)
    assert (peak.peak_snr > 100).all()
    assert (flank.snr > 10).all()
    assert not flank.peak_snr.any()


def test_strongest_tone_has_its_planted_amplitude(differences):
    assert find_strongest_tone(differences, SAMPLE_RATE_HZ)[0] == pytest.approx(2, rel=0.02)
