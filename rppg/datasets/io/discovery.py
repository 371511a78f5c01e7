"""Finding a dataset's files in an extracted archive, which may contain unrelated entries."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from rppg.errors import UserError

MAX_DEPTH = 3  # directory levels that are searched below dataset.root
MAX_LISTED_ENTRIES = 6  # in an error message
# If more than this fraction of the images share one name pattern, the others are not frames.
MIN_FRAME_NAME_FRACTION = 0.9
IMAGE_SUFFIXES = (".png", ".bmp", ".jpg", ".jpeg")
VIDEO_SUFFIXES = (".avi", ".mkv", ".mov", ".mp4")
# Entries that operating systems and file servers create, besides hidden files.
SYSTEM_NAMES = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")
ARCHIVE_SUFFIX_PATTERN = re.compile(
    r"(\.(zip|7z|rar|tar|t?gz|part|partial|crdownload|download))+$", re.IGNORECASE
)


def list_entries(directory: Path) -> list[Path]:
    """Return a directory's entries by name, without hidden and system entries; [] for a file."""
    names = os.listdir(directory) if directory.is_dir() else []  # noqa: PTH208
    return [directory / name for name in sorted(names) if not name.startswith((".", *SYSTEM_NAMES))]


def find_entry(directory: Path, *names: str) -> Path:
    """Return the first of `names` that exists in any letter case, or else `names[0]`."""
    entries = {path.name.lower(): path for path in list_entries(directory)}
    matches = (entries[name.lower()] for name in names if name.lower() in entries)
    return next(matches, directory / names[0])


def find_video(directory: Path, stem: str) -> Path:
    """Return the video named `stem`, with any of VIDEO_SUFFIXES. The path may not exist."""
    return find_entry(directory, *(stem + suffix for suffix in VIDEO_SUFFIXES))


def get_natural_sort_key(name: str) -> list[str | int]:
    """Return a key that sorts s2 before s10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name.lower())]


def list_images(directory: Path) -> list[Path]:
    """Return the frames in natural order, without the few images that are named differently."""
    images = [path for path in list_entries(directory) if path.suffix.lower() in IMAGE_SUFFIXES]
    for pattern, count in Counter(_mask_numbers(path.name) for path in images).most_common(1):
        if count > MIN_FRAME_NAME_FRACTION * len(images):
            images = [path for path in images if _mask_numbers(path.name) == pattern]
    return sorted(images, key=lambda path: get_natural_sort_key(path.name))


def list_frame_numbers(directory: Path) -> list[int]:
    """Return the last number in each frame's file name."""
    stems = (path.stem for path in list_images(directory))
    return [int(number) for stem in stems for number in re.findall(r"\d+", stem)[-1:]]


def check_consecutive_frames(directory: Path) -> None:
    """Raise if a numbered frame is missing, which would pair later frames with wrong labels."""
    numbers = list_frame_numbers(directory)
    gap_starts = sorted({number + 1 for number in numbers} - set(numbers))[:-1]
    # With gaps after half of the numbers or more, the numbers are not frame indices.
    if gap_starts and len(gap_starts) < len(numbers) / 2:
        raise UserError(
            f"{directory} has {len(numbers)} frames, numbered from {numbers[0]} to {numbers[-1]}, "
            f"and lacks frame {gap_starts[0]}. Extract its archive again."
        )


def find_unextracted_archives(root: Path, media_paths: Iterable[Path]) -> list[Path]:
    """Return archives and partial downloads that are named like a sibling on a media path.

    For example, s5.zip is returned if there is no s5, and s4/vid.avi is in `media_paths`.
    """
    used_paths = {
        path for media in media_paths for path in (media, *media.parents) if root in path.parents
    }
    name_patterns = {(path.parent, _mask_numbers(path.name)) for path in used_paths}
    return [
        path
        for directory in sorted({path.parent for path in used_paths})
        for path in list_entries(directory)
        if (extracted_name := ARCHIVE_SUFFIX_PATTERN.sub("", path.name)) != path.name
        and (directory, _mask_numbers(extracted_name)) in name_patterns
        and not find_entry(directory, extracted_name).exists()
    ]


def _mask_numbers(name: str) -> str:
    return re.sub(r"\d+", "0", name.lower())


def find_directories(root: Path, predicate: Callable[[Path], bool], description: str) -> list[Path]:
    """Return the outermost directories that satisfy `predicate`, up to MAX_DEPTH below `root`.

    Raises if there are none. `description` names the expected directories in that message.
    """
    if root.is_dir() and predicate(root.absolute()):
        raise UserError(
            f"{root} is a single recording or subject. Set dataset.root to the directory above it."
        )
    return _find_paths(root, lambda path: path.is_dir() and predicate(path), MAX_DEPTH, description)


def find_files(root: Path, predicate: Callable[[Path], bool], description: str) -> list[Path]:
    """Like `find_directories`, for files in `root` and in the directories that it searches."""
    return _find_paths(
        root, lambda path: path.is_file() and predicate(path), MAX_DEPTH + 1, description
    )


def _find_paths(
    root: Path, predicate: Callable[[Path], bool], max_depth: int, description: str
) -> list[Path]:
    def search_directory(directory: Path, depth: int) -> Iterator[Path]:
        for path in list_entries(directory):
            if predicate(path):
                yield path
            elif depth < max_depth:
                yield from search_directory(path, depth + 1)

    if paths := list(search_directory(root, 1)):
        return paths
    raise UserError(
        f"{root} {_describe_root(root)}. Set dataset.root to the directory that contains "
        f"{description}."
    )


def _describe_root(root: Path) -> str:
    if not root.is_dir():
        return "is not a directory" if root.exists() else "does not exist"
    if not (names := [path.name for path in list_entries(root)]):
        return "is empty"
    ellipsis = ", …" if len(names) > MAX_LISTED_ENTRIES else ""
    return f"contains {', '.join(names[:MAX_LISTED_ENTRIES])}{ellipsis}"
