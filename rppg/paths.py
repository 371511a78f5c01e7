"""The locations of the package and of its built-in config files."""

from pathlib import Path

PACKAGE_DIR = Path(__file__).resolve().parent
IN_CLONE = (PACKAGE_DIR.parent / "conf" / "train.yaml").exists()
# A wheel contains conf/ inside the package.
CONF_DIR = (PACKAGE_DIR.parent if IN_CLONE else PACKAGE_DIR) / "conf"
