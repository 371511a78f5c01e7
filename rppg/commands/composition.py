"""From overrides to a validated config, through Hydra's compose API."""

import difflib
import logging
import re
import sys
from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import yaml

from rppg.commands.main import CommandLine
from rppg.commands.overrides import Override, parse_overrides
from rppg.config.base import ConfigError, Role
from rppg.config.commands import (
    CAMERA_PREFIX,
    SCHEMAS_BY_CONFIG_NAME,
    CompositionVariables,
    get_command_keys,
)
from rppg.config.mapping import ConfigMapping, flatten_config
from rppg.config.registry import find_config_file, get_config_directories, list_config_files
from rppg.config.schema import JobConfig
from rppg.errors import UserError
from rppg.files import read_yaml

if TYPE_CHECKING:  # --help must not import Hydra or OmegaConf
    from omegaconf import DictConfig

logger = logging.getLogger(__name__)

GROUP_BY_KEY = {"test_dataset": "dataset"}
OPTIONAL_GROUPS = ("test_dataset", "experiment", "search")
# An override may add a key under these without `+`. The schema or the search validates the key.
OPEN_PREFIXES = ("trainer.", "search.space.")
# Keys such as `_target_` are read from an option's file by its name, and are never stored.
METADATA_KEY_PATTERN = re.compile(r"_\w+_")


def compose_job_config(*arguments: str, config_name: str = "train") -> JobConfig:
    """Return the config that `key=value` arguments give, as in `compose_job_config("seed=1")`."""
    return JobConfig.from_mapping(compose_config(config_name, parse_overrides(arguments)))


def compose_command_config(config_name: str, command_line: CommandLine) -> ConfigMapping:
    """Return the config of a command that does not sweep. With --cfg, print it and exit."""
    config = compose_config(config_name, parse_overrides(command_line.arguments))
    if command_line.prints_config:
        print_config_and_exit([config])
    return config


def compose_config(config_name: str, overrides: Sequence[Override]) -> ConfigMapping:
    """Compose conf/<config_name>.yaml with `overrides`, and validate the result.

    Returns:
        Plain values with interpolations resolved and paths absolute.
    """
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    group_overrides = [override for override in overrides if list_group_options(override.key)]
    value_overrides = [override for override in overrides if override not in group_overrides]
    selections = tuple(
        _format_selection(override)
        for override in group_overrides
        if not (override.key in OPTIONAL_GROUPS and override.value in (None, "none"))
    )
    try:
        cached_config, defaults = _compose_groups(config_name, selections, get_config_directories())
        composed = deepcopy(cached_config)
        for override in value_overrides:
            _validate_override(override, defaults)
            OmegaConf.update(composed, override.key, override.value, merge=False, force_add=True)
        config = _normalise_config(_resolve_config(composed))
        for override in value_overrides:
            if _is_variable(override.key, defaults):
                _check_variable_used(override.key, composed, defaults)
    except OmegaConfBaseException as error:
        raise UserError(str(error).splitlines()[0]) from error
    for schema in SCHEMAS_BY_CONFIG_NAME[config_name]:
        if isinstance(validated := schema.from_mapping(config), JobConfig):
            validated.trainer.check_keys_apply()
    return config


def list_group_options(key: str) -> list[str]:
    """Return the options of the config group that `key` selects; none if `key` is a plain value."""
    return sorted(list_config_files(GROUP_BY_KEY.get(key, key)))


def print_config_and_exit(configs: Sequence[ConfigMapping]) -> NoReturn:
    logger.info("%s", yaml.safe_dump_all(configs, sort_keys=False, allow_unicode=True))
    sys.exit(0)


def _format_selection(override: Override) -> str:
    """Return the override that selects a group's option in Hydra, after validating its file."""
    key, name = override.key, "none" if override.value is None else override.value
    group = GROUP_BY_KEY.get(key, key)
    content = read_yaml(path := find_config_file(group, name))
    # Results store the name, which must lead back to this file.
    if "_target_" in content and content.get("name") != name:
        raise UserError(f"{path} needs the line `name: {name}`.")
    if "hydra" in content or "hydra/" in str(content.get("defaults")):
        raise UserError(
            f"{path} configures Hydra, which has no effect there. Pass hydra/launcher=NAME on the "
            "command line, and sweep with -m key=a,b or a file in conf/sweep."
        )
    return f"{key}={name}" if group == key else f"{group}@{key}={name}"


@cache
def _compose_groups(
    config_name: str, selections: tuple[str, ...], directories: tuple[Path, ...]
) -> tuple[DictConfig, ConfigMapping]:
    """Return the unresolved config of `selections`, and its resolved values by dotted key."""
    from hydra import compose, initialize_config_dir
    from hydra.core.override_parser.types import Quote, QuotedString
    from hydra.errors import HydraException

    search_path = ",".join(
        QuotedString(f"file://{path}", Quote.single).with_quotes() for path in directories[1:]
    )
    try:
        with initialize_config_dir(str(directories[0]), version_base="1.3"):
            config = compose(config_name, [*selections, f"hydra.searchpath=[{search_path}]"])
    except HydraException as error:
        raise UserError(f"{str(error).splitlines()[0]} See --help.") from error
    return config, flatten_config(_resolve_config(config))


