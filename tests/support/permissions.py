"""Set the umask, and read file modes."""

import os
import stat
from contextlib import contextmanager


@contextmanager
def use_default_umask():
    previous_umask = os.umask(0o022)
    yield
    assert os.umask(previous_umask) == 0o022, "A command did not restore the umask."


def get_file_modes(directory):
    paths = (path for path in directory.rglob("*") if path.is_file() and not path.is_symlink())
    return {stat.S_IMODE(path.stat().st_mode) for path in paths}
