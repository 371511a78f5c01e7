"""Colour projections from a uniformly sampled RGB trace (samples, 3) to a BVP (samples,)."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import welch

from rppg.dsp.filters import apply_band_pass
from rppg.dsp.jade import separate_sources

# The band of the CWT paper (docs/cwt.md), used for its analyses and the untrained baseline.
PAPER_BAND_BPM = (45.0, 150.0)
ICA_BAND_BPM = (40, 200)
RANK_TOLERANCE = 1e-6  # relative to skin brightness; traces are stored as float32


def project_chrom(rgb: np.ndarray, fs_hz: float) -> np.ndarray:
    """CHROM (de Haan and Jeanne, 2013): X − αY, over 1.5 s windows. The second axis is −Y."""
    return _project_windows(rgb, np.array([[3, -2, 0], [-1.5, -1, 1.5]]), round(1.5 * fs_hz))


def project_pos(rgb: np.ndarray, fs_hz: float) -> np.ndarray:
    """POS (Wang, den Brinker, Stuijk and de Haan, 2017), over 1.6 s windows."""
    return _project_windows(rgb, np.array([[0, 1, -1], [-2, 1, 1]]), round(1.6 * fs_hz))


def project_green(rgb: np.ndarray, fs_hz: float) -> np.ndarray:
    """The green channel, relative to its moving average over 1.5 s."""
    return rgb[:, 1] / np.maximum(uniform_filter1d(rgb[:, 1], round(1.5 * fs_hz)), 1e-9) - 1


def project_fastica(rgb: np.ndarray, fs_hz: float) -> np.ndarray:
    """The FastICA component of the complete trace with the sharpest peak at 45–150 bpm."""
    from sklearn.decomposition import FastICA

    channels = apply_band_pass(rgb.T, fs_hz, PAPER_BAND_BPM, order=2).T
    if np.linalg.matrix_rank(channels) < 3:
        return project_green(rgb, fs_hz)
    with warnings.catch_warnings(action="ignore"):  # FastICA cannot converge on Gaussian noise
        sources = FastICA(3, random_state=0).fit_transform(channels).T
    return _select_most_periodic(sources, fs_hz)


def project_ica(rgb: np.ndarray, fs_hz: float) -> np.ndarray:
    """ICA (Poh, McDuff and Picard, 2010): the JADE component with the sharpest spectral peak."""
    # Without the filter, a slow drift of the illumination would be the most periodic component.
    channels = apply_band_pass(_divide_by_mean(rgb).T, fs_hz, ICA_BAND_BPM, order=2)
    if (rank := _compute_rank(channels.T)) < 2:
        return np.zeros(len(rgb))
    source = _select_most_periodic(separate_sources(channels, rank), fs_hz)
    # The scale and sign of a component are arbitrary, so they are restored from its loadings.
    loadings = channels @ source / len(source)
    return source * np.copysign(np.linalg.norm(loadings), loadings[1])


def project_lgi(rgb: np.ndarray, fs_hz: float) -> np.ndarray:
    """LGI (Pilz, Zaunseder, Krajewski and Blazek, 2018): removes the dominant colour."""
    return _project_out_colour(rgb, np.linalg.svd(rgb, full_matrices=False).Vh[0])


def project_omit(rgb: np.ndarray, fs_hz: float) -> np.ndarray:
    """OMIT (Álvarez Casado and Bordallo López, 2023): removes the colour of the first frame."""
    return _project_out_colour(rgb, rgb[0])


def project_pbv(rgb: np.ndarray, fs_hz: float) -> np.ndarray:
    """PBV (de Haan and van Leest, 2014); the channels' standard deviations are the signature."""
    if _compute_rank(normalised := _divide_by_mean(rgb)) < 3:
        return np.zeros(len(rgb))
    signature = normalised.std(axis=0) / np.linalg.norm(normalised.std(axis=0))
    weights = np.linalg.solve(normalised.T @ normalised, signature)
    return normalised @ weights / np.linalg.norm(weights)


# The keys are the values of `model.projection`.
PROJECTIONS: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "chrom": project_chrom,
    "pos": project_pos,
    "green": project_green,
    "fastica": project_fastica,
    "ica": project_ica,
    "lgi": project_lgi,
    "pbv": project_pbv,
    "omit": project_omit,
}


def _divide_by_mean(rgb: np.ndarray) -> np.ndarray:
    return rgb / np.maximum(rgb.mean(axis=0), 1e-9)


def _compute_rank(normalised: np.ndarray) -> int:
    """Return the rank of `normalised` (samples, 3), ignoring rounding error."""
    return int(np.linalg.matrix_rank(normalised, tol=RANK_TOLERANCE * np.sqrt(len(normalised))))


def _select_most_periodic(sources: np.ndarray, fs_hz: float) -> np.ndarray:
    """Return the row of `sources` (n, samples) with the largest fraction of power in one bin."""
    _, power = welch(sources, fs_hz, nperseg=min(sources.shape[1], round(10 * fs_hz)))
    return sources[(power.max(axis=1) / power.sum(axis=1)).argmax()]


def _project_out_colour(rgb: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """Remove the component along `colour` (3,), and return green relative to its mean."""
    if _compute_rank(_divide_by_mean(rgb)) < 2 or not (colour.any() and rgb[:, 1].any()):
        return np.zeros(len(rgb))
    return (rgb[:, 1] - rgb @ colour * colour[1] / (colour @ colour)) / rgb[:, 1].mean()


def _project_windows(rgb: np.ndarray, axes: np.ndarray, window_samples: int) -> np.ndarray:
    """Project each sliding window on `axes` (2, 3), sum both at equal variance, and overlap-add."""
    windows = np.lib.stride_tricks.sliding_window_view(
        rgb, window_samples, axis=0
    )  # (windows, 3, window_samples)
    means = windows.mean(axis=-1, keepdims=True)
    first, second = np.moveaxis(axes @ ((windows - means) / np.maximum(means, 1e-9)), 1, 0)
    alpha = first.std(axis=-1) / np.maximum(second.std(axis=-1), 1e-12)
    projected = first + alpha[:, None] * second
    sample_indices = (np.arange(len(projected))[:, None] + np.arange(window_samples)).ravel()
    return np.bincount(sample_indices, projected.ravel()) / np.bincount(sample_indices)
