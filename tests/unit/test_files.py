"""Atomic writes and file locks."""

import errno
import os

import pytest

from rppg.errors import DiskFullError, StorageError, UserError
from rppg.files import create_directory_atomically, lock_file, write_atomically
from tests.support.faults import find_temporary_files


@pytest.mark.parametrize("writer", [write_atomically, create_directory_atomically])
def test_failed_write_leaves_no_file(tmp_path, writer):
    destination = tmp_path / "destination"
    with pytest.raises(DiskFullError, match="destination"), writer(destination) as path:
        (path / "part" if path.is_dir() else path).write_text("incomplete")
        raise OSError(errno.ENOSPC, "")
    assert not find_temporary_files(tmp_path)
    assert not destination.exists()


def test_new_directory_replaces_the_temporary_directory_of_a_killed_writer(tmp_path):
    (tmp_path / ".new.partial" / "stale").mkdir(parents=True)
    with create_directory_atomically(tmp_path / "new") as directory:
        (directory / "current").touch()
    assert [path.name for path in sorted(tmp_path.rglob("*"))] == ["new", "current"]


def test_new_directory_never_replaces_a_complete_directory(tmp_path):
    with create_directory_atomically(tmp_path / "new") as directory:
        (directory / "current").touch()
    with pytest.raises(UserError, match="not empty"), create_directory_atomically(tmp_path / "new"):
        pass
    assert [path.name for path in sorted(tmp_path.rglob("*"))] == ["new", "current"]


@pytest.mark.parametrize("error_number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_file_system_without_flock_raises_storage_error(tmp_path, monkeypatch, error_number):
    def raise_error(*arguments):
        raise OSError(error_number, os.strerror(error_number))

    monkeypatch.setattr("fcntl.flock", raise_error)
    with pytest.raises(StorageError, match="does not support flock"), lock_file(tmp_path / "a"):
        pass
