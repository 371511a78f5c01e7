"""Remove local paths from a checkpoint's config, and restore them from the job's config.yaml."""

from pathlib import Path
from typing import Any

from rppg.config.mapping import ConfigMapping
from rppg.errors import UserError
from rppg.files import read_yaml

LOCAL_KEYS = ("output", "cache", "logger")  # logger.notes is free text, and may contain a path


def remove_local_paths(config: ConfigMapping) -> ConfigMapping:
    """Return `config` without LOCAL_KEYS, dataset roots, or the directory of any absolute path."""
    return {
        key: value if key == "subjects" else _remove_paths(key, value)
        for key, value in config.items()
        if key not in LOCAL_KEYS
    }


def restore_local_paths(config: ConfigMapping, config_path: Path) -> ConfigMapping:
    """Restore the paths in the values of `config`, if `config_path` belongs to the same job."""
    try:
        local_config = read_yaml(config_path)
    except OSError, UserError:
        return config
    local_job = local_config.get("job")
    if not isinstance(local_job, dict) or local_job.get("id") != config["job"]["id"]:
        return config
    return config | {
        key: value
        for key, value in local_config.items()
        if key in config and _remove_paths(key, value) == config[key]
    }


def _remove_paths(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _remove_paths(name, item) for name, item in value.items()}
    if isinstance(value, list):
        return [_remove_paths(key, item) for item in value]
    if not (isinstance(value, str) and (path := Path(value)).anchor and path.name):
        return value
    if key == "root":
        return None
    return path.name if path.suffix else ""  # a directory's name may be a user name
