"""The attribution methods. Each turns an `AttributionInput` into salience maps (rows, columns)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from captum.attr import IntegratedGradients, Occlusion
from torch import Tensor

from rppg.errors import UserError
from rppg.explain.capture import AttentionRecord, find_attention_blocks, pool_time, record_attention
from rppg.explain.inputs import AttributionInput
from rppg.explain.propagation import (
    PROPAGATION_METHODS,
    add_residual,
    compose_matrices,
    compute_leakage,
)
from rppg.models.factory import Model
from rppg.models.rhythmformer import BLOCKS_PER_STAGE

ATTENTION_METHODS = (*PROPAGATION_METHODS, "beyond_intuition")
MODEL_AGNOSTIC_METHODS = ("integrated_gradients", "occlusion")
BRANCH_METHOD_SUFFIX = "_attention"  # follows a name in `model.attention_branches`
# The methods that read each config key.
METHODS_BY_KEY = {
    "steps": ("integrated_gradients", "beyond_intuition"),
    "baseline": ("integrated_gradients", "beyond_intuition"),
    "common_frames": ("beyond_intuition",),
}


@dataclass(frozen=True)
class Attribution:
    """The result of one method on one clip.

    Attributes:
        maps: salience maps (rows, columns) by name.
        coverage_keys: the maps whose mean coverage is the method's coverage.
        saco_key: the map that SaCo scores.
        extra_scores: further columns of scores.csv.
    """

    maps: dict[str, np.ndarray]
    coverage_keys: tuple[str, ...] = ("map",)
    saco_key: str = "map"
    extra_scores: dict[str, float] = field(default_factory=dict)


def select_methods(model: Model, requested: Sequence[str] | None) -> list[str]:
    """Return `requested` without duplicates or, if it is empty, the default methods of `model`."""
    branch_methods = [branch + BRANCH_METHOD_SUFFIX for branch in model.attention_branches]
    if find_attention_blocks(model):
        defaults = [*ATTENTION_METHODS]
    else:
        defaults = [*MODEL_AGNOSTIC_METHODS, *branch_methods]
    available = list(dict.fromkeys([*defaults, *MODEL_AGNOSTIC_METHODS]))
    for method in requested or []:
        if method not in available:
            cause = (
                "needs RhythmFormer's attention, which this checkpoint lacks"
                if method in ATTENTION_METHODS
                else "is not available for this checkpoint"
            )
            raise UserError(
                f"methods contains {method}, which {cause}. Choose from: {', '.join(available)}."
            )
    return list(dict.fromkeys(requested or defaults))


@dataclass(frozen=True)
class Explainer:
    """Runs the methods on one input, whose model must have frozen weights.

    The attention methods share one recorded forward pass.

    Attributes:
        steps: the number of integration steps.
        common_frames: the length to which Beyond Intuition pools each stage's time axis.
        baseline: the start of integration; `zero`, or `still` for `pulseless_features`.
    """

    input: AttributionInput
    steps: int
    common_frames: int
    baseline: str

    def attribute(self, method: str, include_leakage: bool = True) -> Attribution:
        """Run a method of `select_methods`. `include_leakage` applies to rollout and flow."""
        if method in PROPAGATION_METHODS:
            return self._propagate_attention(method, include_leakage)
        if method.endswith(BRANCH_METHOD_SUFFIX):
            return self._compute_branch_attention(method.removesuffix(BRANCH_METHOD_SUFFIX))
        compute_map = {
            "beyond_intuition": self._compute_beyond_intuition,
            "integrated_gradients": self._compute_integrated_gradients,
            "occlusion": self._compute_occlusion,
        }[method]
        return Attribution({"map": compute_map().detach().cpu().numpy()})

    @cached_property
    def _baseline_features(self) -> Tensor:
        offset = self.input.pulseless_features if self.baseline == "still" else 0
        return torch.zeros_like(self.input.features) + offset

    @cached_property
    def _records(self) -> list[AttentionRecord]:
        with record_attention(find_attention_blocks(self.input.model)) as records, torch.no_grad():
            self.input.predict(self.input.features)
        return records

    @cached_property
    def _refined_attention(self) -> tuple[Tensor, Tensor]:
        """Two reductions of each block's dense attention, which is too large to keep.

        The first is pooled over time: (blocks, positions, positions). The second is weighted by the
        value gains, and pooled to `common_frames`: (blocks, tokens, tokens).
        """
        spatial, value_corrected = [], []
        for record in self._records:
            attention = record.to_dense(record.sparse_attention)
            spatial.append(attention.sum(dim=2).mean(dim=0))
            pooled = pool_time(attention.mul_(record.compute_value_gains()), self.common_frames)
            value_corrected.append(pooled.flatten(0, 1).flatten(1))
        return torch.stack(spatial), torch.stack(value_corrected)

    def _propagate_attention(self, method: str, include_leakage: bool) -> Attribution:
        """Return the maps `pre_N` and `refined_N`, from all blocks up to the end of stage N."""
        records, propagate = self._records, PROPAGATION_METHODS[method]
        stages = range(1, len(records) // BLOCKS_PER_STAGE + 1)
        pre_attention = [
            record.compute_pre_attention().sum(dim=2).mean(dim=0) for record in records
        ]
        maps = {}
        for kind, attention, row_count in (
            ("pre", torch.stack(pre_attention), records[0].axis_sizes["h"]),
            ("refined", self._refined_attention[0], records[0].block_input.shape[3]),
        ):
            for stage in stages:
                salience = propagate(attention[: BLOCKS_PER_STAGE * stage])
                maps[f"{kind}_{stage}"] = salience.view(row_count, -1).cpu().numpy()
        leakages = {}
        if include_leakage and method != "raw":
            for stage in stages:
                stage_records = records[BLOCKS_PER_STAGE * (stage - 1) : BLOCKS_PER_STAGE * stage]
                matrices = (record.compute_region_attention() for record in stage_records)
                leakages[f"leak_{stage}"] = compute_leakage(method, *matrices)
        # The XAI paper's coverage is the mean over the stages' refined maps.
        coverage_keys = tuple(f"refined_{stage}" for stage in stages)
        return Attribution(maps, coverage_keys, f"pre_{stages[-1]}", leakages)

    def _compute_beyond_intuition(self) -> Tensor:
        """Return the value-corrected rollout, times the last block's integrated gradients."""
        last_block, gradient_sum = find_attention_blocks(self.input.model)[-1], torch.zeros(())
        for step in range(1, self.steps + 1):
            features = self._baseline_features.lerp(self.input.features, step / self.steps)
            with record_attention([last_block]) as (record,):
                output = self.input.predict(features)
            (gradient,) = torch.autograd.grad(self.input.compute_objective(output), record.attended)
            gradient_sum = gradient_sum + record.compute_attention_gradient(gradient)
        feedback = pool_time((gradient_sum / self.steps).relu().mean(dim=0), self.common_frames)
        rollout = compose_matrices(add_residual(self._refined_attention[1]))
        salience = rollout.view(feedback.shape) * feedback
        return salience.sum(dim=(0, 1, 2)).view(record.block_input.shape[3:])

    def _compute_integrated_gradients(self) -> Tensor:
        def compute_objective(features: Tensor) -> Tensor:
            return self.input.compute_objective(self.input.predict(features))[None]

        attributions = IntegratedGradients(compute_objective).attribute(
            self.input.features,
            self._baseline_features,
            n_steps=self.steps,
            method="riemann_right",
            internal_batch_size=1,
        )
        return attributions.abs().sum(dim=(0, 1, 2))

    def _compute_occlusion(self) -> Tensor:
        """Return the output's change when each patch of `occlusion_grid` is removed."""
        height, width = (
            math.ceil(length / patch_count)
            for length, patch_count in zip(
                self.input.map_shape, self.input.occlusion_grid, strict=True
            )
        )
        patch_shape = (*self.input.features.shape[1:3], height, width)
        # Captum subtracts the occluded value from the unperturbed one, which is 0 here.
        occlusion = Occlusion(lambda features: -self.input.compute_output_change(features))
        changes = occlusion.attribute(self.input.features, patch_shape, strides=patch_shape)
        return changes[0, 0, 0, ::height, ::width]

    @torch.no_grad()
    def _compute_branch_attention(self, branch: str) -> Attribution:
        layer_maps = self.input.model.compute_attention_maps(self.input.features, branch)
        maps = {
            f"layer_{layer}": attention[0].cpu().numpy()
            for layer, attention in enumerate(layer_maps, start=1)
        }
        return Attribution(maps, coverage_keys=("layer_1",), saco_key="layer_1")
