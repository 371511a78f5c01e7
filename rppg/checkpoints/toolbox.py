"""Load state dicts of rPPG-Toolbox, or of a network's original code, by renaming their keys."""

import re
from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from rppg.checkpoints.serialisation import load_state_dict_strict
from rppg.errors import UserError
from rppg.models.deepphys import DeepPhys
from rppg.models.efficientphys import EfficientPhys
from rppg.models.factorizephys import FactorizePhys
from rppg.models.physformer import PhysFormer
from rppg.models.physmamba import PhysMamba
from rppg.models.physnet import PhysNet
from rppg.models.physnet_sa import PhysNetSA
from rppg.models.pulseformer import PulseFormer
from rppg.models.rhythmformer import RhythmFormer
from rppg.models.rhythmmamba import RhythmMamba

# Regular expressions and their replacements, applied in order. A pattern matches only complete
# dot-separated components of a key. The replacement None drops the tensor.
type RenameRules = dict[str, str | None]


def _create_numbered_rules(pattern: str, replacements: str, start: int = 1) -> RenameRules:
    """Map `pattern`, formatted with start, start + 1, ..., to the words of `replacements`."""
    return {
        pattern.format(number): replacement
        for number, replacement in enumerate(replacements.split(), start)
    }


CAN_RULES = {
    **_create_numbered_rules(
        "motion_conv{}", "motion.0.1.0 motion.0.3.0 motion.1.1.0 motion.1.3.0"
    ),
    **_create_numbered_rules(
        "apperance_conv{}", "appearance.0.1.0 appearance.0.3.0 appearance.1.1.0 appearance.1.3.0"
    ),
    **_create_numbered_rules("apperance_att_conv{}", "masks.0 masks.1"),
    **_create_numbered_rules("final_dense_{}", "dense.1 head.2"),
}
PHYSNET_RULES = {  # `@N` abbreviates `network.N`, which the last rule expands
    **_create_numbered_rules("ConvBlock{}", "@0 @2.0 @2.1 @4.0 @4.1 @6.0 @6.1 @8.0 @8.1 @11.1"),
    **_create_numbered_rules("SpatialAttentionGate{}.spatial", "@0.3 @2.1.3 @4.1.3 @6.1.3"),
    "upsample": "@9",
    "upsample2": "@10",
    r"@(\d+)": r"network.\1",
}
MAMBA_RULES: RenameRules = {
    "mamba.(conv1d|x_proj|dt_proj|A_log|D)": r"mamba.forwards.\1",
    "mamba.(conv1d|x_proj|dt_proj|D)_b": r"mamba.backwards.\1",
    "mamba.A_b_log": "mamba.backwards.A_log",
}
RULES_BY_MODEL: dict[type, RenameRules] = {
    DeepPhys: CAN_RULES,
    EfficientPhys: CAN_RULES,
    PhysNet: PHYSNET_RULES,
    PhysNetSA: PHYSNET_RULES,
    PulseFormer: {
        "pe": None,
        "^cross_attention": "weighting",
        **_create_numbered_rules("imu_embedding.conv{}", "imu.0 imu.3"),
        **_create_numbered_rules("imu_embedding.bn{}", "imu.1 imu.4"),
        "imu_embedding.layernorm": "imu_norm",
        **_create_numbered_rules(
            "features.{}", "conv1 bn1 relu pool layer1 layer2 layer3 layer4", start=0
        ),
        "image_feature_extractor.proj": "proj",
        "image_feature_extractor": "backbone",
        **PHYSNET_RULES,
    },
    PhysFormer: {
        r"Stem(\d)": r"stem.\1",
        **{f"transformer{i // 4 + 1}.blocks.{i % 4}": f"blocks.{i}" for i in range(12)},
        "attn.(proj_[qk])": r"\1",
        "attn.proj_v.0": "proj_v",
        **_create_numbered_rules("pwff.fc1.{}", "mlp.0 mlp.1", start=0),
        **_create_numbered_rules("pwff.STConv.{}", "mlp.3 mlp.4", start=0),
        **_create_numbered_rules("pwff.fc2.{}", "mlp.6 mlp.7", start=0),
        "upsample": "upsample.0",
        "upsample2": "upsample.1",
        "ConvBlockLast": "head.1",
    },
    FactorizePhys: {
        "bias1": None,  # a constant 1, not a learned value
        "rppg_feature_extractor.FeatureExtractor": "features",
        "rppg_head.conv_block": "embedding",
        "rppg_head.final_layer": "head",
        "rppg_head.fsam.pre_conv_block": "fsam.before",
        "rppg_head.fsam.post_conv_block.0.conv": "fsam.after.0",
        "rppg_head.fsam.post_conv_block.1": "fsam.after.2",
        "conv_block_3d.0": "0.0",
    },
    PhysMamba: {
        **_create_numbered_rules("ConvBlock{}", "stem.0 stem.1 stem.2 to_slow to_fast"),
        **_create_numbered_rules("ConvBlock6.{}", "fast.2.5.1 fast.2.5.2", start=0),
        **_create_numbered_rules("Block{}", "slow.0 slow.1 slow.2 fast.0 fast.1 fast.2"),
        **_create_numbered_rules("fuse_{}.conv", "fuse.0 fuse.1"),
        "upsample1": "slow.2.5",
        "upsample2": "upsample",
        "ConvBlockLast": "head.1",
        **MAMBA_RULES,
    },
    RhythmMamba: {"Fusion_Stem": "stem", "ConvBlockLast": "head.0", **MAMBA_RULES},
    RhythmFormer: {"qkv_linear": None, "Fusion_Stem": "stem", "ConvBlockLast": "head.1"},
}


