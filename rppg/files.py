"""Atomic writes, file locks, validated reads and short digests."""

import errno
import hashlib
import json
import os
import shutil
import tempfile
import uuid
import zipfile
import zlib
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from filelock import FileLock, lock_descriptor
from numpy.lib.npyio import NpzFile

from rppg.errors import DiskFullError, StorageError, UserError

DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
NO_FLOCK_ERRNOS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)
MAX_TEMPORARY_STEM_LENGTH = 16  # keeps a temporary file's name within the file system's limit


@contextmanager
def translate_disk_full_error(path: Path | None = None) -> Generator[None]:
    """Re-raise a full disk or quota as a `DiskFullError` that names `path`.

    The `OSError` of a failed write has no file name. Without `path`, the error's own is used.
    """
    try:
        yield
    except OSError as error:
        if error.errno not in DISK_FULL_ERRNOS:
            raise
        destination = path or error.filename2 or error.filename or "the results"
        raise DiskFullError(
            f"Not enough disk space to write {destination} ({os.strerror(error.errno)}). "
            "Free some space, and run the same command again."
        ) from error


@contextmanager
def translate_parse_error(path: Path) -> Generator[None]:
    """Re-raise a parser's error as a `UserError` that names `path`, a file that rppg-lab wrote."""
    try:
        yield
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(
            f"{path} is corrupt ({error}). Copy the file again, or delete its output directory "
            "and repeat the run."
        ) from error


@contextmanager
def _translate_flock_error(directory: Path) -> Generator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in NO_FLOCK_ERRNOS:
            raise
        raise StorageError(
            f"The file system of {directory} does not support flock ({error.strerror}). "
            "Mount it with locking (on Lustre, -o flock), or set output=DIR and cache=DIR to "
            "another file system."
        ) from error


@contextmanager
def lock_file(path: Path, wait: bool = True) -> Generator[None]:
    """Hold an exclusive lock on `path`.

    Raises:
        filelock.Timeout: `wait` is false and another process holds the lock.
    """
    # filelock's fallback is a marker file, which a killed node would never delete.
    lock = FileLock(path, timeout=-1 if wait else 0, fallback_to_soft=False)
    with ExitStack() as stack:
        with _translate_flock_error(path.parent):
            stack.enter_context(lock)
        yield


def check_writable(key: str, directory: Path) -> None:
    """Raise unless files can be created and locked in `directory`, the value of config key `key`.

    A directory that does not exist is tested through its nearest ancestor, and is not created.
    """
    directory = directory.absolute()
    ancestor = next(path for path in (directory, *directory.parents) if os.path.lexists(path))
    try:
        with (
            translate_disk_full_error(directory),
            tempfile.TemporaryFile(dir=ancestor) as test_file,
            _translate_flock_error(ancestor),
        ):
            lock_descriptor(test_file.fileno())
    except OSError as error:
        raise StorageError(
            f"{key}={directory} is not writable ({ancestor}: {error.strerror}). "
            f"Set another {key}=DIR."
        ) from error


@contextmanager
def write_atomically(path: Path) -> Generator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds, and is deleted if not."""
    # Writers choose the format by the suffix, so the suffix stays last.
    stem = path.stem[:MAX_TEMPORARY_STEM_LENGTH]
    temporary_path = path.with_name(f".{stem}.{uuid.uuid4().hex[:8]}.partial{path.suffix}")
    try:
        with translate_disk_full_error(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary_path
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())  # otherwise a node crash could leave `path` empty
            temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def remove_temporary_files(directory: Path, stem: str = "*") -> None:
    """Delete the files that killed `write_atomically` calls left for paths with this `stem`.

    The caller must hold the lock that excludes running writers.
    """
    for path in directory.glob(f".{stem[:MAX_TEMPORARY_STEM_LENGTH]}.????????.partial*"):
        path.unlink(missing_ok=True)


@contextmanager
def create_directory_atomically(path: Path) -> Generator[Path]:
    """Yield a temporary directory that is renamed to `path`, which must be new or empty."""
    temporary_directory = path.with_name(f".{path.name}.partial")
    lock_path = path.with_name(f".{path.name}.lock")
    _check_empty(path)
    with translate_disk_full_error(path), lock_file(lock_path):
        _check_empty(path)
        shutil.rmtree(temporary_directory, ignore_errors=True)
        try:
            temporary_directory.mkdir()
            yield temporary_directory
            if path.exists():
                path.rmdir()
            temporary_directory.rename(path)
        finally:
            shutil.rmtree(temporary_directory, ignore_errors=True)
    lock_path.unlink(missing_ok=True)  # safe: a process that still waits fails `_check_empty`


def _check_empty(directory: Path) -> None:
    if directory.exists() and any(directory.iterdir()):
        raise UserError(f"{directory} is not empty. Use a new or empty directory.")


def copy_file(source: Path, destination: Path) -> None:
    with write_atomically(destination) as temporary_path:
        shutil.copyfile(source, temporary_path)


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, values: Any) -> None:
    """Write valid JSON: NumPy scalars become numbers, and NaN and infinity become null."""
    text = json.dumps(values, default=np.generic.item)
    finite_values = json.loads(text, parse_constant=lambda _: None)
    write_text(path, json.dumps(finite_values, indent=2, ensure_ascii=False) + "\n")


def write_yaml(path: Path, values: dict[str, Any]) -> None:
    write_text(path, yaml.safe_dump(values, sort_keys=False, allow_unicode=True))


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a YAML mapping with the safe loader. Any other document gives an empty mapping."""
    try:
        values = yaml.load(path.read_text(encoding="utf-8"), yaml.CSafeLoader)
    except (yaml.YAMLError, UnicodeError) as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error
    return values if isinstance(values, dict) else {}


def read_json(path: Path) -> dict[str, Any]:
    with translate_parse_error(path):
        values = json.loads(path.read_text(encoding="utf-8"))
        if not isinstance(values, dict):
            raise ValueError("the top-level value is not a JSON object")
    return values


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Read an .npz file without unpickling."""
    with (
        translate_parse_error(path),
        path.open("rb") as file,
        NpzFile(file, allow_pickle=False) as archive,
    ):
        return dict(archive)


def compute_digest(*values: Any) -> str:
    """Return the first 16 hex digits of the SHA-256 of JSON values, bytes and arrays."""
    text = json.dumps(values, sort_keys=True, default=_hash_buffer)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _hash_buffer(buffer: bytes | np.ndarray) -> str:
    content = buffer if isinstance(buffer, bytes) else np.ascontiguousarray(buffer).tobytes()
    return hashlib.sha256(content).hexdigest()
