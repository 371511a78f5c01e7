"""The descriptors of scalograms with planted ridges."""

import numpy as np
import pytest

from rppg.dsp.quality import describe_scalograms


@pytest.fixture
def descriptors():
    """Window 0 has ridges at 80 and 130 bpm. Window 1 steps from 60 to 80 bpm, and has no label."""
    axis_bpm, magnitude = np.arange(50.0, 150), np.zeros((2, 100, 10))
    magnitude[0, 30], magnitude[0, 80] = 2, 1
    magnitude[1, 10, :5], magnitude[1, 30, 5:] = 1, 1
    return describe_scalograms(magnitude, axis_bpm, np.array([83.0, np.nan]))


def test_instability_is_the_sd_of_the_ridge(descriptors):
    assert descriptors["instability_bpm"].tolist() == [0, 10]


def test_spectral_entropy_is_normalised_by_the_bin_count(descriptors):
    assert descriptors["spectral_entropy"][1] == pytest.approx(np.log(2) / np.log(100))


def test_cardiac_descriptors_are_relative_to_the_reference(descriptors):
    assert (descriptors["cardiac_energy"][0], descriptors["peak_deviation_bpm"][0]) == (0.8, 3)


def test_cardiac_energy_without_a_reference_is_nan(descriptors):
    assert np.isnan(descriptors["cardiac_energy"][1])
