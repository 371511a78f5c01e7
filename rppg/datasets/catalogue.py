"""Datasets by name: calling a reader, and the traits that its conf/dataset/NAME.yaml declares."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rppg.config.registry import instantiate_component, list_config_files
from rppg.datasets.io.discovery import find_unextracted_archives
from rppg.errors import UserError
from rppg.files import read_yaml

if TYPE_CHECKING:
    from rppg.datasets.recording import Listing

TRAITS_KEY = "_traits_"


@dataclass(frozen=True)
class DatasetTraits:
    """The ways in which a dataset differs from a directory of recorded videos.

    Attributes:
        is_simulated: the reader generates the recordings, and takes `cache` and `workers`.
        writes_to_root: the reader writes to `dataset.root`, so a checkpoint must not supply it.
        lists_files: `dataset.root` is a list of files, which may be anywhere and of any dataset.
        compares_by_digest: the recordings are too many for frame fingerprints, and exist only in
            the cache, so leakage checks compare their digests.
        has_specific_protocol: the protocol suits only this dataset, so a checkpoint that was
            trained on it does not supply the protocol for another.
    """

    is_simulated: bool = False
    writes_to_root: bool = False
    lists_files: bool = False
    compares_by_digest: bool = False
    has_specific_protocol: bool = False


def get_dataset_traits(name: str) -> DatasetTraits:
    """Return the dataset's `_traits_`; the defaults if its plugin package is not loaded."""
    if (path := list_config_files("dataset").get(name)) is None:
        return DatasetTraits()
    traits = read_yaml(path).get(TRAITS_KEY, {})
    names = [field.name for field in fields(DatasetTraits)]
    if not isinstance(traits, dict) or not all(
        key in names and isinstance(value, bool) for key, value in traits.items()
    ):
        raise UserError(
            f"{path}: {TRAITS_KEY} is {traits!r}. It must map any of {', '.join(names)} to true "
            "or false."
        )
    return DatasetTraits(**traits)


def read_listing(
    name: str,
    root: Path | None,
    reader_arguments: Mapping[str, Any],
    cache_directory: Path,
    workers: int | None,
) -> Listing:
    """Call the reader of the dataset `name`, and add unextracted archives to `skipped`.

    Only the reader of a simulated dataset receives `cache_directory` and `workers`.
    """
    traits = get_dataset_traits(name)
    resources = {"cache": cache_directory, "workers": workers} if traits.is_simulated else {}
    config = {"name": name, **reader_arguments}
    listing: Listing = instantiate_component("dataset", config, root, **resources)
    if root and not traits.lists_files:
        media_paths = (recording.media for recording in listing.recordings)
        for path in find_unextracted_archives(root, media_paths):
            listing.skipped[path.name] = "not unpacked, or half downloaded"
    return listing


def is_simulated_dataset(name: str, root: Path | None) -> bool:
    """Return whether the dataset is simulated, or `root` is a simulated copy in its layout."""
    from rppg.datasets.recording import SIMULATION_MARKER

    if get_dataset_traits(name).is_simulated:
        return True
    if root is None:
        return False
    return ((root.parent if root.is_file() else root) / SIMULATION_MARKER).exists()


def list_data_paths(name: str, root: Path) -> list[Path]:
    """Return the paths that contain the dataset's files: `root`, and the directories it lists.

    For a listed file whose directory also contains `root`, the file itself is returned. That
    directory may be a home directory, so outputs must remain possible in it.
    """
    if not get_dataset_traits(name).lists_files:
        return [root]
    try:
        listing = instantiate_component("dataset", {"name": name}, root)
    except UserError:  # reported when the dataset is loaded
        return [root]
    files = {recording.media.parent: recording.media for recording in listing.recordings}
    resolved_root = root.resolve()
    return [root] + [
        file if resolved_root.is_relative_to(directory.resolve()) else directory
        for directory, file in files.items()
    ]
