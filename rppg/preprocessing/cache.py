"""The on-disk cache of extracted arrays, keyed by source file, extractor settings and code."""

import os
from collections.abc import Callable, Hashable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import platformdirs

from rppg.datasets.io.discovery import list_images
from rppg.datasets.recording import Recording
from rppg.errors import UserError
from rppg.files import (
    compute_digest,
    lock_file,
    read_json,
    remove_temporary_files,
    translate_disk_full_error,
    write_json,
)
from rppg.parallel import run_tasks
from rppg.permissions import (
    OWNER_ONLY,
    compute_mode_mask,
    extend_umask,
    inherit_permissions,
    remove_mode_bits,
)
from rppg.preprocessing.extractors.base import Extractor
from rppg.source_graph import compute_source_digest

LOCK_SUFFIX, INDEX_SUFFIX = ".lock", ".json"


@dataclass(frozen=True)
class CacheEntry:
    """The files of one recording and one extractor, which differ only in their suffix.

    The index file has the size of each data file, and is written last.

    Attributes:
        path: `<key>-<digest of the source path>.npz`. All entries of a source have that digest.
        mode_mask: the permission bits that the files must lack, to be as private as the source.
    """

    path: Path
    mode_mask: int

    def is_complete(self) -> bool:
        """Check every file, because clusters purge their scratch file systems file by file."""
        try:
            sizes = read_json(self.path.with_suffix(INDEX_SUFFIX))
            return all(
                self.path.with_suffix(suffix).stat().st_size == size
                for suffix, size in sizes.items()
            )
        except FileNotFoundError, UserError:
            return False

    def write(self, recording: Recording, extractor: Extractor) -> None:
        """Extract `recording` under a file lock, unless another process has already done so."""
        directory, stem = self.path.parent, self.path.stem
        with translate_disk_full_error(self.path):
            directory.mkdir(parents=True, exist_ok=True)  # shared by users, so without `mode_mask`
            with extend_umask(self.mode_mask), lock_file(self.path.with_suffix(LOCK_SUFFIX)):
                if self.is_complete():
                    return
                remove_temporary_files(directory, stem)
                extractor.write_entry(recording, self.path)
                sizes = {
                    path.suffix: path.stat().st_size
                    for path in directory.glob(f"{stem}.*")
                    if path.suffix not in (LOCK_SUFFIX, INDEX_SUFFIX)
                }
                write_json(self.path.with_suffix(INDEX_SUFFIX), sizes)
                # Restrict all entries of this source: older ones may predate its permissions, and a
                # default ACL overrides the umask.
                source_digest = stem.partition("-")[2]
                remove_mode_bits(directory.parent.glob(f"*/*-{source_digest}.*"), self.mode_mask)


class Cache:
    """The cache directory, and an in-memory memo for the jobs of one command.

    Args:
        directory: None selects the user's cache directory.
        worker_count: processes that decode video; None selects one per core.
    """

    def __init__(self, directory: Path | None = None, worker_count: int | None = None) -> None:
        self.directory = Path(directory or platformdirs.user_cache_dir("rppg-lab"))
        self.worker_count = worker_count
        self._memo: dict[Hashable, Any] = {}
        self._source_paths: set[Path] = set()

    def get_or_compute[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return `compute()`, memoised in memory under `key`."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]

    def find_missing(
        self, recordings: Iterable[Recording], extractor: Extractor
    ) -> list[Recording]:
        """Return the `recordings` that must be decoded, because they have no complete entry."""
        return [
            recording
            for recording in recordings
            if not (recording.is_traces or self._get_entry(recording, extractor).is_complete())
        ]

    def extract_missing(
        self, recordings: Iterable[Recording], extractor: Extractor
    ) -> tuple[dict[str, Path], dict[str, str]]:
        """Decode the `recordings` that have no complete entry, in worker processes.

        Returns:
            paths: by recording name, the argument for `extractor.read_entry`. A traces file is
                read in place.
            errors: by recording name, the message of each extraction that failed.
        """
        paths, tasks = {}, {}
        for recording in recordings:
            if recording.is_traces:
                paths[recording.name] = recording.media.resolve()
                self._source_paths.add(paths[recording.name])
                continue
            entry = self._get_entry(recording, extractor)
            paths[recording.name] = entry.path
            if not entry.is_complete():
                tasks[recording.name] = partial(entry.write, recording, extractor)
        return paths, run_tasks(tasks, "Reading video", self.worker_count)

    def inherit_permissions(self, destination: Path) -> AbstractContextManager[None]:
        """Make new files in `destination` as private as the recordings that were read so far.

        Simulated recordings inside the cache are ignored.
        """
        directory = self.directory.resolve()
        sources = (path for path in self._source_paths if not path.is_relative_to(directory))
        return inherit_permissions(sources, destination)

    def _get_entry(self, recording: Recording, extractor: Extractor) -> CacheEntry:
        """Memoised, because a recording may consist of thousands of image files."""
        key = CacheEntry, recording.media, type(recording), recording.frame_selection, extractor
        return self.get_or_compute(key, partial(self._locate_entry, recording, extractor))

    def _locate_entry(self, recording: Recording, extractor: Extractor) -> CacheEntry:
        media = recording.media.resolve()
        source_paths = list_images(media) or [media]
        self._source_paths.update(source_paths)
        directory = self.directory / extractor.cache_subdirectory
        mode_mask = compute_mode_mask(source_paths, directory)
        compared_fields = [field.name for field in fields(extractor) if field.compare]
        key = compute_digest(
            str(media),
            {path.name: _read_file_state(path) for path in source_paths},
            recording.frame_selection,
            {name: getattr(extractor, name) for name in compared_fields},
            compute_source_digest([type(extractor).__module__, type(recording).__module__]),
            mode_mask,
            os.getuid() if mode_mask == OWNER_ONLY else None,  # each user then needs an entry
        )
        return CacheEntry(directory / f"{key}-{compute_digest(str(media))}.npz", mode_mask)


def _read_file_state(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
