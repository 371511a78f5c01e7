"""Identify the weights files that other projects release. Those files store no config."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from rppg.errors import UserError
from rppg.files import read_yaml
from rppg.paths import PACKAGE_DIR

RELEASES_PATH = PACKAGE_DIR / "weights" / "released.yaml"


@dataclass(frozen=True)
class Release:
    """A released file, with the `key=value` overrides that reproduce its training config."""

    file_name: str
    overrides: list[str]


def find_release(weights_path: Path) -> Release | None:
    """Return the release whose SHA-256 equals that of `weights_path`, regardless of its name."""
    if not weights_path.is_file():
        return None
    with weights_path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    if (entry := read_yaml(RELEASES_PATH).get(sha256)) is None:
        return None
    if "network" in entry:
        raise UserError(
            f"weights={weights_path} is the released {entry['file']}, and rppg-lab has no "
            f"{entry['network']} model. Choose the weights of another network."
        )
    return Release(entry["file"], entry["settings"].split())
