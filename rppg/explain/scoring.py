"""The maps and scores of one clip, with the chance level of each score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from rppg.explain.clips import AttributionClip
from rppg.explain.inputs import AttributionInput
from rppg.explain.methods import Attribution, Explainer
from rppg.explain.scores import compute_coverage, compute_saco, expand_patches, normalise_map
from rppg.models.factory import Model


@dataclass(frozen=True)
class ClipScorer:
    """Runs `methods` on a clip, and scores their maps. See `Explainer` for the other fields.

    Attributes:
        untrained_model: the same architecture with random weights. None omits the columns
            `random_*` and `untrained_*`.
    """

    methods: Sequence[str]
    steps: int
    common_frames: int
    untrained_model: Model | None
    baseline: str = "zero"

    def __call__(
        self, clip: AttributionClip, skin_mask: np.ndarray | None, seed: int
    ) -> tuple[list[dict[str, Any]], dict[str, np.ndarray]]:
        """Return a row of scores.csv for each method, and the maps under the keys `METHOD/NAME`.

        Args:
            skin_mask: (height, width) skin in `clip.frame`; None if there is no frame or no skin.
            seed: seeds the random maps.
        """
        clip_input, rng = clip.attribution_input, np.random.default_rng(seed)
        explainer = Explainer(clip_input, self.steps, self.common_frames, self.baseline)
        untrained_explainer = None
        if self.untrained_model is not None:
            untrained_input = replace(clip_input, model=self.untrained_model)
            untrained_explainer = replace(explainer, input=untrained_input)
        # A rate model's map has no skin. Its plausible area is the reference heart rate.
        column, mask = "coverage", skin_mask
        if clip.cardiac_mask is not None:
            column, mask = "cardiac_share", clip.cardiac_mask

        @cache  # methods whose maps have one shape share one random map
        def compute_random_saco(shape: tuple[int, ...]) -> float:
            return compute_attribution_saco(Attribution({"map": rng.random(shape)}), clip_input)

        rows, maps = [], {}
        for method in self.methods:
            attribution = explainer.attribute(method)
            heatmaps = {
                key: normalise_map(salience, clip_input.map_shape)
                for key, salience in attribution.maps.items()
            }
            row: dict[str, Any] = {"method": method, "coverage": np.nan}
            row[column] = _compute_mean_coverage(attribution, clip_input, mask)
            row["saco"] = compute_attribution_saco(attribution, clip_input)
            row["reason"] = _describe_missing_scores(
                clip, skin_mask, heatmaps, attribution.saco_key, row["saco"]
            )
            row[f"uniform_{column}"] = compute_coverage(np.ones(clip_input.map_shape), mask)
            if untrained_explainer:
                shapes = {key: salience.shape for key, salience in attribution.maps.items()}
                noise = replace(attribution, maps={key: rng.random(shapes[key]) for key in shapes})
                untrained = untrained_explainer.attribute(method, include_leakage=False)
                row[f"random_{column}"] = _compute_mean_coverage(noise, clip_input, mask)
                row["random_saco"] = compute_random_saco(shapes[attribution.saco_key])
                row[f"untrained_{column}"] = _compute_mean_coverage(untrained, clip_input, mask)
                row["untrained_saco"] = compute_attribution_saco(untrained, clip_input)
            if len(heatmaps) > 1:
                for key, heatmap in heatmaps.items():
                    row[f"coverage_{key}"] = compute_coverage(heatmap, skin_mask)
            rows.append(row | attribution.extra_scores)
            for key, salience in attribution.maps.items():
                maps[f"{method}/{key}"] = salience.astype(np.float32)
        return rows, maps


def compute_attribution_saco(attribution: Attribution, clip_input: AttributionInput) -> float:
    """Return the SaCo of the map `attribution.saco_key`, by removing patches from `clip_input`."""

    def measure_impact(patch_mask: np.ndarray) -> float:
        return clip_input.measure_impact(expand_patches(patch_mask, clip_input.map_shape))

    salience = attribution.maps[attribution.saco_key]
    return compute_saco(normalise_map(salience, salience.shape), measure_impact)


def _compute_mean_coverage(
    attribution: Attribution, clip_input: AttributionInput, mask: np.ndarray | None
) -> float:
    coverages = [
        compute_coverage(normalise_map(attribution.maps[key], clip_input.map_shape), mask)
        for key in attribution.coverage_keys
    ]
    return float(np.mean(coverages))


def _describe_missing_scores(
    clip: AttributionClip,
    skin_mask: np.ndarray | None,
    heatmaps: dict[str, np.ndarray | None],
    saco_key: str,
    saco: float,
) -> str:
    """Return the `reason` column: why coverage or SaCo is NaN; empty if neither is."""
    reasons = []
    if skin_mask is None:
        is_video = clip.cardiac_mask is None
        reasons.append("no skin in the clip" if is_video else "the model reads no picture")
    if invalid_keys := [key for key, heatmap in heatmaps.items() if heatmap is None]:
        reasons.append(f"constant or not finite: {', '.join(invalid_keys)}")
    if np.isnan(saco) and saco_key not in invalid_keys:
        reasons.append("removing any part has the same effect")
    return "; ".join(reasons)
