"""The untyped form of a config, as Hydra composes it and as YAML files store it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

ConfigMapping = dict[str, Any]


def flatten_config(config: Mapping[str, Any], prefix: str = "") -> ConfigMapping:
    """Return the leaf values by dotted key. An empty mapping counts as a leaf."""
    values: ConfigMapping = {}
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            values |= flatten_config(value, f"{prefix}{key}.")
        else:
            values[f"{prefix}{key}"] = value
    return values


def is_key_under(key: str, prefixes: Iterable[str]) -> bool:
    """Return whether the dotted `key` equals one of `prefixes`, or is nested in one."""
    return any(f"{key}.".startswith(f"{prefix}.") for prefix in prefixes)


def escape_interpolation(text: str) -> str:
    """Escape `${`, so that OmegaConf reads `text` literally."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