def load_toolbox_state_dict(
    model: nn.Module, state_dict: Mapping[str, Any], source_name: str
) -> None:
    """Load a reference implementation's `state_dict`, which must have every tensor of `model`.

    `source_name` names the source of `state_dict` in error messages.
    """
    if type(model) not in RULES_BY_MODEL:
        raise UserError(
            f"{type(model).__name__} has no counterpart in rPPG-Toolbox or egoPPG. Set model=NAME "
            f"to the network that {source_name} was trained as."
        )
    if not all(
        isinstance(key, str) and isinstance(value, Tensor) for key, value in state_dict.items()
    ):
        raise UserError(
            f"{source_name} is not a plain state dict: it has entries other than named tensors. "
            "Save only the model's state_dict()."
        )
    rules = dict(RULES_BY_MODEL[type(model)])
    if isinstance(getattr(model, "fsam", None), nn.Identity):
        rules["fsam"] = None
    model_state, converted = model.state_dict(), {}
    for source_key, tensor in state_dict.items():
        if (key := _rename_key(source_key.removeprefix("module."), rules)) is None:
            continue
        if key.endswith((".mlp.r", ".mlp.i")) and tensor.ndim == 2:
            tensor = tensor.diagonal()  # RhythmMamba reads only the diagonal of these matrices
        if key in model_state and model_state[key].squeeze().shape == tensor.squeeze().shape:
            # Pointwise layers differ only in axes of length 1.
            tensor = tensor.reshape(model_state[key].shape)
        if not tensor.isfinite().all():
            raise UserError(
                f"{source_key} in {source_name} has values that are not finite. Use another file."
            )
        converted[key] = tensor
    load_state_dict_strict(model, converted, source_name)


def _rename_key(key: str, rules: RenameRules) -> str | None:
    """Return the key in this package's model, or None if `rules` drop the tensor."""
    for pattern, replacement in rules.items():
        key, match_count = re.subn(rf"(?<![^.]){pattern}(?![^.])", replacement or "", key)
        if match_count and replacement is None:
            return None
    return key
