"""File modes for derived data: a cache entry or result is no more readable than its recordings."""

import os
import stat
from collections.abc import Generator, Iterable
from contextlib import contextmanager, suppress
from pathlib import Path

# The mode bits to clear, as in a umask.
UNRESTRICTED, GROUP_ONLY, OWNER_ONLY = 0o000, 0o007, 0o077


def compute_mode_mask(sources: Iterable[Path], destination: Path) -> int:
    """Return the mode bits that new files in `destination` must lack to be as private as `sources`.

    A source is also protected by its directories, except those that contain `destination` too.
    """
    if os.name != "posix":
        return UNRESTRICTED
    destination = destination.resolve()
    shared_directories = (destination, *destination.parents)
    parent_status = next(path for path in shared_directories if path.exists()).stat()
    group_id = parent_status.st_gid if parent_status.st_mode & stat.S_ISGID else os.getegid()
    paths = {source.resolve() for source in sources if source.exists()}
    directories = {parent for path in paths for parent in path.parents} - set(shared_directories)
    masks = [_compute_path_mask(path, group_id) for path in paths | directories]
    return max(masks, default=UNRESTRICTED)


def _compute_path_mask(path: Path, group_id: int) -> int:
    status = path.stat()
    other_bit = stat.S_IXOTH if stat.S_ISDIR(status.st_mode) else stat.S_IROTH
    group_bit = other_bit << 3
    if not status.st_mode & group_bit:
        return OWNER_ONLY
    if status.st_mode & other_bit:
        return UNRESTRICTED
    # With an ACL, the group bits are the ACL's mask, not the permissions of the file's group.
    return GROUP_ONLY if status.st_gid == group_id and not _has_acl(path) else OWNER_ONLY


def _has_acl(path: Path) -> bool:
    try:
        return "system.posix_acl_access" in os.listxattr(path)
    except AttributeError, OSError:  # not Linux, or no extended attributes
        return False


@contextmanager
def extend_umask(mask: int) -> Generator[None]:
    """Add `mask` to the umask, which workers, ranks and Slurm jobs inherit. For commands only."""
    previous_mask = os.umask(OWNER_ONLY)
    os.umask(previous_mask | mask)
    try:
        yield
    finally:
        os.umask(previous_mask)


@contextmanager
def inherit_permissions(sources: Iterable[Path], destination: Path) -> Generator[None]:
    """Create the block's files, in `destination`, no more readable than `sources`."""
    with extend_umask(compute_mode_mask(sources, destination)):
        yield


def remove_mode_bits(paths: Iterable[Path], mask: int) -> None:
    for path in paths:
        with suppress(FileNotFoundError, PermissionError):  # deleted meanwhile, or another user's
            path.chmod(stat.S_IMODE(path.stat().st_mode) & ~mask)
