"""UTF-8 text files, read within the size limits."""

from collections.abc import Generator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

from rppg.datasets.io import limits
from rppg.errors import UserError


@contextmanager
def open_text(path: Path, max_bytes: int = limits.MAX_TABLE_BYTES) -> Generator[TextIO]:
    """Open a UTF-8 file with an optional BOM. Decoding and I/O errors become UserError."""
    limits.check_file_size(path, max_bytes)
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from error


def read_text(path: Path) -> str:
    with open_text(path, limits.MAX_DOCUMENT_BYTES) as file:
        return file.read()


def read_first_lines(path: Path, line_count: int, max_rows: int = limits.MAX_ROWS) -> list[str]:
    """Return the first `line_count` lines of a table, after checking the limits on all lines."""
    row_count = 0
    with open_text(path) as file:
        # A line over the limit cannot lie inside one block, so only a block's ends are measured.
        line_chars = 0
        for block in iter(partial(file.read, limits.MAX_LINE_CHARS - 1), ""):
            row_count += block.count("\n")
            line_chars += block.find("\n") + 1 or len(block)
            if line_chars >= limits.MAX_LINE_CHARS:
                raise UserError(
                    f"{path} has a line of over {limits.MAX_LINE_CHARS:,} characters. The file is "
                    "corrupt, or has its samples in one row. Save one sample per line."
                )
            if "\n" in block:
                line_chars = len(block) - block.rfind("\n") - 1
        limits.check_row_count(path, row_count, max_rows)
        file.seek(0)
        return list(islice(file, line_count))
