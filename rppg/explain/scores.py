"""The plausibility (coverage) and faithfulness (SaCo) of a salience map."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch.nn.functional import interpolate

SACO_GROUP_COUNT = 8


def normalise_map(salience: np.ndarray, shape: tuple[int, int]) -> np.ndarray | None:
    """Scale `salience` to the range 0 to 1, and resize it bicubically to `shape`.

    Returns None if `salience` is constant or not finite.
    """
    value_range = np.ptp(salience)
    if not np.isfinite(salience).all() or value_range <= 1e-6 * np.abs(salience).max():
        return None
    scaled = torch.from_numpy((salience - salience.min()) / value_range)[None, None]
    return interpolate(scaled, shape, mode="bicubic")[0, 0].clamp(0, 1).numpy()


def compute_coverage(heatmap: np.ndarray | None, mask: np.ndarray | None) -> float:
    """Return the fraction of a normalised `heatmap` that lies on `mask`; NaN if either is None."""
    if heatmap is None or mask is None:
        return np.nan
    return float((heatmap * mask).sum() / heatmap.sum())


def expand_patches(patch_mask: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Return the mask of `shape` that covers the patches set in `patch_mask`.

    Along an axis that the patch count does not divide, the last patch is shorter, as in occlusion.
    """
    rows, columns = (
        np.arange(length) // math.ceil(length / patch_count)
        for length, patch_count in zip(shape, patch_mask.shape, strict=True)
    )
    return patch_mask[np.ix_(rows, columns)]


def compute_saco(
    heatmap: np.ndarray | None,
    measure_impact: Callable[[np.ndarray], float],
    group_count: int = SACO_GROUP_COUNT,
) -> float:
    """Return the salience-guided faithfulness coefficient, from -1 to 1 (XAI paper, §3.8, §5.4).

    The patches are ranked by salience and split into `group_count` equal groups. A remainder of
    least salient patches is omitted. Each pair of groups adds its difference in salience if the
    more salient group has at least the other's impact, and subtracts that difference otherwise.

    Args:
        heatmap: a normalised map with one value per patch.
        measure_impact: takes a group as a mask of `heatmap`'s shape, and returns the change in the
            model's output when that group is removed.

    Returns:
        NaN if `heatmap` is None, or if all groups have the same impact or the same salience.
    """
    if heatmap is None:
        return np.nan
    group_count = min(group_count, heatmap.size)
    ranked_indices = np.argsort(-heatmap, axis=None, kind="stable")
    groups = np.split(ranked_indices[: heatmap.size - heatmap.size % group_count], group_count)
    indices = np.arange(heatmap.size).reshape(heatmap.shape)
    saliences = np.array([heatmap.flat[group].sum() for group in groups])
    impacts = np.array([measure_impact(np.isin(indices, group)) for group in groups])
    if not np.ptp(impacts) > 0:  # every pair would tie, which would give a score of 1
        return np.nan
    first, second = np.triu_indices(group_count, 1)
    signs = np.where(impacts[first] >= impacts[second], 1, -1)
    weights = (saliences[first] - saliences[second]) * signs
    return float(weights.sum() / np.abs(weights).sum()) if weights.any() else np.nan
