"""JADE (Cardoso and Souloumiac, 1993): deterministic independent component analysis."""

from itertools import combinations

import numpy as np

MAX_SWEEP_COUNT = 100
ANGLE_TOLERANCE_RAD = 1e-8


def separate_sources(mixtures: np.ndarray, source_count: int) -> np.ndarray:
    """Separate `mixtures` (channels, samples) into independent sources (source_count, samples).

    The sources have unit variance, and an arbitrary order and sign. `source_count` must not exceed
    the rank of the centred mixtures.
    """
    centred = mixtures - mixtures.mean(axis=1, keepdims=True)
    components = np.linalg.svd(centred, full_matrices=False).Vh[:source_count]
    whitened = components * np.sqrt(centred.shape[1])
    return _diagonalise_jointly(_compute_cumulants(whitened)).T @ whitened


def _compute_cumulants(whitened: np.ndarray) -> np.ndarray:
    """Return the fourth-order cumulants of `whitened` (k, samples) as matrices (k², k, k)."""
    size, sample_count = whitened.shape
    products = (whitened[:, None] * whitened).reshape(size * size, sample_count)
    moments = products @ products.T / sample_count
    deltas = np.einsum("ij,kl->ijkl", np.eye(size), np.eye(size))
    gaussian_moments = deltas + deltas.swapaxes(1, 2) + deltas.swapaxes(1, 3)
    return moments.reshape(-1, size, size) - gaussian_moments.reshape(-1, size, size)


def _diagonalise_jointly(matrices: np.ndarray) -> np.ndarray:
    """Return the rotation (k, k) that best diagonalises all symmetric `matrices` (n, k, k)."""
    size = matrices.shape[-1]
    rotation = np.eye(size)
    for _ in range(MAX_SWEEP_COUNT):
        max_angle_rad = 0.0
        for p, q in combinations(range(size), 2):
            diagonal = matrices[:, p, p] - matrices[:, q, q]
            off_diagonal = 2 * matrices[:, p, q]
            energy_difference = diagonal @ diagonal - off_diagonal @ off_diagonal
            angle_rad = np.arctan2(2 * diagonal @ off_diagonal, energy_difference) / 4
            givens = np.eye(size)
            givens[[p, q], [p, q]] = np.cos(angle_rad)
            givens[q, p], givens[p, q] = np.sin(angle_rad), -np.sin(angle_rad)
            matrices, rotation = givens.T @ matrices @ givens, rotation @ givens
            max_angle_rad = max(max_angle_rad, abs(angle_rad))
        if max_angle_rad < ANGLE_TOLERANCE_RAD:
            break
    return rotation
