"""Signal quality descriptors of spectra and scalograms."""

import numpy as np
from scipy.stats import entropy

CARDIAC_HALF_WIDTH_BPM = 6.0  # the frequency resolution of a 10 s window


def describe_scalograms(
    magnitude: np.ndarray, axis_bpm: np.ndarray, reference_bpm: np.ndarray
) -> dict[str, np.ndarray]:
    """Return quality descriptors (windows,), keyed by their column in windows.csv.

    Args:
        magnitude: (windows, bins, samples) scalograms over `axis_bpm` (bins,).
        reference_bpm: (windows,). Where it is NaN, so are the last three descriptors.
    """
    profile = magnitude.mean(axis=2)
    energy = np.square(profile)
    fraction = compute_power_fraction(energy, axis_bpm, reference_bpm)
    fraction = np.where(np.isnan(reference_bpm), np.nan, fraction)
    return {
        "instability_bpm": axis_bpm[magnitude.argmax(axis=1)].std(axis=1),
        "spectral_entropy": entropy(energy, axis=1) / np.log(len(axis_bpm)),
        "peak_prominence": profile.max(axis=1) / profile.mean(axis=1),
        "cardiac_energy": fraction,
        "cardiac_snr_db": 10 * np.log10(np.where(fraction > 0, fraction, np.nan) / (1 - fraction)),
        "peak_deviation_bpm": np.abs(axis_bpm[profile.argmax(axis=1)] - reference_bpm),
    }


def compute_power_fraction(
    power: np.ndarray, axis_bpm: np.ndarray, rates_bpm: np.ndarray
) -> np.ndarray:
    """Return the fraction (n,) of `power` (n, bins) in the cardiac band around `rates_bpm` (n,)."""
    is_near = np.abs(axis_bpm - rates_bpm[:, None]) <= CARDIAC_HALF_WIDTH_BPM
    return (power * is_near).sum(axis=1) / np.maximum(power.sum(axis=1), np.finfo(np.float32).tiny)
