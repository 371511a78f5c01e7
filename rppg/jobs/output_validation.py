"""Checks that output directories are writable and outside the datasets, which are read-only."""

from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

from rppg.config.schema import JobConfig
from rppg.datasets.catalogue import list_data_paths
from rppg.errors import UserError
from rppg.files import check_writable

DEFAULT_OUTPUT_ROOT = Path("outputs")


def validate_job_directories(
    configs: Sequence[JobConfig], cache_directory: Path, **other_directories: Path | None
) -> None:
    """Validate the output directory and cache that `configs` share, even if they are defaults."""
    validate_output_directories(
        list_data_roots(*configs),
        output=configs[0].runtime.output or DEFAULT_OUTPUT_ROOT,
        cache=cache_directory,
        **other_directories,
    )


def list_data_roots(*configs: JobConfig) -> list[Path]:
    """Return the root of each dataset in `configs`, and the paths that a manifest points to."""
    datasets = {
        (dataset.root, dataset.name)
        for config in configs
        for dataset in config.datasets
        if dataset.root
    }
    return [path for root, name in sorted(datasets) for path in list_data_paths(name, root)]


def validate_output_directories(data_roots: Iterable[Path], **directories: Path | None) -> None:
    """Raise if one of `directories`, named by its config key, is in a dataset or is not writable.

    A root that is a file protects only its parent directory and not the subdirectories, because a
    manifest may be in a home directory.
    """
    resolved = {key: directory.resolve() for key, directory in directories.items() if directory}
    for root, (key, directory) in product(data_roots, resolved.items()):
        is_parent_of_file = root.is_file() and directory == root.parent.resolve()
        if is_parent_of_file or directory.is_relative_to(root.resolve()):
            raise UserError(
                f"{key}={directory} is inside the dataset at {root}, which is read-only. "
                f"Pass {key}=DIR outside the dataset."
            )
    for key, directory in resolved.items():
        if key != "cache":  # a complete cache may be read-only
            check_writable(key, directory)
