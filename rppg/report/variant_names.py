"""Short display names for variants, built from the config values in which they differ."""

from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from rppg.config.base import Role
from rppg.config.mapping import ConfigMapping, flatten_config, is_key_under
from rppg.config.schema import JobSpec
from rppg.files import compute_digest

TRACK_NAMES = {True: "tracked", False: "untracked", "causal": "causally tracked"}
# The keys whose values start a name, whether or not they differ between the variants.
LEADING_KEYS = ("model.name", "readout.name", "track")


def name_variants(
    configs: Mapping[str, ConfigMapping], always_name_model: bool = False
) -> dict[str, str]:
    """Return a distinct name for each variant.

    Args:
        configs: the content of a config.yaml, by variant id.
        always_name_model: name the model even if it is the only one and has a readout to name.
    """
    variants = {variant_id: _select_named_values(config) for variant_id, config in configs.items()}
    models = {values["model.name"] for values in variants.values()}
    names = {}
    for variant_id, values in variants.items():
        model = values["model.name"]
        peers = [peer for peer in variants.values() if peer["model.name"] == model]
        is_model_named = always_name_model or len(models) > 1 or "readout.name" not in values
        parts = [
            model if is_model_named else None,
            values.get("readout.name"),
            TRACK_NAMES[values["track"]] if "track" in values else None,
            *(
                _format_value(key, values[key])
                for key in values
                if _is_distinct(key, values, peers)
            ),
        ]
        names[variant_id] = " ".join(filter(None, parts))
    # Variants with equal configs differ in their code or data.
    name_counts = Counter(names.values())
    return {
        variant_id: name if name_counts[name] == 1 else f"{name} [{variant_id[:6]}]"
        for variant_id, name in names.items()
    }


def compute_variant_key(config: ConfigMapping) -> str:
    """Return a digest of the config values that can appear in a name."""
    return compute_digest(_select_named_values(config))


def _select_named_values(config: ConfigMapping) -> ConfigMapping:
    """Return the values that can appear in a name, by dotted key."""
    return {key: value for key, value in flatten_config(config).items() if _is_named_key(key)}


@cache
def _is_named_key(key: str) -> bool:
    return not is_key_under(key, _get_keys(Role.UNNAMED))


@cache
def _get_keys(role: Role) -> set[str]:
    return JobSpec.get_keys(role)


def _is_distinct(key: str, values: ConfigMapping, peers: list[ConfigMapping]) -> bool:
    """Return whether `values[key]` distinguishes a variant from `peers`, which include itself."""
    if key in LEADING_KEYS:
        return False
    name_key = f"{key.partition('.')[0]}.name"
    if key == name_key:
        return any(peer.get(key) != values[key] for peer in peers)
    # An option's name implies its default values, so only peers with the same option are compared.
    peers = [peer for peer in peers if peer.get(name_key) == values.get(name_key)]
    # In an ablation that changes one key at a time, the value that most variants have is not named.
    return 4 * sum(peer.get(key) == values[key] for peer in peers) <= 3 * len(peers)


def _format_value(key: str, value: Any) -> str:
    group, _, name = key.rpartition(".")
    if name == "name":
        return f"trained on {value}" if group == "dataset" else str(value)
    if key in _get_keys(Role.WEIGHTS) and value:
        value = "/".join(Path(value).parts[-2:])
    if isinstance(value, list):
        return f"{name}={'+'.join(map(str, value))}"
    return f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
