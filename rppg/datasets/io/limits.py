"""Size limits of dataset files. Each limit is checked before the content is parsed."""

import math
import stat
from pathlib import Path

from rppg.errors import UserError

MB = 10**6
MAX_TABLE_BYTES = 500 * MB
MAX_ROWS = 12_000_000  # a day at 128 Hz, or three hours at 1 kHz
MAX_LINE_CHARS = 100_000
MAX_DOCUMENT_BYTES = 32 * MB  # for text that is parsed in one piece, such as JSON
MAX_ARRAY_BYTES = 6000 * MB  # a day of cell traces at 60 fps
MAX_COMPRESSION_RATIO = 200  # measured signals rarely compress by more than 20
SMALL_ARRAY_BYTES = 200 * MB  # smaller arrays are exempt from MAX_COMPRESSION_RATIO


def check_file_size(path: Path, max_bytes: float = math.inf) -> int:
    """Return the size in bytes of a regular file of at most `max_bytes`; raise for any other.

    Pipes and devices are rejected because reading one may block forever.
    """
    try:
        status = path.stat()
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from error
    if not stat.S_ISREG(status.st_mode):
        raise UserError(f"{path} is not a regular file.")
    if status.st_size > max_bytes:
        raise UserError(
            f"{path} has {status.st_size / MB:,.0f} MB; the limit is {max_bytes / MB:,.0f} MB. "
            "Split the recording."
        )
    return status.st_size


def check_row_count(path: Path, row_count: int, max_rows: int = MAX_ROWS) -> None:
    if row_count > max_rows:
        raise UserError(
            f"{path} has {row_count:,} rows; the limit is {max_rows:,}. Split the file."
        )


def check_array_size(path: Path, byte_count: int) -> None:
    """Raise if the arrays in `path`, which need `byte_count` bytes of memory, exceed a limit."""
    if byte_count > MAX_ARRAY_BYTES:
        raise UserError(
            f"{path} would need {byte_count / MB:,.0f} MB of memory; the limit is "
            f"{MAX_ARRAY_BYTES // MB:,} MB. Split the recording."
        )
    file_bytes = check_file_size(path)
    if byte_count > max(SMALL_ARRAY_BYTES, MAX_COMPRESSION_RATIO * file_bytes):
        raise UserError(
            f"{path} would expand from {file_bytes:,} bytes to {byte_count / MB:,.0f} MB; the "
            f"limit is {MAX_COMPRESSION_RATIO} times its size. The file is corrupt, or contains "
            "no measured data."
        )
