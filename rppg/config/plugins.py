"""User packages and config directories. Only the command line can register one, never a file."""

import importlib.util
import os
import sys
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rppg.errors import UserError

# An environment variable reaches every worker, rank and cluster job that a command starts.
CONFIG_DIRECTORIES_VARIABLE = "RPPG_CONFIG_DIRS"


def get_plugin_config_directories() -> tuple[Path, ...]:
    paths = os.environ.get(CONFIG_DIRECTORIES_VARIABLE, "").split(os.pathsep)
    return tuple(Path(path) for path in paths if path)


@contextmanager
def register_plugins(packages: Sequence[str], config_directories: Sequence[str]) -> Generator[None]:
    """Make `packages` importable and add their conf/ directories to the config search path.

    Args:
        packages: each the name of an installed package, or the path of a package's directory.
        config_directories: more directories for the search path. If there are any, a package
            needs no conf/ of its own.
    """
    directories = [Path(path).expanduser().resolve() for path in config_directories]
    import_paths: list[str] = []
    for package in packages:
        package_directory = Path(package).expanduser().resolve()
        if package_directory.is_dir() and any(package_directory.glob("*.py")):
            _check_name_available(package_directory)
            import_paths.append(str(package_directory.parent))
        else:
            package_directory = _find_installed_package(package)
        if (package_directory / "conf").is_dir() or not config_directories:
            directories.append(package_directory / "conf")
    for directory in directories:
        if not any(directory.glob("*/*.yaml")):
            raise UserError(
                f"The config directory {directory} has no config files. "
                "Expected files such as model/NAME.yaml."
            )
    original_path = sys.path
    sys.path = [*import_paths, *original_path]
    try:
        with (
            _prepend_to_variable(CONFIG_DIRECTORIES_VARIABLE, list(map(str, directories))),
            _prepend_to_variable("PYTHONPATH", import_paths),
        ):
            yield
    finally:
        sys.path = original_path


@contextmanager
def _prepend_to_variable(name: str, paths: Sequence[str]) -> Generator[None]:
    original_value = os.environ.get(name)
    if paths:
        os.environ[name] = os.pathsep.join(filter(None, [*paths, original_value]))
    try:
        yield
    finally:
        if original_value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = original_value


def _check_name_available(package_directory: Path) -> None:
    name = package_directory.name
    spec = importlib.util.find_spec(name) if name.isidentifier() else None
    if spec and spec.origin and Path(spec.origin).resolve().parent != package_directory:
        raise UserError(
            f"`import {name}` resolves to {spec.origin}, not to package={package_directory}. "
            "Rename one of the two."
        )


def _find_installed_package(name: str) -> Path:
    spec = importlib.util.find_spec(name) if name.isidentifier() else None
    if not (spec and spec.submodule_search_locations):
        raise UserError(
            f"package={name} is neither an installed package nor a directory with Python files. "
            "Install the package, or pass the path of its directory."
        )
    return Path(next(iter(spec.submodule_search_locations)))