def _resolve_config(config: DictConfig) -> Any:
    from omegaconf import OmegaConf

    return OmegaConf.to_container(config, resolve=True)


def _validate_override(override: Override, defaults: ConfigMapping) -> None:
    key = override.key
    if any(name.startswith(f"{key}.") for name in defaults):
        raise ConfigError(f"{key} is a group of config keys. Set one of them: {key}.NAME=VALUE.")
    is_name = key in defaults and key.endswith(".name") and key != "protocol.name"
    if is_name or any(map(METADATA_KEY_PATTERN.fullmatch, key.split("."))):
        raise ConfigError(
            f"{key} cannot be overridden. It follows from {key.partition('.')[0]}=NAME."
        )
    if key not in defaults and not (override.prefix.startswith("+") or _is_open(key, defaults)):
        raise ConfigError(_describe_unknown_key(key, defaults))
    # The schema lacks constructor arguments, and a user's constructor may lack annotations.
    is_untyped = key not in get_command_keys() and not _is_open(key, defaults)
    if is_untyped and not _matches_default_type(override.value, defaults.get(key)):
        raise ConfigError(
            f"{key} is {override.value!r}; the value must have the type of its default, "
            f"{defaults[key]!r}."
        )


def _matches_default_type(value: Any, default: Any) -> bool:
    """Return whether `value` has the type of `default`. Null and interpolations always pass."""
    if value is None or default is None or str(value).startswith("${"):
        return True
    if isinstance(value, list) and isinstance(default, list):
        return not default or all(_matches_default_type(item, default[0]) for item in value)
    return type(value) in ((int, float) if type(default) is float else (type(default),))


def _is_open(key: str, defaults: ConfigMapping) -> bool:
    """Return whether `key` is under one of OPEN_PREFIXES, and the config has that group."""
    prefixes = tuple(prefix for prefix in OPEN_PREFIXES if key.startswith(prefix))
    return any(name.startswith(prefixes) for name in defaults)


def _is_variable(key: str, defaults: ConfigMapping) -> bool:
    """Return whether `key` can take effect only through the interpolation of another key."""
    group = key.partition(".")[0]
    if key in defaults:
        # A sweep may need data_dir in only some jobs, so `check_data_dir_applies` checks that key.
        return group in CompositionVariables.model_fields and key != "data_dir"
    is_argument = group in JobConfig.get_component_keys() and f"{group}.name" in defaults
    return not (is_argument or _is_open(key, defaults))


def _check_variable_used(key: str, config: DictConfig, defaults: ConfigMapping) -> None:
    """Raise unless changing `key` changes the value of another key."""
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    changed_config = deepcopy(config)
    OmegaConf.update(changed_config, key, "placeholder", merge=False, force_add=True)
    try:
        before = flatten_config(_resolve_config(config))
        after = flatten_config(_resolve_config(changed_config))
    except OmegaConfBaseException:  # an interpolation depends on the original value
        return
    other_keys = (name for name in before if not f"{name}.".startswith(f"{key}."))
    if all(after.get(name) == before[name] for name in other_keys):
        if key in defaults:
            raise ConfigError(f"{key} has no effect with this model and dataset. Omit it.")
        raise ConfigError(_describe_unknown_key(key, defaults))


def _describe_unknown_key(key: str, defaults: ConfigMapping) -> str:
    groups = {name.partition(".")[0] for name in defaults}
    matches = difflib.get_close_matches(key, [*defaults, *groups], n=1, cutoff=0.5)
    return f"There is no config key {key}." + (f" Did you mean {matches[0]}?" if matches else "")


def _normalise_config(config: ConfigMapping, prefix: str = "") -> ConfigMapping:
    """Remove composition variables and metadata keys, and make paths absolute."""
    normalised: ConfigMapping = {}
    for key, value in config.items():
        dotted_key = f"{prefix}{key}"
        if dotted_key in CompositionVariables.model_fields or METADATA_KEY_PATTERN.fullmatch(
            str(key)
        ):
            continue
        if isinstance(value, dict):
            value = _normalise_config(value, f"{dotted_key}.")
        elif isinstance(value, str) and dotted_key in get_command_keys(Role.PATH):
            value = _make_path_absolute(value)
        normalised[key] = value
    return normalised


def _make_path_absolute(text: str) -> str | None:
    if not text or text.startswith(CAMERA_PREFIX):
        return text or None
    path = Path(text).expanduser()
    # A symlink to a file stays unresolved: its name gives the format, and sibling files matter.
    return str(path.parent.resolve() / path.name if path.is_file() else path.resolve())
